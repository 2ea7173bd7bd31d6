"""The report, in a real browser."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect

from gensearch_cli.main import main
from gensearch_core.iou import overlap
from gensearch_core.results import load_results
from gensearch_study import Study, Trial, compare, load_study, trial_table
from gensearch_study.fitting.simulating import acted
from gensearch_study.importing.solved import solved_trials
from gensearch_study.report.examples import example_drawings
from gensearch_study.report.page import write_report
from gensearch_study.report.wording import verdict_words
from gensearch_study.stimuli import Stimuli, read_stimuli
from tests.study.examples import CLASSES, STIMULI

expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def close_pages(browser):
    yield
    for context in browser.contexts:
        context.close()


def test_the_viewer_works_without_people_and_overwrites_only_its_own(browser, results, tmp_path):
    command = ["study", "view", str(results[0]), "--report", str(tmp_path / "view.html")]
    assert main(command) == main(command) == 0
    page = browser.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "view.html").as_uri())
    page.click("#previous")
    last = load_results(results[0])[3]
    expect(page.locator("#facts")).to_contain_text(f"True class: 4. The model answers {last.label_name}")
    expect(page.locator("#pool > div")).to_have_count(len(last.history[-1].labels))
    right = sum(bool(solution.correct) for solution in load_results(results[0]))
    assert page.inner_text("#accuracy tr >> nth=1").split("\t")[:4] == ["All", "4", f"{right} of 4", f"{right / 4:.1%}"]
    expect(page.locator("#accuracy")).to_contain_text(verdict_words(last.verdict).capitalize())
    expect(page.locator("#facts")).to_contain_text(f"{last.label_name} ({verdict_words(last.verdict)}, confidence")
    assert not errors and page.locator("#participants").is_hidden()
    (tmp_path / "view.html").write_text("mine")
    assert main(command) == 1 and (tmp_path / "view.html").read_text() == "mine"


@pytest.fixture(scope="module")
def report(stimuli, results, tmp_path_factory):
    """Three participants who are always right, but for one slip."""
    folder = tmp_path_factory.mktemp("report")
    rows = [f"p{person},set_{number},{number + 1}" for person in range(3) for number in range(4)]
    (folder / "a.csv").write_text("\n".join(["subject,stimulus,answer", "p0,set_1,9", *rows]))
    comparison = compare(load_study(folder / "a.csv", results, stimuli=stimuli), 200)
    write_report(comparison, folder / "report.html")
    return comparison, folder


def opened(browser, report, ending=""):
    page = browser.new_page()
    page.goto((report[1] / "report.html").as_uri() + ending)
    page.wait_for_selector("#viewer[data-shown]")
    return page


def test_page_json_and_csv_hold_the_same_numbers_and_name_the_model(browser, report):
    comparison, folder = report
    page = opened(browser, report)
    described = comparison.describe()
    table = pd.read_csv(folder / "report_files/summary.csv", index_col="measure")
    assert (table.model_name == "mnist").all() and (table.seeds == "1 2").all() and described["seeds"] == "1 2"
    for name, row in table.iterrows():
        assert row.value == pytest.approx(described[name], abs=1e-12)
        shown = page.locator(f"[data-measure={name}] b").inner_text().replace("\N{MINUS SIGN}", "-")
        assert shown == f"{row.value:z.3f}"
    assert described["accuracy_gap"] == pytest.approx(described["model_accuracy"] - 11 / 12)
    questions_and_verdicts = [f"{each['question']} {each['verdict']}" for each in described["conclusions"]]
    expect(page.locator("#conclusions dt")).to_have_text(questions_and_verdicts)
    expect(page.locator("#methods")).to_contain_text("12 dots on a 160 x 160 canvas, of which 8 lay on")


def test_the_list_filters_and_sorts(browser, report):
    page = opened(browser, report)
    listing = report[0].tables["stimuli"]
    names = page.locator("#stimuli tbody tr:visible a")
    for flag in ("wrong", "unsure", "disagree"):
        page.check(f"[name=flag][value={flag}]")
        expect(names).to_have_text(listing.stimulus[listing[flag]].tolist())
    page.check("[name=flag][value='']")
    page.click("#stimuli th:has-text('Participants right') button")
    expect(names.first).to_have_text("set_1")
    page.fill("#find", "SET_3")
    expect(names).to_have_text(["set_3"])


def test_links_back_and_keys_lead_to_a_stimulus_and_a_generation(browser, report):
    page = opened(browser, report, "#stimulus=set_2&generation=1")
    expect(page.locator("#generation")).to_contain_text("Generation 1")
    page.keyboard.press(",")
    assert page.url.endswith("#stimulus=set_2&generation=0")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#facts")).to_contain_text("True class: 4")
    page.goto("about:blank")
    page.go_back()
    page.go_back()
    expect(page.locator("#facts")).to_contain_text("True class: 3")
    expect(page.locator("#generation")).to_contain_text("Generation 0")


def test_a_picture_and_its_row_carry_that_run_s_own_iou(stimuli, results):
    """The runs are given in the reverse of their names' order."""
    traced = trial_table(Trial("p", item.name, covered=item.true_dots) for item in STIMULI)
    runs = {"seed 2": list(load_results(results[1])), "seed 1": list(load_results(results[0]))}
    model = trial_table(trial for name, solutions in runs.items() for trial in solved_trials(name, solutions))
    comparison = compare(Study(traced, model, tuple(CLASSES), read_stimuli(stimuli), runs=runs), 0)
    own = [overlap(each.best.covered, each.constellation.true_dots).iou_dots for each in runs["seed 2"]]
    assert comparison.tables["stimuli"].iou_dots.tolist() == pytest.approx(own)
    assert comparison.tables["iou_by_stimulus"].iou_dots.tolist() != pytest.approx(own)
    example_drawings(figure := Figure(), comparison)
    printed = [axes.get_xlabel().splitlines()[-1] for axes in figure.axes if axes.get_xlabel()]
    assert printed == [f"IOU {iou:.3f}" for iou in sorted(own, reverse=True)]


@pytest.fixture(scope="module")
def many_classes(results, tmp_path_factory):
    """The report of a model with 1,823 classes, whose answers outvote its fittest candidates. Of its four answers,
    the first has a confidence and a verdict, and the others have neither."""
    names = tuple(f"thing {number}" for number in range(1823))
    solutions = []
    for solution in load_results(results[0]):
        history = [replace(step, class_shares=np.resize(step.class_shares, len(names))) for step in solution.history]
        label = int(history[-1].labels[1])
        vote = np.full(len(names), 0.4 / (len(names) - 1))
        vote[label] = 0.6
        answer = replace(
            solution.answer,
            label=label,
            class_probabilities=tuple(vote),
            converged_at=history[-1].number,
            confidence=None if solutions else 0.25,
            verdict=None if solutions else "noise",
            provenance=replace(solution.answer.provenance, class_names=names),
        )
        solutions.append(replace(solution, history=history, answer=answer))

    truths = {each.name: names[100 * place] for place, each in enumerate(solutions)}
    people = [
        Trial(f"p{person:02}", name, level="13", truth=truth, answer=truth if person % 3 else names[person])
        for name, truth in truths.items()
        for person in range(11)
    ]
    model = [replace(trial, truth=truths[trial.stimulus]) for trial in solved_trials("seed 1", solutions)]
    shown = Stimuli({each.name: each.constellation for each in solutions})
    comparison = compare(Study(trial_table(people), trial_table(model), names, shown, runs={"seed 1": solutions}), 20)
    folder = tmp_path_factory.mktemp("many")
    write_report(comparison, folder / "report.html")
    return comparison, folder


def test_many_classes_and_a_missing_confidence_and_verdict(browser, many_classes):
    comparison, folder = many_classes
    first, second, *_ = comparison.study.runs["seed 1"]
    assert (folder / "report.html").stat().st_size < 400_000
    assert comparison.tables["confusion_people"].drop(columns="(truth)").to_numpy().sum() == 44
    assert max(comparison.tables["confusion_people"].shape) < 20
    page = opened(browser, many_classes, "#stimulus=set_0")
    expect(page.locator("#facts")).to_contain_text(f"answers {first.label_name} (only noise, confidence 0.250).")
    expect(page.locator("[data-name=set_0]")).to_contain_text(f"{first.label_name}only noise")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#facts")).to_contain_text(f"True class: thing 100. The model answers {second.label_name}.")
    assert not re.search(r"\b(None|null|nan|NaN)\b", page.inner_text("#list") + page.inner_text("#viewer"))
    assert acted(second, Stimuli(), np.random.default_rng(0)).confidence is None


def test_the_viewer_shows_the_vote_and_its_winner_where_another_class_is_fittest(browser, many_classes):
    solution = many_classes[0].study.runs["seed 1"][0]
    fittest = f"thing {solution.history[-1].best.label}"
    page = opened(browser, many_classes, "#stimulus=set_0")
    outvotes = f"the answer: {solution.label_name} (it outvotes the fittest candidate, {fittest})"
    expect(page.locator("#generation")).to_contain_text(outvotes)
    assert page.inner_text("#vote").split("\n")[:2] == [solution.label_name, "60%"]
    page.keyboard.press(",")
    expect(page.locator("#generation")).to_contain_text("(the vote has not settled)")


def test_a_small_laptop_shows_the_search_and_every_drawing_while_it_plays(browser, many_classes):
    page = opened(browser, many_classes)
    page.set_viewport_size({"width": 1366, "height": 650})
    page.click("#play")
    canvases = page.eval_on_selector_all(
        "#search, #people canvas", "all => all.map(each => each.getBoundingClientRect())"
    )
    assert len(canvases) == 12
    assert all(0 <= box["y"] <= 650 - box["height"] for box in canvases)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_number_finds_only_itself_and_a_filter_shows_in_print(browser, many_classes):
    page = opened(browser, many_classes)
    names = page.locator("#stimuli tbody tr:visible a")
    page.fill("#find", "100")
    expect(names).to_have_text(["set_1"])
    page.emulate_media(media="print")
    expect(page.get_by_text("Showing 1 of 4 stimuli: name or class has “100”.")).to_be_visible()
    page.emulate_media(media="screen")
    for part_of_a_class_or_a_level in ("20", "13"):
        page.fill("#find", part_of_a_class_or_a_level)
        expect(names).to_have_count(0)


def test_keys_wait_for_the_viewer_and_a_wrong_link_says_so(browser, report):
    page = opened(browser, report)
    page.keyboard.press("ArrowRight")
    assert "#" not in page.url and page.evaluate("scrollY") == 0
    page.goto(page.url + "#stimulus=set_9")
    expect(page.locator("#link-notice")).to_contain_text("no stimulus called “set_9”")
    expect(page.locator("#search")).to_be_hidden()
    page.click("#next")
    expect(page.locator("#facts")).to_contain_text("True class: 1")
    expect(page.locator("#link-notice")).to_be_hidden()
    page.goto(page.url + "&generation=77")
    expect(page.locator("#link-notice")).to_contain_text("no generation 77")


def test_an_unfinished_folder_is_warned_of(results, tmp_path, capsys):
    shutil.copytree(results[0], tmp_path / "half")
    max((tmp_path / "half/records").iterdir()).unlink()
    assert main(["study", "view", str(tmp_path / "half"), "--report", str(tmp_path / "view.html")]) == 0
    warning = "not finished, and holds 3 of 4 stimuli"
    assert warning in capsys.readouterr().err and warning in (tmp_path / "view.html").read_text("utf-8")
