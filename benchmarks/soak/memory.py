"""The server's peak resident memory while it takes, solves and hands back a job, and one ten times as large."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from benchmarks.soak.searches import TINY, Finding, fingerprint, ring
from benchmarks.soak.server import RunningServer
from gensearch_client import Client


def run(server: RunningServer, searches: int = 1_000) -> Iterator[Finding]:
    small, large = _peaks(server, searches), _peaks(server, 10 * searches)
    for part in small:
        growth = large[part] / small[part] - 1
        sizes = f"{small[part] / 2**20:,.0f} MiB at {searches:,}, {large[part] / 2**20:,.0f} MiB at {10 * searches:,}"
        yield Finding(abs(growth) <= 0.2, f"{part}: {sizes} ({growth:+.1%}); the limit is 20%")


def _peaks(server: RunningServer, searches: int) -> dict[str, int]:
    def work() -> None:
        with Client(server.address) as client:
            job = client.jobs.submit(map(ring, range(searches)), **TINY)
            if len(set(map(fingerprint, client.jobs.fetch(job.id, wait=True)))) != searches:
                raise RuntimeError("results were lost or doubled")
            client.jobs.delete(job.id)

    family, own, whole = server.family(), 0, 0
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(work)
        while not job.done():
            now = _resident(server.process)
            own, whole = max(own, now), max(whole, now + sum(map(_resident, family)))
            time.sleep(0.1)
        job.result()
    return {"front end": own, "with Ray and the workers": whole}


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return int(process.memory_info().rss)
    return 0
