"""A faulty plug-in fails its own search, in one line, and no other."""

import numpy as np
import pytest
import torch

from gensearch import Constellation, Failure, InputError, PluginError, Solver
from gensearch_client import Client
from tests.server.examples import TINY, assert_same_solution, ring

pytestmark = pytest.mark.usefixtures("installed_plugins")
solver = Solver("cpu")
SEVEN = Constellation("seven", ring().dots[:7])


@pytest.fixture(params=["here", "on a server"])
def either(request, server):
    if request.param == "here":
        yield solver
    else:
        with Client(server.address) as client:
            yield client


def test_it_fails_one_item_of_a_set_and_is_not_tried_again(either, server):
    retries = server.metric('gensearch_searches_total{outcome="retried"}')
    before, failed, after = either.solve_set([ring(0), SEVEN, ring(1)], fitness="fussy", **TINY)
    assert isinstance(failed, Failure)
    assert "fitness: fussy raised ZeroDivisionError: " in failed.error and "(faulty.py, line " in failed.error
    for solution, item in ((before, ring(0)), (after, ring(1))):
        assert_same_solution(solution, solver.solve(item, fitness="fussy", **TINY))
    assert server.metric('gensearch_searches_total{outcome="retried"}') == retries


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "flat"}, r"model: flat drew uint8 of shape \(16, 4096\), where uint8 \(16, height, width\)"),
        ({"method": "quitting"}, "method: quitting raised SystemExit: enough"),
        ({"method": "missing"}, "method: missing raised ModuleNotFoundError"),
        ({"method": "cma_method.CmaEs"}, "method: must be one of genetic, pygad, gradient, .*cma"),
        ({"fitness": "os:system"}, "fitness: must be a name"),
    ],
)
def test_it_is_named_and_the_next_search_is_sound(either, options, cause):
    with pytest.raises(InputError, match=cause):
        either.solve(ring(), **TINY | options)
    assert len(either.solve(ring(), **TINY).history) == 3


def test_a_prior_that_cannot_be_loaded_does_not_stop_a_server(server):
    assert "Not serving a plug-in: model: unready raised FileNotFoundError" in server.log.read_text()


def fitness_of(result):
    return lambda scene: lambda measured: result(measured.distances.float())


def method_of(result):
    class Own:
        def __init__(self, space):
            self.step = lambda generation: result(space)

    return Own


def prior_with(**changes):
    from faulty import Outlines

    return type("Changed", (Outlines,), changes)()


@pytest.mark.parametrize(
    ("setting", "given", "cause"),
    [
        ("fitness", lambda: fitness_of(lambda each: each), r"shape \(1, 16, 44\), where \(1, 16\)"),
        ("fitness", lambda: fitness_of(lambda each: each.sum(2) / 0), "not finite"),
        ("fitness", lambda: fitness_of(lambda each: None), "as NoneType"),
        ("method", lambda: method_of(lambda space: space.first_latents(2)), "gave Tensor, where a Population"),
        ("method", lambda: method_of(lambda space: space.score(torch.zeros(2, 3))), r"score takes \(1, candidates, 64"),
        ("method", lambda: method_of(lambda space: space.score(space.first_latents(2)).first(0)), "not all"),
        ("method", lambda: method_of(lambda space: space.score(torch.full((1, 2, 64), np.nan))), "finite"),
        ("model", lambda: prior_with(draw=lambda _, latents: torch.rand(len(latents), 9, 9)), "drew float32"),
        ("model", lambda: prior_with(classify=lambda _, images: torch.ones(len(images), 3)), "probabilities of shape"),
        ("model", lambda: prior_with(class_genes=5), "class_genes"),
        ("model", lambda: prior_with(genes=property(lambda _: 1 / 0)), "raised ZeroDivisionError"),
        ("model", lambda: prior_with(device="gpu"), "raised RuntimeError"),
        ("model", object, "has no `name`"),
    ],
)
def test_a_wrong_result_is_described(setting, given, cause):
    with pytest.raises(PluginError, match=cause):
        solver.solve(ring(), **TINY, **{setting: given()})


def test_a_method_that_needs_gradients_says_so():
    with pytest.raises(InputError, match="gradient needs gradients, and bars has no `draw_smoothly`"):
        solver.solve(ring(), prior_with(), method="gradient")
