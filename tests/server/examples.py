"""Small inputs, and a strict comparison of results."""

from dataclasses import fields, replace

import numpy as np

from gensearch.models import find_model
from gensearch_core.solution import Candidates
from gensearch_core.spec import SearchSpec
from gensearch_server.scheduling.messages import Capacity, Task
from gensearch_server.scheduling.options import options_for_call
from gensearch_server.workers.worker import FORKED_PROCESSES
from tests.server.scenarios.searches import TINY, ring

TOKEN = "a-token-for-the-tests"
LAB = "http://localhost:8123"  # a lab's own site, as an origin
LONG = TINY | {"generations": 400}  # long enough to be interrupted


def task(single=False, packed=True, model="mnist", call_id=-1, **settings):
    """All of a set's tasks belong to one call, unless another is named. A single request is a call of its own."""
    options = options_for_call(model, find_model(model), SearchSpec(**settings), 0, is_packed=packed, is_single=single)
    return Task.of(options if single else replace(options, call_id=call_id), ring())


def capacity(searches):
    return Capacity(searches, FORKED_PROCESSES)


def assert_same_generation(actual, expected):
    for field in fields(expected):
        got = getattr(actual, field.name)
        wanted = getattr(expected, field.name)
        if isinstance(wanted, np.ndarray):
            np.testing.assert_array_equal(got, wanted, field.name, strict=True)
        elif isinstance(wanted, Candidates):
            assert_same_generation(got, wanted)
        else:
            assert got == wanted, field.name


def assert_same_solution(actual, expected):
    assert (actual.name, actual.spec, actual.seed) == (expected.name, expected.spec, expected.seed)
    assert replace(actual.answer, seconds=0) == replace(expected.answer, seconds=0)
    for pair in zip(actual.history, expected.history, strict=True):
        assert_same_generation(*pair)
