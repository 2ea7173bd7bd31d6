"""The real store and runner, with a stand-in for the workers so that each fault comes on demand."""

import asyncio
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from gensearch.models import find_model
from gensearch_core.errors import InputError
from gensearch_core.solution import Failure
from gensearch_core.spec import SearchSpec
from gensearch_proto.errors import StorageError
from gensearch_proto.jobs import encode_item
from gensearch_proto.requests import encode_spec
from gensearch_proto.v1.jobs_pb2 import Job, JobPlan, JobResult
from gensearch_server.jobs import database, runner
from gensearch_server.jobs.store import NewResult, Store
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.waiting import race

MODELS = {"renamed": find_model("mnist")}
WEIGHTS = MODELS["renamed"].weights_hash


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "RETRY_SECONDS", 0.05)
    with closing(Store(tmp_path)) as store:
        yield store


async def submitted(store, items=100):
    """Its items are failures, which need no worker."""
    number = await store.begin_upload()
    await store.add_items(
        number, 0, [encode_item(Failure(str(n), "e" * 900)).SerializeToString() for n in range(items)]
    )
    plan = JobPlan(model="mnist", weights_hash=WEIGHTS, specs=[{"settings": encode_spec(SearchSpec())}], seeds=[0])
    return await store.publish(number, Job(plan=plan, items=items, total=items))


async def resumed(store, models=MODELS):
    jobs = runner.Runner(store, models, Dispatcher())
    await jobs.resume()
    return jobs


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def test_a_full_disk_blocks_a_job_with_its_reason_and_damages_nothing(store):
    async def pragma(text):
        return await store.transaction(lambda db: db.execute(f"PRAGMA {text}").fetchone()[0])

    async def scenario():
        job = await submitted(store)
        await pragma(f"max_page_count = {await pragma('page_count') + 1}")  # SQLite then fails as on a full disk
        jobs = await resumed(store)
        await until(lambda: jobs.problems)
        assert "disk is full" in jobs.problems[job.id]
        assert (await store.get(job.id)).done < 100
        await pragma("max_page_count = 1000000")
        await until(lambda: not len(jobs))
        job, rows = await store.page(job.id, 0, 200)
        assert [JobResult.FromString(row.result).failure.name for row in rows] == list(map(str, range(100)))
        assert (job.state, job.failed, jobs.problems, await pragma("integrity_check")) == (Job.DONE, 100, {}, b"ok")

    asyncio.run(scenario())


def test_a_nearly_full_disk_refuses_new_work_but_lets_jobs_be_deleted(store, monkeypatch, tmp_path):
    job = asyncio.run(submitted(store, items=1_000))
    monkeypatch.setattr(database, "RESERVE_BYTES", 2**70)
    with pytest.raises(StorageError, match="disk is full"):
        asyncio.run(submitted(store))
    asyncio.run(store.delete(job.id))
    assert asyncio.run(store.running()) == []
    assert sum(file.stat().st_size for file in tmp_path.glob("jobs.sqlite*")) < 450_000  # the items took 900,000


def test_a_job_waits_for_its_own_weights(store):
    async def scenario():
        job = await submitted(store)
        jobs = await resumed(store, {"mnist": SimpleNamespace(weights_hash="retrained")})
        await until(lambda: jobs.problems)
        assert f"needs the weights {WEIGHTS[:12]}" in jobs.problems[job.id]
        await jobs.close()
        assert (await store.get(job.id)).done == 0
        jobs = await resumed(store)
        await until(lambda: not len(jobs))
        assert (await store.get(job.id)).done == 100

    asyncio.run(scenario())


def test_a_result_is_never_stored_twice_or_out_of_turn(store):
    job = asyncio.run(submitted(store))
    results = [NewResult(number, b"", False) for number in (0, 1, 1, 0, 3, 2)]
    assert asyncio.run(store.add_results(job.id, results)).done == 3


def test_only_jobs_that_ended_long_enough_ago_expire(store, caplog):
    async def scenario():
        ended = await submitted(store)
        running = await submitted(store)
        await store.cancel(ended.id)
        jobs = runner.Runner(store, MODELS, Dispatcher())
        await race(jobs.expire(3_600), asyncio.sleep(0.3))
        assert len(await store.newest(99, 9)) == 2
        await race(jobs.expire(0.01), until(lambda: "has expired" in caplog.text))
        assert [job.id for _, job in await store.newest(99, 9)] == [running.id]

    caplog.set_level("INFO", runner.log.name)
    runner.log.addHandler(caplog.handler)  # `serve` stops the server's log from propagating
    try:
        asyncio.run(scenario())
    finally:
        runner.log.removeHandler(caplog.handler)


def test_an_upload_that_a_crash_cut_short_is_cleared_at_the_next_start(store):
    asyncio.run(store.begin_upload())
    asyncio.run(resumed(store))
    assert asyncio.run(store.hidden()) == []


def test_a_newer_or_damaged_state_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "jobs.sqlite"
    with closing(sqlite3.connect(file)) as newer:
        newer.execute(f"PRAGMA user_version = {database.SCHEMA_VERSION + 1}")
    for content, complaint in ((file.read_bytes(), "needs a newer GenSearch"), (b"text" * 500, "not a database")):
        file.write_bytes(content)
        with pytest.raises(InputError, match=complaint):
            Store(tmp_path)
        assert file.read_bytes() == content


def test_many_uploads_at_once_are_all_stored_whole(store):
    async def upload():
        number = await store.begin_upload()
        for first in range(0, 800, 200):
            await store.add_items(number, first, [b""] * 200)

    async def scenario():
        await asyncio.gather(*(upload() for _ in range(64)))
        query = "SELECT count(*) FROM items GROUP BY place >> 32"
        return await store.transaction(lambda db: db.execute(query).fetchall())

    assert asyncio.run(scenario()) == [(800,)] * 64
