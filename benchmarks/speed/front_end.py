"""What a search costs the front end, a worker's encoder and the Python client, in CPU time.

The first rows have a real worker on the CPU. The others have simulated GPUs, which send results much faster.
"""

import pickle
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import psutil

from benchmarks.speed.service import GENSEARCH, running_server
from benchmarks.speed.simulated_server import GPU_RATE, Recorded, Recording
from benchmarks.speed.timing import Row, with_spread
from benchmarks.speed.workload import constellations, unit_task
from gensearch import PRESETS, Constellation, Generation, Solution, Solver
from gensearch_client import Client
from gensearch_models.model import load_model
from gensearch_proto.requests import encode_stimulus
from gensearch_proto.transport import CLIENT_OPTIONS
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1 import jobs_pb2
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchStub
from gensearch_proto.v1.jobs_pb2_grpc import JobsStub
from gensearch_server.scheduling.messages import Result, TaskOptions
from gensearch_server.scheduling.options import options_for_call
from gensearch_server.workers import encoding

GPUS = (1, 8, 64)
SEARCHES = 2_000
REAL_SEARCHES = 600
SMALL_SEARCH = {"population": 20, "warm_start": 0}
_RECORDED = 8  # real searches, whose results the simulated workers repeat
_A_MESSAGE = 128  # stimuli in one message of a set
_FORMS = {"packed": True, "readable": False}

Items = Sequence[Constellation]


def real_worker_rows(rounds: int) -> Iterator[Row]:
    """The calls that `gensearch solve --server` and `gensearch jobs` make, with one worker."""
    items = constellations(REAL_SEARCHES)
    with running_server(*GENSEARCH, "serve", "--device=cpu", "--workers=1") as (server, client):
        for name, work in {"a set": _packed_set, "a job": _packed_job}.items():
            title = f"A real worker, {name} of {REAL_SEARCHES} with `--population 20 --set warm_start=0`"
            yield title, _measured(server, client, partial(work, **SMALL_SEARCH), items, rounds)


def front_end_rows(rounds: int, counts: Sequence[int] = GPUS) -> Iterator[Row]:
    """The cost of encoding a result, and then of each kind of call with so many simulated GPUs."""
    solutions = [each for each in Solver().solve_set(constellations(_RECORDED), "mnist") if isinstance(each, Solution)]
    recording: Recording = {
        each.constellation.dots.tobytes(): Recorded(_encoded(each, True), _encoded(each, False)) for each in solutions
    }
    for form, packed in _FORMS.items():
        size = np.mean([len(_encoded(each, packed).message) for each in solutions])
        units = np.array([_encoding_seconds(solutions * 10, packed) / _unit() for _ in range(rounds)])
        yield f"A worker encodes a {form} `default` result", f"{with_spread(units, '.1f')} units; {size / 1e3:.1f} kB"
    items = list(islice(cycle(each.constellation for each in solutions), SEARCHES))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "recording")
        file.write_bytes(pickle.dumps(recording))
        for gpus in counts:
            command = sys.executable, "-m", "benchmarks.speed.simulated_server", str(file), str(gpus)
            with running_server(*command) as (server, client):
                for name, work in WORK.items():
                    title = f"Simulated {gpus} GPU{'s' * (gpus > 1)} ({gpus * GPU_RATE:,} a second), {name}"
                    yield f"{title} of {SEARCHES:,}", _measured(server, client, work, items, rounds)


def _measured(
    server: psutil.Process, client: Client, work: Callable[[Client, Items], int], items: Items, rounds: int
) -> str:
    def clocks() -> np.ndarray:
        return np.array([sum(server.cpu_times()[:2]), time.process_time(), time.perf_counter()])

    def one_round(items: Items) -> list[float]:
        unit = _unit()
        before = clocks()
        if work(client, items) != len(items):
            raise SystemExit("the server lost results, or failed searches")
        spent = (clocks() - before) / len(items)
        for job in client.jobs.list():
            client.jobs.delete(job.id)
        return [*spent, (unit + _unit()) / 2]

    one_round(items[: len(items) // 4])
    front_end, own, wall, unit = np.array([one_round(items) for _ in range(rounds)]).T
    return (
        f"front end {with_spread(front_end / unit, '.1f')} units, or {1e3 * np.median(front_end):.2f} ms; "
        f"client {np.median(own / unit):.1f} units; reached {with_spread(1 / wall, ',.0f')} a second"
    )


def _packed_set(client: Client, items: Items, **settings: Any) -> int:
    results = client.solve_set(items, "mnist", **settings)
    return sum(isinstance(each, Solution) and each.best is not None for each in results)


def _packed_job(client: Client, items: Items, **settings: Any) -> int:
    results = client.jobs.fetch(client.jobs.submit(items, "mnist", key=secrets.token_hex(), **settings).id, wait=True)
    return sum(isinstance(each, Solution) and each.best is not None for each in results)


def _readable_set(client: Client, items: Items) -> int:
    parts = (items[start : start + _A_MESSAGE] for start in range(0, len(items), _A_MESSAGE))
    requests = (
        pb.SolveSetRequest(search=None if index else pb.Search(model="mnist"), stimuli=map(encode_stimulus, part))
        for index, part in enumerate(parts)
    )
    with grpc.insecure_channel(client.address, CLIENT_OPTIONS) as channel:
        return sum(bool(reply.solution.best.outline_png) for reply in GenSearchStub(channel).SolveSet(requests))


def _readable_job(client: Client, items: Items) -> int:
    request = jobs_pb2.FetchJobRequest(id=client.jobs.submit(items, "mnist", key=secrets.token_hex()).id)
    drawn = 0
    with grpc.insecure_channel(client.address, CLIENT_OPTIONS) as channel:
        for job in client.jobs.watch(request.id):
            while request.start < job.done:
                page = JobsStub(channel).FetchJob(request)
                drawn += sum(bool(result.solution.best.outline_png) for result in page.results)
                request.start = page.next_start
    return drawn


WORK = {
    "a packed set": _packed_set,
    "a readable set": _readable_set,
    "a packed job": _packed_job,
    "a readable job": _readable_job,
}


def _as_from_an_engine(solution: Solution) -> list[Generation]:
    """New generations: without the overlap, and with no outline drawn yet."""
    return [replace(generation, overlap=None) for generation in solution.history]


def _encoded(solution: Solution, packed: bool) -> Result:
    return encoding.result(_as_from_an_engine(solution), solution.answer, _options(packed), 0)


def _options(packed: bool) -> TaskOptions:
    return options_for_call("mnist", load_model("mnist"), PRESETS["default"], 0, is_packed=packed, is_single=False)


def _encoding_seconds(solutions: list[Solution], packed: bool) -> float:
    searches = [(_as_from_an_engine(each), each.answer) for each in solutions]
    options = _options(packed)
    started = time.thread_time()
    for history, answer in searches:
        encoding.result(history, answer, options, 0)
    return (time.thread_time() - started) / len(searches)


def _unit() -> float:
    """The CPU seconds of the fixed task by which figures from different machines are compared."""
    unit_task(300)  # draws its images, the first time
    started = time.thread_time()
    count = unit_task(300)
    return (time.thread_time() - started) / count
