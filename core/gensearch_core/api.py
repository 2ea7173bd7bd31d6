"""The calls that the local solver and the remote client share, so that the same lines work with either."""

from abc import ABC, abstractmethod
from collections.abc import Container, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

from PIL.Image import Image

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.iou import Drawing, covered_by
from gensearch_core.reading import Source, is_batch, read, read_all
from gensearch_core.solution import DEFAULT_MODEL, TRACER, Answer, Failure, Generation, Solution, Solutions
from gensearch_core.spec import SearchSpec, checked_seed, resolve_spec
from gensearch_core.sweep_table import sweep_frame, sweep_row
from gensearch_core.sweeps import Grid, Sweep, plan_sweep
from gensearch_core.trace import Trace
from gensearch_core.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd

ModelName = str | PathLike[str] | Any  # in this process, a `gensearch.Prior` too

# An array or a tensor is neither of these, since only its shape tells whether it is one stimulus or many.
OneSource = Constellation | str | PathLike[str] | bytes | Image
ManySources = list[Constellation] | list[str] | list[Path] | list[Image] | Mapping[Any, Any] | Iterator[OneSource]


class SweepResult(NamedTuple):
    """One search of a sweep.

    Attributes:
        run: Its run's place in the sweep, from 0.
        item: Its stimulus's place in the input, from 0.
        result: Its solution, or the reason why it has none.
    """

    run: int
    item: int
    result: Solution | Failure


def refuse_for_a_batch(reference: Drawing | None) -> None:
    """Raise InputError if a drawing was given, since it cannot belong to several stimuli."""
    if reference is not None:
        raise InputError("reference: is the drawing of one stimulus, and this is a batch")


class SolverApi(ABC):
    """What `Solver` and `Client` can both do. Either can be used in a `with` block, which closes it."""

    @overload
    def solve(
        self,
        source: OneSource,
        model: ModelName = ...,
        *,
        preset: str | SearchSpec = ...,
        seed: int = ...,
        reference: Drawing | None = ...,
        **settings: Any,
    ) -> Solution: ...

    @overload
    def solve(
        self,
        source: ManySources,
        model: ModelName = ...,
        *,
        preset: str | SearchSpec = ...,
        seed: int = ...,
        reference: None = ...,
        **settings: Any,
    ) -> Solutions: ...

    @overload
    def solve(
        self,
        source: Source,
        model: ModelName = ...,
        *,
        preset: str | SearchSpec = ...,
        seed: int = ...,
        reference: Drawing | None = ...,
        **settings: Any,
    ) -> Solution | Solutions: ...

    def solve(
        self,
        source: Source,
        model: ModelName = DEFAULT_MODEL,
        *,
        preset: str | SearchSpec = "default",
        seed: int = 0,
        reference: Drawing | None = None,
        **settings: Any,
    ) -> Solution | Solutions:
        """Find the object in one stimulus, or in each of a batch.

        Args:
            source: A path, an array, a tensor, an image, a picture's bytes or a Constellation, or a batch of them.
            model: What kind of object to look for: "mnist" for digits, "fashion" for clothes, "open" for everyday
                objects, or "auto" to choose among those. In this process it may also be a trained model's folder or
                your own `Prior`, and on a server any name that it lists.
            preset: The name of a preset, such as "fast" or "paper", or a SearchSpec.
            seed: The source of the search's random numbers. The same seed gives the same answer.
            reference: A drawing of one stimulus. Every generation then has its overlap with it.
            **settings: Search settings, such as `generations=20`, which override the preset's.

        Returns:
            The Solution of one stimulus, or the Solutions of a batch. In a batch, a stimulus that could not be read
            or solved keeps its place as a Failure.

        Raises:
            InputError: The model, the preset, the seed or a setting is not valid, or one stimulus cannot be read.
            PluginError: Your own prior, fitness or method failed.
            GenSearchError: The search failed for another cause, such as a download that could not be made.

        Example:
            >>> from gensearch import Solver, samples
            >>> solutions = Solver("cpu").solve(samples("mnist"), "mnist", preset="fast")
            >>> [each.correct for each in solutions]
            [True, True]
        """
        if is_batch(source):
            refuse_for_a_batch(reference)
            return Solutions(self.solve_set(source, model, preset=preset, seed=seed, **settings))
        *_, solution = self.stream(source, model, preset=preset, seed=seed, reference=reference, **settings)
        assert isinstance(solution, Solution)
        return solution

    def stream(
        self,
        source: Source,
        model: ModelName = DEFAULT_MODEL,
        *,
        preset: str | SearchSpec = "default",
        seed: int = 0,
        reference: Drawing | None = None,
        **settings: Any,
    ) -> Generator[Generation | Solution, None, None]:
        """Follow the search of one stimulus as it happens. The arguments and the errors are those of `solve`.

        Yields:
            Each Generation, and then the Solution. Closing the iterator cancels the search.

        Example:
            >>> from gensearch import Solver, samples
            >>> *generations, solution = Solver("cpu").stream(samples()[0], generations=2)
            >>> [each.number for each in generations]
            [0, 1, 2]
        """
        spec = resolve_spec(preset, **settings)
        seed = checked_seed(seed)
        constellation = read(source)
        covered = None if reference is None else covered_by(reference, constellation)
        transcript = Transcript(constellation, spec, seed, covered)
        with closing(self._search(constellation, model, spec, seed)) as events:
            yield from map(transcript.record, events)

    def solve_set(
        self,
        sources: Source | Iterable[Source | Failure],
        model: ModelName = DEFAULT_MODEL,
        *,
        preset: str | SearchSpec = "default",
        seed: int = 0,
        **settings: Any,
    ) -> Generator[Solution | Failure, None, None]:
        """Solve a set of any size, which is read only a little ahead of its answers.

        Args:
            sources: Files, folders, sets or stimuli in memory, or an iterator of them.
            model: As for `solve`.
            preset: As for `solve`.
            seed: The seed of every search.
            **settings: Search settings, which override the preset's.

        Yields:
            One result for each stimulus, in input order: a Solution, or a Failure if it could not be read or solved.

        Raises:
            InputError: The model, the preset, the seed or a setting is not valid.

        Example:
            >>> from gensearch import Solver, samples
            >>> [each.verdict for each in Solver("cpu").solve_set(samples("mnist"), "mnist")]
            ['found', 'found']
        """
        return self._search_set(read_all(sources), model, resolve_spec(preset, **settings), checked_seed(seed))

    def sweep(
        self,
        sources: Source | Iterable[Source | Failure],
        model: ModelName = DEFAULT_MODEL,
        *,
        grid: Grid | None = None,
        seeds: Iterable[int] = (0,),
        preset: str | SearchSpec = "default",
        **settings: Any,
    ) -> "pd.DataFrame":
        """Solve a set with every combination of a grid's settings, and with every seed.

        A client leaves the sweep with its server as a job. If the call is interrupted, the job goes on, and the same
        call again takes its results.

        Args:
            sources: As for `solve_set`.
            model: As for `solve`.
            grid: The values to try, by the name of a setting, or under "preset" for the names of presets.
            seeds: Each combination is run with each of these.
            preset: The search that each combination changes.
            **settings: Changes to the preset that all combinations share.

        Returns:
            A pandas data frame with a row for each stimulus, combination and seed, and a column for each varied
            setting. A stimulus that could not be read or solved has its rows too, with an `error`.

        Raises:
            InputError: The model, a seed or any combination is not valid, or there are over 1,000 runs or a million
                searches. Nothing has been solved by then.
            GenSearchError: pandas is not installed, or the server's job was cancelled.

        Example:
            >>> from gensearch import Solver, samples
            >>> grid = {"population": [20, 50]}
            >>> table = Solver("cpu").sweep(samples("mnist"), "mnist", grid=grid, seeds=[0, 1], generations=2)
            >>> table.groupby("population").size().to_dict()
            {20: 4, 50: 4}
        """
        sweep = plan_sweep(grid, seeds, preset, settings)
        with closing(self.stream_sweep(sources, model, sweep)) as results:
            return sweep_frame(sweep, (sweep_row(sweep, *each) for each in results))

    def stream_sweep(
        self, sources: Source | Iterable[Source | Failure], model: ModelName, sweep: Sweep, skipped: Container[int] = ()
    ) -> Generator[SweepResult, None, None]:
        """Give a sweep's whole solutions as they come. It is checked at once, and solved as the results are taken.

        Args:
            sources: As for `solve_set`.
            model: As for `solve`.
            sweep: What `gensearch_core.sweeps.plan_sweep` gave.
            skipped: The searches that are not wanted, each by the number `run * stimuli + item`.

        Returns:
            An iterator of the other searches, run by run, and within a run in input order.

        Raises:
            InputError: There are no stimuli or too many, or the model cannot follow some run's settings.
        """
        for spec in sweep.specs:
            list(self._search_set([], model, spec, 0))  # an empty set is refused for the same reasons as any other
        items = list(islice(read_all(sources), sweep.most_stimuli + 1))
        if not 1 <= len(items) <= sweep.most_stimuli:
            raise InputError(f"stimuli: a sweep of {len(sweep.runs):,} runs takes from 1 to {sweep.most_stimuli:,}")
        return self._search_sweep(items, model, sweep, skipped)

    def trace(self, source: Source) -> Trace:
        """Tell which dots are the object's, without naming it. For a set, solve with "tracer" and use `Trace.of`.

        Args:
            source: One stimulus, as for `solve`.

        Returns:
            Each dot's chance, and the joined outline, in the file's own pixels.

        Raises:
            InputError: The stimulus cannot be read.
        """
        return Trace.of(self.solve(read(source), TRACER))

    def close(self) -> None:  # noqa: B027
        """Release what the solver holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _search_sweep(
        self, items: Sequence[Constellation | Failure], model: ModelName, sweep: Sweep, skipped: Container[int]
    ) -> Generator[SweepResult, None, None]:
        """The results that are not skipped, in order."""

    @abstractmethod
    def _search(
        self, constellation: Constellation, model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Generation | Answer, None, None]:
        """Every generation, then the answer."""

    @abstractmethod
    def _search_set(
        self, items: Iterable[Constellation | Failure], model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Solution | Failure, None, None]:
        """One result for each item, in order; a Failure passes through. Memory must not grow with the set."""
