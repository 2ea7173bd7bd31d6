"""The server's peak resident memory while it takes, solves and hands back a job, and one ten times as large."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psutil

from gensearch_client import Client
from gensearch_proto.packed import encode_solution
from tests.server.process import RunningServer
from tests.server.scenarios.searches import TINY, Finding, ring

FRONT_END = "front end"
WHOLE = "with Ray and the workers"


def run(server: RunningServer, searches: int = 1_000, **settings: Any) -> Iterator[Finding]:
    _, small = _peaks(server, searches, TINY | settings)
    held, large = _peaks(server, 10 * searches, TINY | settings)
    for part, limit in ((FRONT_END, held / 2), (WHOLE, held)):  # a worker holds a result in more bytes than a message
        sizes = f"{small[part] / 2**20:,.0f} MiB at {searches:,}, {large[part] / 2**20:,.0f} MiB at {10 * searches:,}"
        yield Finding(large[part] - small[part] <= limit, f"{part}: {sizes}; it may grow by {limit / 2**20:,.0f} MiB")


def _peaks(server: RunningServer, searches: int, settings: dict[str, Any]) -> tuple[int, dict[str, int]]:
    """The size of the job's results, and the peaks."""

    def work() -> int:
        with Client(server.address) as client:
            job = client.jobs.submit(map(ring, range(searches)), "mnist", **settings)
            sizes = {each.name: encode_solution(each).ByteSize() for each in client.jobs.fetch(job.id, wait=True)}
            if len(sizes) != searches:
                raise RuntimeError("results were lost or doubled")
            client.jobs.delete(job.id)
        return sum(sizes.values())

    family = server.family()
    own = 0
    whole = 0
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(work)
        while not job.done():
            now = _resident(server.process)
            own = max(own, now)
            whole = max(whole, now + sum(map(_resident, family)))
            time.sleep(0.1)
    return job.result(), {FRONT_END: own, WHOLE: whole}


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return int(process.memory_info().rss)
    return 0
