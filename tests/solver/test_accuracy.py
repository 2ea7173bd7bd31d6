"""Floors well below the measured figures, so that only a real loss of accuracy fails."""

from itertools import islice

import numpy as np
import pytest

from gensearch import Constellation, Solver, read_all
from tests.solver.cases import constellations

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("model", "floor"), [("mnist", 0.9), ("fashion", 0.75)])
def test_the_fast_preset_solves_the_reference_sets_and_knows_how_often(shared, model, floor):
    items = islice(read_all(shared / "constellations" / f"{model}_level11.npz"), 100)
    solutions = list(Solver().solve_set(items, model, preset="fast"))
    accuracy = np.mean([solution.correct for solution in solutions])
    assert accuracy >= floor
    assert np.mean([solution.confidence for solution in solutions]) == pytest.approx(accuracy, abs=0.07)


def test_evidence_tells_an_object_from_as_many_random_dots():
    real = constellations(16, level=15)
    random = np.random.default_rng(0)
    noise = [Constellation("noise", random.integers(0, 160, item.dots.shape)) for item in real]
    objects, nothing = ([one.evidence for one in Solver().solve_set(items, preset="fast")] for items in (real, noise))
    assert np.mean(np.subtract.outer(objects, nothing) > 0) >= 0.9
