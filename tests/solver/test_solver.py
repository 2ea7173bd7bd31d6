from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gensearch import Constellation, Failure, InputError, Solver
from gensearch.devices import gpu_count
from gensearch_core.outline import covered_dots
from gensearch_core.solution import converged_at
from tests.solver.cases import assert_same_solution, constellations

SMALL = {"population": 70, "generations": 3, "warm_start": 1_000}
VARIANTS = [
    {},
    {"fitness": "count", "warm_start": 0},
    {"preset": "paper", "warm_start": 0},
    {"generator": "plain", "warm_start": 30},
    {"method": "pygad", "population": 12},
    {"method": "gradient", "gradient_steps": 9},
]
solver = Solver("cpu")


@pytest.mark.parametrize("variant", VARIANTS)
def test_one_seed_gives_one_result_alone_in_a_batch_and_on_any_number_of_cores(variant):
    items = constellations(6, "fashion")
    together = list(Solver("cpu", cores=1).solve_set(items, "fashion", seed=3, **SMALL | variant))
    assert [solution.name for solution in together] == [item.name for item in items]
    assert_same_solution(Solver("cpu", cores=3).solve(items[2], "fashion", seed=3, **SMALL | variant), together[2])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_generation_describes_its_own_images(variant):
    item = constellations(1)[0]
    for generation in solver.solve(item, **SMALL | variant).history:
        leaders = (generation.best, *generation.alternatives)
        assert list(generation.fitnesses) == sorted(generation.fitnesses, reverse=True)
        assert len({leader.label for leader in leaders}) == len(leaders)
        assert generation.class_shares.sum() == pytest.approx(1)
        for leader in leaders:
            assert np.array_equal(leader.covered, covered_dots(leader.outline, item.dots))


def test_another_seed_searches_differently():
    one, other = (solver.solve(constellations(1)[0], seed=seed, **SMALL) for seed in (0, 1))
    assert not np.array_equal(one.best.latent, other.best.latent)


def test_the_truth_and_the_order_of_the_dots_change_nothing():
    item = constellations(1)[0]
    told = solver.solve(item, **SMALL)
    untold = solver.solve(Constellation("other", item.dots[::-1]), **SMALL)
    assert np.array_equal(told.best.latent, untold.best.latent)
    assert np.array_equal(told.history[-1].coverage, untold.history[-1].coverage[:, ::-1])
    assert_same_solution(told, solver.solve(replace(item, true_label=9 - item.true_label), **SMALL))


def test_the_best_fitness_never_falls_and_the_search_raises_it():
    fitnesses = [step.best.fitness for step in solver.solve(constellations(1)[0], warm_start=0).history]
    assert fitnesses == sorted(fitnesses) and fitnesses[-1] > fitnesses[0] + 5


def test_every_generation_is_compared_with_a_reference():
    item = constellations(1)[0]
    first = solver.solve(item, **SMALL)
    overlaps = [step.overlap.iou_dots for step in solver.solve(item, reference=first.history[-1].best, **SMALL).history]
    assert len(overlaps) == 4 and overlaps[-1] == 1


def test_a_bad_item_does_not_stop_a_set(tmp_path):
    first, last = constellations(2)
    results = list(solver.solve_set([first, tmp_path / "missing.png", last], **SMALL))
    assert [isinstance(result, Failure) for result in results] == [False, True, False]
    assert list(solver.solve_set([], **SMALL)) == []


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 159), st.integers(0, 159)), min_size=1, max_size=40),
    st.sampled_from(["likelihood", "chain", "count"]),
    st.sampled_from(["drift", "paper"]),
    st.integers(2, 9),
)
def test_any_dots_get_a_finite_answer(dots, fitness, operators, population):
    options = {"fitness": fitness, "operators": operators, "population": population, "generations": 1}
    solution = solver.solve(Constellation("any", dots), **SMALL | options)
    assert 0 < solution.confidence <= 1 and np.isfinite(solution.evidence) and 0 <= solution.label < 10


@pytest.mark.parametrize(("answers", "generation"), [([3], 0), ([3, 3, 3], 0), ([3, 5, 3, 3], 2), ([1, 1, 2], 2)])
def test_convergence(answers, generation):
    assert converged_at(answers) == generation


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 1}, "population: must be a whole number from 2"),
        ({"populaton": 9}, "did you mean population"),
        ({"drift_start": float("nan")}, "drift_start: must be a number"),
        ({"preset": "best"}, "preset: must be one of"),
        ({"seed": -1}, "seed: must be"),
        ({"canny_low": 200}, "canny_low: must not exceed"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        solver.solve(constellations(1)[0], **options)


@pytest.mark.skipif(gpu_count(), reason="is about machines without a GPU")
def test_without_a_gpu_auto_takes_the_cpu_and_cuda_is_refused():
    assert Solver(cores=2).device.startswith("CPU, 2 cores")
    with pytest.raises(InputError, match="device: cuda was asked for"):
        Solver("cuda")
