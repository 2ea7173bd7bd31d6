"""Whether strokes lie on the dots, or would lie on them much better if flipped or scaled."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.outline import COVER_RADIUS
from gensearch_core.reading.drawings import line_through
from gensearch_study.importing.intake import Intake
from gensearch_study.trials import Trial

_SAMPLE = 12  # drawings from each file
_FARTHEST = 50_000  # canvas pixels
_FACTORS = (1 / 5, 1 / 4, 1 / 3, 0.4, 1 / 2, 9 / 16, 5 / 8, 2 / 3, 3 / 4, 4 / 5, 0.9)
_REACH = np.ones((2 * COVER_RADIUS - 1,) * 2, np.uint8)

Sample = list[tuple[list[np.ndarray], np.ndarray]]  # polylines and dots


def check_registration(trials: list[Trial], path: Path, intake: Intake) -> None:
    sample: Sample = [
        ([stroke.points for stroke in trial.drawing], stimulus.dots)
        for trial in trials
        if isinstance(trial.drawing, tuple) and trial.drawing and (stimulus := intake.stimuli.find(trial.stimulus))
    ]
    if any(abs(points).max() > _FARTHEST for lines, _ in sample for points in lines):
        raise InputError("its strokes lie far off the image; are the units in the settings right?")
    if not (sample := sample[:_SAMPLE]):
        return
    hits, chance = _hits(sample, np.ones(2), 0)
    rivals = {name: _hits(sample, scale, anchor) for name, scale, anchor in _changes()}
    best = max(rivals, key=lambda name: rivals[name][0] - rivals[name][1])
    best_hits, best_chance = rivals[best]
    if best_hits - best_chance > 1.5 * max(hits - chance, 0) + 4 * math.sqrt(best_chance + 1):
        detail = f"its strokes would cover {best_hits} dots, not {hits}, if {best}; check the stated geometry"
        intake.note("warning", path, detail)
    elif (abs(np.concatenate([points for lines, _ in sample for points in lines]) - 80) > 85).any(axis=1).mean() > 0.5:
        intake.note("warning", path, "its strokes lie mostly off the image; check the stated geometry")


def _changes() -> Iterator[tuple[str, np.ndarray, float]]:
    centre = (CANVAS - 1) / 2
    yield "flipped top to bottom", np.array([1, -1]), centre
    yield "flipped left to right", np.array([-1, 1]), centre
    yield "flipped both ways", np.array([-1, -1]), centre
    for factor in (*_FACTORS, *(1 / factor for factor in _FACTORS)):
        yield f"scaled by {factor:.3g} about the centre", np.array([factor, factor]), centre
        yield f"scaled by {factor:.3g} from the top left", np.array([factor, factor]), -0.5
        yield f"scaled by {factor:.3g} in width", np.array([factor, 1]), centre


def _hits(sample: Sample, scale: np.ndarray, anchor: float) -> tuple[int, float]:
    """The dots covered, and how many the same ink would cover by chance."""
    hits, chance = 0, 0.0
    for lines, dots in sample:
        line = line_through(np.clip((points - anchor) * scale + anchor, -_FARTHEST, _FARTHEST) for points in lines)
        band = cv2.dilate(line.view(np.uint8), _REACH)
        hits += int(band[dots[:, 1], dots[:, 0]].sum())
        chance += len(dots) * np.count_nonzero(band) / band.size
    return hits, chance
