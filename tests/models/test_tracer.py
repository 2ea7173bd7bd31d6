from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensearch import batching
from gensearch.cues.survey import Survey
from gensearch.cues.tracing import CPU, trace_dots, traced
from gensearch_models.tracer.lessons import Lessons
from gensearch_models.tracer.network import Graph
from gensearch_models.tracer.spacing import LEVELS, Peaks
from gensearch_models.training.recipes import TRACER
from gensearch_models.training.tracer import TracerTrainer
from tests.solver.cases import constellations


def trace_of(dots):
    return trace_dots(dots, None).found


@pytest.mark.parametrize(("level", "floor"), [(6, 0.88), (11, 0.88), (17, 0.78)])
def test_it_finds_the_true_dots_and_the_level(level, floor):
    items = constellations(20, level=level)
    traces = [trace_of(item.dots) for item in items]
    pairs = [(set(np.flatnonzero(t.chances > 0.5)), set(i.true_dots)) for t, i in zip(traces, items, strict=True)]
    assert np.mean([len(found & true) / len(found | true) for found, true in pairs]) > floor
    assert np.mean([each.level == level for each in traces]) >= 0.95


def test_noise_alone_is_unclear():
    noise = np.random.default_rng(0).integers(0, 160, (10, 80, 2))
    assert max(trace_of(dots).clarity for dots in noise) < min(trace_of(i.dots).clarity for i in constellations(10))


def test_a_shift_of_all_dots_changes_nothing():
    dots = constellations(1)[0].dots
    assert np.array_equal(trace_of(dots).chances, trace_of(dots + 300).chances)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1, max_size=15), st.sampled_from([1, 200]))
def test_any_dots_get_chances(dots, spread):
    trace = trace_of(np.array(dots) * spread)
    assert ((trace.chances >= 0) & (trace.chances <= 1)).all() and np.isfinite(trace.joins).all()
    assert trace.level in LEVELS


@given(
    st.lists(
        st.sets(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=1, max_size=60), min_size=1, max_size=3
    )
)
def test_a_survey_agrees_with_a_tree(dot_sets):
    dot_lists = [np.array(sorted(dots)) * 1.5 for dots in dot_sets]
    survey = Survey.of(dot_lists)
    for row, (dots, start) in enumerate(zip(dot_lists, survey.starts, strict=True)):
        ours = survey.near[start : start + len(dots)]
        plain = Graph.of(dots, 11, 0).neighbours.numpy()
        assert np.array_equal(*(np.square(dots[near] - dots[:, None]).sum(2) for near in (ours, plain)))
        assert np.array_equal(np.array(survey.peaks)[:, row], Peaks.of(dots))


def test_constellations_that_share_a_block_as_on_a_gpu_are_traced_as_alone(monkeypatch):
    dot_lists = [item.dots for item in constellations(7, level=17)] + [np.array([[3, 4]])]
    alone = [trace_of(dots) for dots in dot_lists]
    monkeypatch.setitem(batching.BATCHING, "cpu", batching.BATCHING["cuda"]._replace(traced_dots=300))
    for one, other in zip(alone, traced(Survey.of(dot_lists), 0, CPU), strict=True):
        assert one.level == other.level and np.array_equal(one.neighbours, other.neighbours)
        np.testing.assert_allclose(np.c_[one.chances, one.joins], np.c_[other.chances, other.joins], atol=1e-4)


def test_training_learns():
    ring = [np.array([[np.cos(angle), np.sin(angle)] for angle in np.linspace(0, 6.3, 30)]) * 100]
    trainer = TracerTrainer(replace(TRACER, steps=30, batch=100), Lessons([ring], np.empty((0, 28, 28), np.uint8)), 0)
    losses = [trainer.step() for _ in range(30)]
    assert np.mean(losses[-5:]) < 0.6 * np.mean(losses[:2])
