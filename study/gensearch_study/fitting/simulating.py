"""Simulated participants: the solver with a seed of its own, whose search is acted out as a drawing."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from gensearch_core.api import ModelName, SolverApi
from gensearch_core.errors import GenSearchError
from gensearch_core.solution import Candidate, Failure, Solution
from gensearch_core.spec import SearchSpec
from gensearch_study.stimuli import Stimuli, fingerprint
from gensearch_study.task.records import Record, SavedStroke, SavedTrial, write_record

# Participants' seeds are far from those that a model is run with, or a participant would be the model's twin.
FIRST_SEED = 1_000_000
MOST_ABANDONED = 2  # hypotheses that are half traced before the answer
SPEED = 90  # canvas pixels a second
TREMOR = 0.2  # the standard deviation of the hand, in canvas pixels
POINT_STEP = 3  # every third pixel of an outline becomes a point of the stroke
SECONDS_TO_ERASE = 0.5  # from the end of an abandoned stroke
SECONDS_TO_START_AGAIN = 1  # likewise
SECONDS_BETWEEN_STROKES = 0.3
HIGHEST_RATING = 5  # of confidence, which starts at 1


def solve_all(solver: SolverApi, stimuli: Stimuli, model: ModelName, spec: SearchSpec, seed: int) -> Iterator[Solution]:
    """Solve each stimulus, in order.

    Raises:
        GenSearchError: At the first that cannot be solved.
    """
    for result in solver.solve_set(stimuli.constellations.values(), model, preset=spec, seed=seed):
        if isinstance(result, Failure):
            raise GenSearchError(result.error)
        yield result


def simulate(
    solver: SolverApi,
    stimuli: Stimuli,
    model: ModelName,
    spec: SearchSpec,
    number: int,
    seed: int,
    out: Path,
    write: Callable[[Path, Record], None] = write_record,
) -> None:
    """Write one simulated participant's file.

    Args:
        solver: A Solver or a Client.
        stimuli: What the participant is shown.
        model: The model that stands in for the participant.
        spec: Its search.
        number: Which participant this is, from 0.
        seed: Of the whole simulated study.
        out: The folder for the file.
        write: Saves a record in that folder. By default it does so as the browser task would.
    """
    own_seed = FIRST_SEED * (seed + 1) + number
    random = np.random.default_rng(own_seed)
    trials = [acted(solution, stimuli, random) for solution in solve_all(solver, stimuli, model, spec, own_seed)]
    out.mkdir(parents=True, exist_ok=True)
    write(out, Record(participant=f"simulated-{number + 1:02d}", number=number, simulated=True, trials=trials))


def acted(solution: Solution, stimuli: Stimuli, random: np.random.Generator) -> SavedTrial:
    """A search as a person's trial: classes that led for a while are half traced and erased, and then the answer."""
    strokes = []
    now = random.lognormal(0.5, 0.4)  # a look of a second or two comes first
    for abandoned in _abandoned_hypotheses(solution)[-MOST_ABANDONED:]:
        for longest in _lines(abandoned)[:1]:
            points = _traced(longest[: len(longest) // 2 + 1], now, random)
            ended_at = points[-1][2]
            strokes.append(SavedStroke(points=points, erased_at=ended_at + SECONDS_TO_ERASE))
            now = ended_at + SECONDS_TO_START_AGAIN
    for line in _lines(solution.best):
        points = _traced(line, now, random)
        strokes.append(SavedStroke(points=points))
        now = points[-1][2] + SECONDS_BETWEEN_STROKES

    rating = None if solution.confidence is None else 1 + round((HIGHEST_RATING - 1) * solution.confidence)
    return SavedTrial(
        stimulus=solution.name,
        fingerprint=fingerprint(solution.constellation),
        level=stimuli.levels.get(solution.name),
        strokes=strokes,
        answer=solution.label_name,
        confidence=rating,
        rt=round(now, 3),
    )


def _abandoned_hypotheses(solution: Solution) -> list[Candidate]:
    """The best candidate just before each change of the leading class."""
    bests = [generation.best for generation in solution.history]
    return [before for before, after in itertools.pairwise(bests) if before.label != after.label]


def _lines(candidate: Candidate) -> list[np.ndarray]:
    """One closed line around each piece of the outline, the longest first."""
    contours, hierarchy = cv2.findContours(candidate.outline.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    lines = []
    for place, contour in enumerate(contours):
        parent = hierarchy[0, place, 3]
        if parent < 0:  # a contour with a parent is the inner side of a line
            points = contour[:, 0]
            lines.append(np.concatenate([points[::POINT_STEP], points[:1]]))
    return sorted(lines, key=len, reverse=True)


def _traced(line: np.ndarray, start: float, random: np.random.Generator) -> list[tuple[float, float, float]]:
    """The line's points as (x, y, time), drawn at an even speed by a hand that trembles a little."""
    step_lengths = np.hypot(*np.diff(line, axis=0, prepend=line[:1]).T)
    times = start + np.cumsum(step_lengths) / SPEED
    points = line + random.normal(0, TREMOR, line.shape)
    return np.column_stack([points, times]).round(2).tolist()
