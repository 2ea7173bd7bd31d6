"""A search that stops once its answer has settled."""

from dataclasses import replace

import numpy as np
import pytest

from gensearch import PRESETS, Constellation, InputError, Pose, SearchSpec, Solver, batching
from gensearch_core.spec import resolve_spec, stored_spec
from tests.solver.cases import assert_same_solution, constellations

SMALL = {"model": "mnist", "population": 60, "warm_start": 3_000}
NOISE = Constellation("noise", np.random.default_rng(0).integers(0, 160, (70, 2)))
ITEMS = [
    *constellations(4),
    *constellations(2, level=17, pose=Pose(12, -9, 0.8, 15)),
    *constellations(1, "fashion"),
    NOISE,
]


@pytest.fixture(scope="module")
def settled():
    return [Solver("cpu", cores=1).solve(item, **SMALL) for item in ITEMS]


def test_it_is_the_whole_search_until_it_has_decided_and_then_costs_less(settled):
    for early, whole in zip(settled[:4], Solver("cpu").solve_set(ITEMS[:4], settle="off", **SMALL), strict=True):
        decided = min(int(early.answer.decision_time), 14)
        assert (early.label, early.answer.decision_time) == (whole.label, whole.answer.decision_time)
        assert np.array_equal(early.history[decided].latents, whole.history[decided].latents)
        assert [step.number for step in early.history] == list(range(len(early.history))) and len(whole.history) == 15
        assert early.best.fitness > early.history[decided].best.fitness or decided > 9
    quick = [each.evaluations for each in settled if each.answer.decision_time < 6]
    assert quick and max(quick) < 0.6 * whole.evaluations
    assert len(Solver("cpu").solve(ITEMS[0], decision_threshold=10_000, **SMALL).history) == 15  # it never settles


@pytest.mark.parametrize("like", ["cpu", "cuda"])
def test_searches_that_settle_at_different_times_do_not_affect_each_other(settled, monkeypatch, like):
    """The networks' blocks are left out: they round otherwise than a constellation alone, though always alike."""
    monkeypatch.setitem(batching.BATCHING, "cpu", batching.BATCHING[like]._replace(traced_dots=0, recognised=1))
    assert len({each.evaluations for each in settled}) > 3
    for alone, together in zip(settled, Solver("cpu", cores=1).solve_set(ITEMS, **SMALL), strict=True):
        assert_same_solution(alone, together)
        assert replace(alone.answer, seconds=0) == replace(together.answer, seconds=0)


@pytest.mark.parametrize(
    "spec",
    [
        PRESETS["paper"],
        resolve_spec(generations=30),
        resolve_spec(generations=14),
        resolve_spec(settle="off"),
        resolve_spec(populations=[-1]),
        resolve_spec(fitness="count"),
        SearchSpec(generations=30),
        replace(PRESETS["default"], generations=30),
        stored_spec({}),
    ],
)
def test_these_run_every_generation(spec):
    assert not spec.settles and PRESETS["default"].settles


@pytest.mark.parametrize("settings", [{}, {"generator": "plain", "warm_start": 0}, {"method": "gradient"}])
def test_any_search_can_be_told_to_settle(settings):
    quick = {"settle": "on", "generations": 30, "decision_threshold": 0.01, "gradient_steps": 30, "population": 10}
    solution = Solver("cpu").solve(ITEMS[0], **SMALL | quick | settings)
    assert len(solution.history) == (22 if solution.answer.decision_time else 31)


def test_a_kept_population_and_settling_are_refused_together():
    with pytest.raises(InputError, match="populations: needs every generation"):
        resolve_spec(settle="on", populations=[-1])
