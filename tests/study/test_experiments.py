"""Observers, experiments and their scores, from Python and from the command line."""

import json
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import mannwhitneyu

from gensearch import PRESETS, Solver
from gensearch_cli.commands.study.experiment import NAMES
from gensearch_cli.main import main
from gensearch_client import Client
from gensearch_core.errors import InputError
from gensearch_core.sets import write_set
from gensearch_models.datasets import load_dataset
from gensearch_study import NO_ANSWER, OTHER, Trial, compare, load_study, trial_table
from gensearch_study.experiments import scoring
from gensearch_study.experiments.design import Basis, Display, Experiment
from gensearch_study.experiments.manipulations import all_experiments, experiment_named
from gensearch_study.experiments.running import prepared
from gensearch_study.observers import Function, People, Search
from gensearch_study.report.experiments import score_table
from gensearch_study.statistics.detection import roc
from gensearch_study.stimuli import joined, read_stimuli
from tests.study.digits import DIGITS
from tests.study.examples import CLASSES, STIMULI

TINY = {"population": 24, "generations": 1, "warm_start": 0}
TINY_FLAGS = ["--population", "24", "--generations", "1", "--set", "warm_start=0"]
z = NormalDist().inv_cdf


def answers(observer, truths, given, **columns):
    rows = enumerate(zip(truths, given, strict=True))
    return trial_table(Trial(observer, f"s{row}", truth=truth, answer=answer) for row, (truth, answer) in rows).assign(
        **columns
    )


def test_d_prime_and_criterion_are_those_of_the_corrected_rates():
    trials = answers("one", "y" * 10 + "n" * 20, "y" * 10 + "y" * 6 + "n" * 14, confidence=[5] * 8 + [1] * 22)
    scores = scoring.detecting(trials, ("n", "y"))
    hit = z(10.5 / 11)
    alarm = z(6.5 / 21)
    expected = {"hits": 1, "false_alarms": 0.3, "d_prime": hit - alarm, "criterion": -(hit + alarm) / 2}
    expected["roc_area"] = 0.8 + 0.2 * (0.7 + 0.3 / 2)  # the sure yeses beat every noise; the others tie with six
    assert {name: score["value"] for name, score in scores.items()} == pytest.approx(expected)
    assert scores["d_prime"]["low"] < hit - alarm < scores["d_prime"]["high"]
    assert scoring.choosing(trials)["d_prime"]["value"] == pytest.approx(2**0.5 * z(24.5 / 31))


@given(*[st.lists(st.integers(-3, 3), min_size=1, max_size=9)] * 2)
def test_the_area_under_the_roc_curve_is_the_chance_that_a_signal_rates_higher(signals, noises):
    ratings = np.array(signals + noises)
    alarms, hits = roc(ratings, np.arange(len(ratings)) < len(signals), np.ones((1, len(ratings))))
    assert np.trapezoid(hits, alarms)[0] == pytest.approx(
        mannwhitneyu(signals, noises).statistic / len(signals) / len(noises)
    )


def test_people_who_differ_widen_the_interval():
    alike = pd.concat(answers(name, "a" * 40, "ab" * 20) for name in "pqrs")
    unlike = pd.concat(answers(name, "a" * 40, answer * 40) for name, answer in zip("pqrs", "abab", strict=True))
    narrow = scoring.accuracy(alike)
    wide = scoring.accuracy(unlike)
    assert narrow["value"] == wide["value"] == 0.5
    assert wide["low"] < narrow["low"] < 0.5 < narrow["high"] < wide["high"]


def test_a_perfect_score_feigns_no_certainty():
    one = answers("one", "y" * 10 + "n" * 10, "y" * 10 + "n" * 10)
    signals = 10  # a second person who agrees on every stimulus adds no stimuli
    for trials in (one, pd.concat([one, one.assign(observer="two")])):
        scores = scoring.detecting(trials, ("n", "y"))
        assert scores["hits"] == pytest.approx({"value": 1, "low": signals / (signals + z(0.975) ** 2), "high": 1})
        assert scores["criterion"]["low"] < -0.5 < 0.5 < scores["criterion"]["high"]
        assert scoring.choosing(trials)["d_prime"]["low"] < scoring.choosing(trials)["d_prime"]["value"] - 0.5
    row = {"observer": "one", "trials": 20, "measure": "roc_area", **scores["roc_area"]}
    assert score_table(pd.DataFrame([row]))["ROC area"].tolist() == ["1.00 (0.72 to 1.00)"]


def test_in_detection_any_class_of_a_function_and_a_person_s_yes_are_an_object(tmp_path):
    given = iter(["7", 0, np.True_, None, False, "noise"])
    (tmp_path / "a.csv").write_text("stimulus,answer\ndetection-object-11_0,Yes\ndetection-noise-11_1,no\n")
    with prepared(experiment_named("detection", ["11"]), DIGITS, tmp_path / "out", count=3) as study:
        outcome = study.run([Function(lambda _: next(given), CLASSES), People(tmp_path / "a.csv")])
    assert [trials.correct.tolist() for trials in outcome.trials.values()] == [[1] * 6, [1] * 2]


def test_a_folder_of_sets_keeps_their_classes_levels_and_pictures(stimuli, tmp_path):
    with prepared(experiment_named("gratings", ["8"]), DIGITS, tmp_path / "a", count=2, basis=Basis(11, 0, 3)) as study:
        apart = joined(list(study.sets.values()))
        folder = read_stimuli(tmp_path / "a" / "stimuli")
    assert (folder.class_names, folder.levels) == (apart.class_names, apart.levels)
    assert all(np.array_equal(folder.picture(name), picture) for name, picture in apart.pictures.items())
    assert "width in pixels is 3" in study.method
    write_set(STIMULI, tmp_path / "other.npz", {"class_names": list("abcdefghij")})
    with pytest.raises(InputError, match="has other classes than the sets before it"):
        read_stimuli([stimuli, tmp_path / "other.npz"])


def test_a_function_may_answer_in_any_of_its_ways(stimuli):
    given = iter(["One", np.int64(7), None, np.eye(10)[4] * 6 + 1, "cat", np.array([2]), torch.tensor(3), 4.0, [1, 1]])
    function = Function(lambda picture: next(given), CLASSES)
    shown = read_stimuli(stimuli)
    trials = function.observe(shown)
    assert trials.answer.tolist() == ["1", "7", NO_ANSWER, "4"]
    assert trials.correct.tolist() == [1, 0, 0, 1]
    assert (trials.confidence[3], trials.presence[3]) == pytest.approx((7 / 16, np.log(7 / 9)))
    assert function.observe(shown).answer.tolist() == [OTHER, "2", "3", "4"]
    assert "match no class, such as 'cat'" in function.details
    with pytest.raises(InputError, match="must give a class, or 10 probabilities"):
        function.observe(shown)


def test_a_server_observes_as_the_local_solver_does(server, stimuli):
    with Client(server.address) as client:
        local, remote = (
            Search(solver, seed=3, **TINY).observe(read_stimuli(stimuli)) for solver in (Solver("cpu"), client)
        )
    columns = ["stimulus", "level", "truth", "answer", "confidence", "presence"]
    pd.testing.assert_frame_equal(local[columns], remote[columns])


def test_a_new_manipulation_is_one_function_and_people_answer_the_same_stimuli(tmp_path):
    def halved(source, side):
        return Display(source.dots()[(source.dots()[:, 0] < 80) == (side == "left")])

    def by_side(picture):
        return 3 if picture[:, :78].any() else None

    threes = replace(DIGITS, images=DIGITS.images[3::10], labels=DIGITS.labels[3::10])
    (tmp_path / "people.csv").write_text("participant,stimulus,answer\na,halved-right_0,three\nb,halved-right_1,8\n")
    with prepared(Experiment(halved, "Half", ("left", "right")), threes, tmp_path / "out", count=4) as study:
        scores = study.run([Function(by_side, CLASSES), People(tmp_path / "people.csv")]).scores
    found = scores[["observer", "quantity", "trials", "value"]].to_numpy().tolist()
    assert found == [["by_side", "left", 4, 1], ["by_side", "right", 4, 0], ["People", "right", 2, 0.5]]


def test_gensearch_reads_gratings_from_their_line_ends_and_tells_objects_from_noise(shared, tmp_path):
    mnist = load_dataset("mnist", "test", shared / "mnist")
    solver = Solver("cpu")
    gratings = experiment_named("gratings", ["12"])
    search = Search(solver, preset="fast")
    adapted = Search(solver, preset=gratings.adapted(PRESETS["fast"]))
    assert gratings.adapted(PRESETS["fast"].with_settings(level=9)).level == 9
    with prepared(gratings, mnist, tmp_path / "gratings", count=12) as study:
        assert study.run([adapted]).scores.query("measure == 'accuracy'").value.mean() >= 0.8
    with prepared(experiment_named("detection", ["11"]), mnist, tmp_path / "detection", count=8) as study:
        scores = study.run([search]).scores.set_index("measure").value
    assert scores["roc_area"] > 0.95
    assert scores["d_prime"] > 1.5


def test_the_command_resumes_and_its_stimuli_and_trials_serve_the_other_steps(digits, tmp_path, capsys, monkeypatch):
    out = tmp_path / "out"
    command = ["study", "experiment", "Gratings", "--dataset", str(digits), "--model", "mnist", "--out", str(out)]
    command += ["--json", "--count", "3", "--values", "8", "--line-width", "2", *TINY_FLAGS]
    command += ["--observers", "GenSearch", "classifier", "tests.study.digits:count_of_dots"]
    assert main(command) == 0
    first = capsys.readouterr().out
    rows = [row for row in map(json.loads, first.splitlines()) if row["measure"] == "accuracy"]
    observers = ["GenSearch", "Plain classifier", "count_of_dots"]
    assert [(row["observer"], row["arm"]) for row in rows] == [
        (who, arm) for who in observers for arm in ("horizontal", "vertical")
    ]
    with monkeypatch.context() as patch:
        patch.setattr(Search, "trials", lambda *_: pytest.fail("searched again"))
        assert (main(command), capsys.readouterr().out) == (0, first)
    assert main([*command, "--line-width", "1"]) == 1
    assert "holds another run" in capsys.readouterr().err

    examples = (out / "report_files" / "stimuli.svg").read_text("utf-8")
    first_trial = pd.read_csv(out / "report_files" / "trials_1_gensearch.csv").iloc[0]
    assert examples.count(f">truth: {first_trial.truth}<") == 2
    assert f">{first_trial.answer} {'✓' if first_trial.correct else '✗'}<" in examples
    assert examples.count("✓") + examples.count("✗") == 2 * len(observers)

    tables = sorted((out / "report_files").glob("trials_*.csv"))
    comparison = compare(load_study(tables[1], against=tables[0], stimuli=(out / "stimuli").glob("*.npz")), resamples=0)
    assert comparison.summary.value["model_accuracy"] == pytest.approx((rows[0]["value"] + rows[1]["value"]) / 2)
    shown = out / "stimuli" / "gratings-vertical-8.npz"
    assert main(["study", "export", str(shown), "--out", str(tmp_path / "export"), "--size", "160"]) == 0
    exported = np.asarray(Image.open(tmp_path / "export" / "images" / "gratings-vertical-8_0.png"))
    assert (exported[0] > 0).sum() == 2 * 160 // 8


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("rotate", "must be one of spacing, noise"),
        ("spacing --values 11.5", "a whole number from 3 to 80"),
        ("noise --values nan", "a number from 0 to 0.03"),
        ("shortcut --values gone", "one of kept, neutral, misleading"),
        ("gratings --values 8 7", "must be even"),
        ("noise --count 0", "count: must be from 1"),
        ("noise --observers vgg", "must be gensearch, resnet"),
        ("noise --observers absent:answer", "No module named 'absent'"),
        ("gratings --observers resnet@8", "ARM-VALUE"),
        ("noise --observers resnet --steps 0", "steps: must be at least 1"),
        ("noise --observers resnet classifier --model fashion", "has the classes T-shirt/top, Trouser"),
        ("noise --observers resnet gensearch", "--model: is needed"),
        ("noise --observers resnet math:sqrt cmath:sqrt", "two are named"),
        ("noise --observers resnet --people absent", "absent: No such file"),
        ("noise --observers --settings import.toml", "none are given"),
        ("detection --observers resnet@noise-11", "with object, got"),
        ("gratings --observers --line-width 0", "line width: must be at least 1"),
        ("noise --observers clip --prompt dots", "prompt: needs {}"),
    ],
)
def test_bad_input_is_one_line_before_any_training_and_leaves_the_folder_free(digits, tmp_path, capsys, words, cause):
    flags = ["--dataset", digits, "--count", 1, "--out", tmp_path, "--networks", tmp_path / "networks", "--steps", 1]
    assert main(["study", "experiment", "--observers", *map(str, flags), *words.split()]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "code", "cause"),
    [
        ("fails", "def answer(picture):\n    return 1 / 0", "division by zero (fails.py, line 2)"),
        ("unfinished", "def answer(:", "(unfinished.py, line 1)"),
    ],
)
def test_a_fault_in_a_user_s_function_is_one_line(digits, tmp_path, capsys, monkeypatch, module, code, cause):
    (tmp_path / f"{module}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    flags = ["--dataset", digits, "--count", 1, "--out", tmp_path / "out", "--observers", f"{module}.py:answer"]
    assert main(["study", "experiment", "noise", *map(str, flags)]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert message.endswith(cause)


def test_the_help_and_the_manual_name_every_experiment(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "experiments.md").read_text()
    assert NAMES.replace(" or ", ", ").split(", ") == list(all_experiments())
    assert [name for name in all_experiments() if f" `{name}`" not in manual] == []
