"""The definition of an image's outline, and of the dots that a line covers. The solver's kernels must agree with it."""

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS

SOURCE = 28  # pixels on a side of a generated image, or of a data set's
CANNY = (40, 120)  # the low and high thresholds of Canny's edge detector
COVER_RADIUS = 3  # A dot is covered when it is closer than this to the line.
_BLUR = (3, 3)


def outline_of(image: np.ndarray, canny: tuple[int, int] = CANNY) -> np.ndarray:
    """Enlarge an image to the canvas, and find its edges.

    Args:
        image: Grey uint8, usually 28 x 28.
        canny: The low and high thresholds.

    Returns:
        A boolean canvas.
    """
    return edges_of(cv2.resize(image, (CANVAS, CANVAS), interpolation=cv2.INTER_LINEAR), canny)


def edges_of(image: np.ndarray, canny: tuple[int, int]) -> np.ndarray:
    """Blur a grey uint8 image a little, and give Canny's edges as a boolean image of the same size."""
    return cv2.Canny(cv2.blur(image, _BLUR), *canny) > 0


def squared_distances(line: np.ndarray, dots: np.ndarray, reach: int) -> np.ndarray:
    """Measure from each dot to the nearest pixel of a line.

    Args:
        line: A boolean canvas.
        dots: Whole (x, y) on the canvas.
        reach: How far to look, in pixels.

    Returns:
        Each dot's squared distance. It is exact up to `reach` squared, and some larger number beyond that.
    """
    offsets = np.arange(-reach, reach + 1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(line, reach), (len(offsets), len(offsets)))
    around_dots = windows[dots[:, 1], dots[:, 0]]
    to_middle = offsets[:, None] ** 2 + offsets**2
    return np.where(around_dots, to_middle, reach**2 + 1).min(axis=(1, 2))


def covered_dots(line: np.ndarray, dots: np.ndarray) -> np.ndarray:
    """The indices of the dots, given as whole (x, y), that the line on a boolean canvas covers."""
    return np.flatnonzero(squared_distances(line, dots, COVER_RADIUS) < COVER_RADIUS**2)
