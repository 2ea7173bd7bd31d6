"""The level, from the dots alone.

Thinning keeps the first outline pixel outside the discs around the dots before it. So no two of the object's dots are
within `level` of each other, and nearly every one lies just outside the disc of an earlier one: the two are *linked*.
The distances between all pairs of dots therefore have a sharp peak, whose place is the level and whose size counts the
object's dots.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

LEVELS = np.arange(4, 31)
# A log-normal prior over the levels decides when the dots show no clear peak.
USUAL_LEVEL = 13
LEVEL_SPREAD = 0.4
RIM = 0.38  # how far a disc of whole pixels reaches beyond its level
LINK_WIDTH = 1.45  # how far beyond that rim a linked dot may lie: a diagonal step, in pixels
PEAK_WIDTH = 1.1
INNER_WIDTH = 7.0  # of the ring inside the peak, which the peak is compared with

_LOG_PRIOR = -((np.log(LEVELS / USUAL_LEVEL) / LEVEL_SPREAD) ** 2) / 2
_RADII = LEVELS + RIM
_RINGS = np.array([np.maximum(_RADII - INNER_WIDTH, 1.5), _RADII, _RADII + PEAK_WIDTH])
EDGES = (_RINGS**2).astype(int)  # squared distances: where the ring of comparison starts, and the peak starts and ends

# Of evenly spread pairs in the two rings, the peak would get its share of their pixels.
_SQUARED_OFFSETS = np.arange(-40, 41) ** 2  # along one axis, to beyond the widest ring
_AREAS = np.bincount((_SQUARED_OFFSETS[:, None] + _SQUARED_OFFSETS).ravel()).cumsum()[EDGES]  # pixels within each edge
_PEAK_SHARE = (_AREAS[2] - _AREAS[1]) / (_AREAS[2] - _AREAS[0])


class Peaks(NamedTuple):
    """Each array has an entry for each of LEVELS, after any axis of several constellations."""

    ratios: np.ndarray  # the log-likelihood ratio of that level's peak, against pairs spread evenly
    surplus: np.ndarray  # the pairs in it beyond those expected by chance

    @classmethod
    def of(cls, dots: np.ndarray) -> "Peaks":
        """From the (dots, 2) places of one constellation."""
        pairs = KDTree(dots).query_pairs(np.sqrt(EDGES.max() + 0.5), output_type="ndarray")
        squares = np.rint(np.square(dots[pairs[:, 0]] - dots[pairs[:, 1]]).sum(axis=1)).astype(int)
        return cls.of_counts(np.bincount(squares, minlength=EDGES.max() + 1))

    @classmethod
    def of_counts(cls, pairs: np.ndarray) -> "Peaks":
        """From the number of pairs at each squared distance."""
        pairs_within_edges = pairs.cumsum(-1)[..., EDGES].astype(float)
        within_inner_edge, within_peak_start, within_peak_end = np.moveaxis(pairs_within_edges, -2, 0)
        in_peak = within_peak_end - within_peak_start
        in_inner_ring = within_peak_start - within_inner_edge
        total = in_peak + in_inner_ring

        # This is a G-test of how the pairs divide between the two rings. A peak with too few pairs is no evidence.
        observed = np.array([in_peak, in_inner_ring])
        expected = np.array([total * _PEAK_SHARE, total * (1 - _PEAK_SHARE)])
        ratios = (observed * np.log(observed.clip(1e-9) / expected.clip(1e-9))).sum(axis=0)
        ratios = np.where(in_peak > expected[0], ratios, 0)

        in_peak_by_chance = in_inner_ring * _PEAK_SHARE / (1 - _PEAK_SHARE)
        return cls(ratios, surplus=in_peak - in_peak_by_chance)

    @property
    def scores(self) -> np.ndarray:
        """The log-probability of each level, up to a constant."""
        return self.ratios + _LOG_PRIOR

    def likeliest(self, count: int) -> np.ndarray:
        """The `count` likeliest levels, the best first."""
        return LEVELS[np.argsort(-self.scores, kind="stable")[..., :count]]


def place_of(level: int | np.ndarray) -> np.ndarray:
    """The index of a level in LEVELS. A level beyond them gets that of the nearest."""
    return np.clip(level, LEVELS[0], LEVELS[-1]) - LEVELS[0]
