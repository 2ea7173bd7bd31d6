"""Stimuli in, a trial table out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from gensearch_core.outline import covered_dots
from gensearch_study.stimuli import Stimuli
from gensearch_study.trials import Trial, line_of, trial_table

DETECTION_CLASSES = ("Noise only", "An object")
BATCH = 32


class Observer(ABC):
    name: str
    details: str = ""  # what it is, and its budget

    @abstractmethod
    def observe(self, stimuli: Stimuli) -> pd.DataFrame: ...


class Model(Observer):
    """An observer that can be run. If the stimuli's classes are those of detection, its `presence` is its answer."""

    classes: tuple[str, ...]
    identity: str | None = None  # the same identity gives the same trials, so they may be kept
    limit: int | None = None  # it is shown only the first so many of a set
    map_name = ""  # what `maps` gives, if it gives anything

    @abstractmethod
    def trials(self, stimuli: Stimuli) -> Iterable[Trial]:
        """One for each stimulus, without looking at the truth."""

    def maps(self, stimuli: Stimuli) -> list[np.ndarray]:
        """For each stimulus, a canvas from 0 to 1 of what the answer rests on."""
        return []

    def observe(self, stimuli: Stimuli) -> pd.DataFrame:
        trials = list(self.trials(stimuli.first(self.limit)))
        for trial in trials:
            trial.truth, trial.level = stimuli.truth(trial.stimulus), stimuli.levels.get(trial.stimulus)
            if stimuli.class_names == DETECTION_CLASSES and trial.presence is not None:
                trial.answer = trial.typed = DETECTION_CLASSES[int(trial.presence > 0)]
            if trial.covered is None and trial.drawing is not None:
                trial.covered = covered_dots(line_of(trial.drawing), stimuli.constellations[trial.stimulus].dots)
        return trial_table(trials)


class Classifying(Model):
    """A model that sees pictures."""

    @abstractmethod
    def probabilities(self, pictures: list[np.ndarray]) -> np.ndarray:
        """(pictures, classes)"""

    def trials(self, stimuli: Stimuli) -> Iterator[Trial]:
        for names in batches(stimuli):
            probabilities = self.probabilities([stimuli.picture(name) for name in names])
            yield from (
                voted(self.name, name, self.classes, row) for name, row in zip(names, probabilities, strict=True)
            )


def voted(observer: str, stimulus: str, classes: tuple[str, ...], probabilities: np.ndarray) -> Trial:
    """The likeliest class. There is an object if that class has more than one half."""
    *others, best = np.sort(probabilities.astype(float) / probabilities.sum()).tolist()
    answer, odds = classes[probabilities.argmax()], best / max(sum(others), 1e-30)
    return Trial(observer, stimulus, typed=answer, answer=answer, confidence=min(best, 1), presence=math.log(odds))


def batches(stimuli: Stimuli) -> Iterator[list[str]]:
    names = list(stimuli.constellations)
    return (names[start : start + BATCH] for start in range(0, len(names), BATCH))
