"""One server of its own, whose only worker is killed and frozen, and which is then stopped."""

import signal
import sys
from contextlib import suppress

import psutil
import pytest

from gensearch import Solver
from gensearch_client import Client
from tests.server.examples import assert_same_solution, ring
from tests.server.running import COMMAND, RunningServer, eventually

IMPATIENT = """
import logging, pathlib, sys
from gensearch_server.config import Config, Patience
from gensearch_server.server import serve

logging.basicConfig()
config = Config(pathlib.Path(sys.argv[1]), port=0, device="cpu", workers=1, patience=Patience(silence=6))
serve(config, lambda address: print("Serving on", address, flush=True))
"""
LONG = {"population": 16, "generations": 100}


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_stream_outlives_a_killed_and_a_frozen_worker_and_sigterm_leaves_nothing(tmp_path, request):
    server = RunningServer([sys.executable, "-c", IMPATIENT, tmp_path], tmp_path / "log")
    request.addfinalizer(server.stop)
    expected = Solver(device="cpu").solve(ring(), **LONG)
    server.wait_until_ready()
    seen = set()

    with Client(server.address) as client:
        for fault in (signal.SIGKILL, signal.SIGSTOP):
            stream = client.stream(ring(), **LONG)
            next(stream)
            (worker,) = server.workers()
            seen.update(server.family())
            worker.send_signal(fault)
            *_, solution = stream
            assert_same_solution(solution, expected)
            assert server.workers() != [worker]
            eventually(lambda worker=worker: is_gone(worker))
    assert server.log.read_text().count("Replacing worker") == 2

    seen.update(server.family())
    server.process.terminate()
    assert server.process.wait(60) == 0
    eventually(lambda: all(map(is_gone, seen)), seconds=5)
    assert (tmp_path / "ray-logs.tar.gz").is_file()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_starting_leaves_nothing(tmp_path, request, stop):
    server = RunningServer([*COMMAND, "--port=0", "--workers=1", f"--state={tmp_path}"], tmp_path / "log")
    request.addfinalizer(server.stop)
    eventually(lambda: any(process.name() == "raylet" for process in server.family()))
    seen = server.family()
    server.process.send_signal(stop)
    server.process.wait(60)
    eventually(lambda: all(map(is_gone, seen)), seconds=10)
    assert "Traceback" not in server.log.read_text()
