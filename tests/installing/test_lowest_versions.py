"""`make test-installs`: the oldest version of each library that pyproject.toml allows can serve a search."""

import re

import pytest
import requests

from gensearch import samples
from gensearch_client import Client
from tests.installing.environments import ROOT, Environment, uv
from tests.server.process import RunningServer

pytestmark = [pytest.mark.installs, pytest.mark.timeout(1_800)]


def test_the_lowest_versions_serve_a_search_a_job_and_http(tmp_path, monkeypatch, request):
    """Only torch keeps its locked version, since another would bring gigabytes of CUDA libraries with it."""
    torch = re.search(r"^torch==\S+", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[0]
    lowest = Environment(tmp_path / "lowest")
    install = ["pip", "install", "--python", lowest.folder]
    uv(*install, "--resolution=lowest-direct", "--requirements", ROOT / "pyproject.toml", torch)
    uv(*install, "--no-deps", ROOT)

    monkeypatch.setenv("GENSEARCH_CACHE", str(tmp_path / "cache"))
    options = ["--port=0", "--http-port=0", "--device=cpu", "--workers=1", f"--state={tmp_path / 'state'}"]
    server = RunningServer([lowest.programs / "gensearch", "serve", *options], tmp_path / "log")
    request.addfinalizer(server.stop)
    server.wait_until_ready()

    digit = samples("mnist")[0]
    with Client(server.address) as client:
        assert client.solve(digit, "mnist").label == digit.true_label
        job = client.jobs.submit([digit], "mnist", method="pygad", population=16, generations=2)
        (result,) = client.jobs.fetch(job.id, wait=True)
        assert len(result.history) == 3
    with requests.Session() as session:
        session.trust_env = False
        body = {"stimulus": {"dots": [{"x": x, "y": y} for x, y in digit.dots.tolist()]}}
        reply = session.post(f"{server.http_address()}/v1/solve?model=mnist", json=body, timeout=120)
    assert reply.json()["label"] == digit.true_label
