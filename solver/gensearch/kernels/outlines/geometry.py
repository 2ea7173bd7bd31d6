"""What the kernels share: OpenCV's constants, and outlines as planes of bits."""

import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.outline import SOURCE

WORDS = CANVAS // 32  # in one row of a bit plane; the lowest bit is the leftmost pixel
REACH = 7  # distances are exact up to this many pixels
FAR = REACH**2 + 1  # the squared distance of a dot that is out of reach
NINTH = 7282  # (x * NINTH) >> 16 is x // 9 for any x below 2 ** 15
WHOLE_WEIGHT = 2048  # OpenCV's resize has 11 bits for a weight.
TAN_22_5 = 13573  # times 2 ** 15, as OpenCV rounds it


def resize_taps(source: int, side: int) -> np.ndarray:
    """How OpenCV resizes `source` pixels to `side` pixels, along one axis.

    Returns:
        int32 (side, 4): the two source pixels that each pixel mixes, and their weights out of WHOLE_WEIGHT.
    """
    position = ((np.arange(side) + 0.5) * source / side - 0.5).astype(np.float32)
    first = np.floor(position)
    weight = np.rint((position - first) * WHOLE_WEIGHT)
    pair = np.clip([first, first + 1], 0, source - 1)
    return np.ascontiguousarray(np.vstack([pair, WHOLE_WEIGHT - weight, weight]).T, np.int32)


def _nearest_bits() -> np.ndarray:
    offsets = np.arange(-REACH, REACH + 1)
    is_set = np.arange(2 ** len(offsets))[:, None] >> (offsets + REACH) & 1
    return np.where(is_set, offsets**2, FAR).min(axis=1).astype(np.uint8)


TAPS = resize_taps(SOURCE, CANVAS)
NEAREST_BIT = _nearest_bits()  # for each run of 15 bits: the squared distance from its middle to a set bit


def pack(canvases: np.ndarray) -> np.ndarray:
    """Boolean (..., 160, 160) canvases as int32 (..., 160, 5) bit planes."""
    return np.packbits(canvases, axis=-1, bitorder="little").view(np.int32)


def unpack(planes: np.ndarray) -> np.ndarray:
    """int32 (..., 160, 5) bit planes as boolean (..., 160, 160) canvases."""
    return np.unpackbits(planes.view(np.uint8), axis=-1, bitorder="little").view(bool)
