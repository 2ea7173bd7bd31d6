"""The engine's own work on the host, which is what limits one process that drives a GPU.

A cohort of a GPU's size runs on the CPU, and the clock stops for whatever a GPU would do: inside each tensor operation,
each kernel and each replayed step. Each of these is then charged as much as an operation on one number takes, which
stands in for its launch.
"""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, nullcontext
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.speed.timing import Row, with_spread
from benchmarks.speed.workload import constellations, unit_task
from gensearch import PRESETS, SearchSpec
from gensearch.batching import BATCHING
from gensearch.engine import Engine, sizing
from gensearch.kernels.outlines import cpu
from gensearch.replaying import mapped
from gensearch.warm_start import bank
from gensearch_models.model import load_model

# Torch keeps a GPU's freed memory. These make glibc do the same, where it would spend long on giving it back.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
KERNELS = ((cpu, "trace"), (cpu, "move"), (cpu, "measure"), (bank, "weighted_sums"))  # those that a GPU would run
WARM_UP_SEARCHES = 2
TIMED_OPERATIONS = 5_000


class DeviceClock(TorchDispatchMode):
    """Adds up the time of all that a GPU would do. It also stands in for the engine's replayer.

    Attributes:
        seconds: The CPU time inside tensor operations, and inside the functions that `timed` has wrapped.
        launches: How many of those there were. One that runs inside another does not count.
    """

    def __init__(self) -> None:
        super().__init__()
        self.seconds = 0.0
        self.launches = 0
        self._is_running = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch wraps every operation in a guard that takes longer than the rest

    def timed(self, function: Callable) -> Callable:
        """Wrap a function, so that a call of it counts as one launch, and its time as the device's."""

        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._is_running:
                return function(*arguments, **keywords)
            self._is_running = True
            started_at = time.thread_time()
            try:
                return function(*arguments, **keywords)
            finally:
                self._is_running = False
                self.seconds += time.thread_time() - started_at
                self.launches += 1

        return call

    def __torch_dispatch__(self, operation: Callable, _: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        return self.timed(operation)(*args, **(kwargs or {}))

    def run(self, _: Any, step: Callable, *inputs: Any) -> Any:
        """Call a step as `Replayer.run` would replay it."""
        mapped(lambda tensor: tensor[:1].clone(), inputs)  # a replay copies each tensor in or out
        return mapped(lambda tensor: tensor[:].clone(), self.timed(step)(*inputs))


def host_rows(rounds: int, spec: SearchSpec = PRESETS["default"]) -> Iterator[Row]:
    """Measure in a process of its own, since glibc reads its settings only at the start."""
    count = BATCHING["cuda"].searches
    with patch.dict(os.environ, KEEP_FREED_MEMORY), ProcessPoolExecutor(1, get_context("spawn")) as process:
        units, launches = np.array(process.submit(_rounds, rounds, count, spec).result()).T
    title = f"The engine's host work for each `default` search, in a cohort of {count}"
    yield title, f"{with_spread(units)} units; {launches.mean():.0f} tensor operations"


def _rounds(rounds: int, count: int, spec: SearchSpec) -> list[tuple[float, float]]:
    with patch.dict(BATCHING, cpu=BATCHING["cuda"]), patch.object(sizing, "HOST_BYTES", 2**36):
        engine = Engine()
        _host_work(engine, WARM_UP_SEARCHES, spec)
        return [_host_work(engine, count, spec) for _ in range(rounds)]


def _host_work(engine: Engine, count: int, spec: SearchSpec) -> tuple[float, float]:
    """Solve so many constellations. Gives the host's time in units, and the launches, for each."""
    model = load_model("mnist")
    items = constellations(count)
    clock = DeviceClock()
    engine.replayer = clock
    unit_before = _unit()
    with ExitStack() as patches:
        for owner, name in KERNELS:
            patches.enter_context(patch.object(owner, name, clock.timed(getattr(owner, name))))
        with clock:
            started_at = time.thread_time()
            for key, item in enumerate(items):
                engine.add(key, model, item.dots, spec, 0)
            while len(engine):
                for _, event in engine.step():
                    if isinstance(event, Exception):
                        raise event
            host_seconds = time.thread_time() - started_at - clock.seconds

    # For each launch, take off what the clock itself cost, and add what a real launch would cost.
    watching_seconds = _seconds_an_operation(DeviceClock())
    launch_seconds = _seconds_an_operation(None)
    host_seconds += clock.launches * (launch_seconds - watching_seconds)
    unit = (unit_before + _unit()) / 2
    return host_seconds / count / unit, clock.launches / count


def _seconds_an_operation(clock: DeviceClock | None) -> float:
    """What an operation on one number takes. With a clock, only what watching it takes."""
    number = torch.zeros(1)
    started_at = time.thread_time()
    with clock or nullcontext():
        for _ in range(TIMED_OPERATIONS):
            number + number
    seconds = time.thread_time() - started_at
    if clock:
        seconds -= clock.seconds
    return seconds / TIMED_OPERATIONS


def _unit() -> float:
    """The CPU seconds of one unit."""
    unit_task(1)
    started_at = time.thread_time()
    count = unit_task()
    return (time.thread_time() - started_at) / count
