import cv2
import numpy as np
import pytest
import torch

from gensearch import PRESETS, Solver
from gensearch.kernels.breeding.plain import DriftRates, crossover, drift, drift_factors, mutate
from gensearch.methods.genetic import island_order, mixed_share
from gensearch.methods.gradient import edge_strength, heat_map, learning_rate, sobel_matrices
from gensearch.methods.pygad import make_ga
from gensearch.randomness import Draws
from gensearch_core.spec import SETTINGS
from tests.solver.cases import constellations, latents, outlined, scene_of, space_of

PAPER = PRESETS["paper"]
solver = Solver("cpu")


def draws():
    return Draws(torch.tensor([7]), 1)


def test_the_paper_preset_is_the_papers():
    assert (PAPER.population, PAPER.parents, PAPER.generations) == (1000, 200, 30)
    assert mixed_share(PAPER) == pytest.approx(0.595, abs=0.001)


@pytest.fixture(scope="module")
def ga():
    space = space_of(outlined(), scene_of([[[1, 1]]], **vars(PAPER)))
    return make_ga(space, np.zeros((1000, 64)), lambda _, rows, __: [0] * len(rows))


def test_our_crossover_has_the_statistics_of_pygads(ga):
    parents = np.repeat(np.arange(200, dtype=np.float32)[:, None], 64, axis=1)  # every gene names its parent

    def statistics(children):
        low = children.min(axis=1)
        high = children.max(axis=1)
        assert ((children == low[:, None]) | (children == high[:, None])).all()
        shares = (children == low[:, None]).mean(axis=1)[low != high]
        return np.mean(low != high), shares.mean(), shares.std(), children.mean() / 200, children.std() / 200

    ours = crossover(torch.from_numpy(parents)[None], 6000, mixed_share(PAPER), draws())[0].numpy()
    assert statistics(ours) == pytest.approx(statistics(ga.crossover(parents, (6000, 64))), rel=0.04)


def test_our_mutation_has_the_statistics_of_pygads(ga):
    def statistics(children):
        steps = children[children != 5] - 5
        changed = (children != 5).mean(axis=1)
        return changed.mean(), changed.std(), *np.quantile(steps, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])

    ours = mutate(torch.full((1, 600, 64), 5.0), PAPER.mutation_probability, PAPER.mutation_range, draws())[0].numpy()
    assert statistics(ours) == pytest.approx(statistics(ga.mutation(np.full((600, 64), 5, np.float32))), abs=0.03)


@pytest.mark.slow
def test_pygad_and_our_search_start_alike_and_climb_alike():
    small = {"preset": "paper", "population": 40, "generations": 4, "pool": 1}
    ours, theirs = (list(solver.solve_set(constellations(4), method=name, **small)) for name in ("genetic", "pygad"))
    gains = []
    for solutions in (ours, theirs):
        fitness = np.array([[step.best.fitness for step in solution.history] for solution in solutions])
        assert (np.diff(fitness) >= 0).all() and {solution.evaluations for solution in solutions} == {40 + 4 * 39}
        gains.append((fitness[:, -1] - fitness[:, 0]).mean())
    assert np.array_equal(ours[0].history[0].latents, theirs[0].history[0].latents)
    assert min(gains) > 1 and abs(gains[0] - gains[1]) < 2.5


@pytest.mark.parametrize(
    ("setting", "choice"),
    [
        (name, choice)
        for name in SETTINGS
        if name.startswith("pygad_")
        for choice in SETTINGS[name].metadata["choices"][1:]
    ],
)
def test_each_of_pygads_operators_is_passed_on(setting, choice):
    small = {"method": "pygad", "population": 12, "generations": 2, "crossover_probability": 0.9, "warm_start": 0}
    usual, chosen = (solver.solve(constellations(1)[0], **small, **extra) for extra in ({}, {setting: choice}))
    assert len(chosen.history) == 3
    is_same = np.array_equal(usual.history[-1].latents, chosen.history[-1].latents)
    assert is_same == (choice == "scattered")  # which is another name for uniform


def test_drift_keeps_latents_normal_and_class_genes_fixed():
    parents = latents(2000)[None]
    children = drift(
        parents,
        DriftRates(drift_factors(torch.full((1, 64), 0.6))[None], torch.zeros((1, 2000), dtype=torch.int64)),
        10,
        draws(),
    )
    assert torch.equal(children[..., :10], parents[..., :10])
    assert children[..., 10:].std() == pytest.approx(1, abs=0.01)
    assert (children * parents)[..., 10:].mean() == pytest.approx(0.8, abs=0.01)


def test_islands_make_room_for_other_classes():
    assert island_order(torch.tensor([[4, 4, 4, 9, 4, 9, 9, 1]]), 2).tolist() == [[0, 1, 3, 5, 7, 2, 4, 6]]


def test_the_gradients_edges_are_opencvs_sobel_of_the_resized_image():
    image = np.random.default_rng(0).random((28, 28), np.float32)
    resized = cv2.resize(image, (160, 160))
    slopes = [cv2.Sobel(resized, -1, *axis, borderType=cv2.BORDER_REPLICATE) for axis in ((1, 0), (0, 1))]
    ours = edge_strength(torch.from_numpy(image)[None], sobel_matrices(28, torch.device("cpu")))[0]
    np.testing.assert_allclose(ours, np.hypot(*slopes), atol=2e-3)


def test_the_heat_map_and_the_learning_rate():
    heat = heat_map(scene_of([[[30, 100]]]).layouts[0])
    assert [heat[100, 30], heat[103, 30], heat[100, 45]] == pytest.approx([1, np.exp(-0.5), 0])
    rates = [learning_rate(PAPER, step) for step in (0, 500, 1000, 1500, 2000)]
    assert rates == pytest.approx([0.01, 0.255, 0.5, 0.255, 0.01])


def test_gradient_descent_covers_more_dots_as_it_goes():
    options = {"preset": "paper", "method": "gradient", "gradient_steps": 150, "rate_rise": 100, "generations": 3}
    solutions = list(Solver("cpu", cores=1).solve_set(constellations(4), **options))
    first, last = (np.mean([len(solution.history[at].best.covered) for solution in solutions]) for at in (0, -1))
    assert last > 1.5 * first
