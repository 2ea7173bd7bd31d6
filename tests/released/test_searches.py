"""The paper's search gives the same candidates in every release."""

import pytest

from gensearch import Constellation, Solver
from tests.released.fixtures import as_recorded, recorded
from tests.released.record import digests

SEARCHES = recorded("searches.json")
solver = Solver("cpu")


@pytest.mark.parametrize(
    ("model", "row", "generations"),
    [pytest.param("mnist", 0, 30, marks=pytest.mark.slow), ("mnist", 1, 2), ("fashion", 0, 2)],
)
@as_recorded
def test_the_paper_preset_with_todays_models(model, row, generations):
    """Its operators do not depend on the number of generations, so a short search is the start of a long one."""
    old = SEARCHES[f"paper {model} {row}"]
    solution = solver.solve(Constellation("paper", old["dots"]), model, preset="paper", generations=generations)
    assert digests(solution) == old["digests"][: generations + 1]
    if generations == 30:
        assert (solution.label, solution.evaluations) == (old["label"], 30_970)
        assert solution.label == solution.history[-1].best.label and solution.best.latent.shape == (256,)
