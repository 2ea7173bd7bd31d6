"""A job, and a client that follows it, through kills of the worker and of the server."""

import random
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gensearch_client import Client
from tests.server.process import RunningServer, eventually
from tests.server.scenarios.searches import Finding, fingerprint, ring

SMALL: dict[str, Any] = {"population": 64, "generations": 4, "warm_start": 2_000}


def run(
    server: RunningServer, searches: int = 1_000, worker_kills: int = 20, server_kills: int = 5
) -> Iterator[Finding]:
    items = list(map(ring, range(searches)))
    kills = [server.kill_a_worker] * worker_kills + [server.kill_and_restart] * server_kills
    random.Random(0).shuffle(kills)
    with ThreadPoolExecutor(1) as thread, Client(server.address, patience=300) as client:

        def follow(job_id: str) -> list[str]:
            return list(map(fingerprint, client.jobs.fetch(job_id, wait=True)))

        calm = follow(client.jobs.submit(items, "mnist", key=secrets.token_hex(), **SMALL).id)
        began = time.monotonic()
        job = client.jobs.submit(items, "mnist", key=secrets.token_hex(), **SMALL)
        in_time = 0
        followed = thread.submit(follow, job.id)
        for number, kill in enumerate(kills, 1):
            in_time += _reaches(server, left=searches - number * searches // (len(kills) + 3))
            kill()
        live = followed.result()
        stored = follow(job.id)
    yield Finding(
        in_time == len(kills),
        f"{in_time} of {len(kills)} kills ({worker_kills} of the worker, {server_kills} of the server) "
        f"fell inside the job, which took {time.monotonic() - began:.0f} s",
    )
    for results, how in ((live, "fetched during the kills"), (stored, "fetched afterwards")):
        same = sum(map(str.__eq__, results, calm))
        text = f"{same:,} of {len(results):,} results {how} are identical to an undisturbed run of {searches:,}"
        yield Finding(same == len(results) == searches, text)


def _reaches(server: RunningServer, left: int) -> bool:
    """Waits for the job to come so far, and says whether it still runs. A client's back-off would miss the moment."""
    eventually(lambda: server.metric("gensearch_job_searches_left") <= left)
    return server.metric("gensearch_job_searches_left") > 0
