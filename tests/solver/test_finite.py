"""Every accepted request gives finite numbers in their ranges, with no exception and no warning."""

import os
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gensearch import Constellation, InputError, SearchSpec, Solver
from gensearch.engine.parts import find_parts
from gensearch.fitness.likelihood import FULL, Likelihood, hit_ratios
from gensearch.kernels.outlines.geometry import FAR
from gensearch.kernels.outlines.measurement import Measurement
from gensearch.methods import METHODS
from gensearch.methods.genetic import drift_rate
from gensearch.models import built_in, find_model
from gensearch.models.shapes import Drawings
from gensearch_core.limits import MAX_DOTS, MAX_SEED
from gensearch_core.spec import SETTINGS, resolve_spec
from gensearch_models.training.drawings import train_collection
from gensearch_models.training.recipes import Recipe
from tests.objects.shapes import DRAWINGS
from tests.solver.cases import constellations, scene_of
from tests.solver.extremes import COSTLY, assert_in_range, degenerate, grid, values_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EXAMPLES = int(os.environ.get("GENSEARCH_EXAMPLES", "8"))  # for each model and method; more make a sweep
SMALL = {"population": 6, "generations": 2, "warm_start": 0}
ITEMS = degenerate()
(DIGIT,) = constellations(1)
solver = Solver("cpu", cores=1)


@pytest.fixture(scope="module")
def models():
    """`auto` never chooses `open` here, since that is a download. The drawings stand in for it."""
    drawings = [(word, list(map(np.array, lines))) for word, lines in DRAWINGS.items()]
    collection = train_collection("drawings", drawings, Recipe(2, 2, 4, 0.001), 0, lambda done: None)
    collection = replace(collection, calibrations=find_model("open").calibrations)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(built_in, "SURELY_OTHER", 2)
        yield {"drawings": Drawings(collection)} | {n: find_model(n) for n in ("mnist", "fashion", "tracer", "auto")}


def drawn_spec(data, model, method):
    """The settings are drawn one by one, and a value that is refused beside the earlier ones is left out."""
    spec = SearchSpec() if model.name == "tracer" else SearchSpec(method=method, **SMALL)
    spec = replace(spec, gradient_steps=2) if method == "gradient" else spec
    for name in (name for name in SETTINGS if name != "method"):
        if name in COSTLY or data.draw(st.booleans()):
            genes = find_parts(model, spec).genes
            value = data.draw(values_of(name, model.class_names, genes), name)
            with suppress(InputError):
                find_parts(model, changed := replace(spec, **{name: value}))
                spec = changed
    return spec


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *((name, method) for name in ("mnist", "fashion") for method in METHODS),
        *((name, "genetic") for name in ("tracer", "drawings", "auto")),
    ],
)
@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_any_settings_on_any_dots(models, name, method, data):
    spec = drawn_spec(data, models[name], method)
    seed = data.draw(st.sampled_from([0, MAX_SEED]))
    item = ITEMS[data.draw(st.integers(0, len(ITEMS) - 1), "item")]
    assert_in_range(solver.solve(item, models[name], preset=spec, seed=seed))


@pytest.mark.parametrize("name", ["tracer", "drawings"])
def test_the_models_that_trace_take_every_degenerate_constellation(models, name):
    for solution in solver.solve_set(
        ITEMS, models[name], **{} if name == "tracer" else {"population": 6, "generations": 1}
    ):
        assert_in_range(solution)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("mnist", MAX_DOTS // 2), ("drawings", MAX_DOTS)])
def test_thousands_of_dots_in_a_small_patch(models, name, count):
    item = Constellation("crowd", np.resize(grid(8, 1, 70), (count, 2)))
    assert_in_range(solver.solve(item, models[name], **SMALL | {"warm_start": 2, "level": 1, "noise": 5e-324}))


@pytest.mark.parametrize("warm_start", [0, 2])
@pytest.mark.parametrize("noise", [1e-320, 5e-324])
def test_the_least_noise(noise, warm_start):
    assert_in_range(solver.solve(DIGIT, "mnist", noise=noise, **SMALL | {"warm_start": warm_start}))


def test_hits_go_on_growing_where_their_ratio_overflows():
    more, less = (hit_ratios(scene_of([DIGIT.dots], noise=noise))[0] for noise in (2.0**-900, 2.0**-1070))
    assert less[:-1] - more[:-1] == pytest.approx(170 * np.log(2)) and less[-1] == 0


@pytest.mark.parametrize("selection", SETTINGS["pygad_selection"].metadata["choices"])
@pytest.mark.parametrize("penalty", [0, 3])
def test_pygad_breeds_from_equal_fitnesses(selection, penalty):
    equal = {"fitness": "chain", "pose": "fixed", "contour_limit": 0, "contour_penalty": penalty}
    solution = solver.solve(ITEMS[0], "mnist", method="pygad", pygad_selection=selection, **equal, **SMALL)
    assert_in_range(solution)
    assert solution.best.fitness == -penalty


def test_a_drift_that_ends_at_1_does_not_round_past_it():
    spec = resolve_spec(drift_start=0.2, drift_end=1, pose="fixed", populations=-1, **SMALL | {"generations": 4})
    assert drift_rate(spec, 4, 4) == 1
    assert_in_range(solver.solve(DIGIT, "mnist", preset=spec))


def test_a_class_that_is_cued_in_two_spellings_is_refused():
    with pytest.raises(InputError, match=r"classes: names '[Bb]ag' twice"):
        solver.solve(DIGIT, "fashion", classes={"BAG": 1, "bag": 0}, **SMALL)


def test_a_cue_holds_however_low_the_class_genes_of_a_start_are():
    start = np.full(find_model("mnist").genes("conditional"), -999_999)
    assert solver.solve(DIGIT, "mnist", classes="3", start=start, **SMALL).best.label == 3


def test_the_likelihood_rounds_only_once_when_its_sums_outgrow_float32():
    """With no trust and no length, it is the sum of the hits alone."""
    scene = scene_of([grid(39, 4)], noise=1e-300, tracer="off")
    scene = replace(scene, layouts=[scene.layouts[0]._replace(trust=0)])
    distances = np.random.default_rng(0).integers(0, FAR, (1, 40, scene.width), np.uint8)
    found = Likelihood(scene)(Measurement(torch.from_numpy(distances), torch.zeros((1, 40, 2), dtype=torch.int32)))
    assert np.array_equal(found, np.float32(np.rint(FULL * hit_ratios(scene))[0, distances].sum(2) / FULL))


@pytest.mark.parametrize(
    "extreme",
    [
        {"method": "gradient", "rate_low": 10, "rate_high": 10, "gradient_steps": 30},
        {"operators": "paper", "mutation_range": 10, "mutation_probability": 1, "generations": 60, "population": 2},
        {"canny_low": 2_040, "canny_high": 2_040, "warm_start": 300, "pose": "free", "settle": "on"},
        {"settle": "on", "decision_threshold": 0.001, "classes": {"3": 1e308, "8": 1e100}, "generations": 8},
    ],
)
def test_extremes_that_take_longer_to_show(extreme):
    assert_in_range(solver.solve(DIGIT, "mnist", **SMALL | extreme))
