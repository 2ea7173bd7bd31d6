"""The Python API, in this process."""

from collections import deque
from collections.abc import Container, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, islice
from threading import Event

from gensearch.batching import batching_for
from gensearch.devices import choose_device, describe, usable_cores
from gensearch.engine import Engine
from gensearch.engine.parts import find_parts
from gensearch.models import AnyModel, find_model
from gensearch_core.api import ModelName, SolverApi, SweepResult
from gensearch_core.constellation import Constellation
from gensearch_core.errors import DamagedFileError, GenSearchError, InputError, PluginError
from gensearch_core.interruptions import stop_when
from gensearch_core.solution import Answer, Failure, Generation, Solution
from gensearch_core.spec import SearchSpec
from gensearch_core.sweeps import Sweep
from gensearch_core.transcript import Transcript

Item = Constellation | Failure
Result = Solution | Failure

BATCHES_AHEAD = 2  # for each thread: how far a set is solved ahead of its reader


class Solver(SolverApi):
    """Solves constellations in this process. Keep one for many searches, since it holds the networks ready.

    Args:
        device: "auto" for a GPU if one works and otherwise the CPU, or "cpu", "cuda" or "cuda:N".
        cores: How many of the CPU's cores to use. By default it uses all.

    Raises:
        InputError: The device does not exist or does not work, or `cores` is below 1.

    Example:
        >>> from gensearch import Solver, samples
        >>> solution = Solver("cpu").solve(samples()[0])
        >>> solution.label_name, solution.verdict
        ('7', 'found')
    """

    def __init__(self, device: str = "auto", cores: int | None = None) -> None:
        if cores is not None and cores < 1:
            raise InputError(f"cores: must be at least 1, got {cores}")
        self._device = choose_device(device)
        self._cores = (cores or usable_cores()) if self._device.type == "cpu" else 1
        self._idle_engines: dict[int, list[Engine]] = {}  # by their number of threads

    @property
    def device(self) -> str:
        """The device that it took, in words."""
        return describe(self._device, self._cores)

    def close(self) -> None:
        """Free the networks. The solver can still be used, and then loads them again."""
        self._idle_engines = {}

    def _search(
        self, constellation: Constellation, model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Generation | Answer, None, None]:
        with self._engine(self._cores) as engine:
            engine.add(0, find_model(model), constellation.dots, spec, seed, fine=constellation.fine)
            while len(engine):
                for _, event in engine.step():
                    if isinstance(event, DamagedFileError):
                        raise event
                    if isinstance(event, Exception):
                        kind = PluginError if isinstance(event, PluginError) else GenSearchError
                        raise kind(_explained(constellation.name, event)) from event
                    yield event

    def _search_set(
        self, items: Iterable[Item], model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Result, None, None]:
        loaded = find_model(model)
        # Code that is not ours never asks whether it should stop, so it runs on the thread that Ctrl-C reaches.
        most_threads = 1 if find_parts(loaded, spec).is_foreign else self._cores

        # Each thread takes whole batches. If the set is too small for that, cores share each batch's candidates.
        items = iter(items)
        first = list(islice(items, batching_for(self._device).searches * most_threads))
        threads = max(1, min(most_threads, len(first)))
        batches = _batches(chain(first, items), size=max(1, len(first) // threads))
        if threads == 1:
            for batch in batches:
                yield from self._solve_batch(batch, loaded, spec, seed, self._cores)
            return

        def solve_until_stopped(batch: list[Item]) -> list[Result]:
            with stop_when(reader_has_left):
                return self._solve_batch(batch, loaded, spec, seed, self._cores // threads)

        reader_has_left = Event()
        pool = ThreadPoolExecutor(threads, "gensearch")
        running = deque[Future[list[Result]]]()
        try:
            for batch in batches:
                running.append(pool.submit(solve_until_stopped, batch))
                while running and (running[0].done() or len(running) > BATCHES_AHEAD * threads):
                    yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
        finally:
            reader_has_left.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _search_sweep(
        self, items: Sequence[Item], model: ModelName, sweep: Sweep, skipped: Container[int]
    ) -> Generator[SweepResult, None, None]:
        for number, run in enumerate(sweep.runs):
            wanted = [place for place in range(len(items)) if number * len(items) + place not in skipped]
            with closing(self._search_set((items[place] for place in wanted), model, run.spec, run.seed)) as results:
                for place, result in zip(wanted, results, strict=True):
                    yield SweepResult(number, place, result)

    def _solve_batch(self, batch: list[Item], model: AnyModel, spec: SearchSpec, seed: int, cores: int) -> list[Result]:
        """One result for each item, in order. An item's place in the batch is its search's key."""
        results: dict[object, Result] = {}
        transcripts: dict[object, Transcript] = {}
        with self._engine(cores) as engine:
            for place, item in enumerate(batch):
                if isinstance(item, Failure):
                    results[place] = item
                else:
                    transcripts[place] = Transcript(item, spec, seed)
                    engine.add(place, model, item.dots, spec, seed, fine=item.fine)
            while len(engine):
                for key, event in engine.step():
                    if isinstance(event, DamagedFileError):  # no item is to blame, and all would fail alike
                        raise event
                    if isinstance(event, Exception):
                        name = transcripts[key].constellation.name
                        results[key] = Failure(name, _explained(name, event))
                    elif isinstance(recorded := transcripts[key].record(event), Solution):
                        results[key] = recorded
        return [results[place] for place in range(len(batch))]

    @contextmanager
    def _engine(self, threads: int) -> Iterator[Engine]:
        """Lend an engine, whose networks are ready if it was used before. One left with searches in it is dropped."""
        idle = self._idle_engines.setdefault(threads, [])
        try:
            engine = idle.pop()
        except IndexError:
            engine = Engine(str(self._device), threads)
        yield engine
        if not len(engine):
            idle.append(engine)


def _batches(items: Iterator[Item], size: int) -> Iterator[list[Item]]:
    while batch := list(islice(items, size)):
        yield batch


def _explained(name: str, error: Exception) -> str:
    cause = str(error).splitlines()[0] if str(error) else type(error).__name__
    return f"{name}: the search failed: {cause}"
