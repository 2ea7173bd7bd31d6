"""Timing several things side by side, so that a slow moment of the machine falls on all of them."""

import time
from collections.abc import Callable

import numpy as np
import torch

Row = tuple[str, str]
Task = Callable[[], int]  # returns how many things it did


class Timings(dict[str, np.ndarray]):
    """For each task: the seconds that one thing took, in each round. Ratios are taken round by round."""

    def speed_up(self, name: str, against: str) -> str:
        """How many times faster one task was than another, in words."""
        return f"{with_spread(self[against] / self[name])} times"

    def rate_row(self, name: str, unit: str, title: str = "") -> Row:
        """A task's rate, its time, and its time as a multiple of the task `unit`."""
        each = np.median(self[name])
        units = with_spread(self[name] / self[unit], ".3g")
        return title or name, f"{1 / each:,.0f} a second; {1e6 * each:,.1f} µs; {units} units"


def side_by_side(tasks: dict[str, Task], rounds: int, clock: Callable[[], float] = time.perf_counter) -> Timings:
    """Time some tasks in turn, after one round to warm up.

    Args:
        tasks: By their names. Each returns how many things it did.
        rounds: How often each is timed.
        clock: The wall clock, or one of CPU time.
    """
    times = np.array([[_seconds_each(task, clock) for task in tasks.values()] for _ in range(rounds + 1)])
    return Timings(zip(tasks, times[1:].T, strict=True))


def _seconds_each(task: Task, clock: Callable[[], float]) -> float:
    started = clock()
    count = task()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return (clock() - started) / count


def with_spread(values: np.ndarray, form: str = ".2f") -> str:
    """The median, then the least and the most."""
    return f"{np.median(values):{form}} ({values.min():{form}} to {values.max():{form}})"
