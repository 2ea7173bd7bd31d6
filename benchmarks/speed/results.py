"""The CPU time that `--out` takes for each item. A few real solutions are kept under many names."""

import io
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.speed.timing import Row, with_spread
from benchmarks.speed.workload import constellations, unit_task
from gensearch import Solution, Solver
from gensearch_cli.brief import in_brief
from gensearch_cli.printing import counted, print_all
from gensearch_core.results import Run, open_results

SOLUTIONS = 8
SIZES = (100, 1_000)
# A few units are timed after every few items, so that a slow moment of the machine falls on both.
UNITS = 20
ITEMS_BETWEEN_UNITS = 10

Tick = Callable[[], None]


def result_rows(rounds: int) -> Iterator[Row]:
    """Solve a few constellations, and measure `rows_for` them."""
    with Solver("cpu", cores=1) as solver:
        results = solver.solve_set(constellations(SOLUTIONS), "mnist")
        found = [each for each in results if isinstance(each, Solution)]
    yield from rows_for(found, rounds)


def rows_for(found: list[Solution], rounds: int) -> Iterator[Row]:
    """The cost of keeping these solutions, of resuming with them, and of printing them."""
    lengths = [len(solution.history) for solution in found]
    yield (
        "`--out`: the solutions",
        f"{len(found)}, with {min(lengths)} to {max(lengths)} generations, {np.mean(lengths):.1f} on average",
    )
    small, large = SIZES
    costs: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        _keep(Path(scratch, "warm"), found, len(found), True, lambda: None)
        for number in range(rounds):
            first, second, third = (Path(scratch, f"{number}-{name}") for name in "abc")
            tasks = {
                f"`--out`, for each of {small:,} items": (_keep, first, found, small, True),
                f"`--out`, for each of {large:,} items": (_keep, second, found, large, True),
                f"`--out --no-pictures`, for each of {small:,} items": (_keep, third, found, small, False),
                f"Resuming, for each of {small:,} solved items": (_resume, first, found, small),
                f"Resuming, for each of {large:,} solved items": (_resume, second, found, large),
                f"Printing the table, for each of {small:,} items": (_print, found, small),
                f"Printing the table, for each of {large:,} items": (_print, found, large),
            }
            for title, task in tasks.items():
                costs.setdefault(title, []).append(_cost(*task))
        sizes = [sum(path.stat().st_size for path in first.glob(f"{kind}/*")) for kind in ("records", "pictures")]
    for title, pairs in costs.items():
        seconds, units = np.transpose(pairs)
        yield title, f"{with_spread(1e3 * seconds, '.1f')} ms of CPU; {with_spread(units, '.1f')} units"
    yield "`--out`: an item's record; its picture", "; ".join(f"{size / small / 1e3:.0f} kB" for size in sizes)


def _cost(task: Callable[..., None], *arguments: object) -> tuple[float, float]:
    """For each item, in seconds and in units. The task ticks once an item."""
    items = 0
    unit_seconds = 0.0

    def tick() -> None:
        nonlocal items, unit_seconds
        items += 1
        if items % ITEMS_BETWEEN_UNITS == 0:
            started = time.process_time()
            unit_task(UNITS)
            unit_seconds += time.process_time() - started

    unit_task(UNITS)
    started = time.process_time()
    task(*arguments, tick)
    seconds = (time.process_time() - started - unit_seconds) / items
    unit = unit_seconds / (items // ITEMS_BETWEEN_UNITS * UNITS)
    return seconds, seconds / unit


def _renamed(found: list[Solution], count: int) -> Iterator[Solution]:
    """New objects, so that nothing which one of them has cached helps the next."""
    for index, solution in enumerate(islice(cycle(found), count)):
        item = replace(solution.constellation, name=f"stimulus_{index}")
        answer = replace(solution.answer, evidence=solution.evidence + index / 10)
        yield replace(solution, constellation=item, answer=answer, history=tuple(map(replace, solution.history)))


def _run(found: list[Solution], count: int) -> Run:
    return Run("benchmark", count, found[0].spec, found[0].seed, found[0].answer.provenance.weights_hash)


def _keep(folder: Path, found: list[Solution], count: int, pictures: bool, tick: Tick) -> None:
    with open_results(folder, _run(found, count), pictures=pictures) as writer:
        for index, solution in enumerate(_renamed(found, count)):
            writer.add(index, solution)
            tick()


def _resume(folder: Path, found: list[Solution], count: int, tick: Tick) -> None:
    with open_results(folder, _run(found, count)) as writer:
        for index in range(count):
            if writer.solved(index) is None:
                raise SystemExit(f"{folder}: lost item {index}")
            tick()


def _print(found: list[Solution], count: int, tick: Tick) -> None:
    def briefs() -> Iterator[Solution]:
        for solution in _renamed(found, count):
            yield solution
            tick()

    with redirect_stdout(io.StringIO()):
        print_all(counted(map(in_brief, briefs()), count), count, 16, as_json=False)
