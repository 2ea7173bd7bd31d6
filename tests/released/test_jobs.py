"""The jobs that earlier releases stored, on today's server."""

import asyncio
import shutil
from contextlib import closing

import pytest

from gensearch_cli.main import main
from gensearch_client import Client, KeyTakenError
from gensearch_core.results import describe, load_results
from gensearch_proto.jobs import decode_job
from gensearch_server.jobs.checking import check_state
from gensearch_server.jobs.store import Store
from tests.released.fixtures import FOLDER, RELEASED, assert_as_described, recorded
from tests.released.record import digests
from tests.server.examples import TOKEN
from tests.server.process import eventually
from tests.server.test_job_damage import fetch, run


async def assert_results_as_recorded(store, release):
    for key, expected in recorded("jobs.json", release).items():
        job = await store.with_key(key)
        results = await fetch(store, job)
        assert len(results) == job.done >= len(expected)
        rows = [{**describe(result), "digests": digests(result)} for result in results[: len(expected)]]
        assert_as_described(rows, expected)
        assert decode_job(job).runs[0].spec.population == 200


def test_the_second_releases_jobs_open_whole_and_the_unfinished_one_says_what_to_do(tmp_path):
    shutil.copy(RELEASED / "0.2.0" / "jobs.sqlite", tmp_path)
    assert check_state(tmp_path) == []

    async def scenario(store):
        before = await store.newest(2**31, 9)
        (problem,) = await run(store)
        assert problem.startswith("GenSearch 0.2.0 began this job") and "submit its items again" in problem
        assert await store.newest(2**31, 9) == before

        await assert_results_as_recorded(store, "0.2.0")

        unfinished = await store.with_key("evening")
        assert (await store.cancel(unfinished.id)).done == unfinished.done

    with closing(Store(tmp_path)) as store:
        asyncio.run(scenario(store))


def test_the_third_releases_jobs_open_whole(tmp_path):
    shutil.copy(RELEASED / "0.3.0" / "jobs.sqlite", tmp_path)
    assert check_state(tmp_path) == []
    with closing(Store(tmp_path)) as store:
        asyncio.run(assert_results_as_recorded(store, "0.3.0"))


def test_the_first_releases_job_keeps_its_results_and_its_key(guarded, tmp_path, monkeypatch, capsys):
    certificate = guarded.log.with_name("cert")
    with Client(guarded.address, tls=certificate, token=TOKEN) as client:
        (job,) = (job for job in client.jobs.list() if job.key == "evening")
        eventually(lambda: client.jobs.get(job.id).problem)
        with pytest.raises(KeyTakenError, match=f"{job.id}.* give another key"):
            client.jobs.submit(FOLDER / "set.npz", "mnist", key="evening")

    monkeypatch.setenv("GENSEARCH_TOKEN", TOKEN)
    command = ["jobs", "fetch", job.id, f"--out={tmp_path}", f"--server={guarded.address}", f"--tls-ca={certificate}"]
    for _ in range(2):  # the second time, the folder holds the first release's results already
        assert main([*command, "--no-pictures"]) == 0
        assert "with 3 of 36 results. GenSearch 0.1.0 began this job" in capsys.readouterr().err

    expected = recorded("searches.json")
    results = load_results(tmp_path / "run-000")
    assert results.complete
    for result in results:
        assert {"label": result.label, "digests": digests(result)} == expected[f"job {result.seed} {result.name}"]
        assert result.spec.pose == "fixed"
