"""The tasks without drawing, in a real browser: detection, and predicting the solver's mistakes."""

import json
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from playwright.sync_api import expect

from gensearch import Solver
from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_core.making import render
from gensearch_core.results import load_results
from gensearch_core.sets import write_set
from gensearch_study import load_study
from gensearch_study.experiments.prediction import draw_trials, prepared_prediction
from gensearch_study.stimuli import read_stimuli
from tests.study.browsing import served
from tests.study.examples import CLASSES, STIMULI

z = NormalDist().inv_cdf
PIXELS = """() => { const pad = document.getElementById('pad'), scale = pad.height / 160;
    const { data } = pad.getContext('2d').getImageData(0, 0, pad.width, pad.height);
    const at = (x, y) => data[4 * (Math.floor((y + 0.5) * scale) * pad.width + Math.floor((x + 0.5) * scale))];
    return Array.from({ length: 160 }, (_, y) => Array.from({ length: pad.width / scale }, (_, x) => at(x, y))) }"""


def of_digit(item, number):
    """With its class's name, since a number alone is not scored where the dots seem to show something else."""
    return replace(item, true_label=number % 10, true_name=str(number % 10))


@pytest.fixture(scope="module")
def solutions(results):
    """Real searches, copied with true classes that make three of them wrong and twelve right."""
    real = list(load_results(results[0]).solutions())
    copies = [real[row % len(real)] for row in range(15)]
    return [
        replace(each, constellation=of_digit(replace(each.constellation, name=f"c{row}"), each.label + (row < 3)))
        for row, each in enumerate(copies)
    ]


def take_part(browser, folder, participant, choose):
    """`choose` gets the stimuli, and the name of the one whose pixels are on the screen."""
    stimuli = read_stimuli((folder / "stimuli").glob("*.npz"))
    settings = folder / "task.toml"
    settings.write_text(settings.read_text() + "simulated = true\nfixation_seconds = 0\nsize_pixels = 320\n")
    with served(settings) as address:
        page = browser.new_page(viewport={"width": 900, "height": 700})
        page.goto(f"{address}?participant={participant}")
        page.click("#agree")
        page.click("#continue")
        for number in range(1, 1 + len(stimuli.constellations) // len(set(stimuli.levels.values()))):
            expect(page.locator("#progress")).to_contain_text(f"Picture {number} of", timeout=30_000)
            page.wait_for_selector("#trial.choosing")
            page.click("#pad")  # which must leave no ink
            seen = np.array(page.evaluate(PIXELS))
            (name,) = (name for name in stimuli.constellations if np.array_equal(stimuli.picture(name), seen))
            expect(page.locator("#submit")).to_be_in_viewport(ratio=1)
            page.check(f"#choices input[value='{choose(stimuli, name)}']")
            page.check("#confidence input[value='4']")
            page.click("#submit")
        expect(page.locator("#message h1")).to_have_text("Finished", timeout=30_000)
        page.close()


def printed_scores(capsys, command):
    capsys.readouterr()
    assert main(["study", *map(str, command), "--json"]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    return {row["measure"]: row["value"] for row in rows if row["observer"] == "Simulated participants"}


def test_detection_in_the_browser_is_scored_with_d_prime(browser, digits, tmp_path, capsys):
    command = ["experiment", "detection", "--dataset", digits, "--count", 4, "--values", 11]
    command += ["--out", tmp_path, "--observers"]
    assert printed_scores(capsys, command) == {}
    take_part(browser, tmp_path, "eager", lambda *_: "An object")
    scores = printed_scores(capsys, [*command, "--people", tmp_path / "data"])
    assert scores == pytest.approx(
        {"hits": 1, "false_alarms": 1, "d_prime": 0, "criterion": -z(2.5 / 3), "roc_area": 0.5}
    )
    assert "simulated" in (tmp_path / "report.html").read_text()
    assert load_study(tmp_path / "data").people.drawing.isna().all()
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("img.roc").bounding_box()["height"] < 500
        assert page.locator("#scores table").bounding_box()["width"] == page.locator("#scores").bounding_box()["width"]


def test_which_of_two_from_real_results_to_a_score(browser, tmp_path, capsys):
    search = {"population": 24, "generations": 1, "warm_start": 0}
    out = tmp_path / "out"
    found = [solution.label for solution in Solver("cpu").solve_set(STIMULI, "mnist", **search)]
    labelled = [
        replace(item, true_label=(label + row % 2) % 10)
        for row, (item, label) in enumerate(zip(STIMULI, found, strict=True))
    ]
    write_set(labelled, tmp_path / "set.npz", {"class_names": CLASSES})
    flags = [word for name, value in search.items() for word in ("--set", f"{name}={value}")]
    flags += ["--model", "mnist", "--device", "cpu", "--out", str(tmp_path / "results")]
    assert main(["solve", str(tmp_path / "set.npz"), *flags]) == 0
    command = ["predict", "which", tmp_path / "results", "--hint", "--out", out]
    mistakes = [render(item.dots) for item in STIMULI[1::2]]
    assert printed_scores(capsys, command) == {}

    def knowing(stimuli, name):
        return (
            "Left"
            if any(np.array_equal(stimuli.picture(name)[:, :160] > 200, each > 200) for each in mistakes)
            else "Right"
        )

    take_part(browser, out, "knowing", knowing)
    scores = printed_scores(capsys, [*command, "--people", out / "data"])
    assert scores == pytest.approx({"accuracy": 1, "d_prime": 2**0.5 * z(2.5 / 3)})
    unhinted = ["predict", "which", tmp_path / "results", "--out", tmp_path / "unhinted", "--people", out / "data"]
    assert main(["study", *map(str, unhinted)]) == 1
    assert "no stimulus matches" in capsys.readouterr().err


def test_the_tasks_have_their_shares_of_mistakes_and_show_nothing_twice(solutions):
    pairs = draw_trials("which", solutions, 2, 0)
    singles = draw_trials("whether", solutions, None, 0)
    assert sorted(([each.correct for each in shown], answer) for shown, answer in pairs) == [
        ([False, True], 0),
        ([True, False], 1),
    ]
    assert sorted((shown[0].correct, answer) for shown, answer in singles) == [(False, 1)] * 2 + [(True, 0)] * 10
    for trials in (pairs, singles):
        names = [each.name for shown, _ in trials for each in shown]
        assert len(set(names)) == len(names)
    with pytest.raises(InputError, match="count: must be a multiple of 6 from 6 to 12"):
        draw_trials("whether", solutions, 18, 0)
    with pytest.raises(InputError, match="they have 0 wrong and 12 right"):
        draw_trials("which", solutions[3:], None, 0)


def test_the_hint_adds_the_solver_s_drawing_and_nothing_else(solutions, tmp_path):
    pictures = []
    for hint in (False, True):
        with prepared_prediction("whether", solutions, tmp_path / str(hint), hint) as prediction:
            pictures.append(prediction.stimuli.picture("whether-hint_0" if hint else "whether_0"))
    (shown,), _ = draw_trials("whether", solutions, None, 0)[0]
    assert np.array_equal(pictures[0], render(shown.constellation.dots))
    assert np.array_equal(pictures[0] != pictures[1], shown.best.outline & (pictures[0] == 0))
