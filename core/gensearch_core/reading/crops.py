"""The part of a file that is the stimulus, as a user states it."""

from numbers import Integral

import numpy as np

from gensearch_core.constellation import Frame
from gensearch_core.errors import InputError

Crop = tuple[int, int, int, int]  # left, top, width and height, in the file's pixels
ASK_FOR_CROP = "give the stimulus's place with --crop X,Y,W,H"
_LARGEST_NUMBER = 1_000_000


def parse_crop(text: str) -> Crop:
    """Read the value of --crop, such as "40,0,320,320".

    Raises:
        InputError: It is not four whole numbers within their ranges.
    """
    try:
        left, top, width, height = map(int, text.split(","))
    except ValueError:
        raise InputError(f"--crop: must be four whole numbers X,Y,W,H, as in 40,0,320,320, got {text!r:.40}") from None
    crop = (left, top, width, height)
    frame_of(crop)  # This checks the ranges.
    return crop


def frame_of(crop: Crop) -> Frame:
    """Turn a crop into a Frame.

    Raises:
        InputError: It is not four whole numbers within their ranges.
    """
    if np.shape(crop) != (4,) or not all(isinstance(value, Integral) for value in crop):
        raise InputError(f"--crop: must be four whole numbers (x, y, width, height), got {crop!r:.40}")
    left, top, width, height = map(int, crop)
    if min(left, top) < 0 or min(width, height) < 1 or max(crop) > _LARGEST_NUMBER:
        raise InputError(f"--crop: X and Y must be from 0, and W and H from 1, up to {_LARGEST_NUMBER:,}")
    return Frame(width, height, left, top)


def cut(pixels: np.ndarray, frame: Frame) -> np.ndarray:
    """The part of a picture that a frame encloses.

    Raises:
        InputError: The frame reaches outside the picture.
    """
    height, width = pixels.shape[:2]
    if frame.left + frame.width > width or frame.top + frame.height > height:
        raise InputError(f"is {width} x {height} pixels, so --crop {as_flag(frame)} reaches outside it")
    return pixels[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]


def as_flag(frame: Frame) -> str:
    """A frame as a user would write it after --crop."""
    return f"{frame.left},{frame.top},{frame.width},{frame.height}"
