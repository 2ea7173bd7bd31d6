"""The trial table, in which people and models alike end up: one row for each observer and stimulus."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TypeAlias

import numpy as np
import pandas as pd

from gensearch_core.reading.drawings import line_through
from gensearch_core.solution import Candidate, Generation

OTHER = "(other)"  # the answer of someone who named something that is not one of the classes
NO_ANSWER = "(no answer)"  # the answer of someone who was asked and named nothing

_FLOAT_COLUMNS = ("correct", "confidence", "presence", "rt", "converged_at", "switches", "decision_time")


@dataclass(frozen=True, eq=False)
class Stroke:
    """One line that a person drew without lifting the pen.

    Attributes:
        points: (n, 2) x and y, in pixels of the 160 x 160 canvas.
        times: (n,) seconds since the stimulus appeared, or None if the file has no times.
        erased_at: When the stroke was taken back, in seconds, or None if it stayed.
    """

    points: np.ndarray
    times: np.ndarray | None = None
    erased_at: float | None = None


# A person's strokes, a model's best candidate, or a boolean canvas.
Drawing: TypeAlias = tuple[Stroke, ...] | Candidate | np.ndarray


@dataclass(eq=False)
class Trial:
    """What one observer made of one stimulus. A field is None where the source does not say.

    Attributes:
        observer: The participant's id, or the name of a model's run.
        stimulus: The stimulus's name.
        level: The dot spacing, or any other condition.
        truth: The true class.
        typed: The answer as it was given.
        answer: The answer as a class, `OTHER` or `NO_ANSWER`.
        confidence: A person's rating, or a model's confidence.
        presence: How strongly a model leans to an object (above 0) or to noise alone (below 0).
        rt: The response time in seconds.
        timed_out: Whether a time limit ended the drawing or the question.
        converged_at: The generation at which a search converged.
        switches: How often a hypothesis was given up.
        drawing: A person's strokes, a model's best candidate, or a boolean canvas.
        covered: The indices of the dots that the final drawing covers.
        history: A search's generations.
        source: The file and the place in it that the trial came from.
        decision_time: When a search settled on its answer, in generations.
        shrunk: Whether the stimulus was shown smaller, to fit a small window.
        interrupted: Whether the page was loaded again during the trial.
    """

    observer: str
    stimulus: str
    level: str | None = None
    truth: str | None = None
    typed: str | None = None
    answer: str | None = None
    confidence: float | None = None
    presence: float | None = None
    rt: float | None = None
    timed_out: bool | None = None
    converged_at: float | None = None
    switches: int | None = None
    drawing: Drawing | None = None
    covered: np.ndarray | None = None
    history: tuple[Generation, ...] | None = None
    source: str = ""
    decision_time: float | None = None
    shrunk: bool | None = None
    interrupted: bool | None = None


def trial_table(trials: Iterable[Trial]) -> pd.DataFrame:
    """Put trials in a data frame.

    Args:
        trials: One for each row.

    Returns:
        A column for each field of `Trial`, and `correct`: 1, 0, or NaN without a true class or a question.
    """
    rows = list(trials)
    columns = {}
    for field in fields(Trial):
        columns[field.name] = pd.Series([getattr(row, field.name) for row in rows], dtype=object)
    table = pd.DataFrame(columns)

    can_be_scored = table.answer.notna() & table.truth.notna()
    correct = (table.answer == table.truth).where(can_be_scored)
    table.insert(table.columns.get_loc("answer") + 1, "correct", correct)
    return table.astype(dict.fromkeys(_FLOAT_COLUMNS, float))


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Return a trial table with only what fits in a spreadsheet's cell."""
    covered = [None if dots is None else " ".join(map(str, dots)) for dots in table.covered]
    return table.drop(columns=["drawing", "history"]).assign(covered=covered)


def line_of(drawing: Drawing) -> np.ndarray:
    """Return what is left of a drawing at the end, as a boolean canvas."""
    if isinstance(drawing, tuple):
        return line_through(stroke.points for stroke in drawing if stroke.erased_at is None)
    if isinstance(drawing, Candidate):
        return drawing.outline
    return drawing


def erasures(strokes: Iterable[Stroke]) -> int:
    """Count how often someone took ink back. Several undos with no new stroke between them count once."""
    start_times = []
    erase_times = []
    for stroke in strokes:
        if stroke.times is not None:
            start_times.append(stroke.times[0])
            if stroke.erased_at is not None:
                erase_times.append(stroke.erased_at)
    strokes_begun_before = np.searchsorted(np.sort(start_times), erase_times)
    return len(np.unique(strokes_begun_before))
