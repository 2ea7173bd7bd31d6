"""Timing several things side by side, so that a slow moment of the machine falls on all of them."""

import time
from collections.abc import Callable

import numpy as np
import torch


def side_by_side(tasks: dict[str, Callable[[], object]], rounds: int) -> dict[str, np.ndarray]:
    """Each task's seconds in each round, after one round to warm up."""
    times = np.array([[seconds(task) for task in tasks.values()] for _ in range(rounds + 1)])
    return dict(zip(tasks, times[1:].T, strict=True))


def seconds(task: Callable[[], object]) -> float:
    started = time.perf_counter()
    task()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def with_spread(values: np.ndarray, form: str = ".2f") -> str:
    """The median, then the least and the most."""
    return f"{np.median(values):{form}} ({values.min():{form}} to {values.max():{form}})"
