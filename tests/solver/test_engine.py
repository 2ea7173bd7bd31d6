import numpy as np
import pytest
import torch

from gensearch.batching import BATCHING
from gensearch.dots.search import Search
from gensearch.engine import Engine, sizing
from gensearch.engine.parts import find_parts
from gensearch.priors.images import ImagePrior
from gensearch_core.solution import Answer, Generation
from gensearch_core.spec import resolve_spec
from gensearch_models.model import load_model
from tests.solver.cases import CPU, constellations, drained, summary

SMALL = resolve_spec(population=24, generations=3, warm_start=1_000)
MODEL = load_model("mnist")
DOTS = [item.dots for item in constellations(3)]


def started(spec=SMALL, keys=(0, 1, 2)):
    engine = Engine()
    for key in keys:
        engine.add(key, MODEL, DOTS[key], spec, 0)
    return engine


def test_a_search_gives_every_generation_and_then_its_answer():
    events = [event for key, event in drained(started()) if key == 1]
    assert [event.number for event in events[:-1]] == [0, 1, 2, 3]
    assert [event.evaluations for event in events[:-1]] == [24, 48, 72, 96]
    assert isinstance(events[-1], Answer)


def test_searches_with_one_spec_share_a_batch(monkeypatch):
    shapes = []
    draw = ImagePrior.draw
    engine = started()
    engine.step()
    monkeypatch.setattr(ImagePrior, "draw", lambda self, latents: shapes.append(latents.shape) or draw(self, latents))
    engine.step()
    assert shapes == [(3, 24, 64)]


@pytest.mark.parametrize("method", ["genetic", "pygad", "gradient"])
def test_cancelling_one_search_leaves_the_others_as_they_were(method):
    spec = SMALL.with_settings(method=method, gradient_steps=6, pose="free")
    engine = started(spec)
    engine.step()
    engine.cancel(0)
    engine.cancel("unknown")
    events = drained(engine)
    assert {key for key, _ in events} == {1, 2}
    last, alone = (
        [event for key, event in run if key == 2 and isinstance(event, Generation)][-1]
        for run in (events, drained(started(spec, [2])))
    )
    assert np.array_equal(last.latents, alone.latents) and last.evaluations == alone.evaluations


def test_a_key_can_be_used_again_after_it_was_cancelled():
    engine = started(keys=[0])
    engine.cancel(0)
    engine.add(0, MODEL, DOTS[0], SMALL, 0)
    assert len(drained(engine)) == 5


def test_a_cohort_that_raises_fails_alone(monkeypatch):
    engine = started(keys=[0])
    draw = ImagePrior.draw
    engine.add("large", MODEL, DOTS[1], SMALL.with_settings(population=50), 0)

    def broken(self, latents):
        if latents.shape[1] == 50:
            raise ArithmeticError
        return draw(self, latents)

    monkeypatch.setattr(ImagePrior, "draw", broken)
    events = drained(engine)
    assert [type(event) for key, event in events if key == "large"] == [ArithmeticError]
    assert isinstance(events[-1][1], Answer)


@pytest.mark.parametrize("calm_calls", [0, 2])
@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), MemoryError(), RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")]
)
def test_when_memory_runs_out_the_batch_is_halved_and_nothing_else_changes(monkeypatch, error, calm_calls):
    expected = summary(drained(started()))
    draw = ImagePrior.draw
    sizes = []

    def short_of_memory(self, latents):
        sizes.append(len(latents))
        if len(latents) > 1 and len(sizes) > calm_calls:
            raise error
        return draw(self, latents)

    monkeypatch.setattr(ImagePrior, "draw", short_of_memory)
    assert summary(drained(started())) == expected
    assert sizes == [3] * (calm_calls + 1) + [1] * 12


def test_a_search_that_runs_out_of_memory_waits_for_searches_with_other_settings(monkeypatch):
    def with_a_larger_search():
        engine = started(keys=[0])
        engine.add(1, MODEL, DOTS[1], SMALL.with_settings(population=30), 0)
        return engine

    expected = summary(drained(with_a_larger_search()))
    draw = ImagePrior.draw
    engine = with_a_larger_search()

    def short_of_memory(self, latents):
        if latents.shape[1] == 30 and len(engine) > 1:
            raise MemoryError
        return draw(self, latents)

    monkeypatch.setattr(ImagePrior, "draw", short_of_memory)
    assert summary(drained(engine)) == expected


def test_a_search_that_does_not_fit_even_alone_says_so(monkeypatch):
    monkeypatch.setattr(ImagePrior, "draw", lambda *_: torch.empty(2**50))
    events = drained(started())
    assert sorted(key for key, _ in events) == [0, 1, 2]
    assert all("memory ran out on cpu for this search alone" in str(error) for _, error in events)


def test_cohorts_are_sized_by_their_dots_and_by_the_free_memory(monkeypatch):
    def sizes(counts, **settings):
        searches = [Search(None, np.zeros((count, 2)), 0) for count in counts]
        return [len(each) for each in sizing.cohorts_of(searches, find_parts(MODEL, resolve_spec(**settings)), CPU)]

    monkeypatch.setitem(BATCHING, "cpu", BATCHING["cpu"]._replace(searches=32, candidates=10**6))
    assert sizes([80] * 20 + [1_000] + [90] * 20) == [32, 8, 1]
    assert sizes([80] * 6, population=20_000) == [4, 2]
    assert sizes([5_000] * 3, population=20_000) == [1, 1, 1]
