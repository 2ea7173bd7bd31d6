import numpy as np
import pytest

from tests.solver.cases import constellations, scene_of


def layouts(items, **settings):
    return scene_of([item.dots for item in items], **settings).layouts


@pytest.mark.parametrize("level", [7, 9, 11, 13, 15, 17])
def test_the_level_is_worked_out_from_the_dots(level):
    assert np.mean([layout.level == level for layout in layouts(constellations(40, level=level))]) >= 0.85


@pytest.mark.parametrize("noise", [0.001, 0.002, 0.006])
def test_the_noise_rate_is_worked_out_from_the_dots(noise):
    assert np.mean([layout.noise for layout in layouts(constellations(40, noise=noise))]) == pytest.approx(
        noise, rel=0.3
    )


def test_a_level_and_a_noise_rate_can_be_given():
    (layout,) = layouts(constellations(1), level=17, noise=0.01)
    assert (layout.level, layout.noise) == (17, 0.01)


def test_random_dots_earn_little_trust():
    scene = scene_of(list(np.random.default_rng(0).integers(0, 160, (40, 80, 2))))
    assert np.median([layout.trust for layout in scene.layouts]) < 0.5
    assert np.median([layout.trust for layout in layouts(constellations(40))]) == 1
