"""A picture's ink: how far each pixel is from the colour of the ground.

Ink is a float32 array of (height, width) that is 0 on the ground. It is the same for light on dark as for dark on
light, so the readers that work on it need not care about colour, polarity or transparency.
"""

import cv2
import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.imaging import CROSS, dilated, eroded, find_marks, square
from gensearch_core.limits import MAX_MARKS

INKED = 0.35  # of the strongest ink: where a mark ends. The ringing of JPEG stays below it.

_LARGEST_PIXEL = np.float32(1e30)  # so that sums of pixels stay finite
_GROUND_SAMPLES = 2_000  # about so many pixels give the ground's colour
_OPAQUE_SHARE = 0.3  # A picture that is more opaque than this has a ground of its own.
_LIGHT = 170  # of 255: a colour that shows better on black than on white
_INVISIBLE = 30  # of 255: a colour so near the ground's cannot be seen
_COLOUR_SMEAR = 7  # pixels across, that JPEG spreads a mark's colour over
_LEAST_BRIGHTNESS = 1 / 16  # of the ink; with less, the marks differ from the ground only in hue
_COUNTED_AT_ONCE = 2**20  # pixels
_PALEST = 0.06  # of the strongest ink: the palest line that counts
_PALE_REACH = 1 / 60  # of the picture: a pale line's pixels have the ground within this distance
_SHORTEST_PALE_LINE = 1 / 20  # of the picture
_SOFT_EDGE = 1 / 28  # of the picture, which is one pixel of an enlarged image from a data set
_RINGING_WIDTH = 9  # pixels across, around a strong line, where pale ink is its soft edge or JPEG's ringing


def ink_of(pixels: np.ndarray, *, ground_at_border: bool = False) -> np.ndarray:
    """Measure a picture's ink, in the picture's own units.

    Args:
        pixels: Grey, RGB or RGBA, of any depth.
        ground_at_border: Whether the ground is the median colour of the border, which suits an object that may fill
            the middle. Otherwise it is the median of the whole picture.

    Raises:
        InputError: A pixel is not a finite number.
    """
    if pixels.dtype.kind == "f" and not (np.abs(pixels) <= _LARGEST_PIXEL).all():
        raise InputError("has pixels that are not numbers (NaN or infinite), or are absurdly large")
    planes = _planes_of(pixels)
    colours = planes[:3]
    if len(planes) != 4 or planes[3].min() == planes[3].max():
        return _distance_from_ground(colours, ground_at_border)

    alpha = planes[3]
    opaque = alpha > alpha.max() / 2
    if ground_at_border:
        has_inner_lines = any(np.ptp(colour[opaque]) > colour.max() / 8 for colour in colours)
        if has_inner_lines:
            return _distance_from_ground(_planes_of(flattened(pixels)), ground_at_border)
    elif opaque.mean() > _OPAQUE_SHARE:
        # This is a picture on its own ground, with a transparent margin.
        ink = _distance_from_ground(colours, ground_at_border, opaque) * (alpha / np.float32(alpha.max()))
        if ink[opaque].any():
            return ink
    return _distance_from_ground([alpha], ground_at_border)


def sharpest_ink_of(pixels: np.ndarray) -> np.ndarray:
    """As `ink_of`, but by brightness alone if that shows every mark. JPEG smears colour, and keeps brightness sharp."""
    ink = ink_of(pixels)
    if pixels.shape[2:] != (3,):
        return ink
    brightness = ink_of(grey_of(pixels))
    near_bright_mark = dilated(brightness > brightness.max() / 2, square(_COLOUR_SMEAR))
    shows_every_mark = near_bright_mark[ink > ink.max() / 3].all()
    return brightness if shows_every_mark and brightness.max() > _LEAST_BRIGHTNESS * ink.max() else ink


def grey_of(pixels: np.ndarray) -> np.ndarray:
    """A picture's brightness, as float32 (height, width)."""
    floats = np.ascontiguousarray(pixels, np.float32)
    return cv2.cvtColor(floats, cv2.COLOR_RGB2GRAY) if floats.ndim == 3 else floats


def flattened(pixels: np.ndarray) -> np.ndarray:
    """Lay 8-bit RGBA on white, or on black if its object's rim shows better there. Other pictures stay as they are."""
    if pixels.shape[2:] != (4,) or not pixels[..., 3].any():
        return pixels
    colours = pixels[..., :3]
    alpha = pixels[..., 3:] / np.float32(pixels[..., 3].max())
    opaque = alpha[..., 0] > 0.5
    rim = colours[opaque & ~eroded(opaque, CROSS)]
    is_light = len(rim) > 0 and np.median(rim.min(axis=1)) > _LIGHT
    lost_on_black = (rim.max(axis=1) < _INVISIBLE).sum()
    lost_on_white = (rim.min(axis=1) > 255 - _INVISIBLE).sum()
    ground = 0 if is_light and lost_on_black <= lost_on_white else 255
    return colours * alpha + ground * (1 - alpha)


def pale_lines(ink: np.ndarray) -> np.ndarray:
    """Find the lines, and the rims of shapes, that are too pale to count beside a picture's strongest ink.

    They are told from shading by their sharp step up from a plain ground, and from specks by their length.

    Args:
        ink: From 0 to 1.

    Returns:
        A boolean picture. It is empty for a photograph, which has no plain ground.
    """
    visible = ink > _PALEST
    pale = visible & (ink <= INKED)
    if visible.mean() > 0.5 or not pale.any():
        return np.zeros(ink.shape, bool)
    side = max(ink.shape)
    weakest_nearby = cv2.erode(ink, square(2 * round(side * _PALE_REACH) + 1))
    pale &= (weakest_nearby < ink - _PALEST) & (weakest_nearby < INKED * ink)
    pale &= ink > INKED * cv2.dilate(ink, square(_RINGING_WIDTH))

    # A pale mark that only runs along a strong one is its soft edge.
    labels, boxes = find_marks(pale)
    beside_strong = dilated(ink > INKED, square(2 * round(side * _SOFT_EDGE) + 1))
    free_pixels = np.bincount(labels[pale & ~beside_strong], minlength=boxes.number + 1)[1:]
    shortest = max(side * _SHORTEST_PALE_LINE, 2 * _RINGING_WIDTH)
    is_line = (boxes.length >= shortest) & (free_pixels >= np.minimum(shortest, boxes.area / 2))
    return np.append(False, is_line)[labels]


def refuse_countless_marks(pixels: np.ndarray) -> None:
    """Raise an InputError for a picture of far more marks than any stimulus has.

    It counts a strip at a time and stops early, so this costs little time or memory, even for the largest picture.
    """
    if pixels.shape[0] * pixels.shape[1] < 4 * MAX_MARKS:
        return  # Each mark needs four pixels, with the gap to its neighbours.
    rows = max(_COUNTED_AT_ONCE // pixels.shape[1], 1)
    # Against a strip's own strongest ink, the grain of an empty strip would count as marks.
    contrast = float(pixels.max()) - float(pixels.min())
    count = 0
    for top in range(0, len(pixels), rows):
        ink = ink_of(pixels[top : top + rows])
        count += find_marks(ink > INKED * contrast).boxes.number
        if count > MAX_MARKS:
            raise InputError(f"has over {MAX_MARKS:,} separate marks, far more than a stimulus may have dots")


def _planes_of(pixels: np.ndarray) -> list[np.ndarray]:
    return list(np.moveaxis(np.atleast_3d(pixels), 2, 0))


def _distance_from_ground(
    planes: list[np.ndarray], ground_at_border: bool, visible: np.ndarray | None = None
) -> np.ndarray:
    """The largest difference from the ground in any plane. `visible` says which pixels may be ground."""
    ink = np.zeros(planes[0].shape, np.float32)
    for plane in planes:
        if ground_at_border:
            sample = np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])
        elif visible is not None:
            sample = plane[visible]
        else:
            # An odd step does not keep to the same columns of a picture whose width is even.
            sample = plane.flat[:: plane.size // _GROUND_SAMPLES | 1]
        ground = np.sort(sample)[len(sample) // 2]
        np.maximum(ink, np.abs(plane.astype(np.float32) - np.float32(ground)), out=ink)
    return ink
