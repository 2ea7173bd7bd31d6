"""Whole populations, given starts, cued classes, the time to decide, and calibration."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from gensearch import InputError, Pose, Solver, load_results
from gensearch.belief.belief import beliefs
from gensearch.engine.tally import Race
from gensearch.training.calibration import belief_fit, class_biases
from gensearch_cli.main import main
from gensearch_client import Client
from gensearch_core.outline import covered_dots
from gensearch_core.results import Run, open_results
from gensearch_models.calibrations import INDICATORS, OUTCOMES
from gensearch_models.model import load_model
from gensearch_models.shipped_files import SHIPPED_FOLDER
from tests.server.examples import assert_same_solution
from tests.solver.cases import constellations, latents

SMALL = {"population": 40, "generations": 2, "warm_start": 1_000}
PAPER = {"preset": "paper", "population": 40, "generations": 2}
PLAIN = SMALL | {"generator": "plain", "generations": 0, "population": 10}
ITEM = constellations(1, pose=Pose(10, 5, 0.9, 10))[0]
OWN = np.eye(64)[ITEM.true_label]  # a latent of the true class
solver = Solver("cpu")


@pytest.mark.parametrize(("settings", "living"), [(SMALL, 48), (PAPER, 40)])
def test_a_whole_population_is_kept_on_request_and_changes_nothing(settings, living):
    solution = solver.solve(ITEM, "mnist", populations=[0, -1], **settings)
    plain = solver.solve(ITEM, "mnist", **settings)
    assert [len(each.population or ()) for each in solution.history] == [40, 0, living]
    everyone = solution.history[-1].population
    assert np.array_equal(everyone[0].latent, plain.history[-1].best.latent) and solution.confidence == plain.confidence
    assert everyone.fitnesses.tolist() == sorted(everyone.fitnesses, reverse=True)
    assert all(np.array_equal(each.covered, covered_dots(each.outline, ITEM.dots)) for each in everyone)


def test_a_search_starts_from_given_latents():
    given = latents(3).numpy()
    first = solver.solve(ITEM, "mnist", start=given, populations=0, **SMALL).history[0].population
    assert {row.tobytes() for row in first.latents} == {row.tobytes() for row in given}
    assert {each.pose for each in first} == {Pose()}


def test_a_search_goes_on_from_an_earlier_result_with_its_pose():
    earlier = solver.solve(ITEM, "mnist", **SMALL)
    first, *_, last = solver.solve(ITEM, "mnist", start=earlier, seed=1, **SMALL).history
    assert first.best.pose == earlier.history[-1].best.pose != Pose()
    assert np.array_equal(first.best.outline, earlier.history[-1].best.outline)
    assert last.best.fitness >= first.best.fitness == pytest.approx(earlier.history[-1].best.fitness, abs=0.1)
    with pytest.raises(InputError, match="start: has poses"):
        solver.solve(ITEM, "mnist", start=earlier, pose="fixed")


@pytest.mark.parametrize(
    "settings", [SMALL, SMALL | {"warm_start": 0, "islands": 0}, SMALL | {"start": OWN}, PAPER, PLAIN]
)
def test_only_the_cued_classes_are_answered(settings):
    cued = sorted({3, 5, 8} - {ITEM.true_label})[:2]
    solution = solver.solve(ITEM, "mnist", classes=cued, **settings)
    assert solution.label in cued and set(solution.history[-1].labels) <= set(cued)
    assert np.take(solution.answer.class_probabilities, cued).sum() == pytest.approx(1)


def test_a_classs_weight_multiplies_its_odds():
    given = {"start": latents(40).numpy(), "generations": 0, "population": 40}
    even, leaning = (
        solver.solve(ITEM, "mnist", classes=cue, **given).answer.class_probabilities for cue in ("3,8", "3:4,8")
    )
    assert leaning[3] / leaning[8] == pytest.approx(4 * even[3] / even[8], rel=1e-3)
    assert solver.solve(ITEM, "fashion", classes=["BAG"], **SMALL).label_name == "Bag"


def test_a_cue_goes_by_the_cards_own_names():
    model = load_model("mnist")
    backwards = replace(model, card=replace(model.card, class_names=model.class_names[::-1]))
    assert [solver.solve(ITEM, each, classes="3", **SMALL).label for each in (model, backwards)] == [3, 6]


def test_all_of_it_crosses_the_wire_and_is_kept(server, tmp_path):
    settings = SMALL | {"start": solver.solve(ITEM, "mnist", **SMALL), "classes": {"3": 2, "8": 1}, "populations": [1]}
    local = solver.solve(ITEM, "mnist", **settings)
    with Client(server.address) as client:
        assert_same_solution(client.solve(ITEM, "mnist", **settings), local)
    for _ in range(2):  # the second time, it must know the run again
        with open_results(tmp_path, Run("inputs", 1, local.spec, 0, local.answer.provenance.weights_hash)) as writer:
            writer.add(0, local)
    assert_same_solution(load_results(tmp_path)[0], local)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"classes": ["cat"]}, "classes: the model has no class 'cat'"),
        ({"classes": {"3": -1}}, "classes: must have weights of 0 or more"),
        ({"classes": "3:0"}, "not all 0"),
        ({"classes": "3,3"}, "each class once"),
        ({"classes": "3:often"}, "classes: cannot be understood"),
        ({"start": [[0.0] * 5]}, "start: needs rows of 64 genes"),
        ({"start": [[0.0] * 64, [0.0]]}, "start: must be rows of one length"),
        ({"start": [np.nan] * 64}, "start: must hold finite numbers"),
        ({"start": "latents"}, "start: cannot be understood"),
        ({"populations": 15}, "populations: the generations run from 0 to 14"),
        ({"populations": range(4), "population": 20_000}, "must not exceed 50,000"),
    ],
)
def test_a_bad_request_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        solver.solve(ITEM, "mnist", **settings)


@pytest.mark.parametrize(
    ("fitness", "time", "is_won"),
    [
        ([[50, 10, 0]], 0.5, True),
        ([[18, 10, 0]] * 4, 2.5, True),
        ([[10, 0], [0, 10], [0, 40]], 2.5, True),
        ([[5, 4]] * 3, 3, False),
        ([[7]], None, None),
    ],
)
def test_the_time_to_decide_is_when_the_summed_lead_reaches_the_threshold(fitness, time, is_won):
    race = Race(2, len(fitness[0]), 20)
    rows = np.array([1])
    for generation in fitness:
        race.advance(rows, np.array([generation]))
    assert race.results(rows) == [(time, is_won)]


def test_the_time_to_decide_grows_with_the_level():
    settings = SMALL | {"generations": 5, "pose": "fixed"}
    easy, hard = (solver.solve_set(constellations(12, level=level), **settings) for level in (9, 17))
    times = np.array([(a.answer.decision_time, b.answer.decision_time) for a, b in zip(easy, hard, strict=True)])
    assert times[:, 1].mean() > 1.3 * times[:, 0].mean()


def test_the_beliefs_fit_recovers_known_chances():
    random = np.random.default_rng(0)
    indicators = random.normal(size=(6_000, INDICATORS))
    weights = random.normal(0, 0.5, (OUTCOMES, INDICATORS))
    outcomes = (indicators @ weights.T + random.gumbel(size=(6_000, OUTCOMES))).argmax(1)
    fitted, true = (np.array(beliefs(indicators, each)) for each in (belief_fit(indicators, outcomes), weights))
    assert abs(fitted - true).mean() < 0.02


def test_the_biases_undo_a_known_lean():
    random = np.random.default_rng(0)
    lean = np.array([1.0, 0.0, -1.0])
    chances = random.dirichlet([2, 2, 2], 10_000)
    labels = random.multinomial(1, chances).argmax(axis=1)
    leaning = chances * np.exp(lean)
    assert class_biases(leaning / leaning.sum(axis=1, keepdims=True), labels) == pytest.approx(-lean, abs=0.1)


def test_the_command_calibrates_one_kind_of_search_and_leaves_the_weights(shared, tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "mnist", tmp_path / "model")
    earlier = load_model("mnist")
    settings = SMALL | {"fitness": "count"}
    flags = ["--dataset=mnist", f"--data={shared / 'mnist'}", "--count=20"]
    assert main(["calibrate", f"--model={folder}", *flags, *(f"--set={k}={v}" for k, v in settings.items())]) == 0
    model = load_model(folder)
    *kept, fitted = model.calibrations
    assert tuple(kept) == earlier.calibrations
    assert model.weights == earlier.weights and model.weights_hash != earlier.weights_hash
    own, usual = (solver.solve(ITEM, each, **settings).answer for each in (model, earlier))
    assert own.noise_evidence == fitted.noise_evidence and any(fitted.biases) and own.confidence != usual.confidence
    biased = usual.class_probabilities * np.exp(fitted.biases)
    assert own.class_probabilities == pytest.approx(biased / biased.sum())
    own, usual = (solver.solve(ITEM, each, **SMALL) for each in (model, earlier))
    assert own.confidence == usual.confidence
