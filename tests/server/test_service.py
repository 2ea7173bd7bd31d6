"""The RPCs as a program in another language sees them: plain messages, no client of ours."""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from operator import attrgetter

import cv2
import grpc
import numpy as np
import pytest
from google.protobuf.json_format import ParseDict
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from gensearch_client import BusyError, Client
from gensearch_core.iou import iou_dots
from gensearch_proto import readable
from gensearch_proto.requests import decode_points, encode_covered, encode_points, encode_stimulus
from gensearch_proto.transport import CLIENT_OPTIONS
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchStub
from gensearch_server.limits import MAX_OPEN_SETS
from tests.server.examples import TINY, ring
from tests.server.process import eventually
from tests.server.scenarios import crowd, refusals

STIMULUS = encode_stimulus(ring())
SEARCH = pb.Search(model="mnist", settings=pb.Settings(**TINY))
ENDLESS = pb.Search(model="mnist", settings=pb.Settings(population=2_000, generations=1_000))
UNKNOWN_FIELD = b"\xb8\x3e\x01"  # number 999
ONE_DOT = {"dots": [{"x": 5, "y": 5}]}


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address, CLIENT_OPTIONS) as channel:
        yield channel


@pytest.fixture
def stub(channel):
    return GenSearchStub(channel)


def picture_of(dots):
    canvas = np.zeros((160, 160), np.uint8)
    for x, y in dots:
        canvas[y - 1 : y + 2, x] = canvas[y, x - 1 : x + 2] = 250
    return cv2.imencode(".png", canvas)[1].tobytes()


def is_working(server):
    return server.cores_searching(seconds=1) > 0.05


def test_solve_streams_readable_generations_with_their_overlap(stub, server):
    stroke = ring().dots[:12]
    reference = pb.Drawing(strokes=pb.Strokes(polylines=[pb.Polyline(points=encode_points(stroke))]))
    *steps, last = stub.Solve(pb.SolveRequest(stimulus=STIMULUS, search=SEARCH, reference=reference))
    with Client(server.address) as client:
        expected = client.solve(ring(), "mnist", reference=[stroke], **TINY)
    assert [step.generation.number for step in steps] == [0, 1, 2]
    assert [step.generation.overlap.iou_dots for step in steps] == [g.overlap.iou_dots for g in expected.history]
    assert (last.solution.label_name, last.solution.settings.population) == (expected.label_name, 16)
    assert last.solution.overlap.iou_dots == iou_dots(ring(), expected, [stroke])
    assert not last.solution.overlap.HasField("iou_mistakes")

    outline = pb.Drawing(picture=last.solution.best.outline_png)
    compared = stub.Compare(pb.CompareRequest(stimulus=STIMULUS, a=outline, b=reference))
    assert compared.covered_a == last.solution.best.covered
    assert compared.overlap == last.solution.overlap


def test_a_picture_is_read_and_its_dots_come_back(stub):
    dots = ring().dots[:24]
    *_, last = stub.Solve(pb.SolveRequest(stimulus=pb.Stimulus(name="o", picture=picture_of(dots)), search=SEARCH))
    assert last.solution.name == "o"
    assert sorted(decode_points(last.solution.dots).tolist()) == sorted(dots.tolist())


def test_a_bad_stimulus_fails_alone_in_its_set(stub):
    first = pb.SolveSetRequest(search=SEARCH, stimuli=[STIMULUS, pb.Stimulus(name="cut", picture=b"\x89PNG")])
    before, bad, after = stub.SolveSet(iter([first, pb.SolveSetRequest(stimuli=[STIMULUS])]))
    assert bad.failure.name == "cut"
    assert bad.failure.error.startswith("stimuli[1].picture: ")
    assert before.solution.best.outline_png
    assert before.solution.best == after.solution.best


def test_a_sets_readable_solution_is_the_packed_one_drawn(stub, server):
    stimulus = encode_stimulus(ring())
    search = pb.Search(model="mnist", settings=pb.Settings(**TINY, populations=[1]), seed=3)
    stimulus.name = ring().name
    (reply,) = stub.SolveSet(iter([pb.SolveSetRequest(search=search, stimuli=[stimulus])]))
    with Client(server.address) as client:
        solution = client.solve(replace(ring(), true_dots=None), "mnist", seed=3, populations=[1], **TINY)
    expected = readable.encode_solution(solution, with_populations=True)
    expected.seconds = reply.solution.seconds
    assert reply.solution == expected


def test_a_set_has_one_search(stub):
    with pytest.raises(grpc.RpcError, match="search: only the first"):
        list(stub.SolveSet(iter([pb.SolveSetRequest(search=SEARCH)] * 2)))


def test_compare_gives_both_ious(stub):
    a, b, truth = (encode_covered(np.array(dots)) for dots in ([0, 1, 30], [1, 30, 31], [0, 1]))
    reply = stub.Compare(pb.CompareRequest(stimulus=STIMULUS, a=a, b=b, truth=truth))
    assert reply.overlap == pb.Overlap(iou_dots=2 / 4, iou_mistakes=1 / 2)


@pytest.mark.parametrize(
    ("field", "request_"),
    [
        ("stimulus", {"stimulus": {}}),
        ("stimulus", {"stimulus": ONE_DOT | {"picture": "AAAA"}}),
        ("stimulus.name", {"stimulus": ONE_DOT | {"name": "n" * 100_000}}),
        ("stimulus.dots", {"stimulus": {"dots": [{"x": 160}]}}),
        ("stimulus.dots", {"stimulus": {"dots": [{"x": "NaN"}]}}),
        ("stimulus.dots", {"stimulus": {"dots": [{}] * 5_001}}),
        ("stimulus.picture", {"stimulus": {"picture": "AAAA"}}),
        ("model", {"search": {"model": "m" * 100_000}}),
        ("preset", {"search": {"preset": "quick"}}),
        ("seed", {"search": {"seed": 2**63}}),
        ("population", {"search": {"settings": {"population": -1}}}),
        ("fitness", {"search": {"settings": {"fitness": ""}}}),
        ("reference", {"reference": {}}),
        ("reference.picture", {"reference": {"picture": ""}}),
        ("reference.strokes", {"reference": {"strokes": {"polylines": [{"points": [{"x": "Infinity"}]}]}}}),
        ("truth.covered", {"truth": {"covered": {"indices": [1]}}}),
    ],
)
def test_a_bad_request_is_refused_by_its_field(stub, field, request_):
    with pytest.raises(grpc.RpcError) as refusal:
        list(stub.Solve(ParseDict({"stimulus": ONE_DOT} | request_, pb.SolveRequest())))
    assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert refusal.value.details().startswith(f"{field}: ")


@pytest.mark.parametrize("part", ["", "search", "search.settings", "stimulus"])
def test_a_field_that_only_a_newer_server_knows_is_refused(stub, part):
    request = pb.SolveRequest(stimulus=STIMULUS, search=SEARCH)
    (attrgetter(part)(request) if part else request).MergeFromString(UNKNOWN_FIELD)
    with pytest.raises(grpc.RpcError, match="upgrade the server") as refusal:
        list(stub.Solve(request))
    assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("ending", ["cancelled", "expired", "set cancelled", "client's stream closed"])
def test_a_call_that_ends_early_frees_its_worker(stub, server, ending):
    request = pb.SolveRequest(stimulus=STIMULUS, search=ENDLESS)
    if ending == "expired":
        call = stub.Solve(request, timeout=4)
        assert call.code() is grpc.StatusCode.DEADLINE_EXCEEDED
    elif ending == "client's stream closed":
        with closing(Client(server.address).stream(ring(), "mnist", population=2_000, generations=1_000)) as stream:
            next(stream)
    else:
        whole_set = iter([pb.SolveSetRequest(search=ENDLESS, stimuli=[STIMULUS] * 2)])
        call = stub.Solve(request) if ending == "cancelled" else stub.SolveSet(whole_set)
        eventually(lambda: is_working(server))
        call.cancel()
    eventually(lambda: not is_working(server), seconds=20)
    assert "Traceback" not in server.log.read_text()


def test_health_and_reflection(channel):
    for name in ("", "gensearch.v1.GenSearch"):
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name))
        assert reply.status == reply.SERVING
    file = ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("gensearch.v1.GenSearch")
    assert [method.name for method in file.service[0].method] == ["Solve", "SolveSet", "Compare", "ListModels"]


def test_a_call_is_logged_and_counted_under_its_request_id(stub, server):
    counters = ["gensearch_candidates_total", 'gensearch_searches_total{outcome="solved"}']
    counters.append("gensearch_first_generation_seconds_count")
    before = list(map(server.metric, counters))
    call = stub.Solve(pb.SolveRequest(stimulus=STIMULUS, search=SEARCH), metadata=[("x-request-id", "trial-7")])
    *_, last = call
    assert ("x-request-id", "trial-7") in call.trailing_metadata()
    assert "request=trial-7 method=Solve code=OK" in server.log.read_text()
    assert [server.metric(name) - was for name, was in zip(counters, before, strict=True)] == [
        last.solution.evaluations,
        1,
        1,
    ]
    assert (server.metric("gensearch_workers"), server.metric("gensearch_searches_waiting")) == (2, 0)


def test_a_client_that_never_reads_holds_up_nobody(stub, server):
    search = pb.Search(model="mnist", settings=pb.Settings(population=32, generations=100, alternatives=9), packed=True)
    options = [*CLIENT_OPTIONS, ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(server.address, options) as stalled:
        solved = server.metric('gensearch_searches_total{outcome="solved"}')
        calls = [GenSearchStub(stalled).Solve(pb.SolveRequest(stimulus=STIMULUS, search=search)) for _ in range(2)]
        eventually(lambda: server.metric('gensearch_searches_total{outcome="solved"}') == solved + 2)
        assert len(list(stub.Solve(pb.SolveRequest(stimulus=STIMULUS, search=SEARCH)))) == 4
        assert [len(list(call)) for call in calls] == [102, 102]


def test_too_many_sets_are_refused_and_the_client_waits_its_turn(stub, server, caplog):
    over = threading.Event()

    def held_open():
        yield pb.SolveSetRequest(search=SEARCH)
        over.wait(120)

    caplog.set_level("INFO", "gensearch_client")
    calls = [stub.SolveSet(held_open()) for _ in range(MAX_OPEN_SETS)]
    with (
        ThreadPoolExecutor(1) as thread,
        Client(server.address) as patient,
        Client(server.address, patience=0) as hasty,
    ):
        try:
            assert all(call.initial_metadata() for call in calls)
            with pytest.raises(BusyError, match="64 sets"):
                list(hasty.solve_set([ring()], "mnist", **TINY))
            waiting = thread.submit(list, patient.solve_set([ring()], "mnist", **TINY))
            eventually(lambda: "trying again" in caplog.text)
        finally:
            over.set()
        assert [result.name for result in waiting.result()] == ["ring 0"]


def test_64_clients_at_once_each_on_a_connection_of_its_own(server):
    earlier = len(server.log.read_text())
    assert [finding.text for finding in crowd.run(server, rounds=1) if not finding.passed] == []
    assert len(set(re.findall(r"peer=(\S+)", server.log.read_text()[earlier:]))) >= 64


def test_a_single_request_is_answered_before_any_search_of_a_job_that_fills_every_worker(server):
    with Client(server.address) as client:
        job = client.jobs.submit(map(ring, range(100)), "mnist", population=200, generations=1_000, warm_start=0)
        try:
            eventually(lambda: server.metric("gensearch_searches_waiting"))
            assert len(client.solve(ring(), "mnist", **TINY).history) == 3
            assert client.jobs.get(job.id).done == 0
        finally:
            client.jobs.delete(job.id)


def test_a_plug_in_that_is_stuck_in_native_code_holds_up_nobody_and_is_stopped_by_a_cancel(stub, server):
    search = pb.Search(model="mnist", settings=pb.Settings(method="stuck"))
    calls = [stub.Solve(pb.SolveRequest(stimulus=STIMULUS, search=search)) for _ in range(2)]  # one for each worker
    eventually(lambda: is_working(server))
    with Client(server.address, patience=0) as client:
        assert client.solve(ring(), "mnist").history
    for call in calls:
        assert call.cancel()
    eventually(lambda: not is_working(server), seconds=20)


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")
def test_oversized_and_malformed_requests_are_refused_under_a_memory_cap(server):
    """The limit is on the front end's processor time, which other tests beside this one cannot stretch."""
    (finding,) = refusals.run(server, seconds=2, clock=lambda: server.process.cpu_times().user)
    assert finding.passed, finding.text
