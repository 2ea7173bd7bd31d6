"""Jobs on a real server, through the client and the command line."""

import asyncio
import json
import queue
import sqlite3
from contextlib import closing
from dataclasses import replace

import grpc
import pytest

from gensearch import Solver
from gensearch_cli.main import main
from gensearch_client import Client, KeyTakenError, NoSuchJobError
from gensearch_core.constellation import Frame
from gensearch_core.errors import InputError
from gensearch_core.results import load_results
from gensearch_core.solution import Failure
from gensearch_core.spec import SearchSpec
from gensearch_proto import readable
from gensearch_proto.jobs import encode_item
from gensearch_proto.transport import CLIENT_OPTIONS
from gensearch_proto.v1 import jobs_pb2 as pb
from gensearch_proto.v1.jobs_pb2_grpc import JobsStub
from gensearch_server.jobs.pages import readable_rows
from gensearch_server.jobs.store import Row
from gensearch_server.workers.encoding import made_readable
from tests.server.examples import TINY, assert_same_solution, ring
from tests.server.process import eventually

ITEM = encode_item(ring())
PLAN = pb.JobPlan(model="mnist", specs=[{"settings": TINY}])


@pytest.fixture
def jobs(server):
    with Client(server.address) as client:
        yield client.jobs
        for job in client.jobs.list():
            client.jobs.delete(job.id)


@pytest.fixture
def stub(server, jobs):
    with grpc.insecure_channel(server.address, CLIENT_OPTIONS) as channel:
        yield JobsStub(channel)


def rows(server, table):
    with closing(sqlite3.connect(server.state / "jobs.sqlite")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_every_spec_and_seed_gives_the_local_result(jobs):
    items = [replace(ring(0), frame=Frame(320, 200)), Failure("blank", "blank.png: is blank"), ring(1)]
    specs = [SearchSpec(**TINY), SearchSpec(**TINY, fitness="count")]
    job = jobs.submit(items, "mnist", presets=specs, seeds=[3, 2**63 - 1])
    results = list(jobs.fetch(job.id, wait=True))
    assert job.runs == tuple((spec, seed) for spec in specs for seed in (3, 2**63 - 1))
    local = Solver(device="cpu")
    expected = [each for spec, seed in job.runs for each in local.solve_set(items, "mnist", preset=spec, seed=seed)]
    for result, wanted in zip(results, expected, strict=True):
        if isinstance(wanted, Failure):
            assert result == wanted
        else:
            assert_same_solution(result, wanted)
            assert (result.constellation.frame, result.correct) == (wanted.constellation.frame, wanted.correct)
    job = jobs.get(job.id)
    assert (job.state, job.done, job.failed) == ("done", 12, 4)
    assert [result.name for result in jobs.fetch(job.id, start=10)] == ["blank", "ring 1"]


def test_a_key_gives_the_same_job_again_and_no_other(jobs, server):
    job = jobs.submit([ring()], "mnist", key="'; --", **TINY)
    assert jobs.submit([ring()], "mnist", key="'; --", **TINY).id == job.id
    for items, seeds in (([ring(1)], [0]), ([ring()], [1])):
        with pytest.raises(KeyTakenError, match=job.id):
            jobs.submit(items, "mnist", seeds=seeds, key="'; --", **TINY)
    assert rows(server, "items") == 1
    jobs.delete(job.id)
    assert jobs.submit([ring(1)], "mnist", key="'; --", **TINY).id != job.id


def test_the_same_submission_without_a_key_is_the_same_job_by_grpc_and_by_the_client(server, stub, jobs):
    request = pb.SubmitJobRequest(plan=PLAN, items=[ITEM], last=True)
    job_id = stub.SubmitJob(iter([request])).id
    assert stub.SubmitJob(iter([request])).id == job_id
    assert jobs.submit([ring()], "mnist", **TINY).id == job_id
    others = [
        jobs.submit([ring()], "mnist", key="again", **TINY),
        jobs.submit([ring()], "mnist", seeds=[1], **TINY),
        jobs.submit([replace(ring(), true_name="another truth")], "mnist", **TINY),
    ]
    assert len({job_id, *(job.id for job in others)}) == 4 == rows(server, "items")


def test_a_running_job_can_be_fetched_cancelled_and_deleted(jobs, server):
    job = jobs.submit(map(ring, range(100)), "mnist", seeds=range(1_000), **TINY)
    eventually(lambda: jobs.get(job.id).done)
    assert next(jobs.fetch(job.id)).name == "ring 0"
    cancelled = jobs.cancel(job.id)
    assert [update.state for update in jobs.watch(job.id)] == ["cancelled"]
    eventually(lambda: not server.metric("gensearch_searches_running"))
    assert len(list(jobs.fetch(job.id, wait=True))) == cancelled.done == jobs.get(job.id).done < job.total
    jobs.delete(job.id)
    with pytest.raises(NoSuchJobError):
        jobs.get(job.id)
    assert [rows(server, table) for table in ("jobs", "items", "results")] == [0, 0, 0]


def test_jobs_and_results_come_in_pages(stub, jobs):
    ids = [stub.SubmitJob(iter([pb.SubmitJobRequest(plan=PLAN, items=[ITEM] * n, last=True)])).id for n in (3, 2, 1)]
    first = stub.ListJobs(pb.ListJobsRequest(page_size=2))
    second = stub.ListJobs(pb.ListJobsRequest(page_size=2, page_token=first.next_page_token))
    assert ([job.id for job in (*first.jobs, *second.jobs)], second.next_page_token) == (ids[::-1], "")
    list(jobs.watch(ids[0]))
    page = stub.FetchJob(pb.FetchJobRequest(id=ids[0], start=1, page_size=1))
    assert ([result.number for result in page.results], page.next_start) == ([1], 2)
    assert page.results[0].solution.best.outline_png


@pytest.mark.parametrize("populations", [[], [0]])
def test_a_readable_result_is_the_packed_one_drawn_and_no_worker_is_told_its_name_or_truth(stub, jobs, populations):
    job = jobs.submit(
        [ring(0), Failure("blank", "is blank"), ring(1)], "mnist", seeds=[0, 1], populations=populations, **TINY
    )
    expected = list(jobs.fetch(job.id, wait=True))
    told = []
    page = stub.FetchJob(pb.FetchJobRequest(id=job.id))
    for number, (result, wanted) in enumerate(zip(page.results, expected, strict=True)):
        assert (result.number, result.item.stimulus.name) == (number, wanted.name)
        if isinstance(wanted, Failure):
            assert result.failure.error == wanted.error
        else:
            assert result.solution == readable.encode_solution(wanted, with_populations=True)

    async def watched(results):
        told.extend(type(page.results[0].solution).FromString(result.message) for result in results)
        return made_readable(results)

    stored = stub.FetchJob(pb.FetchJobRequest(id=job.id, packed=True))
    rows = [Row(each.SerializeToString(), each.item.SerializeToString()) for each in stored.results]
    asyncio.run(readable_rows(stored.job, rows, watched))
    assert [solution.name for solution in told] == [""] * 4
    assert not any(generation.HasField("overlap") for solution in told for generation in solution.history)


def test_true_dots_that_are_not_dots_fail_their_item(stub, jobs):
    item = pb.JobItem(stimulus=ITEM.stimulus, true_dots={"indices": [44]})
    job = stub.SubmitJob(iter([pb.SubmitJobRequest(plan=PLAN, items=[item], last=True)]))
    (result,) = jobs.fetch(job.id, wait=True)
    assert result.error == "items[0]: true_dots must be indices of dots, from 0 to 43"


def test_a_broken_upload_leaves_nothing(stub, server):
    with pytest.raises(grpc.RpcError, match="last: "):
        stub.SubmitJob(iter([pb.SubmitJobRequest(plan=PLAN, items=[ITEM])]))
    assert rows(server, "items") == 0
    outgoing = queue.SimpleQueue()
    outgoing.put(pb.SubmitJobRequest(plan=PLAN, items=[ITEM]))
    upload = stub.SubmitJob.future(iter(outgoing.get, None))
    eventually(lambda: rows(server, "items"))
    assert not stub.ListJobs(pb.ListJobsRequest()).jobs
    upload.cancel()
    outgoing.put(None)
    eventually(lambda: rows(server, "items") == rows(server, "jobs") == 0)


@pytest.mark.parametrize(
    ("field", "options"),
    [("items", {"sources": []}), ("model", {"model": "../mnist"}), ("name", {"name": "n" * 1_001})],
)
def test_a_bad_job_is_refused_by_its_field(jobs, field, options):
    with pytest.raises(InputError, match=f"^{field}: "):
        jobs.submit(**{"sources": [ring()]} | options)


def test_the_command_line_takes_a_job_from_submission_to_deletion(server, jobs, tmp_path, monkeypatch, capsys):
    def run(*arguments, status=0):
        assert main(["jobs", *map(str, arguments)]) == status
        return capsys.readouterr().out

    monkeypatch.setenv("GENSEARCH_SERVER", server.address)
    (tmp_path / "dots.csv").write_text("x,y\n" + "\n".join(f"{x},{y}" for x, y in ring().dots))
    submit = ["submit", tmp_path / "dots.csv", "--model=mnist", "--population=16", "--name=\x1b[2J"]
    submit += ["--vary=generations=1,2", "--repeats=2"]
    job_id = run(*submit).strip()
    assert run(*submit).strip() == job_id
    assert "4 of 4" in run("watch", job_id)
    assert "\\x1b[2J" in run("list")
    assert json.loads(run("show", job_id, "--json"))["runs"][3]["seed"] == 1
    fetch = ["fetch", job_id, "--json", "--out", tmp_path / "out"]
    lines = run(*fetch)
    assert [(line["run"], line["seed"]) for line in map(json.loads, lines.splitlines())] == [
        (0, 0),
        (1, 1),
        (2, 0),
        (3, 1),
    ]
    (tmp_path / "out" / "run-002" / "records" / "000000.npz").unlink()
    assert run(*fetch) == lines
    assert len(load_results(tmp_path / "out" / "run-002")[0].history) == 3
    run("delete", job_id)
    run("show", job_id, status=1)


def test_names_neither_leave_the_folder_nor_become_formulas(server, jobs, tmp_path):
    names = ["../../../outside", "=1+1"]
    job = jobs.submit([replace(ring(), name=name) for name in names], "mnist", name=names[0], key=names[0], **TINY)
    out = tmp_path / "a" / "b" / "out"
    assert main(["jobs", "fetch", job.id, "--wait", f"--out={out}", f"--server={server.address}"]) == 0
    assert all(out in path.parents for path in tmp_path.rglob("*") if path.is_file())
    assert not list(server.state.parent.rglob("*outside*"))
    assert ",'=1+1," in (out / "summary.csv").read_text()
    assert [result.name for result in load_results(out)] == names
