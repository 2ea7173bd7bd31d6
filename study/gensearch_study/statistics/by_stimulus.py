"""One row for each stimulus: what one run of the model answered, what the people did, and where to look closer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gensearch_core.iou import overlap
from gensearch_core.solution import FOUND, Solution

UNSURE_BELOW = 0.7  # the confidence below which the list flags an answer, whatever its verdict


def by_stimulus(people: pd.DataFrame, model: pd.DataFrame, runs: Mapping[str, Sequence[Solution]]) -> pd.DataFrame:
    """The table that the report's list, its viewer and its figure of drawings all show.

    All that a row says of the model comes from the one run that it names: the first that has the stimulus. So a
    number can stand beside that run's outline. The flags `wrong`, `unsure` and `disagree` are False where unknown.

    Args:
        people: Their trial table, which may be empty.
        model: Its trial table.
        runs: The solutions behind that table, by the run's name. It is empty for a model that came as a table.
    """
    verdicts = {(run, solution.name): solution.verdict for run, solutions in runs.items() for solution in solutions}
    model_trials = {trial.stimulus: trial for trial in model.drop_duplicates("stimulus").itertuples()}
    people_trials = dict(list(people.groupby("stimulus")))
    listed = model if people.empty else people.sort_values("stimulus", key=lambda names: names.map(_natural_order))

    rows = []
    for stimulus in listed.drop_duplicates("stimulus").itertuples():
        trial = model_trials[stimulus.stimulus]
        verdict = verdicts.get((trial.observer, trial.stimulus))
        row = {
            "stimulus": stimulus.stimulus,
            "level": stimulus.level,
            "truth": stimulus.truth,
            "run": trial.observer,
            "model_answer": trial.answer,
            "model_verdict": verdict,
            "model_confidence": trial.confidence,
            "wrong": trial.correct == 0,
            "unsure": verdict not in (FOUND, None) or trial.confidence < UNSURE_BELOW,
        }
        rows.append(row | _beside_people(trial, people_trials.get(trial.stimulus, people.head(0))))
    return pd.DataFrame(rows)


def _beside_people(model_trial: Any, people: pd.DataFrame) -> dict[str, Any]:
    """How the people's trials of one stimulus compare with the model's."""
    answers = people.answer.dropna()
    commonest = answers.mode().tolist()
    model_answered = pd.notna(model_trial.answer)
    ious = []
    if model_trial.covered is not None:
        ious = [overlap(model_trial.covered, covered).iou_dots for covered in people.covered.dropna()]
    return {
        "people_answer": " / ".join(commonest) or None,
        "people_accuracy": people.correct.mean(),
        "share_agreeing": (answers == model_trial.answer).mean() if model_answered else np.nan,
        "disagree": bool(commonest) and model_answered and model_trial.answer not in commonest,
        "iou_dots": pd.Series(ious, dtype=float).mean(),
    }


def _natural_order(name: str) -> str:
    """A key by which set_2 sorts before set_10."""
    stem = name.rstrip("0123456789")
    number = name[len(stem) :]
    return stem + number.zfill(12)
