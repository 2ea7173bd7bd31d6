"""Servers of their own, which are killed, frozen and stopped."""

import signal
import sys

import pytest

from gensearch import Solver
from gensearch_cli.main import main
from gensearch_client import Client
from tests.server.examples import LONG, assert_same_solution, ring
from tests.server.fixtures import started
from tests.server.process import RAYLET, RunningServer, descendants, eventually, is_gone
from tests.server.scenarios import kills, memory

if sys.platform == "win32":
    pytest.skip("the server does not run on Windows", allow_module_level=True)

IMPATIENT = """
import logging, pathlib, sys
from gensearch_server.config import Config, Timeouts
from gensearch_server.server import serve

logging.basicConfig(level="INFO")
state = pathlib.Path(sys.argv[1])
timeouts = Timeouts(silence=6)
config = Config(state, port=0, metrics_port=0, device="cpu", workers=1, drain_seconds=80, timeouts=timeouts)
serve(config, lambda address: print("Serving on", address, flush=True))
"""


def test_a_stream_outlives_a_killed_and_a_frozen_worker_and_sigterm_leaves_nothing(tmp_path, request):
    server = RunningServer([sys.executable, "-c", IMPATIENT, tmp_path], tmp_path / "log", own_group=True)
    request.addfinalizer(server.stop)
    expected = Solver(device="cpu").solve(ring(), "mnist", **LONG)
    server.wait_until_ready()
    seen = set()

    with Client(server.address) as client:
        for fault in (signal.SIGKILL, signal.SIGSTOP):
            (worker,) = server.workers()
            family = [worker, *server.engines()]
            seen.update(server.family())
            stream = client.stream(ring(), "mnist", **LONG)
            next(stream)
            worker.send_signal(fault)
            eventually(lambda: main(["health", f"--state={tmp_path}"]) == 1)
            *_, solution = stream
            assert_same_solution(solution, expected)
            assert main(["health", f"--state={tmp_path}"]) == 0
            eventually(lambda family=family: all(map(is_gone, family)))
        assert server.metric('gensearch_searches_total{outcome="retried"}') >= 2

        seen.update(server.family())
        stream = client.stream(ring(), "mnist", **LONG)
        next(stream)
        server.send(signal.SIGTERM)
        *_, drained = stream
        assert_same_solution(drained, expected)
    assert server.process.wait(60) == 0
    eventually(lambda: all(map(is_gone, seen)), seconds=5)
    assert (tmp_path / "ray-logs.tar.gz").is_file()


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, request):
    state = tmp_path_factory.mktemp("fresh")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_gcs_rpc_server_reconnect_timeout_s", "10")  # or a lost Ray is waited for a minute
        yield started(request, state / "log", "--workers=1", f"--state={state}")


def test_memory_does_not_grow_with_a_job(fresh):
    """A used server has freed memory, in which it could keep results unnoticed."""
    # The results must far outweigh the few reports of 8 MiB that the front end may hold at once.
    findings = list(memory.run(fresh, searches=40, generations=1, population=100, populations=(0, 1)))
    assert all(finding.passed for finding in findings), findings


@pytest.mark.timeout(900)  # it starts a server and two workers
def test_a_job_outlives_a_killed_worker_and_server_and_a_server_without_its_ray_exits(fresh):
    server = fresh
    scratch = fresh.log.with_name("live").readlink()
    findings = kills.run(server, searches=100, worker_kills=1, server_kills=1)
    assert [finding.text for finding in findings if not finding.passed] == []
    assert "resumes at" in server.log.read_text()
    assert not scratch.exists()

    (raylet,) = descendants(server.process, RAYLET)
    family = server.family()
    raylet.kill()
    assert server.process.wait(120) == 1  # a supervisor can mend that, but not a server that idles for ever
    eventually(lambda: all(map(is_gone, family)))
