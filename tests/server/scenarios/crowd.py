"""Many clients at once, each on its own connection, and none of them retrying."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from gensearch_client import BusyError, Client
from gensearch_core.errors import GenSearchError
from tests.server.process import RunningServer
from tests.server.scenarios.searches import TINY, Finding, fingerprint, ring


def run(server: RunningServer, clients: int = 64, rounds: int = 9) -> Iterator[Finding]:
    """A client takes turns at a single request, a set and a job."""
    items = list(map(ring, range(3)))
    together = Barrier(clients)
    with Client(server.address) as client:
        expected = [fingerprint(client.solve(item, "mnist", **TINY)) for item in items]

    def outcome(client: Client, turn: int) -> str:
        try:
            if turn % 3 == 0:
                found = [fingerprint(client.solve(item, "mnist", **TINY)) for item in items]
            elif turn % 3 == 1:
                found = list(map(fingerprint, client.solve_set(items, "mnist", **TINY)))
            else:
                job = client.jobs.submit(items, "mnist", key=secrets.token_hex(), **TINY)
                found = list(map(fingerprint, client.jobs.fetch(job.id, wait=True)))
                client.jobs.delete(job.id)
        except BusyError:
            return "refused cleanly"
        except GenSearchError as error:
            return f"failed ({error})"
        return "right" if found == expected else "wrong"

    def visit(number: int) -> list[str]:
        with Client(server.address, patience=0) as client:
            together.wait()
            return [outcome(client, number + turn) for turn in range(rounds)]

    began = time.monotonic()
    with ThreadPoolExecutor(clients) as threads:
        counts = Counter(each for outcomes in threads.map(visit, range(clients)) for each in outcomes)
    told = ", ".join(f"{count} {what}" for what, count in counts.items())
    yield Finding(
        counts["right"] > 0 and counts.keys() <= {"right", "refused cleanly"},
        f"{clients} clients, {clients * rounds} turns in {time.monotonic() - began:.0f} s: {told}",
    )
