"""Each dot's nearest neighbours and the distances between dots, for many constellations at once.

`Peaks.of` and `Graph.of` are the plain twins.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gensearch.kernels.compiling import cpu_kernel
from gensearch_models.tracer.network import NEIGHBOURS
from gensearch_models.tracer.spacing import EDGES, Peaks

NUMBER_MASK = 2**16 - 1  # holds the number of any dot


class Survey(NamedTuple):
    """What the tracer needs to know of the dots of several constellations."""

    points: np.ndarray  # float (dots, 2): one constellation after another
    near: np.ndarray  # (dots, NEIGHBOURS), counted within a constellation. A missing one is the dot itself
    starts: np.ndarray  # where each constellation starts among them
    counts: np.ndarray  # of each constellation's dots
    peaks: Peaks  # how strongly each constellation's spacing suggests each level

    @classmethod
    def of(cls, dot_lists: Sequence[np.ndarray]) -> "Survey":
        """Survey some constellations, each given as (dots, 2) x and y."""
        points = np.concatenate(dot_lists, dtype=float)
        counts = np.array([len(dots) for dots in dot_lists])
        starts = counts.cumsum() - counts

        # The kernel takes each constellation's dots from top to bottom, with the numbers that they had before.
        owners = np.arange(len(counts)).repeat(counts)
        order = np.lexsort([points[:, 1], owners])
        numbers = order - starts.repeat(counts)

        near = np.empty((len(points), NEIGHBOURS), np.int64)
        pairs = np.zeros((len(counts), EDGES.max() + 1), np.int32)  # how many pairs have each squared distance
        _survey(points[order], numbers, counts, near, pairs)
        return cls(points, near, starts, counts, Peaks.of_counts(pairs))

    @property
    def spans(self) -> np.ndarray:
        """The width and the height of each constellation."""
        return np.maximum.reduceat(self.points, self.starts) - np.minimum.reduceat(self.points, self.starts)


@cpu_kernel
def _survey(points: np.ndarray, numbers: np.ndarray, counts: np.ndarray, near: np.ndarray, pairs: np.ndarray) -> None:
    """Fill in `near` and `pairs`. The points run from top to bottom, so a scan can end at a row that is too far.

    A neighbour's key is the bits of its squared distance with its number in the last places. Keys sort by distance and
    then by number, so `min` and `max` keep them in order, without branches that the processor would mispredict.
    """
    reach = pairs.shape[1] - 0.5
    keys = np.empty(NEIGHBOURS, np.int64)
    end = 0
    for constellation in range(len(counts)):
        start = end
        end += counts[constellation]
        for at in range(start, end):
            keys[:] = _key(np.inf, numbers[at])
            for step in (1, -1):
                for other in range(at + step, end if step > 0 else start - 1, step):
                    across = points[other, 0] - points[at, 0]
                    down = points[other, 1] - points[at, 1]
                    if _key(down * down, 0) > keys[-1] and (step < 0 or down * down > reach):
                        break
                    square = across * across + down * down
                    if step > 0:  # Each pair is counted once, and a pair out of reach adds 0.
                        pairs[constellation, int(np.rint(min(square, reach - 0.5)))] += square < reach
                    key = _key(square, numbers[other])
                    for place in range(NEIGHBOURS):
                        larger = max(keys[place], key)
                        keys[place] = min(keys[place], key)
                        key = larger
            for place in range(NEIGHBOURS):
                near[start + numbers[at], place] = keys[place] & NUMBER_MASK


@cpu_kernel
def _key(square: float, number: int) -> int:
    return int(np.float64(square).view(np.int64)) & ~NUMBER_MASK | number
