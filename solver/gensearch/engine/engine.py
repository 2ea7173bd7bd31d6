"""Waiting searches, running cohorts, and a synchronous `step`. It knows nothing of Ray or gRPC."""

from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch

from gensearch.batching import batching_for
from gensearch.devices import choose_device, is_out_of_memory, use_one_thread
from gensearch.dots.search import Search, find_cues
from gensearch.engine.cohort import Cohort
from gensearch.engine.parts import Parts, find_parts
from gensearch.engine.reports import Observer, Reporting, traced_events
from gensearch.engine.sizing import cohorts_of, free_bytes
from gensearch.fitness import FITNESSES
from gensearch.models import AnyModel
from gensearch.models.built_in import Auto, Tracer
from gensearch.models.own import OwnModel
from gensearch.models.shapes import ShapeModel
from gensearch.priors.batched import BatchedPrior
from gensearch.priors.images import ImagePrior
from gensearch.priors.networks import NetworkPrior
from gensearch.replaying import Replayer
from gensearch_core.constellation import CANVAS, FineDots
from gensearch_core.errors import GenSearchError
from gensearch_core.interruptions import allow_interruption
from gensearch_core.solution import Answer, Generation
from gensearch_core.spec import PRESETS, SearchSpec
from gensearch_models.model import Model

Event = Generation | Answer | Exception
Events = list[tuple[Hashable, Event]]

PRIORS_KEPT = 8
GRAPH_MEMORY_SHARE = 0.25  # of a GPU's free memory: the most that captured graphs may hold
WARM_UP_POPULATION = 8
WARM_UP_DOTS = np.array([[CANVAS // 2, CANVAS // 2]])


@dataclass(frozen=True)
class SearchKind:
    """What the searches of a cohort have in common."""

    parts: Parts = field(compare=False)
    identities: tuple[int, ...]  # equal weights may have two cards, and two users' objects one name
    spec: SearchSpec
    chooser: Auto | None = None  # if the model was not asked for, but chosen

    @classmethod
    def of(cls, model: AnyModel, spec: SearchSpec, chooser: Auto | None = None) -> "SearchKind":
        """Raises InputError if the model cannot follow the settings."""
        # The name of a user's own fitness or method carries the object itself, as its `value`.
        plugins = [getattr(name, "value", None) for name in (spec.fitness, spec.method)]
        return cls(find_parts(model, spec), tuple(map(id, [model, *plugins])), spec, chooser)


class Engine:
    """Takes searches in with `add`, and gives their events out with `step`. Use it from one thread at a time.

    Args:
        device: "cpu", "cuda", "cuda:N" or "auto".
        threads: On the CPU, how many cores each cohort's candidates are spread over.
        observer: For calibrating: it is told each search's key and indicators, just before its answer.
    """

    def __init__(self, device: str = "cpu", threads: int = 1, observer: Observer | None = None) -> None:
        self.device = choose_device(device)
        self.replayer: Replayer | None = None
        if self.device.type == "cuda":
            self.replayer = Replayer(int(GRAPH_MEMORY_SHARE * free_bytes(self.device)))
        self._batching = batching_for(self.device)
        is_threaded = threads > 1 and self.device.type == "cpu"
        self._threads = ThreadPoolExecutor(threads, "gensearch", use_one_thread) if is_threaded else None
        self._observer = observer
        self._prior = lru_cache(PRIORS_KEPT)(_PriorMaker(self.device, self._threads))
        self._waiting: dict[SearchKind, list[Search]] = {}
        self._running: list[tuple[SearchKind, Cohort]] = []
        self._cancelled: set[Hashable] = set()
        self._most_running: int | None = None  # searches, from when memory runs out until all have ended
        self._last_added: SearchKind | None = None

    @property
    def capacity(self) -> int:
        """How many searches it is worth holding at once."""
        return self._batching.searches

    def __len__(self) -> int:
        """How many searches have not ended."""
        self._drop_cancelled()
        return sum(map(len, self._waiting.values())) + sum(len(cohort) for _, cohort in self._running)

    def add(
        self,
        key: Hashable,
        model: AnyModel,
        dots: np.ndarray,
        spec: SearchSpec,
        seed: int,
        fine: FineDots | None = None,
    ) -> None:
        """Queue a search, which the next `step` starts. `Search` explains the arguments.

        Raises:
            InputError: The model cannot follow the settings.
        """
        kind = self._last_added
        if kind is None or kind.parts.model is not model or kind.spec is not spec:  # a set is checked only once
            kind = SearchKind.of(model, spec)
            self._last_added = kind
        self._drop_cancelled()
        self._waiting.setdefault(kind, []).append(Search(key, np.asarray(dots), seed, fine))

    def cancel(self, key: Hashable) -> None:
        """The search gives no more events."""
        self._cancelled.add(key)

    def step(self) -> Events:
        """Start the waiting searches, and take each cohort one generation on.

        Returns:
            Pairs of a key and an event. A search gives every Generation and then its Answer, or else one Exception.
        """
        use_one_thread()
        self._drop_cancelled()
        events: Events = []
        with torch.no_grad():
            for kind in [kind for kind in self._waiting if isinstance(kind.parts.model, Auto)]:
                events += self._choose_models(kind)
            for kind in [kind for kind in self._waiting if not isinstance(kind.parts.model, Auto)]:
                events += self._start(kind)
            for kind, cohort in list(self._running):
                events += self._advance(kind, cohort)
        self._forget_ended()
        return events

    def warm_up(self, model: Model) -> None:
        """Compile the kernels and load the bank now, so that the first search does not wait for them."""
        preset = PRESETS["default" if "conditional" in model.generator_kinds else "paper"]
        use_one_thread()
        with torch.no_grad():
            prior = self._prior(model, preset.generator, model.class_names)
            if preset.warm_start and isinstance(prior, ImagePrior):
                prior.bank(preset).is_pinned = True
            for fitness in FITNESSES:
                spec = preset.with_settings(fitness=fitness, population=WARM_UP_POPULATION, generations=0)
                self._cohort(SearchKind.of(model, spec), [Search(None, WARM_UP_DOTS, 0)]).step()

    def _choose_models(self, kind: SearchKind) -> Events:
        """Move the searches that asked for `auto` to the queues of the models that their cues suggest."""
        auto = kind.parts.model
        assert isinstance(auto, Auto)
        searches = self._take_waiting(kind)
        try:
            find_cues(searches, kind.spec, self.device)
            networks = auto.networks
            may_open = kind.parts.may_name_objects
            models = [auto.choose(search.cues.recognition, networks, may_open) for search in searches]
        except Exception as error:
            return self._failed(kind, searches, error)

        for model in dict.fromkeys(models):
            chosen = [search for search, its_model in zip(searches, models, strict=True) if its_model is model]
            self._waiting.setdefault(SearchKind.of(model, kind.spec, auto), []).extend(chosen)
        return []

    def _start(self, kind: SearchKind) -> Events:
        searches = self._take_waiting(kind)
        events: Events = []
        for members in cohorts_of(searches, kind.parts, self.device):
            allow_interruption()
            try:
                if isinstance(kind.parts.model, Tracer):
                    events += traced_events(members, kind.parts, self.device)
                else:
                    self._running.append((kind, self._cohort(kind, members)))
            except Exception as error:
                events += self._failed(kind, members, error)
        return events

    def _take_waiting(self, kind: SearchKind) -> list[Search]:
        """All of a kind, or as many as there is memory for."""
        searches = self._waiting.pop(kind)
        if self._most_running is None:
            return searches
        running = sum(len(cohort) for _, cohort in self._running)
        room = max(self._most_running - running, 0)
        self._waiting[kind] = searches[room:]
        return searches[:room]

    def _cohort(self, kind: SearchKind, searches: list[Search]) -> Cohort:
        parts = kind.parts
        prior = self._prior(parts.model, parts.spec.generator, parts.class_names)
        # A graph holds on to its tensors, and pays only where many cohorts of one shape follow each other.
        is_replayed = isinstance(parts.model, Model) and not parts.has_plugin
        reporting = Reporting(kind.chooser, self._observer)
        return Cohort(searches, parts, prior, reporting, self.replayer if is_replayed else None)

    def _advance(self, kind: SearchKind, cohort: Cohort) -> Events:
        """Take a cohort one generation on. If that fails, the cohort ends, and `_failed` deals with its searches."""
        allow_interruption()
        searches = cohort.searches
        try:
            events: Events = [*cohort.step()]
        except Exception as error:
            self._running.remove((kind, cohort))
            for search in searches:
                search.generations_reported = max(search.generations_reported, cohort.generations_reported)
            return self._failed(kind, searches, error)
        may_have_restarted = self._most_running is not None
        return _without_repeats(events, searches) if may_have_restarted else events

    def _failed(self, kind: SearchKind, searches: list[Search], error: Exception) -> Events:
        """Give the searches their error. But if memory has run out, they start again, half as many at a time."""
        if is_out_of_memory(error):
            if self.replayer:
                self.replayer.clear()
            # Any other cohort holds some of the memory. So a search is given up only if it ran all alone.
            if len(searches) > 1 or self._running:
                half = max(len(searches) // 2, 1)
                self._most_running = min(half, self._most_running or half)
                self._waiting[kind] = searches + self._waiting.get(kind, [])
                return []
            error = GenSearchError(f"memory ran out on {self.device} for this search alone; use a smaller population")
        return [(search.key, error) for search in searches]

    def _drop_cancelled(self) -> None:
        """All at once, since each drop rebuilds a cohort's tensors."""
        if not self._cancelled:
            return
        cancelled = self._cancelled
        self._cancelled = set()
        for searches in self._waiting.values():
            searches[:] = [search for search in searches if search.key not in cancelled]
        for _, cohort in self._running:
            cohort.drop(cancelled)
        self._forget_ended()

    def _forget_ended(self) -> None:
        self._waiting = {kind: searches for kind, searches in self._waiting.items() if searches}
        self._running = [(kind, cohort) for kind, cohort in self._running if len(cohort)]
        if not (self._waiting or self._running):
            self._most_running = None


def _without_repeats(events: Events, searches: list[Search]) -> Events:
    """A search that started again, because memory ran out, repeats generations that its reader already has."""
    first_new = {search.key: search.generations_reported for search in searches}
    return [
        (key, event) for key, event in events if not isinstance(event, Generation) or event.number >= first_new[key]
    ]


@dataclass(frozen=True)
class _PriorMaker:
    """It does not refer to its engine, so that a dropped engine's memory is freed at once."""

    device: torch.device
    threads: ThreadPoolExecutor | None

    def __call__(self, model: AnyModel, generator: str, class_names: tuple[str, ...]) -> BatchedPrior:
        if isinstance(model, ShapeModel):
            return model.prior(class_names, self.device)
        if isinstance(model, OwnModel):
            return ImagePrior(model.prior, self.device, self.threads)
        assert isinstance(model, Model)
        source = NetworkPrior(model, generator, self.device)
        return ImagePrior(source, self.device, self.threads, is_stored=True, recognised=model.recognised_classes)
