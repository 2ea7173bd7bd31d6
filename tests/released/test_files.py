"""What users stored with an earlier release opens whole, and what it left half done keeps its results."""

import hashlib
import json
import shutil
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from gensearch import PRESETS, InputError, Solver, load_results, read_all
from gensearch_cli.main import main
from gensearch_core.results import Run, check_results, describe, open_results
from gensearch_core.spec import stored_spec
from gensearch_models.model import load_model
from gensearch_study import load_study
from tests.core.test_results import contents
from tests.released.fixtures import FOLDER, RELEASED, assert_as_described, printed
from tests.released.record import DRAWN_CLASSES, SMALL

RELEASES = ["0.1.0", "0.2.0"]  # whose half-done runs today's code cannot finish
KINDS_OF_RUN = ("finished", "tracer", "drawings", "open", "auto")
PRINTED_BY_FOLDER = {
    "0.1.0/finished": "0.1.0/solve.jsonl",
    **{f"{release}/{name}": f"{release}/{name}.jsonl" for release in ("0.2.0", "0.3.0") for name in KINDS_OF_RUN},
}


def assert_holds(value, stored):
    """Everything that was stored is there. Fields may have been added since."""
    if isinstance(stored, dict):
        for key in stored:
            assert_holds(value[key], stored[key])
    else:
        assert json.loads(json.dumps(value, default=np.ndarray.tolist)) == stored


@pytest.mark.parametrize("name", PRINTED_BY_FOLDER)
def test_results_are_described_as_their_release_printed_them(name):
    results = load_results(RELEASED / name)
    assert results.complete and len(results.to_frame()) == len(results)
    assert_as_described(map(describe, results), printed(RELEASED / PRINTED_BY_FOLDER[name]))
    assert all(solution.best.outline.any() and solution.picture().width for solution in results)
    assert check_results(RELEASED / name, repair=False) == []


@pytest.mark.parametrize("name", PRINTED_BY_FOLDER)
def test_every_stored_array_and_field_can_be_reached(name):
    paths = sorted((RELEASED / name).glob("records/*.npz"))
    for solution, path in zip(load_results(RELEASED / name), paths, strict=True):
        with np.load(path) as file:
            arrays = dict(file)
        header = json.loads(arrays.pop("header").tobytes())
        for part in ("constellation", "spec", "answer"):
            assert_holds(asdict(getattr(solution, part)), header[part])
        assert np.array_equal([each.class_shares for each in solution.history], arrays.pop("class_shares"))
        for key, stored in arrays.items():
            groups = solution.history
            if key.startswith("population_"):
                groups = [each.population for each in groups if each.population]
            found = np.concatenate([getattr(group, key.removeprefix("population_")) for group in groups])
            assert np.array_equal(found, stored), key


def test_settings_that_came_later_load_as_the_first_release_searched():
    spec = load_results(FOLDER / "finished")[0].spec
    assert (spec.pose, spec.tracer, spec.settle) == ("fixed", "off", "off")


def test_stored_settings_are_not_held_to_todays_ranges():
    with pytest.raises(InputError, match="population"):
        PRESETS["default"].with_settings(population=1)
    assert stored_spec({"population": 1}).population == 1


@pytest.mark.parametrize("release", RELEASES)
def test_a_half_done_run_keeps_its_results_and_says_what_to_do(release, tmp_path, capsys):
    half = shutil.copytree(RELEASED / release / "half-finished", tmp_path / "results")
    before = contents(half)
    assert main(["solve", str(FOLDER / "set.npz"), "--model=mnist", f"--out={half}", *SMALL]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert f"keeps 1 of 3 results from GenSearch {release}" in message
    assert message.endswith(f"finish the run with GenSearch {release}, or name a new folder")

    (half / ".lock").unlink(missing_ok=True)
    assert contents(half) == before
    (kept,) = load_results(half)
    assert describe(kept) == describe(load_results(RELEASED / release / "finished")[0])


def test_the_third_releases_half_done_run_keeps_its_result():
    (kept,) = load_results(RELEASED / "0.3.0" / "half-finished")
    assert describe(kept) == describe(load_results(RELEASED / "0.3.0" / "finished")[0])


def test_a_release_that_only_mends_faults_finishes_the_run(tmp_path):
    half = shutil.copytree(RELEASED / "0.2.0" / "half-finished", tmp_path / "results")
    finished = load_results(RELEASED / "0.2.0" / "finished")
    stored = finished.run
    run = Run(stored["inputs"], 3, stored_spec(stored["spec"]), stored["seed"], stored["weights"], release="0.2.1")
    with open_results(half, run, pictures=False) as writer:
        assert writer.solved(0) and not writer.solved(1)
        writer.add(1, finished[1])
        writer.add(2, finished[2])
    assert list(map(describe, load_results(half))) == list(map(describe, finished))


@pytest.mark.parametrize("name", ["set.npz", "set"])
def test_a_set_has_its_dots_and_truth(name):
    rows = printed(FOLDER / "solve.jsonl")
    for item, row, solved in zip(read_all(FOLDER / name), rows, load_results(FOLDER / "finished"), strict=True):
        assert (item.dots.tolist(), item.true_label) == (row["dots"], row["true_label"])
        assert np.array_equal(item.true_dots, solved.constellation.true_dots)


@pytest.mark.parametrize("release", ["0.1.0", "0.3.0"])
def test_a_model_has_its_card(release):
    stored = json.loads((RELEASED / release / "model" / "card.json").read_text())
    opened = json.loads(load_model(RELEASED / release / "model").card.to_json())
    assert {key for key in stored if opened[key] != stored[key]} <= {"version"}


def test_the_gan_of_digits_has_the_weights_of_the_first_releases_results():
    weights = load_model("mnist-gan").weights
    content = b"".join(weights[kind] for kind in sorted(weights))
    assert hashlib.sha256(content).hexdigest() == load_results(FOLDER / "finished").run["weights"]


@pytest.mark.parametrize(("model", "classes"), [("0.1.0/model", "0123456789"), ("0.2.0/drawing-model", DRAWN_CLASSES)])
def test_a_trained_model_still_solves(model, classes):
    item = next(read_all(FOLDER / "set.npz"))
    solution = Solver("cpu").solve(item, RELEASED / model, population=24, generations=1, warm_start=0)
    assert solution.answer.provenance.class_names == tuple(classes) and solution.best.outline.any()


@pytest.mark.parametrize("model", ["model", "drawing-model"])
def test_a_calibrated_model_still_gives_a_confidence(model):
    item = next(read_all(FOLDER / "set.npz"))
    solution = Solver("cpu").solve(item, RELEASED / "0.3.0" / model, population=24, generations=1, warm_start=0)
    assert 0 < solution.confidence < 1


def test_a_sweep_has_the_results_that_its_table_lists():
    folder = RELEASED / "0.3.0" / "sweep"
    table = pd.read_csv(folder / "sweep.csv")
    solutions = [solution for run in sorted(folder.glob("run-*")) for solution in load_results(run)]
    assert table.population.tolist() == [each.spec.population for each in solutions] == [12] * 3 + [24] * 3
    assert table.confidence.tolist() == pytest.approx([each.confidence for each in solutions], abs=1e-4)
    assert main(["check", str(folder)]) == 0


def test_the_first_releases_participant_is_imported():
    study = load_study(FOLDER / "participants", against=FOLDER / "finished")
    (trial,) = study.people.itertuples()
    assert (trial.observer, trial.correct, trial.confidence, trial.rt) == ("simulated 1", 1, 4, 5.5)
    assert set(trial.covered) >= set(study.stimuli.constellations[trial.stimulus].true_dots)


@pytest.mark.parametrize(
    ("release", "participant", "rt"), [("0.2.0", "simulated 2", 7.5), ("0.3.0", "simulated 3", 9.5)]
)
def test_a_later_releases_participant_is_imported(release, participant, rt):
    study = load_study(RELEASED / release / "participants" / "data", against=RELEASED / release / "finished")
    trial = next(study.people.itertuples())
    assert (trial.observer, trial.correct, trial.confidence, trial.rt) == (participant, 1, 4, rt)
    assert set(trial.covered) >= set(study.stimuli.constellations[trial.stimulus].true_dots)
