"""Oversized and malformed requests, sent to a front end whose memory the system caps."""

import math
import struct
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import grpc
import psutil

from gensearch_client import Client
from gensearch_proto.requests import encode_stimulus
from gensearch_proto.transport import CLIENT_OPTIONS, MAX_REQUEST_BYTES
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1 import jobs_pb2
from tests.server.process import RunningServer
from tests.server.scenarios.searches import TINY, Finding, ring

HEADROOM_BYTES = 2**30
_CLEAN = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED)
_EMPTY_ENTRIES = b"\x12\x00" * (MAX_REQUEST_BYTES // 2 - 100)  # field 2, two million times


def run(server: RunningServer, seconds: float = 1, clock: Callable[[], float] = time.perf_counter) -> Iterator[Finding]:
    times = {}
    unclean = []
    with _capped(server.process), grpc.insecure_channel(server.address, CLIENT_OPTIONS) as channel:
        for name, (method, *messages) in _requests().items():
            began = clock()
            call = channel.stream_stream(f"/gensearch.v1.{method}")(iter(messages), timeout=60)
            if call.code() not in _CLEAN:
                unclean.append(f"{name}: {call.code().name}")
            times[name] = clock() - began
        with Client(server.address) as client:
            client.solve(ring(), "mnist", **TINY)
    slowest = max(times, key=times.__getitem__)
    yield Finding(
        not unclean and times[slowest] < seconds,
        f"{len(times) - len(unclean)} of {len(times)} refused cleanly with {HEADROOM_BYTES // 2**20:,} MiB to spare, "
        f"and a good request solved afterwards; the slowest ({slowest}) took {times[slowest]:.2f} s"
        + "".join(f"; {each}" for each in unclean),
    )


@contextmanager
def _capped(process: psutil.Process) -> Iterator[None]:
    before = process.rlimit(psutil.RLIMIT_DATA)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + HEADROOM_BYTES, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_DATA, before)


def _requests() -> dict[str, tuple[str, *tuple[bytes, ...]]]:
    def solve(stimulus: pb.Stimulus | None = None, **search: object) -> tuple[str, bytes]:
        request = pb.SolveRequest(stimulus=stimulus or encode_stimulus(ring()), search=search)
        return "GenSearch/Solve", request.SerializeToString()

    def job(seeds: int, *sizes: int) -> tuple[str, *tuple[bytes, ...]]:
        requests = [jobs_pb2.SubmitJobRequest(plan=jobs_pb2.JobPlan(seeds=range(seeds)))]
        requests += [jobs_pb2.SubmitJobRequest(items=[jobs_pb2.JobItem(error="blank")] * size) for size in sizes]
        requests[-1].last = True
        return "Jobs/SubmitJob", *(request.SerializeToString() for request in requests)

    return {
        "a message of 64 MiB": solve(pb.Stimulus(picture=bytes(64 * 2**20))),
        "bytes that are no message": ("GenSearch/Solve", b"\xff" * 1_000),
        "a job that is no message": ("Jobs/SubmitJob", b"\xff" * 1_000),
        "a small file of 64 million pixels": solve(pb.Stimulus(picture=_blank_png(8_000))),
        "a small file of 400 million pixels": solve(pb.Stimulus(picture=_blank_png(20_000))),
        "half a picture": solve(pb.Stimulus(picture=_blank_png(1_000)[:100])),
        "two million dots": solve(pb.Stimulus.FromString(_EMPTY_ENTRIES)),
        "a dot that is not a number": solve(pb.Stimulus(dots=[pb.Point(x=math.nan)])),
        "a population of two billion": solve(settings=pb.Settings(population=2 * 10**9)),
        "two billion generations": solve(settings=pb.Settings(generations=2 * 10**9)),
        "a path as the model": solve(model="../models"),
        "two million stimuli in a message": ("GenSearch/SolveSet", _EMPTY_ENTRIES),
        "two million items in a message": ("Jobs/SubmitJob", _EMPTY_ENTRIES),
        "a million seeds": job(10**6, 1),
        "a job of over a million searches": job(1_000, 1_000, 1),
    }


def _blank_png(side: int) -> bytes:
    """Of one bit a pixel. Pillow would take a byte for each, and seconds."""
    header = struct.pack(">IIB4x", side, side, 1)
    rows = zlib.compress(bytes(side * (1 + side // 8)), 1)
    chunks = b"IHDR" + header, b"IDAT" + rows, b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )
