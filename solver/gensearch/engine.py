"""Waiting searches, running cohorts, and a synchronous `step`. It knows nothing of Ray or gRPC."""

from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from gensearch.backend import Backend
from gensearch.cohort import Cohort, Search
from gensearch.devices import choose_device, use_one_thread
from gensearch_core.solution import Answer, Generation
from gensearch_core.spec import PRESETS, SearchSpec
from gensearch_models.model import Model

Event = Generation | Answer | Exception


class Room(NamedTuple):
    """The most that one cohort holds."""

    searches: int
    candidates: int


ROOM = {"cpu": Room(4, 2_000), "cuda": Room(256, 131_072)}


class Kind(NamedTuple):
    """What the searches of a cohort have in common."""

    model: Model
    model_name: str  # equal weights may go by two names
    spec: SearchSpec
    urgent: bool


def check_search(model: Model, spec: SearchSpec) -> None:
    """Raise InputError if the model cannot run the spec."""
    if spec.generator not in model.generator_kinds:
        model.generator(spec.generator)


class Engine:
    """Use it from one thread at a time. It spreads each cohort's candidates over `threads` cores."""

    def __init__(self, device: str = "cpu", threads: int = 1) -> None:
        self.device = choose_device(device)
        self._room = ROOM[self.device.type]
        is_threaded = threads > 1 and self.device.type == "cpu"
        helpers = ThreadPoolExecutor(threads, "gensearch", use_one_thread) if is_threaded else None
        place = self.device
        self._backend = lru_cache(8)(lambda model, _, generator: Backend(model, generator, place, helpers))
        self._waiting: dict[Kind, list[Search]] = {}
        self._running: list[tuple[Kind, Cohort]] = []
        self._cancelled: set[Hashable] = set()

    @property
    def capacity(self) -> int:
        """How many searches it is worth holding at once."""
        return self._room.searches

    def __len__(self) -> int:
        self._sweep()
        return sum(map(len, self._waiting.values())) + sum(len(cohort.searches) for _, cohort in self._running)

    def add(
        self, key: Hashable, model: Model, dots: np.ndarray, spec: SearchSpec, seed: int, urgent: bool = False
    ) -> None:
        check_search(model, spec)
        self._sweep()
        self._waiting.setdefault(Kind(model, model.name, spec, urgent), []).append(Search(key, np.asarray(dots), seed))

    def cancel(self, key: Hashable) -> None:
        self._cancelled.add(key)

    def step(self) -> list[tuple[Hashable, Event]]:
        """Start the waiting searches and take each cohort one generation on; only the urgent ones, if there are any.

        A search gives every Generation and then its Answer, or else an Exception once.
        """
        use_one_thread()
        self._sweep()
        urgent = any(kind.urgent for kind in (*self._waiting, *(kind for kind, _ in self._running)))
        events: list[tuple[Hashable, Event]] = []
        with torch.no_grad():
            for kind in [kind for kind in self._waiting if kind.urgent == urgent]:
                events += self._start(kind, self._waiting.pop(kind))
            for kind, cohort in self._running:
                if kind.urgent == urgent:
                    events += _advance(cohort)
        self._running = [(kind, cohort) for kind, cohort in self._running if cohort.searches]
        return events

    def warm_up(self, model: Model) -> None:
        """Compile the kernels and load the bank now, so that the first search does not wait for them."""
        preset = PRESETS["default" if "conditional" in model.generator_kinds else "paper"]
        backend = self._backend(model, model.name, preset.generator)
        use_one_thread()
        for spec in (preset.with_settings(fitness=fitness, population=8) for fitness in ("likelihood", "chain")):
            with torch.no_grad():
                Cohort([Search(None, np.array([[80, 80]]), 0)], backend, spec).step()

    def _start(self, kind: Kind, searches: list[Search]) -> list[tuple[Hashable, Event]]:
        failures: list[tuple[Hashable, Event]] = []
        candidates = 1 if kind.spec.method == "gradient" else kind.spec.population
        size = max(1, min(self._room.searches, self._room.candidates // candidates))
        for members in (searches[start : start + size] for start in range(0, len(searches), size)):
            try:
                backend = self._backend(kind.model, kind.model_name, kind.spec.generator)
                self._running.append((kind, Cohort(members, backend, kind.spec)))
            except Exception as error:
                failures += [(search.key, error) for search in members]
        return failures

    def _sweep(self) -> None:
        """Drop the cancelled searches all at once, since each drop rebuilds a cohort's tensors."""
        if not self._cancelled:
            return
        gone, self._cancelled = self._cancelled, set()
        left = {kind: [one for one in searches if one.key not in gone] for kind, searches in self._waiting.items()}
        self._waiting = {kind: searches for kind, searches in left.items() if searches}
        for _, cohort in self._running:
            cohort.drop(gone)
        self._running = [(kind, cohort) for kind, cohort in self._running if cohort.searches]


def _advance(cohort: Cohort) -> list[tuple[Hashable, Event]]:
    """A cohort that has finished or failed is left with no searches."""
    try:
        events: list[tuple[Hashable, Event]] = [*cohort.step()]
        if not cohort.is_finished:
            return events
    except Exception as error:
        events = [(search.key, error) for search in cohort.searches]
    cohort.searches = []
    return events
