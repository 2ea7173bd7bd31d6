"""A part of the soak: default single requests on an idle server, and then beside greedy callers of several kinds."""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.speed.workload import constellations
from gensearch_client import BusyError, Client
from gensearch_core.constellation import Constellation
from tests.server.process import RunningServer
from tests.server.scenarios.searches import Finding, ring

# The promise: a default request takes at most so many times as long as on an idle server, and so many seconds more.
SLOWDOWN = 3
EXTRA_SECONDS = 2
CROWDED = Constellation("crowded", np.random.default_rng(0).integers(0, 160, (5_000, 2)))


class Greedy(NamedTuple):
    """A caller that keeps `calls` calls open. `call` takes its client, and which of these calls it is."""

    calls: int
    call: Callable[[Client, int], object]


GREEDY = {
    "searches of 1,000 generations": Greedy(
        40, lambda client, _: client.solve(ring(), "mnist", population=50, generations=1_000)
    ),
    "populations of 20,000": Greedy(
        8, lambda client, _: client.solve(ring(), "mnist", population=20_000, generations=100)
    ),
    "new banks": Greedy(6, lambda client, number: client.solve(ring(), "mnist", canny_low=41 + number)),
    "searches by PyGAD": Greedy(4, lambda client, _: client.solve(ring(), "mnist", method="pygad", population=3_000)),
    "searches by `open`": Greedy(4, lambda client, _: client.solve(ring(), "open")),
    "stimuli of 5,000 dots": Greedy(4, lambda client, _: client.solve(CROWDED, "mnist")),
    "default requests from one caller": Greedy(16, lambda client, number: client.solve(ring(number), "mnist")),
    "sets": Greedy(8, lambda client, _: list(client.solve_set(map(ring, range(10_000)), "mnist"))),
}


def run(server: RunningServer, requests: int = 5) -> Iterator[Finding]:
    """Time so many requests beside each greedy caller, and hold the slowest to the promise."""
    pauses = random.Random(0)
    (item,) = constellations(1)

    def seconds_of_those_answered() -> list[float]:
        times = []
        for _ in range(requests):
            time.sleep(pauses.uniform(0.1, 0.5))  # so that requests meet the others at any point of a step
            started_at = time.perf_counter()
            try:
                client.solve(item, "mnist")
            except BusyError:
                continue
            times.append(time.perf_counter() - started_at)
        return times

    with Client(server.address, patience=0) as client:
        idle = median(seconds_of_those_answered())
        limit = SLOWDOWN * idle + EXTRA_SECONDS
        for name, greedy in GREEDY.items():
            with ThreadPoolExecutor(greedy.calls) as threads, Client(server.address) as greedy_client:
                for number in range(greedy.calls):
                    threads.submit(_repeat, greedy, greedy_client, number)
                time.sleep(1)
                answered = seconds_of_those_answered()
            slowest = max(answered, default=0)
            yield Finding(
                0 < slowest <= limit,
                f"beside {greedy.calls} {name}: {len(answered)} answered, {requests - len(answered)} refused; "
                f"the slowest took {slowest:.2f} s (idle {idle:.2f} s, limit {limit:.2f} s)",
            )


def _repeat(greedy: Greedy, client: Client, number: int) -> None:
    """It ends when the client is closed, which makes the call raise."""
    while True:
        greedy.call(client, number)
