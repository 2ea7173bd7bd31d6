"""Whether strokes lie on the dots, or would lie on them much better if flipped or scaled."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.outline import COVER_RADIUS
from gensearch_core.reading.drawings import line_through
from gensearch_study.importing.intake import Source
from gensearch_study.trials import Trial

_SAMPLE_SIZE = 12  # drawings from each file
_FARTHEST = 50_000  # canvas pixels
_MARGIN = 5  # canvas pixels by which a stroke may leave the image and still be on it
_CENTRE = (CANVAS - 1) / 2
_TOP_LEFT = -0.5
_USUAL_FACTORS = (1 / 5, 1 / 4, 1 / 3, 0.4, 1 / 2, 9 / 16, 5 / 8, 2 / 3, 3 / 4, 4 / 5, 0.9)
_REACH = np.ones((2 * COVER_RADIUS - 1,) * 2, np.uint8)
# A change must cover this many times as many dots beyond chance, and this many standard deviations more.
_BETTER_BY_FACTOR = 1.5
_BETTER_BY_DEVIATIONS = 4


class _Drawn(NamedTuple):
    lines: list[np.ndarray]
    dots: np.ndarray


class _Coverage(NamedTuple):
    dots: int
    by_chance: float  # the dots that as much ink would cover anywhere

    @property
    def beyond_chance(self) -> float:
        return self.dots - self.by_chance


def check_registration(trials: list[Trial], source: Source) -> None:
    """Warn if a file's strokes suggest that the stated geometry is wrong. Nothing is corrected.

    Raises:
        InputError: If strokes lie so far off the image that their unit must be wrong.
    """
    drawings = []
    for trial in trials:
        strokes = trial.drawing if isinstance(trial.drawing, tuple) else ()
        if strokes and (stimulus := source.intake.stimuli.find(trial.stimulus)):
            drawings.append(_Drawn([stroke.points for stroke in strokes], stimulus.dots))
    if not drawings:
        return
    if any(abs(line).max() > _FARTHEST for drawn in drawings for line in drawn.lines):
        raise InputError("its strokes lie far off the image; are the units in the settings right?")

    sample = drawings[:_SAMPLE_SIZE]
    stated = _coverage(sample, scale=(1, 1), anchor=0)
    changed = {name: _coverage(sample, scale, anchor) for name, scale, anchor in _changes()}
    change, best = max(changed.items(), key=lambda pair: pair[1].beyond_chance)
    needed = _BETTER_BY_FACTOR * max(stated.beyond_chance, 0) + _BETTER_BY_DEVIATIONS * math.sqrt(best.by_chance + 1)

    points = np.concatenate([line for drawn in sample for line in drawn.lines])
    if best.beyond_chance > needed:
        finding = f"its strokes would cover {best.dots} dots, not {stated.dots}, if {change}"
        source.warn(f"{finding}; check the stated geometry")
    elif is_off_image(points).mean() > 0.5:
        source.warn("its strokes lie mostly off the image; check the stated geometry")


def is_off_image(points: np.ndarray, margin: float = _MARGIN) -> np.ndarray:
    """Say for each of (n, 2) canvas points whether it lies outside the image by more than the margin."""
    return np.asarray((abs(points - _CENTRE) > CANVAS / 2 + margin).any(axis=1))


def _changes() -> Iterator[tuple[str, tuple[float, float], float]]:
    """Each usual mistake in words, as a scale of x and y, and as the coordinate that stays in place."""
    yield "flipped top to bottom", (1, -1), _CENTRE
    yield "flipped left to right", (-1, 1), _CENTRE
    yield "flipped both ways", (-1, -1), _CENTRE
    inverses = [1 / factor for factor in _USUAL_FACTORS]
    for factor in (*_USUAL_FACTORS, *inverses):
        yield f"scaled by {factor:.3g} about the centre", (factor, factor), _CENTRE
        yield f"scaled by {factor:.3g} from the top left", (factor, factor), _TOP_LEFT
        yield f"scaled by {factor:.3g} in width", (factor, 1), _CENTRE


def _coverage(sample: list[_Drawn], scale: tuple[float, float], anchor: float) -> _Coverage:
    covered = 0
    by_chance = 0.0
    for lines, dots in sample:
        moved = [np.clip((line - anchor) * scale + anchor, -_FARTHEST, _FARTHEST) for line in lines]
        band = cv2.dilate(line_through(moved).view(np.uint8), _REACH)
        covered += int(band[dots[:, 1], dots[:, 0]].sum())
        by_chance += len(dots) * np.count_nonzero(band) / band.size
    return _Coverage(covered, by_chance)
