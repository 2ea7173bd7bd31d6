"""GenSearch as an observer, in this process or on a server."""

import math
from collections.abc import Iterator
from textwrap import shorten
from typing import Any

import numpy as np

from gensearch_core import __version__
from gensearch_core.api import ModelName, SolverApi
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.solution import AUTO, Failure, Solution
from gensearch_core.spec import PRESETS, SETTINGS, SearchSpec, resolve_spec
from gensearch_study.importing.solved import solved_trials
from gensearch_study.observers.observer import Model
from gensearch_study.probing import probe
from gensearch_study.stimuli import Stimuli
from gensearch_study.trials import Trial

# A search finds some outline even in pure noise, so noise has evidence too. This is a rough threshold for an object,
# for settings whose `noise_evidence` is not calibrated.
OBJECT_EVIDENCE = 8.0
LEAST_CHANCE = 1e-12  # keeps log odds finite


class Search(Model):
    """GenSearch as an observer. It is given each stimulus's dots, and draws an outline as well as naming it.

    Args:
        solver: A Solver, to search in this process, or a Client of a server.
        model: The model to search with: a shipped one's name, or a folder. Every observer of an experiment chooses
            among the same classes, so it cannot be auto.
        preset: A preset's name, or a whole SearchSpec.
        seed: Of every search.
        name: For tables and figures.
        **settings: Changes to the preset, as `Solver.solve` takes them.

    Raises:
        InputError: If the model, the preset or a setting is not valid.
    """

    map_name = "outline"

    def __init__(
        self,
        solver: SolverApi,
        model: ModelName = "mnist",
        *,
        preset: str | SearchSpec = "default",
        seed: int = 0,
        name: str = "GenSearch",
        **settings: Any,
    ) -> None:
        if model == AUTO:
            raise InputError("model: an observer chooses among one model's classes; name one, such as mnist or open")
        spec = resolve_spec(preset, **settings)
        self.name = name
        self._solver = solver
        self._model = model
        self._seed = seed
        self._spec = spec

        source = probe(solver, model, spec).provenance
        self.classes = source.class_names
        self.identity = repr((spec, seed, source.weights_hash, source.hardware, __version__))
        self.details = f"{described(spec)}, model {source.model}, seed {seed}"

    def trials(self, stimuli: Stimuli) -> Iterator[Trial]:
        """Solve each of the stimuli. A trial's `presence` is above 0 if the search takes it for an object."""
        for solution in self._solutions(stimuli):
            (trial,) = solved_trials(self.name, [solution])
            trial.presence = _presence(solution)
            yield trial

    def maps(self, stimuli: Stimuli) -> list[np.ndarray]:
        """The answer's outline for each of the stimuli, which are solved again for it."""
        return [solution.best.outline for solution in self._solutions(stimuli)]

    def _solutions(self, stimuli: Stimuli) -> Iterator[Solution]:
        items = stimuli.constellations.values()
        for result in self._solver.solve_set(items, self._model, preset=self._spec, seed=self._seed):
            if isinstance(result, Failure):
                raise GenSearchError(result.error)
            yield result


def _presence(solution: Solution) -> float:
    """The belief's log odds of an object, so that a "no" is the verdict noise.

    The belief rests on networks that have learnt from constellations. So a search that does without them, like one
    that has no belief, is judged by its evidence above that of noise.
    """
    nothing = solution.answer.nothing
    if nothing is None or "off" in (solution.spec.recogniser, solution.spec.tracer):
        return solution.evidence - (solution.answer.noise_evidence or OBJECT_EVIDENCE)
    return math.log(max(1 - nothing, LEAST_CHANCE) / max(nothing, LEAST_CHANCE))


def described(spec: SearchSpec) -> str:
    """The nearest preset, and what differs from it."""
    changes = {name: _changes(preset, spec) for name, preset in PRESETS.items()}
    nearest = min(changes, key=lambda name: len(changes[name]))
    return ", ".join([f"preset {nearest}", *changes[nearest]])


def _changes(preset: SearchSpec, spec: SearchSpec) -> list[str]:
    changed = [name for name in SETTINGS if getattr(spec, name) != getattr(preset, name)]
    return [f"{name} = {shorten(str(getattr(spec, name)), 80)}" for name in changed]
