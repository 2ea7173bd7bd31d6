from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from gensearch import Constellation, InputError, Solver, calibrate, read
from gensearch.belief.indicators import measure_fit
from gensearch.cues.recognising import recognise
from gensearch.cues.tracing import TracedDots, trace_dots
from gensearch.kernels.outlines.geometry import pack
from gensearch.models import find_model
from gensearch_core.outline import outline_of
from gensearch_core.results import describe
from gensearch_models.calibrations import Calibration, with_calibration
from gensearch_study.report.methods import search_methods
from gensearch_study.stimuli import Stimuli
from tests.objects.shapes import CASES, stimulus
from tests.solver.cases import CPU, constellations, generated, scene_of

SMALL = {"preset": "fast"}
solver = Solver("cpu")


@pytest.mark.parametrize("settings", [SMALL, SMALL | {"tracer": "off"}])
def test_a_digit_is_found_another_object_is_unknown_and_noise_is_noise(settings):
    noise = Constellation("noise", np.random.default_rng(0).integers(160, size=(85, 2)))
    solutions = solver.solve_set([*constellations(2), stimulus("house"), noise], "mnist", **settings)
    assert [each.verdict for each in solutions] == ["found", "found", "unknown", "noise"]


def test_two_digits_at_once_get_no_sure_wrong_answer():
    solution = solver.solve(CASES / "two_3_7.png", "mnist")
    assert solution.label_name in "37" or solution.confidence < 0.8


@pytest.mark.parametrize(("case", "settings", "right"), [("turn90_7", {}, "7"), ("control_7", {"classes": "3"}, "7")])
def test_an_awkward_digit_is_named_rightly_or_with_doubt(case, settings, right):
    solution = solver.solve(CASES / f"{case}.png", "mnist", **settings)
    assert solution.label_name in right or (solution.verdict != "found" and solution.confidence < 0.4)


@pytest.mark.parametrize(
    ("case", "label", "verdict"), [("corner_7", 7, "found"), ("spaced_4", 4, "found"), ("nothing_grid", None, "noise")]
)
def test_a_digit_is_found_in_a_corner_and_among_spaced_noise_and_a_grid_is_noise(case, label, verdict):
    solution = solver.solve(CASES / f"{case}.png", "mnist")
    assert solution.verdict == verdict and label in (solution.label, None)


@pytest.mark.parametrize("case", ["bottle", "padlock", "lightbulb"])
def test_an_everyday_object_is_no_digit_and_no_garment(case):
    for model in ("mnist", "fashion"):
        solution = solver.solve(CASES / f"{case}.png", model, **SMALL)
        assert solution.verdict == "unknown" and solution.answer.something_else > 0.5
    item = read(CASES / f"{case}.png")
    (recognition,) = recognise([trace_dots(item.dots, item.fine)], CPU)
    assert find_model("auto").choose(recognition, find_model("auto").networks, may_open=True).name == "open"


def test_a_weak_search_claims_about_as_much_as_it_achieves():
    solutions = solver.solve(constellations(24), "mnist", population=4, generations=0, warm_start=0)
    accuracy = np.mean([each.label == each.constellation.true_label for each in solutions])
    assert accuracy < 0.6 and np.mean([each.confidence for each in solutions]) == pytest.approx(accuracy, abs=0.12)


def test_a_sets_numbers_mean_nothing_under_the_wrong_model():
    solution = solver.solve(stimulus("house"), "mnist", **SMALL)
    boot = replace(solution.constellation, true_label=solution.label, true_name="Ankle boot")
    named, unnamed = (replace(solution, constellation=each) for each in (boot, replace(boot, true_name=None)))
    assert (describe(named)["true_name"], named.correct) == ("Ankle boot", False)
    assert (unnamed.true_name, unnamed.correct) == (f"label {solution.label}", None)


def test_the_batched_fit_agrees_with_distances_between_pixels():
    items = constellations(3)
    scene = scene_of([item.dots for item in items])
    traces = [TracedDots(layout.dots, layout.trace) for layout in scene.layouts]
    outlines = np.array([outline_of(image) for image in generated("mnist", 3, seed=1).numpy()[[0, 2, 1]]])
    fit = measure_fit(scene, traces, torch.from_numpy(pack(outlines))[:, None])
    for row, (traced, outline) in enumerate(zip(traces, outlines, strict=True)):
        gaps = cdist(traced.places, np.argwhere(outline)[:, ::-1])
        chances = traced.found.chances
        assert fit.covered[row] == pytest.approx(np.average(gaps.min(axis=1) < 3, weights=chances**2), abs=1e-6)
        assert fit.supported[row] == pytest.approx(
            (gaps[chances > 0.25].min(axis=0) < 0.75 * traced.spacing + 1).mean()
        )


def test_auto_answers_as_the_model_that_it_picks():
    items = [*constellations(1), *constellations(1, "fashion", seed=2)]
    for solution, model in zip(solver.solve_set(items, **SMALL), ("mnist", "fashion"), strict=True):
        direct = solver.solve(solution.constellation, model, **SMALL)
        described = describe(solution)
        assert (described["model"], described["verdict"], solution.top) == (model, "found", direct.top)
        assert len(solution.top) == 5 and solution.top[0][0] == solution.label_name
        assert (
            solution.history[-1].leader_names[0] == direct.answer.provenance.class_names[direct.history[-1].best.label]
        )


def test_a_study_keeps_the_sets_words_and_names_every_model_that_answered():
    items = [*constellations(1), replace(*constellations(1, "fashion", seed=2), true_name="Some garment")]
    solutions = [*solver.solve_set([replace(each, name=str(at)) for at, each in enumerate(items)], "auto", **SMALL)]
    stimuli = Stimuli()
    for solution in solutions:
        stimuli.add_solved(solution)
    assert [stimuli.truth(name) for name in "01"] == [str(items[0].true_label), "Some garment"]
    paragraph = search_methods({"seed 0": [*solutions, solver.solve(items[0], "tracer")]})
    assert paragraph.count("1 of the stimuli") == 3 and paragraph.count("genetic method") == 2


def test_dots_that_are_changed_leave_their_finer_places_behind():
    item = stimulus("house")
    assert (
        replace(item, dots=item.dots[:5], true_dots=None).points is None is replace(item, dots=159 - item.dots).points
    )
    assert replace(item, name="kept").points is not None


def test_a_search_without_the_recogniser_still_knows_the_evidence_of_noise():
    on, off = (solver.solve(*constellations(1), "mnist", recogniser=each, **SMALL) for each in ("on", "off"))
    assert off.answer.noise_evidence == on.answer.noise_evidence > 10


def test_calibrating_replaces_what_an_earlier_card_had_for_those_settings():
    earlier = Calibration({"fitness": "likelihood"})
    other = Calibration({"fitness": "chain"})
    new = Calibration({"fitness": "likelihood", "recogniser": "on"})
    assert with_calibration([earlier, other], new) == (other, new)


def test_calibrating_refuses_another_data_sets_classes_and_a_cue():
    (digit,) = constellations(1)
    with pytest.raises(InputError, match="no true class among the model's"):
        calibrate("mnist", [replace(digit, true_name="Sneaker", true_label=7)] * 20)
    with pytest.raises(InputError, match="classes: leave it out"):
        calibrate("mnist", [digit] * 20, classes="3")


def test_a_users_folder_with_a_data_sets_name_is_not_taken_for_that_data_set():
    model = find_model("fashion")
    own = replace(model, card=replace(model.card, data={"source": "Fashion-MNIST"}))
    assert model.recognised_classes is not None and own.recognised_classes is None
