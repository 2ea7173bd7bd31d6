"""The real store, runner and `check` on damaged files and a full disk. A result here is a function of its item."""

import asyncio
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_core.solution import Failure
from gensearch_core.spec import SearchSpec
from gensearch_proto.errors import StorageError
from gensearch_proto.jobs import decode_job, decode_result, encode_item
from gensearch_proto.requests import encode_spec
from gensearch_proto.v1.jobs_pb2 import FetchJobResponse, Job, JobPlan
from gensearch_server.jobs import damage, pages, rebuilding, tables
from gensearch_server.jobs.checking import check_state
from gensearch_server.jobs.runner import Runner
from gensearch_server.jobs.salvage import Salvage
from gensearch_server.jobs.store import Store
from gensearch_server.jobs.tables import PAGE_SIZE
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.state import claimed_state
from tests.released.fixtures import FOLDER
from tests.server.test_job_storage import MODELS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the server does not run on Windows")

ROUNDS = int(os.environ.get("GENSEARCH_DAMAGE_ROUNDS", "3"))  # for each kind of damage


def items_of(name, count):
    """Failures, which need no worker. Some are longer than a page."""
    return [Failure(f"{name} {n}", f"<{name} {n}>" * (9_000 if n % 16 == 5 else 200)) for n in range(count)]


async def submit(store, name, count=40):
    number = await store.begin_upload()
    await store.add_items(number, 0, [encode_item(item).SerializeToString() for item in items_of(name, count)])
    specs = [{"settings": encode_spec(SearchSpec())}]
    weights = MODELS["renamed"].weights_hash
    plan = JobPlan(name=name, key=name, model="mnist", weights_hash=weights, specs=specs, seeds=[0, 1])
    return await store.publish(number, Job(plan=plan, items=count, total=2 * count))


async def run(store):
    """Until every job has ended or is blocked. Gives the reasons."""
    runner = Runner(store, MODELS, Dispatcher())
    await runner.resume()
    async with asyncio.timeout(60):
        while len(runner) > len(runner.problems):
            await asyncio.sleep(0.002)
    problems = list(runner.problems.values())
    await runner.close()
    return problems


async def fetch(store, job):
    """As a client does."""
    results = []
    while len(results) < job.done:
        job, rows = await store.page(job.id, len(results), 100)
        page = FetchJobResponse.FromString(pages.response(job, len(results), rows))
        assert rows and [each.number for each in page.results] == list(range(len(results), page.next_start))
        results += [decode_result(each, decode_job(job)) for each in page.results]
    return results


def served(state):
    """Each job's results by its name, once a server has done what it can."""

    async def scenario(store):
        assert all(damage.HOW_TO_REPAIR in problem for problem in await run(store))
        return {job.plan.name: await fetch(store, job) for _, job in await store.newest(2**31, 9)}

    with closing(Store(state)) as store:
        return asyncio.run(scenario(store))


EXPECTED = {name: items_of(name, 40) * 2 for name in "abc"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """As a killed server leaves it: two jobs are done, and the results of a third are only in the log."""
    live = tmp_path_factory.mktemp("live")
    killed = tmp_path_factory.mktemp("killed")
    with closing(Store(live)) as store:
        for name in EXPECTED:
            asyncio.run(submit(store, name))
            assert asyncio.run(run(store)) == []
        shutil.copytree(live, killed, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.reserve"))
    assert (killed / "jobs.sqlite-wal").stat().st_size
    return SimpleNamespace(stopped=live / "jobs.sqlite", killed=killed)


@pytest.fixture
def file(original, tmp_path):
    return shutil.copyfile(original.stopped, tmp_path / "jobs.sqlite")


def overwrite(file, at, content):
    with file.open("r+b") as opened:
        opened.seek(at)
        opened.write(content)


def flip(file, at, bit=0):
    overwrite(file, at, bytes([file.read_bytes()[at] ^ 1 << bit]))


def place_in(file, table, job, number):
    with closing(sqlite3.connect(file)) as db:
        return file.read_bytes().index(tables.read_one(db, table, job, number))


def zero_page_at(file, at):
    overwrite(file, at - at % PAGE_SIZE, bytes(PAGE_SIZE))


def any_page(file, rng):
    """The first pages are the header, the map of pages and the tables' roots."""
    return rng.randrange(rng.choice([7, file.stat().st_size // PAGE_SIZE])) * PAGE_SIZE


def log_of(file):
    return file.with_name("jobs.sqlite-wal")


DAMAGE = {
    "bits": lambda file, rng: [flip(file, rng.randrange(file.stat().st_size), rng.randrange(8)) for _ in range(9)],
    "page headers": lambda file, rng: flip(file, any_page(file, rng) + rng.randrange(16), rng.randrange(8)),
    "cells": lambda file, rng: flip(file, any_page(file, rng) + PAGE_SIZE - rng.randrange(1, 500), rng.randrange(8)),
    "zeroed page": lambda file, rng: zero_page_at(file, any_page(file, rng)),
    "noise": lambda file, rng: overwrite(file, any_page(file, rng), rng.randbytes(4_096)),
    "stray page": lambda file, rng: overwrite(
        file, any_page(file, rng), file.read_bytes()[any_page(file, rng) :][:PAGE_SIZE]
    ),
    "header": lambda file, rng: flip(file, rng.choice([*range(60), *range(64, 108)]), rng.randrange(8)),
    "free list": lambda file, rng: overwrite(file, 32, rng.randrange(50).to_bytes(4) + rng.randrange(1, 9).to_bytes(4)),
    "truncation": lambda file, rng: os.truncate(file, rng.randrange(file.stat().st_size)),
    "log bits": lambda file, rng: flip(log_of(file), rng.randrange(log_of(file).stat().st_size)),
    "log truncation": lambda file, rng: os.truncate(log_of(file), rng.randrange(log_of(file).stat().st_size)),
    "log missing": lambda file, rng: log_of(file).unlink(),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_gives_the_same_result_or_a_clear_error(original, tmp_path, kind):
    for seed in range(ROUNDS):
        state = tmp_path / str(seed)
        rng = random.Random(f"{kind} {seed}")
        state.mkdir()
        if kind.startswith("log") or seed % 3 == 2:
            shutil.copytree(original.killed, state, dirs_exist_ok=True)
        else:
            shutil.copy(original.stopped, state)
        DAMAGE[kind](state / "jobs.sqlite", rng)
        try:
            before = served(state)
        except InputError as error:
            assert "jobs.sqlite" in str(error) and "--repair" in str(error)
            before = {}
        for name, results in before.items():
            for result, expected in zip(results, EXPECTED[name], strict=False):
                assert result == expected or "damage" in result.error
        if kind.startswith("log"):
            assert before == EXPECTED
        was_repaired = (state / "jobs-damaged-1.sqlite").exists()  # by the server, which logs what is lost
        findings = check_state(state, repair=True)
        assert was_repaired or findings or before == EXPECTED
        assert check_state(state) == []
        after = served(state)
        assert was_repaired or after == EXPECTED or not all(finding.repaired for finding in findings)
        assert after.keys() == EXPECTED.keys() or kind == "truncation"
        for name, results in after.items():
            for at, (result, expected) in enumerate(zip(results, EXPECTED[name], strict=True)):
                was_sound = before.get(name, [])[at : at + 1] == [expected]
                assert result == expected or (result.error == damage.LOST_ITEM and not was_sound)
        shutil.rmtree(state)


def test_lost_results_are_named_in_their_places_and_solved_again_after_a_repair(file, capsys):
    zero_page_at(file, place_in(file, "results", 1, 50))
    results = served(file.parent)
    lost = [at for at, result in enumerate(results["a"]) if result != EXPECTED["a"][at]]
    assert 50 in lost and len(lost) < 30 and results | {"a": EXPECTED["a"]} == EXPECTED
    assert results["a"][50] == Failure("a 10", damage.UNREADABLE_RESULT)
    damaged = file.read_bytes()
    assert main(["check", str(file.parent)]) == 1
    assert f"{len(lost)} results ({lost[0]} to {lost[-1]}) cannot be read" in capsys.readouterr().out
    assert main(["check", str(file.parent), "--repair"]) == 0
    assert file.with_name("jobs-damaged-1.sqlite").read_bytes() == damaged
    with closing(Store(file.parent)) as store:
        (job,) = asyncio.run(store.running())
        assert [number for number, _ in asyncio.run(store.unsolved(job.id, range(80)))] == lost
    assert served(file.parent) == EXPECTED


def test_a_lost_item_fails_alone_and_is_named(file, capsys):
    flip(file, place_in(file, "items", 2, 7) + 100)
    for error in (damage.UNREADABLE_ITEM, damage.LOST_ITEM):
        expected = [Failure("item 7", error) if at % 40 == 7 else each for at, each in enumerate(EXPECTED["b"])]
        assert served(file.parent) == EXPECTED | {"b": expected}
        assert main(["check", str(file.parent), "--repair"]) == (error == damage.UNREADABLE_ITEM)
    assert "has lost 1 item (7)" in capsys.readouterr().out


def test_a_sound_row_in_another_place_is_not_taken(file):
    with closing(sqlite3.connect(file)) as db, db:
        query = "REPLACE INTO results SELECT ?, checksum, message FROM results WHERE place = ?"
        db.executemany(query, [(tables.place_of(*place), tables.place_of(1, 0)) for place in ((1, 1), (2, 0))])
    results = served(file.parent)
    assert results["a"][1].error == results["b"][0].error == damage.UNREADABLE_RESULT


@pytest.mark.parametrize("page", [0, 1, 2, 3, 5])
def test_a_repair_needs_neither_the_header_nor_the_root_of_any_table_but_the_items(file, page):
    zero_page_at(file, page * PAGE_SIZE)
    findings = check_state(file.parent, repair=True)
    assert findings and all(finding.repaired for finding in findings)
    assert served(file.parent) == EXPECTED


def test_losing_the_root_of_the_items_names_each_job_and_keeps_the_damaged_file(file):
    zero_page_at(file, 4 * PAGE_SIZE)
    damaged = file.read_bytes()
    findings = check_state(file.parent, repair=True)
    assert sum("has lost 40 items (0 to 39)" in finding.message for finding in findings) == len(EXPECTED)
    assert file.with_name("jobs-damaged-1.sqlite").read_bytes() == damaged


def test_losing_both_lists_of_jobs_is_reported(file):
    overwrite(file, 2 * PAGE_SIZE, bytes(2 * PAGE_SIZE))
    assert any("whole jobs may be lost" in finding.message for finding in check_state(file.parent, repair=True))


def test_a_cancelled_job_gets_back_its_results_and_no_more(file):
    with closing(sqlite3.connect(file)) as db, db:
        job = tables.read_job(db, 1)
        job.state = Job.CANCELLED
        job.done = 30
        tables.write_job(db, 1, job, with_copy=True)
        db.execute("DELETE FROM results WHERE place BETWEEN ? AND ?", (tables.place_of(1, 30), tables.place_of(1, 99)))
    flip(file, place_in(file, "results", 1, 3) + 100)
    check_state(file.parent, repair=True)
    assert served(file.parent)["a"] == EXPECTED["a"][:30]
    with closing(Store(file.parent)) as store:
        assert asyncio.run(store.get(job.id)).state == Job.CANCELLED


@pytest.mark.parametrize("table", tables.TABLES)
def test_a_new_job_runs_though_the_end_of_a_table_is_damaged(file, table):
    zero_page_at(file, place_in(file, table, 3, {"items": 39, "results": 79}.get(table, 0)))
    with closing(Store(file.parent)) as store:
        asyncio.run(submit(store, "d"))
    results = served(file.parent)
    assert (results["a"], results["d"]) == (EXPECTED["a"], items_of("d", 40) * 2)


def test_deleting_a_damaged_job_says_how_to_free_its_room(file):
    zero_page_at(file, place_in(file, "results", 1, 50))
    size = file.stat().st_size
    with closing(Store(file.parent)) as store, pytest.raises(StorageError, match=r"still takes room.*--repair"):
        asyncio.run(store.delete(asyncio.run(store.with_key("a")).id))
    assert all(finding.repaired for finding in check_state(file.parent, repair=True))
    assert file.stat().st_size < 0.8 * size and served(file.parent).keys() == {"b", "c"}


@pytest.mark.parametrize("lose", [os.remove, lambda file: os.truncate(file, 0)])
def test_a_used_state_without_its_database_is_refused_until_it_is_repaired(file, lose):
    Store(file.parent).close()
    lose(file)
    for _ in range(2):
        with pytest.raises(InputError, match=r"jobs.sqlite is (missing|empty); restore .*--repair"):
            Store(file.parent)
    assert main(["check", str(file.parent), "--repair"]) == 1
    assert served(file.parent) == {}


def test_a_state_in_use_is_not_checked(file, capsys):
    with claimed_state(file.parent):
        assert main(["check", str(file.parent), "--repair"]) == 1
    assert "another server" in capsys.readouterr().err


@pytest.mark.parametrize("is_header_lost", [False, True])
def test_salvage_reads_every_row(file, is_header_lost):
    expected = []
    with closing(sqlite3.connect(file)) as db:
        for table in (tables.JOBS, tables.ITEMS, tables.RESULTS):
            for place, _, message in db.execute(f"SELECT * FROM {table}"):
                expected.append((table, *divmod(place, tables.PLACES_PER_JOB), message))
    if is_header_lost:
        zero_page_at(file, 0)
    assert sorted(Salvage(file).rows()) == sorted(expected)
    assert not list(file.parent.glob("*.copy*"))


@pytest.mark.parametrize("step", ["Salvage", "find_missing", "_sync_folder"])
def test_the_first_release_s_database_opens_whole_though_the_upgrade_was_killed(tmp_path, step):
    file = shutil.copyfile(FOLDER / "jobs.sqlite", tmp_path / "jobs.sqlite")
    with closing(sqlite3.connect(file)) as db:
        ((job,), items, results) = (
            [message for (message,) in db.execute(f"SELECT message FROM {table} ORDER BY number")]
            for table in ("jobs", "items", "results")
        )
    assert check_state(tmp_path) == []
    if not (child := os.fork()):
        try:
            setattr(rebuilding, step, lambda *_: os._exit(9))
            Store(tmp_path)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    with closing(Store(tmp_path)) as store:
        job = Job.FromString(job)
        assert asyncio.run(store.running()) == [job] == [asyncio.run(store.with_key("evening"))]
        assert asyncio.run(store.page(job.id, 0, 9))[1] == list(zip(results, items, strict=True))
    assert check_state(tmp_path) == [] and not list(tmp_path.glob("*damaged*")) + list(tmp_path.glob("*.new*"))


def test_the_upgrade_takes_what_the_first_release_left_in_its_log(tmp_path):
    state = tmp_path / "killed"
    with closing(sqlite3.connect(shutil.copyfile(FOLDER / "jobs.sqlite", tmp_path / "jobs.sqlite"))) as db:
        job = Job.FromString(db.execute("SELECT message FROM jobs").fetchone()[0])
        job.state = Job.CANCELLED
        with db:
            db.execute("UPDATE jobs SET message = ?", (job.SerializeToString(),))
        shutil.copytree(tmp_path, state)
    with closing(Store(state)) as store:
        assert asyncio.run(store.get(job.id)) == job


def test_a_damaged_database_of_the_first_release_keeps_its_sound_rows(tmp_path):
    file = shutil.copyfile(FOLDER / "jobs.sqlite", tmp_path / "jobs.sqlite")
    overwrite(file, 9 * 4_096, bytes(4_096))  # the index of results
    with closing(Store(tmp_path)) as store:
        assert [job.done for job in asyncio.run(store.running())] == [3]
    assert (tmp_path / "jobs-damaged-1.sqlite").exists()


@pytest.mark.parametrize("page", range(15))
def test_no_lost_page_of_the_first_releases_database_gives_another_result_or_goes_unreported(tmp_path, page):
    file = shutil.copyfile(FOLDER / "jobs.sqlite", tmp_path / "jobs.sqlite")
    whole = set(Salvage(file).rows())
    overwrite(file, page * 4_096, bytes(4_096))
    salvaged = set(Salvage(file).rows())
    assert salvaged <= whole
    findings = check_state(tmp_path, repair=True)
    assert salvaged == whole or any("lost" in each.message or "lacks" in each.message for each in findings)


def on_a_full_disk(state):
    def fill():
        with (state / "filler").open("ab", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**20))
        assert shutil.disk_usage(state).free == 0

    with closing(Store(state)) as store:
        jobs = [asyncio.run(submit(store, name, count)) for name, count in (("big", 1_000), ("a", 40), ("b", 40))]
        assert asyncio.run(run(store)) == []
        fill()
        with pytest.raises(StorageError, match="disk is full"):
            asyncio.run(submit(store, "c"))
        asyncio.run(store.delete(jobs[2].id))
    fill()
    with claimed_state(state), closing(Store(state)) as store:
        fill()
        assert asyncio.run(fetch(store, asyncio.run(store.get(jobs[1].id)))) == EXPECTED["a"]
        asyncio.run(store.delete(jobs[0].id))
    assert shutil.disk_usage(state).free > 15 * 2**20
    assert check_state(state) == [] and served(state) == {"a": EXPECTED["a"]}


def test_a_completely_full_disk_still_serves_and_deletes(tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=128m tmpfs "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs to mount a small file system, in a namespace of its own")
    program = f"import pathlib, sys, {__name__} as tests; tests.on_a_full_disk(pathlib.Path(sys.argv[1]))"
    subprocess.run([*mounted, sys.executable, "-c", program, tmp_path], cwd=FOLDER.parents[2], check=True, timeout=200)


def test_check_takes_a_results_folder_or_a_model_and_nothing_else(tmp_path, capsys):
    results, model = (shutil.copytree(FOLDER / name, tmp_path / name) for name in ("finished", "model"))
    assert main(["check", str(results)]) == main(["check", str(model)]) == 0
    (results / "summary.csv").unlink()
    assert [main(["check", str(results), *flags]) for flags in ([], ["--repair"], [])] == [1, 0, 0]
    flip(weights := next(model.glob("*.safetensors")), weights.stat().st_size - 1)
    assert main(["check", str(model)]) == 1
    assert weights.name in capsys.readouterr().out
    assert main(["check", str(tmp_path)]) == 1
    assert "is not a state folder" in capsys.readouterr().err
