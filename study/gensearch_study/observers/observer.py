"""What every observer is: stimuli in, a trial table out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from gensearch_core.outline import covered_dots
from gensearch_study.stimuli import Stimuli
from gensearch_study.trials import Trial, line_of, trial_table

NOISE_ONLY = "Noise only"
AN_OBJECT = "An object"
DETECTION_CLASSES = (NOISE_ONLY, AN_OBJECT)
BATCH = 32  # pictures that a network is given at once
LEAST_PROBABILITY = 1e-30  # keeps the log odds of a certain answer finite


class Observer(ABC):
    """Anyone or anything that responds to stimuli. To add a model, subclass `Model` or `Classifying`.

    Attributes:
        name: What tables and figures call it. Two observers of one experiment need different names.
        details: What it is and what it was given, for the report's methods.
    """

    name: str
    details: str = ""

    @abstractmethod
    def observe(self, stimuli: Stimuli) -> pd.DataFrame:
        """Respond to the stimuli.

        Args:
            stimuli: What is shown.

        Returns:
            A trial table, as `trial_table` makes it, with the truth and the level of each stimulus.
        """


class Model(Observer):
    """An observer that can be run. Override `trials`, and `maps` if it can show what an answer rests on.

    Where the question is whether there is an object at all, the sign of a trial's `presence` becomes its answer.

    Attributes:
        classes: The names that it can answer.
        identity: If given, an experiment keeps its trials, and reuses them for any model of the same identity.
        limit: If given, it is shown only the first so many stimuli of each set.
        map_name: What `maps` gives, such as "outline". It is empty if that gives nothing.
    """

    classes: tuple[str, ...]
    identity: str | None = None
    limit: int | None = None
    map_name = ""

    @abstractmethod
    def trials(self, stimuli: Stimuli) -> Iterable[Trial]:
        """One trial for each of the stimuli, made without looking at the truth."""

    def maps(self, stimuli: Stimuli) -> list[np.ndarray]:
        """For each of the stimuli, what the answer rests on: a boolean canvas, or a canvas from 0 to 1."""
        return []

    def observe(self, stimuli: Stimuli) -> pd.DataFrame:
        """Run `trials` on the stimuli, and return them as a trial table, with what is needed to score them."""
        trials = list(self.trials(stimuli.first(self.limit)))
        for trial in trials:
            trial.truth = stimuli.truth(trial.stimulus)
            trial.level = stimuli.levels.get(trial.stimulus)
            if stimuli.class_names == DETECTION_CLASSES and trial.presence is not None:
                trial.answer = AN_OBJECT if trial.presence > 0 else NOISE_ONLY
                trial.typed = trial.answer
            if trial.covered is None and trial.drawing is not None:
                trial.covered = covered_dots(line_of(trial.drawing), stimuli.constellations[trial.stimulus].dots)
        return trial_table(trials)


class Classifying(Model):
    """A model that sees pictures, and gives each class a probability. Override `probabilities`."""

    @abstractmethod
    def probabilities(self, pictures: list[np.ndarray]) -> np.ndarray:
        """Classify a batch of pictures.

        Args:
            pictures: Grey or RGB uint8 arrays, 160 pixels high.

        Returns:
            An array with a row for each picture, and a column for each of `classes`.
        """

    def trials(self, stimuli: Stimuli) -> Iterator[Trial]:
        """For each of the stimuli, a trial whose answer is the likeliest class."""
        for names in batches(stimuli):
            probabilities = self.probabilities([stimuli.picture(name) for name in names])
            for name, row in zip(names, probabilities, strict=True):
                yield trial_from_probabilities(self.name, name, self.classes, row)


def trial_from_probabilities(
    observer: str, stimulus: str, classes: tuple[str, ...], probabilities: np.ndarray
) -> Trial:
    """A trial whose answer is the likeliest class, and whose `presence` is that class's log odds.

    So in detection, there is an object if one class has more than half of the probability.
    """
    *others, highest = np.sort(probabilities.astype(float) / probabilities.sum()).tolist()
    answer = classes[probabilities.argmax()]
    odds = highest / max(sum(others), LEAST_PROBABILITY)
    return Trial(observer, stimulus, typed=answer, answer=answer, confidence=min(highest, 1), presence=math.log(odds))


def batches(stimuli: Stimuli) -> Iterator[list[str]]:
    """The names of the stimuli, a batch at a time."""
    names = list(stimuli.constellations)
    for start in range(0, len(names), BATCH):
        yield names[start : start + BATCH]
