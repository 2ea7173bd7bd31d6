import itertools
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from gensearch import Constellation, Solver
from gensearch_client import Client, messages
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.limits import MAX_DOTS
from gensearch_core.solution import Failure, Overlap
from gensearch_models.model import SHIPPED_GANS, load_model
from gensearch_proto.transport import MAX_REQUEST_BYTES
from gensearch_server.limits import MAX_NAME
from tests.server.examples import TINY, assert_same_solution, ring


@pytest.fixture
def client(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture(scope="module")
def local():
    with Solver(device="cpu") as solver:
        yield solver


@pytest.mark.parametrize(("model", "seed"), [("mnist", 0), ("fashion", 2**63 - 1)])
def test_a_solution_equals_the_local_one(client, local, model, seed):
    solution = client.solve(ring(), model, seed=seed, **TINY)
    assert_same_solution(solution, local.solve(ring(), model, seed=seed, **TINY))
    assert solution.history[-1].overlap.iou_dots is not None


def test_a_set_equals_the_local_one_with_failures_in_their_places(client, local):
    items = [Failure("first", "blank"), *map(ring, range(5)), Failure("middle", "cut off"), ring(5)]
    pairs = zip(client.solve_set(items, "mnist", **TINY), local.solve_set(items, "mnist", **TINY), strict=True)
    for item, (remote, expected) in zip(items, pairs, strict=True):
        if isinstance(item, Failure):
            assert remote == item
        else:
            assert_same_solution(remote, expected)


def test_concurrent_requests_each_get_their_own_answer(client, local):
    with ThreadPoolExecutor(8) as threads:
        solutions = list(threads.map(lambda n: client.solve(ring(n), "mnist", seed=n % 2, **TINY), range(8)))
    for n, solution in enumerate(solutions):
        assert_same_solution(solution, local.solve(ring(n), "mnist", seed=n % 2, **TINY))


def test_an_endless_set_is_read_only_a_little_ahead(client):
    numbers = itertools.count()
    results = client.solve_set(map(ring, numbers), "mnist", population=2, generations=0)
    assert [result.name for result in itertools.islice(results, 150)] == [f"ring {n}" for n in range(150)]
    results.close()
    assert next(numbers) <= 150 + 512  # the window that a small server gives its clients


def test_an_upload_of_the_largest_stimuli_fits_the_servers_messages():
    dots = np.random.default_rng(0).uniform(1, 158, (MAX_DOTS, 2))
    largest = Constellation("\N{GLOWING STAR}" * MAX_NAME, dots, true_label=0, true_dots=np.arange(MAX_DOTS))
    requests = messages.upload(messages.job_plan("mnist", "fast", [0], "", None, {}), [largest] * 300)
    assert sum(len(request.items) for request in requests) == 300
    assert max(request.ByteSize() for request in requests) <= MAX_REQUEST_BYTES


def test_an_error_in_the_callers_iterator_reaches_the_caller(client):
    with pytest.raises(ZeroDivisionError):
        list(client.solve_set((ring(1 // n) for n in (1, 0)), "mnist", **TINY))


def test_a_set_is_read_on_the_callers_thread(client):
    with closing(sqlite3.connect(":memory:")) as database:  # its cursors refuse any other thread
        items = (Failure(name, "is blank") for (name,) in database.execute("SELECT 'a' UNION SELECT 'b'"))
        assert [result.name for result in client.solve_set(items, "mnist", **TINY)] == ["a", "b"]


def test_a_users_model_is_chosen_by_its_name(client):
    models = {model.name: model for model in client.list_models()}
    assert models.keys() == {"mnist", "fashion", "mine", "open", "auto", "tracer", *SHIPPED_GANS, "flat", "shapes"}
    assert models["mine"].class_names == load_model("fashion").class_names
    assert client.solve(ring(), "mine", **TINY).answer.provenance.weights_hash == models["mine"].weights_hash


def test_a_model_is_never_chosen_by_path(client, tmp_path):
    with pytest.raises(InputError, match=r"model: must be one of mnist, fashion, .*mine"):
        client.solve(ring(), tmp_path)
    with pytest.raises(InputError, match="model: must be one of"):
        list(client.solve_set([ring()], tmp_path))


def test_compare_uses_the_constellations_truth(client):
    dots = ring().dots
    a = [[dots[i], dots[i]] for i in (0, 1, 24)]
    b = [[dots[i], dots[i]] for i in (1, 2, 24)]
    assert client.compare(ring(), np.array(a).tolist(), np.array(b).tolist()) == Overlap(0.5, 1.0)


def test_an_unreachable_server_gets_one_line():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with Client(address) as client:
            for call in (client.list_models, lambda: client.solve(ring()), lambda: list(client.solve_set([ring()]))):
                with pytest.raises(GenSearchError, match=f"^{address}: cannot reach a server[^\n]*$"):
                    call()


@pytest.mark.parametrize("address", ["", "localhost", ":1", "localhost:http", "localhost:0", "http://localhost:1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        Client(address)


def test_importing_the_client_loads_nothing_heavy():
    code = "import sys, gensearch_client; print(*{'torch', 'numba', 'ray'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
