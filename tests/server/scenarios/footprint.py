"""What a whole server needs in memory: idle, with every kind of process at work, and with SigLIP loaded."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil

from gensearch_client import Client
from tests.server.process import RunningServer
from tests.server.scenarios.searches import Finding, ring

# What docs/operations.md tells users to allow, in MiB.
FOR_THE_SERVER = 1_024
FOR_A_WORKER = 1_536
FOR_SIGLIP = 768
_BUSY_SECONDS = 10


def run(server: RunningServer) -> Iterator[Finding]:
    workers = len(server.workers())
    allowed = FOR_THE_SERVER + FOR_A_WORKER * workers

    def finding(state: str, sizes: tuple[float, float], allowed: int) -> Finding:
        rest, searching = sizes
        return Finding(
            rest + searching <= allowed,
            f"{state}: {rest:,.0f} MiB for the front end and Ray, and {searching / workers:,.0f} MiB a worker; "
            f"the manual allows {allowed:,} MiB in all",
        )

    yield finding("idle", _mebibytes(server), allowed)
    yield finding("busy", _peak_when_busy(server), allowed)
    before = sum(_mebibytes(server))
    with Client(server.address) as client:
        client.solve(ring(), "open")
    added = sum(_mebibytes(server)) - before
    yield Finding(added <= FOR_SIGLIP, f"a search by `open` added {added:,.0f} MiB; the manual allows {FOR_SIGLIP}")


def _peak_when_busy(server: RunningServer) -> tuple[float, float]:
    """Two callers each send default requests, long `paper` searches, a set, and searches by PyGAD."""
    calls = [
        lambda client: [client.solve(ring(), "mnist") for _ in range(10_000)],
        lambda client: client.solve(ring(), "mnist", preset="paper", generations=1_000),
        lambda client: list(client.solve_set(map(ring, range(10_000)), "fashion")),
        lambda client: client.solve(ring(), "mnist", method="pygad", generations=1_000),
    ]
    sizes = []
    with ThreadPoolExecutor(2 * len(calls)) as threads, ExitStack() as clients:  # closing a client ends its call
        for call in 2 * calls:
            threads.submit(call, clients.enter_context(Client(server.address)))
        for _ in range(_BUSY_SECONDS):
            time.sleep(1)
            sizes.append(_mebibytes(server))
    return max(sizes, key=sum)


def _mebibytes(server: RunningServer) -> tuple[float, float]:
    """Of the front end with Ray, and of all the workers with their children."""
    searching = {*server.workers(), *server.engines()}
    rest = {server.process, *server.family()} - searching
    return sum(map(_proportional_bytes, rest)) / 2**20, sum(map(_proportional_bytes, searching)) / 2**20


def _proportional_bytes(process: psutil.Process) -> int:
    """A page that several processes share is divided among them, so these sizes can be added up."""
    with suppress(psutil.Error):  # it has just ended
        return int(process.memory_full_info().pss)
    return 0
