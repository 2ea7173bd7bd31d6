"""People, and a user's own function, as observers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gensearch_core.errors import InputError
from gensearch_study.importing.folding import Folding
from gensearch_study.importing.load import load_study
from gensearch_study.importing.settings import ImportSettings
from gensearch_study.observers.observer import Model, Observer, voted
from gensearch_study.stimuli import Paths, Stimuli
from gensearch_study.study import Study
from gensearch_study.trials import Trial


class People(Observer):
    """Files of any format that `load_study` reads. After `observe`, `study` says what did not match."""

    study: Study

    def __init__(self, files: Paths, settings: str | PathLike[str] | ImportSettings | None = None) -> None:
        self.name, self._files, self._settings = "People", files, settings

    def observe(self, stimuli: Stimuli) -> pd.DataFrame:
        self.study = load_study(self._files, stimuli=stimuli, settings=self._settings)
        people = self.study.people
        self.name = self.study.people_name
        self.details = f"participants: {people.observer.nunique():,}, trials: {len(people):,}"
        return people


class Function(Model):
    """`function` gets one picture. It gives a class's name or number, None, or a probability for each class."""

    def __init__(self, function: Callable[[np.ndarray], Any], classes: Sequence[str], name: str = "") -> None:
        self._function, self.classes = function, tuple(classes)
        self.name, self.details = name or getattr(function, "__name__", "Function"), "your own function"

    def trials(self, stimuli: Stimuli) -> Iterator[Trial]:
        fold = Folding(stimuli.class_names or self.classes, {}, numbered=True)
        for name in stimuli.constellations:
            given = self._function(stimuli.picture(name).copy())
            if given is None or isinstance(given, str | Integral):
                typed = "" if given is None else given if isinstance(given, str) else str(int(given))
                yield Trial(self.name, name, typed=typed, answer=fold(typed))
            else:
                yield voted(self.name, name, self.classes, self._checked(given))

    def _checked(self, given: Any) -> np.ndarray:
        with suppress(TypeError, ValueError):
            shares = np.asarray(given, float).ravel()
            if len(shares) == len(self.classes) and (shares >= 0).all() and 0 < shares.sum() < np.inf:
                return shares
        raise InputError(f"{self.name}: must give a class, or {len(self.classes)} probabilities, got {given!r:.60}")
