"""Moving and adding dots so that none leaves the canvas or lands on another, which would change their number."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError


class Canvas:
    """Remembers which pixels already have a dot, starting with the given arrays of (x, y)."""

    def __init__(self, *dots: np.ndarray) -> None:
        self._taken = np.zeros((CANVAS, CANVAS), bool)
        for group in dots:
            self._taken[*group.T] = True

    def place(self, tries: Iterable[np.ndarray]) -> np.ndarray:
        """Take the pixels of the first group of dots that fits, and return that group.

        Raises:
            InputError: If none fits.
        """
        for dots in tries:
            if on_canvas(dots).all() and not self._taken[*dots.T].any():
                self._taken[*dots.T] = True
                return dots
        raise InputError("there is no room on the canvas for these dots; choose a smaller value")

    def scatter(
        self, count: int, random: np.random.Generator, corner: np.ndarray | None = None, side: int = CANVAS
    ) -> np.ndarray:
        """Place `count` dots on random free pixels of the canvas, or of the square with this `corner` and `side`."""
        x, y = (0, 0) if corner is None else corner
        free = np.argwhere(~self._taken[x : x + side, y : y + side]) + np.array([x, y])
        return self.place([free[random.choice(len(free), count, replace=False)]])


def on_canvas(points: np.ndarray) -> np.ndarray:
    """Whether each (x, y) lies on the canvas."""
    return np.asarray(((points >= 0) & (points < CANVAS)).all(axis=-1))


def without(dots: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The dots that are not among the others."""
    is_among_others = (dots[:, None] == others).all(axis=2).any(axis=1)
    return dots[~is_among_others]


@cache
def steps(length: float) -> np.ndarray:
    """Every move by whole pixels that is within half a pixel of this length."""
    reach = int(length) + 1
    side = 2 * reach + 1
    offsets = np.argwhere(np.ones((side, side))) - reach
    return offsets[np.abs(np.hypot(*offsets.T) - length) <= 0.5]
