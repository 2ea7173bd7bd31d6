"""Very many small searches as jobs, while workers and the server are killed at random: same results, flat memory."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from statistics import median
from typing import Any, NamedTuple

import psutil

from gensearch_client import Client
from gensearch_proto.packed import encode_solution
from tests.server.process import RunningServer
from tests.server.scenarios.searches import Finding, fingerprint, ring

# The least that still draws, scores, selects and breeds. With a level given, the verdict traces the dots only once.
SMALLEST: dict[str, Any] = {"population": 4, "generations": 1, "warm_start": 0, "pose": "fixed", "tracer": "off"}
SMALLEST |= {"islands": 0, "alternatives": 0, "pool": 2, "voters": 1, "level": 12}
DISTINCT = 2_000
_LAST_KILL = 0.9  # as a share of the searches
_NOISE_BYTES = 4 * 2**20  # allocators and SQLite's cache take this much without any leak
_BYTES_PER_SEARCH = 200


class Sample(NamedTuple):
    searches: float
    held: float


class Growth(NamedTuple):
    """From the second quarter of a process's life to the last. In the first it is still filling its caches."""

    early: Sample
    late: Sample

    @property
    def searches(self) -> float:
        return self.late.searches - self.early.searches

    @property
    def limit(self) -> float:
        return _NOISE_BYTES + _BYTES_PER_SEARCH * self.searches

    def __str__(self) -> str:
        return (
            f"{self.early.held / 2**20:,.1f} MiB, and {self.late.held / 2**20:,.1f} MiB "
            f"{self.searches:,.0f} searches later; it may grow by {self.limit / 2**20:.1f} MiB"
        )


class MemoryLog:
    """The memory of each server, each worker and each of a worker's children, against the searches done so far."""

    def __init__(self, server: RunningServer) -> None:
        self._server = server
        self._samples: dict[str, dict[psutil.Process, list[Sample]]] = {
            role: defaultdict(list) for role in ("server", "worker", "engine")
        }
        self.find_processes()

    def find_processes(self) -> None:
        server = self._server
        self._alive = {"server": [server.process], "worker": server.workers(), "engine": server.engines()}

    def sample(self, done: int) -> None:
        for role, processes in self._alive.items():
            share = done if role == "server" else done / len(self._alive["worker"])
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    memory = process.memory_info()  # libraries and Ray's object store are shared, and bounded
                    self._samples[role][process].append(Sample(share, memory.rss - memory.shared))

    def findings(self, result_bytes: float) -> Iterator[Finding]:
        """A life counts only if it was long enough that keeping every result would have broken its limit."""
        for role, lives in self._samples.items():
            growths = filter(None, map(growth_of, lives.values()))
            judged = [growth for growth in growths if growth.searches * result_bytes > growth.limit]
            yield Finding(
                bool(judged),
                f"{len(judged)} of {len(lives)} {role}s lived long enough to show a leak "
                f"of one result ({result_bytes:,.0f} bytes) a search",
            )
            for growth in judged:
                yield Finding(growth.late.held - growth.early.held <= growth.limit, f"one {role} held {growth}")


def growth_of(life: list[Sample]) -> Growth | None:
    born = life[0].searches
    quarter = (life[-1].searches - born) / 4
    early = [sample for sample in life if born + quarter <= sample.searches < born + 2 * quarter]
    late = [sample for sample in life if born + 3 * quarter <= sample.searches]
    return Growth(_middle(early), _middle(late)) if early else None


def _middle(samples: list[Sample]) -> Sample:
    return Sample(median(each.searches for each in samples), median(each.held for each in samples))


def run(
    server: RunningServer,
    searches: int = 100_000,
    worker_kills: int = 6,
    server_kills: int = 3,
    seed: int = 0,
    say: Callable[[str], None] = print,
) -> Iterator[Finding]:
    chance = random.Random(seed)
    began = time.monotonic()
    victims = ["a worker"] * worker_kills + ["the server"] * server_kills
    kills = sorted((chance.randrange(int(_LAST_KILL * searches) + 1), victim) for victim in victims)
    items = list(map(ring, range(min(DISTINCT, math.ceil(searches / 3)))))
    with Client(server.address, patience=600) as client:
        calm, result_bytes = _calm_run(client, items)
        say(f"A calm run has solved {len(items):,} distinct searches. Each job repeats them in a new order.")
        memory = MemoryLog(server)
        killed = []
        fetched = 0
        same = 0
        for before in range(0, searches, len(items)):
            chosen = chance.sample(items, min(len(items), searches - before))
            job = client.jobs.submit(chosen, "mnist", **SMALLEST)
            for update in client.jobs.watch(job.id):
                done = before + update.done
                memory.sample(done)
                while kills and kills[0][0] <= done and server.metric("gensearch_job_searches_left"):
                    killed.append(kills.pop(0)[1])
                    say(f"Killing {killed[-1]} after {done:,} searches")
                    if killed[-1] == "a worker":
                        server.kill_a_worker(chance)
                    else:
                        server.kill_and_restart()
                    memory.find_processes()
            results = list(map(fingerprint, client.jobs.fetch(job.id)))
            fetched += len(results)
            same += sum(result == calm[item.name] for result, item in zip(results, chosen, strict=False))
            client.jobs.delete(job.id)
            say(f"{fetched:,} of {searches:,} done, {fetched - same:,} differ, {time.monotonic() - began:,.0f} s")
    yield Finding(
        not kills,
        f"{len(killed)} of {len(victims)} kills ({killed.count('a worker')} of a worker, "
        f"{killed.count('the server')} of the server; seed {seed}) fell inside a job",
    )
    yield Finding(
        same == fetched == searches,
        f"{same:,} of {fetched:,} results are identical to a calm run of the {len(items):,} distinct searches",
    )
    yield from memory.findings(result_bytes)


def _calm_run(client: Client, items: list[Any]) -> tuple[dict[str, str], float]:
    """Each result's fingerprint by its name, and the mean size of a result."""
    job = client.jobs.submit(items, "mnist", **SMALLEST)
    results: list[Any] = list(client.jobs.fetch(job.id, wait=True))
    client.jobs.delete(job.id)
    fingerprints = {result.name: fingerprint(result) for result in results}
    return fingerprints, sum(encode_solution(result).ByteSize() for result in results) / len(results)
