"""People, and a user's own function, as observers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.own_code import described_failure
from gensearch_study.importing.folding import Folding
from gensearch_study.importing.load import load_study
from gensearch_study.importing.settings import ImportSettings, settings_from
from gensearch_study.observers.observer import (
    AN_OBJECT,
    DETECTION_CLASSES,
    NOISE_ONLY,
    Model,
    Observer,
    trial_from_probabilities,
)
from gensearch_study.stimuli import Paths, Stimuli, as_paths
from gensearch_study.study import Study
from gensearch_study.trials import NO_ANSWER, OTHER, Trial


class People(Observer):
    """Participants, whose responses are read from their files.

    Args:
        files: Files or folders, in any format that `load_study` reads.
        settings: How to import them: a TOML file, or ImportSettings.

    Attributes:
        study: After `observe`, what was imported, with the notes on what did not match.

    Raises:
        FileNotFoundError: If one of the files is missing.
    """

    study: Study

    def __init__(self, files: Paths, settings: str | PathLike[str] | ImportSettings | None = None) -> None:
        self.name = "People"
        self._files = as_paths(files)
        self._settings = settings_from(settings)
        for path in self._files:
            path.stat()  # a wrong name fails now, and not after the models' long work

    def observe(self, stimuli: Stimuli) -> pd.DataFrame:
        """Import the files, and return the people's trials of these stimuli as a trial table."""
        self.study = load_study(self._files, stimuli=stimuli, settings=self._settings)
        people = self.study.people
        self.name = self.study.people_name
        self.details = f"{people.observer.nunique():,}, with {len(people):,} trials in all"
        return people


class Function(Model):
    """Your own function of a picture, as an observer.

    Args:
        function: It gets one picture, as a grey or RGB uint8 array. It may give a class's name or number, None for
            no answer, a probability for each class, or a 160 x 160 array, which is a drawing or a region with no name.
            In detection, any class or True says that there is an object, and None or False that there is none.
        classes: The names of the classes, in the order of their numbers.
        name: For tables and figures. The default is the function's own name.

    Observing raises InputError if the function fails, or gives anything else.
    """

    def __init__(self, function: Callable[[np.ndarray], Any], classes: Sequence[str], name: str = "") -> None:
        self._function = function
        self.classes = tuple(classes)
        self.name = name or getattr(function, "__name__", "Function")
        self.details = "your own function"

    def trials(self, stimuli: Stimuli) -> Iterator[Trial]:
        """Call the function once for each of the stimuli."""
        is_detection = stimuli.class_names == DETECTION_CLASSES
        class_of = Folding(stimuli.class_names or self.classes, {}, numbered=not is_detection)
        for name in stimuli.constellations:
            given = self._call(stimuli.picture(name).copy(), name)
            if isinstance(given, np.ndarray):
                yield Trial(self.name, name, drawing=given)
            elif given is None or isinstance(given, str | int):
                typed = "" if given is None else str(given)
                answer = class_of(typed)
                if is_detection:
                    answer = NOISE_ONLY if answer in (NO_ANSWER, NOISE_ONLY) else AN_OBJECT
                elif answer == OTHER:
                    self.details = f"your own function, which gave answers that match no class, such as {typed!r:.40}"
                yield Trial(self.name, name, typed=typed, answer=answer)
            else:
                yield trial_from_probabilities(self.name, name, self.classes, self._checked_probabilities(given))

    def _call(self, picture: np.ndarray, name: str) -> Any:
        """The function's answer, as a boolean canvas or as plain Python values."""
        try:
            given = self._function(picture)
        except Exception as error:
            raise InputError(f"{self.name}: failed on {name}: {described_failure(error)}") from error
        if getattr(given, "shape", None) == (CANVAS, CANVAS):
            return np.array(given.tolist()) > 0.5
        if hasattr(given, "tolist"):
            given = given.tolist()
        # An array or tensor of one element, as `argmax` and `predict` give, stands for that element.
        while isinstance(given, list) and len(given) == 1:
            given = given[0]
        if isinstance(given, float) and given.is_integer():
            return int(given)
        return given

    def _checked_probabilities(self, given: Any) -> np.ndarray:
        with suppress(TypeError, ValueError):
            shares = np.asarray(given, float).ravel()
            if len(shares) == len(self.classes) and (shares >= 0).all() and 0 < shares.sum() < np.inf:
                return shares
        raise InputError(f"{self.name}: must give a class, or {len(self.classes)} probabilities, got {given!r:.60}")
