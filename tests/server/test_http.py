"""The HTTP port of a real server, against its gRPC port."""

import base64
import io
import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import numpy as np
import pytest
import requests
from google.protobuf.json_format import ParseDict
from jsonschema import validate
from openapi_spec_validator import validate as validate_openapi
from PIL import Image

from gensearch import iou_dots, samples
from gensearch_client import Client
from gensearch_core.errors import InputError
from gensearch_core.making import render
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_server.config import Config
from gensearch_server.http.json_messages import merge_json
from gensearch_server.limits import MAX_HELD_BODY_BYTES
from tests.server.examples import LAB, TINY, TOKEN
from tests.server.process import eventually

ITEM = samples()[0]
Image.fromarray(render(ITEM.dots)).save(file := io.BytesIO(), "PNG")
PNG = file.getvalue()
DOTS = {"dots": [{"x": x, "y": y} for x, y in ITEM.dots.tolist()]}
SEARCH = {"model": "mnist", "seed": 3, "settings": TINY}
ENDLESS = {"model": "mnist", "settings": {"generations": 1000, "population": 2000}}


def caller(server, **defaults):
    def call(verb, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(verb, server.http_address() + path, timeout=120, **defaults | options)

    return call


@pytest.fixture
def http(server):
    return caller(server)


@pytest.fixture
def described(http):
    """Calls, and checks the reply against the OpenAPI description."""
    description = http("GET", "/openapi.json").json()

    def call(verb, path, job_id="", **options):
        reply = http(verb, path.format(id=job_id), **options)
        assert reply.status_code == 200, reply.text
        schema = description["paths"][path][verb.lower()]["responses"]["200"]["content"]["application/json"]["schema"]
        validate(reply.json(), {**schema, "components": description["components"]})
        return reply.json()

    return call


def events_of(reply):
    assert reply.headers["Content-Type"] == "text/event-stream"
    lines = filter(None, reply.iter_lines())
    return ((name.decode()[7:], json.loads(next(lines)[6:])) for name in lines)


def test_the_description_is_valid(http):
    validate_openapi(http("GET", "/openapi.json").json())


def test_every_way_of_asking_gives_what_grpc_gives(server, http, described):
    with Client(server.address) as client:
        expected = client.solve(ITEM, "mnist", seed=3, **TINY)
        traced = client.trace(ITEM)
        models = client.list_models()
    truth = {"covered": {"indices": ITEM.true_dots.tolist()}}
    request = {"stimulus": DOTS, "search": SEARCH, "truth": truth}
    *generations, (last, streamed) = events_of(http("POST", "/v1/solve/events", json=request, stream=True))
    assert last == "solution"
    assert [(name, each["number"], np.float32(each["best"]["fitness"])) for name, each in generations] == [
        ("generation", each.number, each.best.fitness) for each in expected.history
    ]
    assert streamed["overlap"]["iou_dots"] == iou_dots(ITEM, expected, ITEM.dots[ITEM.true_dots][:, None])
    encoded = {"stimulus": {"picture": base64.b64encode(PNG).decode()}, "search": SEARCH}
    for options in (
        {"json": request},
        {"json": encoded},
        {"data": PNG, "params": {"model": "mnist", "seed": 3, **TINY}},
    ):
        found = described("POST", "/v1/solve", **options)
        assert (found["label"], found["confidence"]) == (expected.label, expected.confidence)
        assert found["best"]["covered"] == expected.best.covered.tolist() == streamed["best"]["covered"]
    assert described("POST", "/v1/trace", data=PNG, params={"name": ITEM.name}) == traced.described()
    assert described("POST", "/v1/read", data=PNG)["dots"] == DOTS["dots"]
    assert [model["name"] for model in described("GET", "/v1/models")["models"]] == [model.name for model in models]
    pair = {"stimulus": DOTS, "a": {"covered": {"indices": [0, 1]}}, "b": {"covered": {"indices": [1, 2]}}}
    assert described("POST", "/v1/compare", json=pair)["overlap"] == {"iou_dots": pytest.approx(1 / 3)}


def test_a_job_from_submission_to_deletion(server, http, described):
    items = [{"stimulus": DOTS | {"name": "a"}}, {"stimulus": {"name": "b", "picture": "AAAA"}}]
    job = {"plan": {"specs": [{"settings": TINY}], "seeds": [3]}, "items": items}
    job_id = described("POST", "/v1/jobs", json=job)["id"]
    assert described("POST", "/v1/jobs", json=job)["id"] == job_id
    job["plan"]["key"] = described("GET", "/v1/jobs/{id}", job_id)["plan"]["key"]
    assert http("POST", "/v1/jobs", json=job | {"items": items[:1]}).status_code == 409
    *_, (name, ended) = events_of(http("GET", f"/v1/jobs/{job_id}/events", stream=True))
    assert (name, ended["state"], ended["done"], ended["failed"]) == ("job", "DONE", 2, 1)
    good, bad = described("GET", "/v1/jobs/{id}/results", job_id)["results"]
    with Client(server.address) as client:
        stored, failure = client.jobs.fetch(job_id)
    assert (good["solution"]["confidence"], bad["failure"]["error"]) == (stored.confidence, failure.error)
    assert described("GET", "/v1/jobs/{id}/results", job_id, params={"start": 1})["results"] == [bad]
    assert described("GET", "/v1/jobs", params={"page_size": 1})["jobs"] == [described("GET", "/v1/jobs/{id}", job_id)]
    assert described("POST", "/v1/jobs/{id}/cancel", job_id)["state"] == "DONE"
    described("DELETE", "/v1/jobs/{id}", job_id)
    assert http("GET", f"/v1/jobs/{job_id}").status_code == 404


@pytest.mark.parametrize("path", ["/v1/solve", "/v1/solve/events"])
def test_a_client_that_leaves_ends_its_search(server, path):
    host, port = server.http_address().removeprefix("http://").split(":")
    connection = HTTPConnection(host, int(port))
    connection.request(
        "POST", path, json.dumps({"stimulus": DOTS, "search": ENDLESS}), {"x-request-id": f"solve{len(path)}"}
    )
    eventually(lambda: server.metric("gensearch_searches_running") == 1)
    connection.close()
    eventually(lambda: server.metric("gensearch_searches_running") == 0, seconds=20)
    assert f"request=solve{len(path)} method=Solve code=CANCELLED" in server.log.read_text()


@pytest.mark.parametrize("path", ["/v1/solve", "/v1/solve/events"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "stimulus: must have either dots or a picture"),
        ({"data": b"{'a': 1}"}, "request: is not valid JSON"),
        ({"data": b"[1]"}, "must be a JSON object"),
        ({"data": b'{"a":' * 20_000}, "request: is not valid JSON"),
        ({"data": b"GIF"}, "stimulus.picture: is not a PNG"),
        ({"data": b"0" * 5 * 2**20}, "request: is too large"),
        ({"data": b"0" * 7 * 2**20}, "request: is too large"),
        ({"data": PNG, "params": {"model": "cats"}}, "model: must be one of"),
        ({"data": PNG, "params": {"populaton": 5}}, 'no field named "search.settings.populaton"'),
        ({"data": PNG, "params": {"population": 20_001}}, "population: "),
        ({"data": PNG, "params": {"seed": "x"}}, "seed"),
        ({"json": {"stimulus": {"dots": DOTS["dots"] * 200}}}, "the limit is 5,000"),
        ({"json": {"stimulus": {"dots": [[1, 2]]}}}, "each of stimulus.dots must be an object with the fields x, y"),
        ({"json": {"stimulus": {"dots": {"x": 1, "y": 2}}}}, "stimulus.dots must be a list"),
        ({"json": {"stimulus": 5}}, "stimulus must be an object"),
        ({"json": {"stimulus": DOTS, "search": "mnist"}}, "search must be an object"),
        ({"json": {"search": {"settings": {"population": [1]}}}}, "search.settings.population must be a single"),
        ({"json": {"stimulus": {"picture": "data:image/png;base64,AAAA"}}}, "stimulus.picture must be text in base64"),
        ({"json": {"stimulus": {"dots": [{"x": "left"}]}}}, "stimulus.dots.x"),
        ({"json": {"stimulus": {"dots": [{"x": 10**400}]}}}, "request: stimulus.dots."),
        ({"json": {"truth": {"picture": "AAAA", "covered": {}}}}, "truth.covered cannot be given with picture"),
        ({"json": {"stimulus": {"dots": [{}] * 1_000_000}}}, "too many objects and lists"),
        ({"json": {"truth": {"covered": {"indices": [0] * 1_500_000}}}}, "too many values"),
        ({"json": {"search": {"settings": {"classes": [{}] * 400_000}}}}, "classes has 400,000 entries"),
        ({"data": PNG, "params": {"classes": "3:much"}}, "classes: has text where a number is needed"),
        ({"data": PNG, "params": {"classes": "3,3"}}, "classes: must name each class once"),
        ({"json": {"\ud800": 1}}, "has no field named"),
        ({"files": {"file": PNG}}, "request: is a form"),
        ({"data": b"'{}'", "headers": {"Content-Type": "application/json"}}, "request: is not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_one_line(http, path, options, cause):
    reply = http("POST", path, **options)
    assert (reply.status_code, reply.json()["code"]) == (400, "INVALID_ARGUMENT")
    assert cause in reply.json()["error"] and "\n" not in reply.json()["error"]


@pytest.mark.parametrize("classes", ["3:0.8,8:0.2", ["3:0.8", "8:0.2"]])
def test_an_address_gives_lists_as_the_command_line_does(described, classes):
    given = {"model": "mnist", "classes": classes, "populations": "0,-1", **TINY}
    settings = described("POST", "/v1/solve", data=PNG, params=given)["settings"]
    assert settings["classes"] == [{"name": "3", "weight": 0.8}, {"name": "8", "weight": 0.2}]
    assert sorted(settings["populations"]) == [-1, 0]


def test_json_fills_a_message_as_protobufs_own_parser_does():
    points = [{"x": 1, "y": 2.5}, {"x": "3", "y": None}, {}]
    settings = {"classes": [{"name": "3"}], "start": [{"genes": [0.5, 1]}], "warmStart": 0, "names": ["cat"]}
    fields = {"stimulus": {"dots": points, "fileDots": points, "frame": {}}, "search": {"settings": settings}}
    fields |= {"reference": {"strokes": {"polylines": [{"points": points}, {}]}}, "truth": {"picture": "AAAA"}}
    ours = pb.SolveRequest()
    merge_json(json.dumps(fields).encode(), ours)
    assert ours == ParseDict(fields, pb.SolveRequest())


def test_unfinished_uploads_hold_few_bytes_and_keep_no_small_request_out(server, http):
    size = 5 * 2**20
    host, port = server.http_address().removeprefix("http://").split(":")
    with ExitStack() as stack:
        for _ in range(MAX_HELD_BODY_BYTES // size):
            connection = stack.enter_context(closing(HTTPConnection(host, int(port))))
            connection.request("POST", "/v1/read", bytes(size - 1), {"Content-Length": str(size)})
        eventually(lambda: http("POST", "/v1/read", data=bytes(size)).status_code == 429, seconds=20)
        assert http("POST", "/v1/read", data=PNG).ok
    eventually(lambda: http("POST", "/v1/read", data=bytes(size)).status_code == 400, seconds=20)


def test_what_is_not_http_leaves_no_traceback_in_the_log(server, http):
    assert http("GET", "/v1/models", headers={"Cookie": "biscuit" * 2_000}).status_code == 400
    assert "biscuit" not in server.log.read_text()


def test_only_its_own_and_the_listed_origins_may_call(server, http):
    for verb in ("GET", "OPTIONS"):
        listed = http(verb, "/v1/models", headers={"Origin": LAB})
        assert listed.ok and listed.headers["Access-Control-Allow-Origin"] == LAB
        for origin in ("http://localhost:8124", "null"):
            other = http(verb, "/v1/models", headers={"Origin": origin})
            assert other.status_code == 403 and "Access-Control-Allow-Origin" not in other.headers
    assert http("GET", "/v1/models", headers={"Origin": server.http_address()}).ok
    assert http("GET", "/v1/jobs", headers={"Host": "other.test"}).status_code == 403
    assert server.http_address().startswith("http://127.0.0.1:")
    assert "openapi.json lists" in http("GET", "/v1/solve").json()["error"]


def test_it_has_the_server_s_tls_and_token(guarded):
    https = caller(guarded, verify=str(guarded.log.parent / "cert"))
    paths = https("GET", "/openapi.json").json()["paths"]
    for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}):
        statuses = {
            https(verb, path.format(id=1), headers=headers).status_code for path in paths for verb in paths[path]
        }
        assert statuses == {401}
    assert https("POST", "/v1/solve", data=PNG, params=TINY, headers={"Authorization": f"Bearer {TOKEN}"}).ok
    assert https("GET", "/v1/health").ok and guarded.http_address().startswith("https://")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"http_port": 50051}, "must differ from --port"),
        ({"allowed_origins": [LAB]}, "needs --http-port"),
        ({"http_port": 0, "allowed_origins": ["*"]}, "allow-origin: must be like"),
        ({"http_port": 0, "allowed_origins": [f"{LAB}/task.html"]}, "with no path"),
    ],
)
def test_bad_flags_are_refused_before_the_start(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        Config(tmp_path, **options)
