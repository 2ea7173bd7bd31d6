"""The whole way in a real browser: do the task, solve and compare."""

import json
import math
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from gensearch_core.results import load_results
from gensearch_core.sets import write_set
from gensearch_study import load_study
from gensearch_study.task.records import read_record, record_path
from tests.study.browsing import answer, served, trace
from tests.study.examples import NOISE_Y, STIMULI, dots_at, row, true_y

MARKUP = "</script><img src=x onerror=\"document.title='run'\">$^$"
PARTICIPANTS = {"all": (8, 0), "half": (4, 2), MARKUP: (6, 4)}  # how many true dots and noise dots each traces
TEXTS = """
simulated = true
consent = "May we? <b>Yes</b>"
instructions = "Trace."
debrief = "Thanks."
fixation_seconds = 0
"""
expect.set_options(timeout=30_000)


def task_file(folder, stimuli, more):
    (folder / "task.toml").write_text(f"stimuli = ['{stimuli}']\n{TEXTS}\n{more}")
    return folder / "task.toml"


def watched(browser, **options):
    """A page, and lists of its errors and requests."""
    page = browser.new_page(**options)
    errors = []
    requests = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request))
    return page, errors, requests


def shown_stimulus(page, progress):
    """Told from the canvas's pixels, as a participant has to."""
    expect(page.locator("#progress")).to_have_text(progress)
    page.wait_for_selector("#trial.drawing")
    lit = """heights => heights.map(y => { const pad = document.getElementById('pad'), scale = pad.width / 160;
        return pad.getContext('2d').getImageData(20.5 * scale, (y + 0.5) * scale, 1, 1).data[0] > 200 })"""
    return page.evaluate(lit, [true_y(number) for number in range(4)]).index(True)


def take_part(browser, address, name):
    true_count, noise_count = PARTICIPANTS[name]
    page, errors, requests = watched(browser, viewport={"width": 900, "height": 700})
    replies = []
    page.route(
        "**/api/*", lambda route: (replies.append((reply := route.fetch()).json()), route.fulfill(response=reply))
    )
    page.goto(f"{address}?PROLIFIC_PID={quote(name)}")
    expect(page.locator("#consent .text")).to_have_text("May we? <b>Yes</b>")
    page.click("#agree")
    page.fill("#card-size", "216")
    page.fill("#distance", "57")
    page.click("#calibration button")
    page.click("#continue")
    shown_stimulus(page, "Practice 1 of 1")
    assert page.locator("#pad").bounding_box()["width"] == round(2 * 57 * math.tan(math.radians(5)) * 216 / 5.398)
    answer(page, "")
    page.click("#continue")
    for place in range(4):
        if name == "half" and place == 2:
            shown_stimulus(page, "Picture 3 of 4")
            page.reload()
        number = shown_stimulus(page, f"Picture {place + 1} of 4")
        if name == "half":
            trace(page, row(NOISE_Y, 4)[::3])
            page.click("#clear" if place % 2 else "#undo")
        trace(page, row(true_y(number), true_count)[:: true_count - 1])
        if noise_count:
            trace(page, row(NOISE_Y, noise_count)[:: noise_count - 1])
        answer(page, MARKUP if name == MARKUP else str(number + 1))
    expect(page.locator("#completion")).to_have_attribute("href", f"http://127.0.0.1/done?id={quote(name, safe='')}")
    assert not errors and all(request.url.startswith(address) for request in requests)
    assert len(replies) > 8 and not any(word in json.dumps(replies) for word in ("set_", "truth", "label"))
    assert {key for reply in replies if "dots" in reply for key in reply} == {
        *("consented", "index", "total", "practice", "dots", "calibration", "consented_at", "begun", "practice_ends")
    }
    page.close()


@pytest.fixture(scope="module")
def data(browser, stimuli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    write_set(STIMULI[:1], folder / "practice.npz")
    more = "practice = ['practice.npz']\nsize_degrees = 10\ncompletion_url = 'http://127.0.0.1/done?id={id}'"
    with served(task_file(folder, stimuli, more)) as address:
        for name in PARTICIPANTS:
            take_part(browser, address, name)
    return folder / "data"


def test_erased_strokes_are_kept_and_a_reload_resumes(data):
    record = read_record(record_path(data, "half"))
    assert record.resumed_at == [3] and len({trial.stimulus for trial in record.trials}) == 5
    assert [trial.interrupted for trial in record.trials] == [False, False, False, True, False]
    for trial in record.trials[1:]:
        erased, kept, _ = trial.strokes
        assert erased.points[0][2] < erased.points[-1][2] < erased.erased_at < kept.points[0][2] < trial.rt
        assert kept.erased_at is None and trial.size_degrees == pytest.approx(10, abs=0.02)
    assert len({read_record(record_path(data, name)).trials[1].stimulus for name in PARTICIPANTS}) == 3


def test_the_ious_are_those_of_the_strokes(data, results, study_json):
    found = study_json("compare", data, "--against", results[0])
    assert found["human_iou_truth"] == pytest.approx((8 / 8 + 4 / 10 + 6 / 12) / 3)
    assert found["human_iou_dots"] == pytest.approx((4 / 10 + 6 / 12 + 6 / 10) / 3)
    assert found["human_iou_mistakes"] == pytest.approx((0 + 0 + 2 / 4) / 3)
    assert (found["human_accuracy"], found["human_switches"]) == pytest.approx((2 / 3, 1 / 3))
    ious = []
    for number, solution in enumerate(load_results(results[0])):
        for true_count, noise_count in PARTICIPANTS.values():
            traced = set(dots_at(solution.constellation, row(true_y(number), true_count) + row(NOISE_Y, noise_count)))
            ious.append(len(traced & set(solution.best.covered)) / len(traced | set(solution.best.covered)))
    assert found["iou_dots"] == pytest.approx(np.mean(ious))


def test_a_finger_on_a_phone_a_time_limit_and_a_lost_connection(browser, stimuli, tmp_path):
    page, errors, _ = watched(browser, viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    page.clock.install()
    with served(task_file(tmp_path, stimuli, "drawing_seconds = 600\nchoices = ['1', '2']")) as address:
        page.goto(address)
        expect(page.locator("#message")).to_contain_text("no participant id")
        page.goto(f"{address}?id=finger")
        page.tap("#agree")
        page.tap("#continue")
        number = shown_stimulus(page, "Picture 1 of 4")
        box = page.locator("#pad").bounding_box()
        touch = page.context.new_cdp_session(page)
        for kind, x in (("touchStart", 20), ("touchMove", 50), ("touchMove", 80), ("touchEnd", None)):
            at = x and {"x": box["x"] + (x + 0.5) * 2.2, "y": box["y"] + (true_y(number) + 0.5) * 2.2}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [at] if at else []})
        page.clock.fast_forward(600_000)
        page.check("#choices input[value='2']")
        page.check("#confidence input[value='5']")
        page.context.set_offline(True)
        page.tap("#submit")
        expect(page.locator("#trouble")).to_contain_text("connection was lost")
        page.context.set_offline(False)
        shown_stimulus(page, "Picture 2 of 4")
    (saved,) = read_record(record_path(tmp_path / "data", "finger")).trials
    assert (saved.timed_out, saved.answer, saved.size_pixels, saved.strokes[0].pointer) == (True, "2", 352, "touch")
    (trial,) = load_study(tmp_path / "data", stimuli=stimuli).people.itertuples()
    assert trial.timed_out is trial.shrunk is True
    assert trial.covered.tolist() == dots_at(STIMULI[number], row(true_y(number), 5)) and not errors
