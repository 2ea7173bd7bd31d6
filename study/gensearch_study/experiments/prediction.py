"""Tasks in which people predict the solver's mistakes, built from its real results."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.making import render
from gensearch_core.solution import Solution
from gensearch_core.spec import checked_seed
from gensearch_core.storage import claimed_folder
from gensearch_study.experiments import scoring
from gensearch_study.experiments.running import PURPOSE, is_kept, keep_set
from gensearch_study.observers.observer import Observer
from gensearch_study.stimuli import Stimuli, read_stimuli
from gensearch_study.task.starter import write_starter
from gensearch_study.trials import Trial, trial_table

MANIFEST = "prediction.json"
FORMAT = "gensearch-prediction"
VERSION = 1
TRIALS_PER_MISTAKE = 6  # in the task `whether`
HINT_GREY = 130
DIVIDER_GREY = 40  # of the bar between the two pictures of a pair
DIVIDER_WIDTH = 8
INTRODUCTION = "A computer program was asked to name the object whose outline is hidden in each picture of dots. "
HINT_EXPLANATION = " The grey line is what it drew."


@dataclass(frozen=True)
class Task:
    """What participants are asked."""

    classes: tuple[str, str]  # the two answers
    question: str
    instructions: str


TASKS = {
    "which": Task(("Left", "Right"), "Which one did the program get wrong?", "In each pair, it got exactly one wrong."),
    "whether": Task(("No", "Yes"), "Did the program get this one wrong?", "It got one in six of these wrong."),
}


class PredictionTrial(NamedTuple):
    """What one trial shows, and how it should be answered."""

    shown: list[Solution]  # one, or the left and the right of a pair
    right_answer: int  # a place in the task's `classes`


class OwnConfidence(Observer):
    """For reference: the solver predicts its own mistakes from its confidence."""

    name = "The solver's confidence"
    details = "bets on the lower of a pair, or on the lowest sixth"

    def __init__(self, trials: list[PredictionTrial]) -> None:
        doubts = np.array([[-_sureness(solution) for solution in trial.shown] for trial in trials])
        # A leaning above 0 is towards the task's second answer: "Right", or "Yes".
        if doubts.shape[1] == 2:
            self._leanings = doubts[:, 1] - doubts[:, 0]
        else:
            self._leanings = doubts[:, 0] - np.quantile(doubts, 1 - 1 / TRIALS_PER_MISTAKE)

    def observe(self, stimuli: Stimuli) -> pd.DataFrame:
        trials = []
        for name, leaning in zip(stimuli.constellations, self._leanings, strict=True):
            answer = stimuli.class_names[int(leaning > 0)]
            level = stimuli.levels[name]
            truth = stimuli.truth(name)
            trials.append(Trial(self.name, name, level, truth, typed=answer, answer=answer, presence=leaning))
        return trial_table(trials)


@dataclass(frozen=True, eq=False)
class Prediction:
    """A prediction task whose stimuli are ready."""

    kind: str  # "which" or "whether"
    stimuli: Stimuli
    reference: OwnConfidence

    def scores(self, trials: dict[Observer, pd.DataFrame]) -> pd.DataFrame:
        """A row for each observer and measure, from each observer's trial table."""
        rows = []
        for observer, table in trials.items():
            if self.kind == "which":
                scores = scoring.choosing(table)
            else:
                scores = scoring.detecting(table, TASKS[self.kind].classes)
            heading = {"observer": observer.name, "trials": len(table)}
            rows += [{**heading, "measure": measure, **score} for measure, score in scores.items()]
        return pd.DataFrame(rows)


def draw_trials(kind: str, solutions: Sequence[Solution], count: int | None, seed: int) -> list[PredictionTrial]:
    """Choose a task's trials, in a random order. No constellation is shown twice.

    The arguments and errors are those of `prepared_prediction`.
    """
    random = np.random.default_rng(checked_seed(seed))
    shuffled = [solutions[row] for row in random.permutation(len(solutions))]
    wrong = [solution for solution in shuffled if solution.correct is False]
    right = [solution for solution in shuffled if solution.correct is True]
    wrong = wrong[: _mistakes_to_show(kind, len(wrong), len(right), count)]

    if kind == "which":
        # The mistake is on the left and on the right by turns.
        trials = [
            PredictionTrial([success, mistake], 1) if row % 2 else PredictionTrial([mistake, success], 0)
            for row, (mistake, success) in enumerate(zip(wrong, right, strict=False))
        ]
    else:
        shown = wrong + right[: (TRIALS_PER_MISTAKE - 1) * len(wrong)]
        trials = [PredictionTrial([solution], int(not solution.correct)) for solution in shown]
    return [trials[row] for row in random.permutation(len(trials))]


def picture_of(shown: list[Solution], hint: bool) -> np.ndarray:
    """One constellation, or two side by side. With `hint`, each lies over the solver's outline."""
    pictures = []
    for solution in shown:
        picture = render(solution.constellation.dots)
        if hint:
            picture = np.maximum(picture, solution.best.outline * np.uint8(HINT_GREY))
        pictures.append(picture)
    if len(pictures) == 2:
        pictures.insert(1, np.full((CANVAS, DIVIDER_WIDTH), DIVIDER_GREY, np.uint8))
    return np.hstack(pictures)


@contextmanager
def prepared_prediction(
    kind: str,
    solutions: Sequence[Solution],
    folder: str | PathLike[str],
    hint: bool = False,
    count: int | None = None,
    seed: int = 0,
) -> Iterator[Prediction]:
    """Make a prediction task's stimuli and settings, and hold their folder for the length of a `with` block.

    Args:
        kind: "which" shows pairs with one mistake in each, and "whether" shows one constellation at a time.
        solutions: The solver's results on constellations whose true classes are known.
        folder: A new or empty folder, or one that already holds this same task.
        hint: Whether to show the solver's outline under the dots.
        count: How many trials to make. The default is as many as the solutions allow.
        seed: Chooses the constellations and their order.

    Raises:
        InputError: If there are too few right or wrong solutions, or the folder holds something else.
    """
    folder = Path(folder)
    task = TASKS[kind]
    trials = draw_trials(kind, solutions, count, seed)
    pictures = [picture_of(trial.shown, hint) for trial in trials]
    digest = hashlib.sha256(np.stack(pictures).tobytes()).hexdigest()
    plan = {"task": kind, "hint": hint, "seed": seed, "stimuli": digest}
    # The stimuli's names come from the file's, so that data with hints cannot pass for data without.
    path = folder / "stimuli" / (f"{kind}-hint.npz" if hint else f"{kind}.npz")

    with claimed_folder(folder / MANIFEST, FORMAT, VERSION, plan):
        if not is_kept(path, digest):
            items = [
                replace(trial.shown[0].constellation, true_label=trial.right_answer, true_dots=None) for trial in trials
            ]
            details = {
                "level": "hint" if hint else "no hint",
                "class_names": task.classes,
                "shown": [[solution.name for solution in trial.shown] for trial in trials],
                PURPOSE: digest,
            }
            keep_set(items, pictures, details, path)
        write_starter(
            folder,
            [path],
            seed=seed,
            drawing=False,
            choices=task.classes,
            question=task.question,
            instructions=INTRODUCTION + task.instructions + (HINT_EXPLANATION if hint else ""),
        )
        yield Prediction(kind, read_stimuli(path), OwnConfidence(trials))


def _mistakes_to_show(kind: str, wrong: int, right: int, count: int | None) -> int:
    """How many of the wrong solutions `count` trials need, or without a count, how many can be used."""
    right_per_mistake = 1 if kind == "which" else TRIALS_PER_MISTAKE - 1
    trials_per_mistake = 1 if kind == "which" else TRIALS_PER_MISTAKE
    most_mistakes = min(wrong, right // right_per_mistake)
    if not most_mistakes:
        found = f"{wrong:,} wrong and {right:,} right" if wrong or right else "no true class"
        raise InputError(f"results: this task needs 1 wrong answer and {right_per_mistake} right; they have {found}")
    if count is None:
        return most_mistakes

    most_trials = most_mistakes * trials_per_mistake
    if count % trials_per_mistake or not 1 <= count <= most_trials:
        multiple = f"a multiple of {trials_per_mistake} " if trials_per_mistake > 1 else ""
        raise InputError(f"count: must be {multiple}from {trials_per_mistake} to {most_trials:,}, got {count}")
    return count // trials_per_mistake


def _sureness(solution: Solution) -> float:
    """A model that is not calibrated has no confidence, so its answer's share of the vote stands in."""
    if solution.confidence is None:
        return solution.answer.class_probabilities[solution.label]
    return solution.confidence
