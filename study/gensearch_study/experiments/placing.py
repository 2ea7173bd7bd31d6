"""Moving and adding dots so that none leaves the canvas or lands on another, which would change their number."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError


class Canvas:
    """The pixels that already have a dot."""

    def __init__(self, *dots: np.ndarray) -> None:
        self._taken = np.zeros((CANVAS, CANVAS), bool)
        for x, y in (each.T for each in dots):
            self._taken[x, y] = True

    def place(self, tries: Iterable[np.ndarray]) -> np.ndarray:
        """The first group of dots that fits."""
        for dots in tries:
            if on_canvas(dots).all() and not self._taken[*dots.T].any():
                self._taken[*dots.T] = True
                return dots
        raise InputError("there is no room on the canvas for these dots; choose a smaller value")

    def scatter(
        self, count: int, random: np.random.Generator, corner: np.ndarray | None = None, side: int = CANVAS
    ) -> np.ndarray:
        """Dots on free pixels, each as likely as any other, of the canvas or of a square of it."""
        x, y = (0, 0) if corner is None else corner
        free = np.argwhere(~self._taken[x : x + side, y : y + side]) + np.array([x, y])
        return self.place([free[random.choice(len(free), count, replace=False)]])


def on_canvas(points: np.ndarray) -> np.ndarray:
    return np.asarray(((points >= 0) & (points < CANVAS)).all(axis=-1))


def without(dots: np.ndarray, others: np.ndarray) -> np.ndarray:
    return dots[~(dots[:, None] == others).all(axis=2).any(axis=1)]


@cache
def steps(length: float) -> np.ndarray:
    """Every move by whole pixels that is within half a pixel of this length."""
    reach = int(length) + 1
    offsets = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
    return offsets[np.abs(np.hypot(*offsets.T) - length) <= 0.5]
