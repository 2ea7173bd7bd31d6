"""What the viewer shows for each stimulus, which is called a scene. `web/viewer.js` reads these.

Each scene is compressed by itself, so that the page opens at once and unpacks only the one that it shows.
"""

import base64
import gzip
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from gensearch_core.iou import overlap
from gensearch_core.solution import Candidate, Generation, Solution
from gensearch_study.report.examples import polylines
from gensearch_study.report.wording import verdict_words
from gensearch_study.stimuli import Stimuli
from gensearch_study.trials import Drawing

STEPS_PER_PIXEL = 4  # coordinates are stored as whole quarters of a canvas pixel
STEPS_PER_SECOND = 100
POINT_SPACING = 1.5  # canvas pixels along a stroke between the points that are kept
MOST_HYPOTHESES = 10  # of a generation; a model may have thousands of classes


def scenes(
    listing: pd.DataFrame, stimuli: Stimuli, runs: Mapping[str, Sequence[Solution]], people: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    """For each listed stimulus whose dots are known: its `name`, whether the model is `wrong`, and its packed `data`.

    Args:
        listing: The table of `by_stimulus`, which says which run to show.
        stimuli: Gives the dots.
        runs: The solutions, by their run's name.
        people: Their trial table, which may be empty.
    """
    solutions = {(run, solution.name): solution for run, solved in runs.items() for solution in solved}
    people_trials = dict(list(people.groupby("stimulus")))
    for row in listing.itertuples():
        stimulus = stimuli.constellations.get(row.stimulus)
        if stimulus is None:
            continue
        solution = solutions.get((row.run, row.stimulus))
        trials = people_trials.get(row.stimulus, people.head(0)).sort_values("observer")
        scene = {
            "dots": stimulus.dots.tolist(),
            "trueDots": None if stimulus.true_dots is None else stimulus.true_dots.tolist(),
            "truth": row.truth if isinstance(row.truth, str) else None,
            "model": _search(solution, row.run) if solution else None,
            "people": [_person(trial, solution) for trial in trials.itertuples()],
        }
        packed = gzip.compress(json.dumps(scene, separators=(",", ":")).encode(), compresslevel=6, mtime=0)
        yield {"name": row.stimulus, "wrong": row.wrong, "data": base64.b64encode(packed).decode()}


def _search(solution: Solution, run: str) -> dict[str, Any]:
    class_names = solution.answer.provenance.class_names
    # A candidate often leads for many generations, so each outline is stored once, and referred to by its place.
    outlines: list[list[dict[str, Any]]] = []
    outline_places: dict[tuple, int] = {}

    def hypothesis(candidate: Candidate, generation: Generation) -> dict[str, Any]:
        place = outline_places.setdefault((candidate.image.tobytes(), candidate.pose), len(outlines))
        if place == len(outlines):
            outlines.append(_strokes(candidate))
        return {
            "outline": place,
            "name": class_names[candidate.label],
            "isAnswer": candidate.label == solution.label,
            "share": round(float(generation.class_shares[candidate.label]), 2),
            "fitness": round(candidate.fitness, 1) if np.isfinite(candidate.fitness) else None,
            "pose": candidate.pose.in_words(),
            "covered": candidate.covered.tolist(),
        }

    generations = []
    for generation in solution.history:
        hypotheses = [hypothesis(leader, generation) for leader in _shown_leaders(generation, solution.label)]
        generations.append({"number": generation.number, "leaders": hypotheses})
    shares = dict(zip(solution.answer.provenance.class_names, solution.answer.class_probabilities, strict=True))
    return {
        "run": run,
        "answer": solution.label_name,
        "verdict": verdict_words(solution.verdict),
        "confidence": solution.confidence,
        "vote": [{"name": name, "share": shares[name]} for name, _ in solution.top],
        "convergedAt": solution.answer.converged_at,
        "generations": generations,
        "outlines": outlines,
    }


def _shown_leaders(generation: Generation, answer: int) -> list[Candidate]:
    """The fittest leaders, and that of the answer's class however low it ranks."""
    shown = list(islice(generation.leaders, MOST_HYPOTHESES))
    for row in np.flatnonzero(generation.labels == answer)[:1]:
        if row >= MOST_HYPOTHESES:
            shown[-1] = generation.leaders[int(row)]
    return shown


def _person(trial: Any, solution: Solution | None) -> dict[str, Any]:
    """From a row of the trial table. What is not known is left out."""
    fields = {
        "name": trial.observer,
        "typed": trial.typed,
        "answer": trial.answer,
        "correct": trial.correct,
        "confidence": trial.confidence,
        "rt": trial.rt,
    }
    if solution and trial.covered is not None:
        fields["iou"] = overlap(trial.covered, solution.best.covered).iou_dots
    known = {key: value for key, value in fields.items() if not pd.isna(value)}
    return {**known, "strokes": [] if trial.drawing is None else _strokes(trial.drawing)}


def _strokes(drawing: Drawing) -> list[dict[str, Any]]:
    if not isinstance(drawing, tuple):
        return [{"xy": _differences(line * STEPS_PER_PIXEL)} for line in polylines(drawing)]
    strokes = []
    for stroke in drawing:
        is_kept = _evenly_spaced(stroke.points)
        xy = _differences(stroke.points[is_kept] * STEPS_PER_PIXEL)
        times = None if stroke.times is None else _differences(stroke.times[is_kept] * STEPS_PER_SECOND)
        strokes.append({"xy": xy, "t": times, "erasedAt": stroke.erased_at})
    return strokes


def _evenly_spaced(points: np.ndarray) -> np.ndarray:
    """Which points to keep for display: both ends, and one for every POINT_SPACING of the way."""
    step_lengths = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T)
    stretches = np.cumsum(step_lengths) // POINT_SPACING
    is_kept = np.diff(stretches, prepend=-1) > 0
    is_kept[-1] = True
    return is_kept


def _differences(values: np.ndarray) -> list[int]:
    """Each rounded row less the one before it, as a flat list. Such small numbers compress well."""
    return np.diff(np.rint(values).astype(int), axis=0, prepend=0).ravel().tolist()
