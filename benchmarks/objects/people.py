"""People's typed answers and the model's, to the same stimuli and scored by the same rules."""

from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.tables import table
from gensearch_study.importing.folding import answer_key

RESAMPLES = 5_000
ALIKE = 0.8  # of two spellings, by difflib's ratio
SHORTEST_PART = 4  # letters


def is_exact(answer: str, truth: str) -> bool:
    """But for case, spaces and an article."""
    return answer_key(answer) == answer_key(truth)


def is_near(answer: str, truth: str) -> bool:
    """Also a slip of spelling, or a name that holds the other, such as "sunglasses" for glasses."""
    shorter, longer = sorted([answer_key(answer), answer_key(truth)], key=len)
    is_part = shorter in longer and (len(shorter) >= SHORTEST_PART or shorter == answer_key(truth))
    return is_part or SequenceMatcher(None, shorter, longer).ratio() >= ALIKE


RULES: dict[str, Callable[[str, str], bool]] = {"The exact name": is_exact, "Nearly that name": is_near}


def comparison(answers_file: Path, model_answers: Mapping[str, str]) -> str:
    """A table. The model answers once for each of the people's trials, so that both have the same stimuli."""
    trials = pd.read_csv(answers_file, keep_default_na=False)
    rows = []
    for title, rule in RULES.items():
        people = np.array([rule(trial.answer, trial.truth) for trial in trials.itertuples()], float)
        model = np.array([rule(model_answers[trial.stimulus], trial.truth) for trial in trials.itertuples()], float)
        rows.append([title, *(_with_interval(trials, scores) for scores in (people, model, model - people))])
    sizes = f"{len(trials)} answers of {trials.observer.nunique()} people to {trials.stimulus.nunique()} stimuli"
    return f"{sizes}\n\n" + table(["Counted as right", "People", "`open`", "`open` less people"], rows)


def _with_interval(trials: pd.DataFrame, scores: np.ndarray) -> str:
    """In percent, with a 95% interval from drawing both the people and the objects anew."""
    random = np.random.default_rng(0)
    weights = np.ones((RESAMPLES, len(trials)))
    for column in ("observer", "truth"):
        members, groups = pd.factorize(trials[column])
        weights *= random.multinomial(len(groups), np.full(len(groups), 1 / len(groups)), RESAMPLES)[:, members]
    low, high = 100 * np.quantile(weights @ scores / weights.sum(axis=1), [0.025, 0.975])
    return f"{100 * scores.mean():.0f}% ({low:.0f} to {high:.0f})"
