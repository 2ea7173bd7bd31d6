import numpy as np
import pytest
import torch

from gensearch.dots.scene import far_pixels, nearest_dots
from gensearch.fitness import FITNESSES
from gensearch.fitness.likelihood import HIT_SIGMA, NEAR_SIGMA, Weights, weights_for
from gensearch.kernels.outlines import cpu
from gensearch.kernels.outlines.geometry import pack, unpack
from gensearch.priors.images import outline_targets
from gensearch_core.outline import outline_of
from gensearch_models.tracer.spacing import LINK_WIDTH
from tests.solver.cases import constellations, generated, scene_of


def fitness_of(lines, dots, **settings):
    scene = scene_of([dots], **settings)
    measured = cpu.measure(torch.from_numpy(pack(np.array(lines)))[None], outline_targets(scene, with_walk=True))
    return FITNESSES[scene.spec.fitness](scene)(measured)[0].tolist()


def row_of_pixels():
    line = np.zeros((160, 160), bool)
    line[50, 10:120] = True
    return line


def test_count_takes_dots_closer_than_three_pixels():
    assert fitness_of([row_of_pixels()], [[10, 50], [30, 52], [50, 53], [121, 52], [122, 50]], fitness="count") == [3]


def test_chain_counts_close_neighbours_along_the_line():
    dots = [[10, 50], [24, 51], [39, 50], [50, 49], [60, 50], [65, 58]]  # gaps of 14, 15, 11 and 10; the last is off it
    assert fitness_of([row_of_pixels()], dots, fitness="chain") == [3]
    assert fitness_of([row_of_pixels()], dots, fitness="chain", chain_gap=12) == [2]
    assert fitness_of([row_of_pixels()], dots, fitness="chain", chain_reach=1) == [0]


def test_chain_can_penalise_many_contours():
    specks = row_of_pixels()
    specks[100, 0:40:4] = True
    assert fitness_of([row_of_pixels(), specks], [[10, 50], [20, 50]], fitness="chain", contour_penalty=3) == [1, -2]


@pytest.mark.parametrize("reach", [1, 2, 3, 10])
def test_nearest_dots_agrees_with_trying_every_dot(reach):
    dots = np.random.default_rng(reach).integers(0, 160, (400, 2))
    squares = ((np.mgrid[:160, :160][::-1].T.transpose(1, 0, 2)[:, :, None] - dots) ** 2).sum(axis=3)
    assert np.array_equal(nearest_dots(dots, reach), np.where(squares.min(2) < reach**2, squares.argmin(2), -1))


@pytest.mark.parametrize("square", [0, 63, 64, 3_000])
def test_far_pixels_agrees_with_trying_every_dot(square):
    dots = np.int32([*np.random.default_rng(square).integers(0, 160, (3, 2)), (0, 0), (159, 31), (32, 159)])
    squares = ((np.mgrid[:160, :160][::-1].T.transpose(1, 0, 2)[:, :, None] - dots) ** 2).sum(axis=3)
    padded = np.pad(dots[1:], ((1, 1), (0, 0)), constant_values=-1)[None]
    assert np.array_equal(unpack(far_pixels(padded, np.array([square])))[0], squares[..., 1:].min(2) > square)


def plain_likelihood(outline, scene):
    """The formula of docs/method.md, a dot at a time."""
    (layout,) = scene.layouts
    (radius,) = scene.radii
    (dots_per_pixel,) = scene.dots_per_pixel
    pixels = np.argwhere(outline)[:, ::-1]
    dots = layout.dots
    weights = Weights(*np.ravel(weights_for(scene)))
    distances = np.linalg.norm(dots[:, None] - pixels, axis=2)
    d = distances.min(axis=1)
    near = np.exp(-(d**2) / (2 * NEAR_SIGMA**2)) * (d <= 7)
    density = np.exp(-(d**2) / (2 * HIT_SIGMA**2)) / (HIT_SIGMA * np.sqrt(2 * np.pi)) * (d <= 7)
    total = weights.hits * np.log1p(dots_per_pixel * density / layout.noise).sum()
    total += 0 if layout.chances is None else weights.chances * near @ layout.chances
    for at, dot in enumerate(dots):
        apart = np.linalg.norm(dots[:at] - dot, axis=1) - radius
        total += weights.links * near[at] * min(near[:at][(apart >= 0) & (apart <= LINK_WIDTH)].sum(), 1)
        total -= weights.clashes * near[at] * min(near[:at][apart < 0].sum(), 2)
    bare = np.count_nonzero(distances.min(axis=0) > 0.7 * radius)
    return total - weights.length * dots_per_pixel * len(pixels) - weights.bare * bare


@pytest.mark.parametrize("level", [11, 17])
@pytest.mark.parametrize("tracer", ["on", "off"])
def test_the_likelihood_agrees_with_its_formula_and_prefers_the_true_outline(level, tracer):
    outlines = [outline_of(image) for image in generated("mnist", 12, seed=1).numpy()]
    dots = constellations(1, level=level)[0].dots
    fitness = fitness_of(outlines, dots, tracer=tracer)
    scene = scene_of([dots], tracer=tracer)
    assert fitness == pytest.approx([plain_likelihood(line, scene) for line in outlines], abs=0.3)
    assert np.argmax(fitness) == 0
