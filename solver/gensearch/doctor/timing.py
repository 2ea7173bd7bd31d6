"""Times whole searches by the clock. It takes any solver, so a server's client is timed by the same code."""

import time
from statistics import median_low
from typing import NamedTuple

from gensearch.doctor.samples import constellations
from gensearch_core.api import SolverApi
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError
from gensearch_core.solution import Failure
from gensearch_core.spec import PRESETS, SearchSpec

FIRST_SET_SIZE = 16
GROWTH = 4  # a set grows by this factor, until it has the size that was asked for
RUNS_TO_AFFORD = 2  # a set grows only if there is time for this many runs of the larger one


class Workload(NamedTuple):
    """One row of the table."""

    title: str
    spec: SearchSpec
    set_size: int  # 1 means a search alone
    runs: int


class Timing(NamedTuple):
    """What was measured of a workload."""

    set_size: int
    seconds: list[float]  # for each run: its time, divided by the size of the set
    is_cut_short: bool  # whether the set was smaller or the runs were fewer than the workload asks

    @property
    def median(self) -> float:
        """Seconds for each search. Of two middle runs it takes the faster, as the first run may still warm up."""
        return median_low(self.seconds)


WORKLOADS = {
    "cuda": [
        Workload("A `default` search alone", PRESETS["default"], set_size=1, runs=21),
        Workload("A `default` search in a set", PRESETS["default"], set_size=4_096, runs=3),
        Workload("A `paper` search alone", PRESETS["paper"], set_size=1, runs=21),
        Workload("A `paper` search in a set", PRESETS["paper"], set_size=256, runs=3),
    ],
    "cpu": [
        Workload("A `default` search alone", PRESETS["default"], set_size=1, runs=5),
        Workload("A `default` search in a set", PRESETS["default"], set_size=8, runs=3),
        Workload("A `paper` search alone", PRESETS["paper"], set_size=1, runs=1),
        Workload("A `paper` search in a set", PRESETS["paper"], set_size=2, runs=1),
    ],
}


def time_searches(solver: SolverApi, workload: Workload, budget: float) -> Timing:
    """Time a workload, or as much of it as fits a budget.

    A search alone takes another constellation in each run. A set starts small, and grows while the time allows.

    Args:
        solver: A Solver, or a server's Client.
        workload: What to solve, and how often.
        budget: Seconds, counted from the end of a short warm-up. One run is made even if it takes longer.

    Returns:
        The runs at the largest size that was reached.

    Raises:
        GenSearchError: A search failed.
    """
    set_size = min(workload.set_size, FIRST_SET_SIZE)
    warm_up = workload.spec.with_settings(generations=1, gradient_steps=1)
    _seconds_to_solve(solver, constellations(set_size), warm_up)

    deadline = time.monotonic() + budget
    seconds: list[float] = []
    while True:
        items = constellations(len(seconds) + 1)[-1:] if workload.set_size == 1 else constellations(set_size)
        seconds.append(_seconds_to_solve(solver, items, workload.spec) / set_size)

        affordable_searches = (deadline - time.monotonic()) / min(seconds)
        larger_size = min(set_size * GROWTH, workload.set_size)
        if larger_size > set_size and affordable_searches >= RUNS_TO_AFFORD * larger_size:
            set_size = larger_size
            seconds = []
        elif len(seconds) >= workload.runs or affordable_searches < set_size:
            is_cut_short = set_size < workload.set_size or len(seconds) < workload.runs
            return Timing(set_size, seconds, is_cut_short)


def _seconds_to_solve(solver: SolverApi, items: list[Constellation], spec: SearchSpec) -> float:
    started_at = time.perf_counter()
    if len(items) == 1:
        solver.solve(items[0], "mnist", preset=spec)
    else:
        for result in solver.solve_set(items, "mnist", preset=spec):
            if isinstance(result, Failure):
                raise GenSearchError(result.error)
    return time.perf_counter() - started_at
