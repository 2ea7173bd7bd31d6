"""The few operations on pictures that several readers share and that take more than one call of OpenCV."""

from typing import NamedTuple

import cv2
import numpy as np

CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)  # the five pixels of a standard dot

# A pixel's eight neighbours as (down, right), clockwise from north.
_NEIGHBOURS = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))


class Boxes(NamedTuple):
    """The bounding boxes of a picture's marks. Each field has one entry for each mark."""

    left: np.ndarray
    top: np.ndarray
    width: np.ndarray
    height: np.ndarray
    area: np.ndarray  # the mark's own pixels, not the box's

    @property
    def number(self) -> int:
        """How many marks there are."""
        return len(self.area)

    @property
    def bottom(self) -> np.ndarray:
        """The first row below each mark."""
        return self.top + self.height

    @property
    def length(self) -> np.ndarray:
        """The longer side of each box."""
        return np.maximum(self.width, self.height)

    def select(self, chosen: np.ndarray) -> "Boxes":
        """Some of the marks, by their indices or by a boolean for each."""
        return Boxes(*(field[chosen] for field in self))

    def window(self, index: int, margin: int = 0) -> tuple[slice, slice]:
        """The rows and columns of one mark's box, with a margin that the picture must have room for."""
        rows = slice(self.top[index] - margin, self.top[index] + self.height[index] + margin)
        columns = slice(self.left[index] - margin, self.left[index] + self.width[index] + margin)
        return rows, columns


class Marks(NamedTuple):
    """The connected components of a mask. Pixels that touch at a corner belong together."""

    labels: np.ndarray  # for each pixel: 0 on the ground, and otherwise 1 more than its mark's index
    boxes: Boxes


def find_marks(mask: np.ndarray) -> Marks:
    """Split a boolean picture into its connected components."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return Marks(labels, Boxes(*statistics[1:].T))


def square(side: int) -> np.ndarray:
    """A square shape to dilate or erode with."""
    return np.ones((side, side), np.uint8)


def dilated(mask: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """A boolean picture with `shape` stamped on each of its pixels."""
    return cv2.dilate(mask.view(np.uint8), shape).view(bool)


def eroded(mask: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Where `shape` fits into a boolean picture. It may overhang the border."""
    return cv2.erode(mask.view(np.uint8), shape).view(bool)


def rescaled(image: np.ndarray, factor: float) -> np.ndarray:
    """A picture that is `factor` times as wide and high. Shrinking averages areas, and enlarging is bilinear."""
    height = max(1, round(image.shape[0] * factor))
    width = max(1, round(image.shape[1] * factor))
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)


def fitted(image: np.ndarray, side: int) -> np.ndarray:
    """A grey picture, scaled to fit a black square and centred on it, as a Frame does with points."""
    scaled = rescaled(image, side / max(image.shape))
    return np.pad(scaled, centring_margins(scaled.shape, side))


def centring_margins(shape: tuple[int, ...], side: int) -> list[tuple[int, int]]:
    """The margins, as `np.pad` takes them, that put a picture of this shape in the middle of a square."""
    return [((side - size) // 2, (side - size + 1) // 2) for size in shape]


def skeleton(mask: np.ndarray) -> np.ndarray:
    """Thin every stroke of a boolean picture to its middle line, by the method of Zhang and Suen.

    OpenCV has this only in its contributed modules, which are another and much larger package.
    """
    padded = np.pad(mask, 1)
    y, x = np.nonzero(padded)
    while True:
        pixels_before = len(y)
        # One pass peels the south and east. Turning the ring by half peels the north and west.
        for turn in (0, len(_NEIGHBOURS) // 2):
            ring = np.roll([padded[y + down, x + right] for down, right in _NEIGHBOURS], turn, axis=0)
            neighbours = ring.sum(axis=0)
            runs_of_neighbours = (ring > np.roll(ring, 1, axis=0)).sum(axis=0)
            north, east, south, west = ring[::2]
            # The original starts at 2 neighbours, and so eats a diagonal that is two pixels wide from its ends.
            is_spare = (neighbours >= 3) & (neighbours <= 6) & (runs_of_neighbours == 1)
            is_spare &= ~(east & south & (north | west))
            padded[y[is_spare], x[is_spare]] = False
            y = y[~is_spare]
            x = x[~is_spare]
        if len(y) == pixels_before:
            return padded[1:-1, 1:-1]
