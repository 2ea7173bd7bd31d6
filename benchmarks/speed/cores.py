"""Two cores against one, beside the most that this machine gives: two processes that share nothing."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context

from benchmarks.speed.timing import Row, side_by_side
from benchmarks.speed.workload import solve_all
from gensearch import Solver

SET = 16


def core_rows(rounds: int) -> Iterator[Row]:
    """The speed-up from a second core, in one solver and in two processes."""
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        tasks = {
            "one": partial(_solve, 1, SET),
            "two": partial(_solve, 2, SET),
            "processes": lambda: sum(processes.map(partial(_solve, 1), [SET // 2] * 2)),
        }
        timings = side_by_side(tasks, rounds)
    yield f"Two cores against one, `default`, a set of {SET}, {rounds} rounds", timings.speed_up("two", "one")
    yield "Two separate processes against one: the machine's own limit", timings.speed_up("processes", "one")


def _solve(cores: int, count: int) -> int:
    return solve_all(_solver(cores), count)


@cache
def _solver(cores: int) -> Solver:
    return Solver("cpu", cores=cores)
