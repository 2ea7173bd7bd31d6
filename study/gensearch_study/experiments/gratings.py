"""Abutting gratings, in which nothing but the ends of lines marks a shape's edge."""

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.making import DOT_VALUE
from gensearch_study.experiments.design import Display, Source


def enlarged(image: np.ndarray) -> np.ndarray:
    """The image at the canvas's size."""
    return cv2.resize(image, (CANVAS, CANVAS), interpolation=cv2.INTER_LINEAR)


def plain(source: Source, _: str) -> Display:
    """The image itself, as an ordinary classifier is trained on it."""
    return Display(source.dots(), picture=enlarged(source.image))


def grating(image: np.ndarray, period: int, width: int = 1, vertical: bool = False, phase: int = 0) -> np.ndarray:
    """Lines over the whole canvas. Those inside the shape are half a period out of step with those outside.

    Args:
        image: The shape is where this is more than half as bright as its brightest pixel.
        period: The pixels from one line to the next.
        width: Of a line, in pixels.
        vertical: Whether the lines run down, and not across.
        phase: The pixels by which all lines are shifted.

    Raises:
        InputError: If the period is odd, or too short for lines of this width.
    """
    if period % 2 or not 1 <= width <= period / 2:
        raise InputError(
            f"gratings: the period must be even and at least twice the line width, got {period} and {width}"
        )
    inside = enlarged(image) > image.max() / 2
    if vertical:
        inside = inside.T

    # The rows fall into bands of half a period. Each band starts with a line, which is drawn only inside the shape
    # in odd bands, and only outside it in even ones.
    rows = np.arange(CANVAS)
    band, row_in_band = np.divmod(rows + phase, period // 2)
    is_line_row = row_in_band < width
    is_odd_band = band % 2 == 1
    # Every row of a line follows the shape at the line's middle row, so that the line ends squarely.
    middle_rows = (rows - row_in_band + width // 2).clip(0, CANVAS - 1)
    is_lit = (inside[middle_rows] == is_odd_band[:, None]) & is_line_row[:, None]
    if vertical:
        is_lit = is_lit.T
    return np.ascontiguousarray(is_lit * np.uint8(DOT_VALUE))


def line_ends(picture: np.ndarray) -> np.ndarray:
    """(x, y) of where the lines of a grating stop, from the picture alone. The canvas's own edge does not count."""
    lit = (picture > picture.max() / 2).astype(np.int8)
    changes_across = np.diff(lit, axis=1)
    changes_down = np.diff(lit, axis=0)
    is_vertical = np.abs(changes_across).sum() > np.abs(changes_down).sum()
    if is_vertical:
        return line_ends(picture.T)[:, ::-1]

    ends = []
    # A line starts one pixel after a rise, and stops at a fall.
    for change, x_offset in ((1, 1), (-1, 0)):
        is_end = np.pad(changes_across == change, ((1, 1), (0, 0))).astype(np.int8)
        # The end of a wide line is several rows high, and gives one dot at its middle.
        steps_down = np.diff(is_end, axis=0).transpose()
        x, top = np.nonzero(steps_down == 1)
        _, bottom = np.nonzero(steps_down == -1)
        ends.append(np.stack([x + x_offset, (top + bottom) // 2], axis=1))
    return np.vstack(ends)
