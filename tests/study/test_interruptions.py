"""The task in a real browser, when things go wrong: reloads, a hanging line, other tabs, devices and people."""

import json
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from gensearch_core.constellation import Constellation, Frame
from gensearch_core.sets import write_set
from gensearch_study import load_study
from gensearch_study.stimuli import read_stimuli
from gensearch_study.task.records import Response, read_record, record_path
from gensearch_study.task.sessions import Sessions
from tests.study.browsing import answer, served, trace
from tests.study.examples import CLASSES, STIMULI
from tests.study.test_browser import shown_stimulus, task_file

LINE = [(20, 20), (60, 20)]
SHOWS_DOTS = "pad.getContext('2d').getImageData(0, 0, pad.width, pad.height).data.some((v, i) => i % 4 == 2 && v > 200)"


@pytest.fixture(scope="module")
def task(stimuli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("interrupted")
    write_set(STIMULI[:1], folder / "practice.npz")
    with served(task_file(folder, stimuli, "practice = ['practice.npz']\ndrawing_seconds = 600")) as address:
        yield address, folder / "data"


@pytest.fixture
def page(browser, task, request):
    """At the practice trial, under an id of its own."""
    with browser.new_context(viewport={"width": 900, "height": 700}) as context:
        page = context.new_page()
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        page.clock.install()
        page.goto(f"{task[0]}?id={request.node.name}")
        page.click("#agree")
        page.clock.fast_forward(500)  # past the wait for a double click
        with page.expect_response("**/api/checkpoint"):
            page.click("#continue")
        shown_stimulus(page, "Practice 1 of 1")
        yield page
        assert not errors


@pytest.fixture
def saved(task, request):
    return lambda: read_record(record_path(task[1], request.node.name)).trials


def submit(page, text):
    page.click("#done")
    page.fill("#typed", text)
    page.check("#confidence input[value='3']")
    with page.expect_request("**/api/trial"):
        page.click("#submit")


@pytest.mark.parametrize("arrived", [False, True])
def test_a_reload_during_a_save_keeps_the_trial_once_and_still_ends_the_practice(page, saved, arrived):
    handled = []
    page.route("**/api/trial", lambda route: handled.append(arrived and route.fetch()), times=1)
    trace(page, LINE)
    submit(page, "first")
    while not handled:
        page.wait_for_timeout(20)
    for _ in range(2):
        page.reload()
        page.click("#continue")
        expect(page.locator("#message h1")).to_have_text("End of practice")
    assert [(trial.answer, len(trial.strokes), trial.interrupted) for trial in saved()] == [("first", 1, False)]
    assert not [key for key in page.evaluate("Object.keys(localStorage)") if key.endswith("trial")]


def test_a_save_that_hangs_is_sent_again(page, saved):
    page.route("**/api/trial", lambda route: None, times=1)
    submit(page, "slow")
    page.clock.fast_forward(15_000)
    expect(page.locator("#message h1")).to_have_text("End of practice")
    assert [trial.answer for trial in saved()] == ["slow"]


def test_a_reload_keeps_the_ink_and_the_answer_and_does_not_show_the_dots_again(page, saved):
    trace(page, LINE)
    page.reload()
    shown_stimulus(page, "Practice 1 of 1")
    page.click("#done")
    page.fill("#typed", "half an ans")
    page.check("#confidence input[value='2']")
    page.reload()
    page.wait_for_selector("#trial.answering")
    assert not page.evaluate(SHOWS_DOTS)
    with page.expect_response("**/api/trial"):
        page.click("#submit")
    (trial,) = saved()
    assert (len(trial.strokes), trial.answer, trial.confidence, trial.interrupted) == (1, "half an ans", 2, True)


def test_another_browser_after_done_has_the_tracing_and_no_dots(page, browser, saved):
    assert page.evaluate(SHOWS_DOTS)
    trace(page, LINE)
    with page.expect_response("**/api/checkpoint"):
        page.click("#done")
    with browser.new_context(viewport={"width": 400, "height": 700}) as elsewhere:
        other = elsewhere.new_page()
        other.goto(page.url)
        other.click("#same")
        other.check("#confidence input[value='3']")
        assert not other.evaluate(SHOWS_DOTS)
        with other.expect_response("**/api/trial"):
            other.click("#submit")
    assert [(len(trial.strokes), trial.interrupted, trial.size_pixels) for trial in saved()] == [(1, True, 480)]


def test_the_clock_starts_with_the_picture_whichever_message_is_lost(page, task, request, saved):
    answer(page, "")
    lost = []
    page.route("**/api/begin", lambda route: lost.append(route.fetch()), times=1)
    page.click("#continue")
    while not lost:
        page.wait_for_timeout(20)
    assert read_record(record_path(task[1], request.node.name)).attempt is None
    page.route("**/api/checkpoint", lambda route: None, times=1)
    page.reload()
    page.click("#continue")
    shown_stimulus(page, "Picture 1 of 4")
    page.clock.fast_forward(100_000)
    page.reload()
    shown_stimulus(page, "Picture 1 of 4")
    answer(page, "")
    assert saved()[1].rt >= 100 and saved()[1].interrupted


def test_a_resting_finger_leaves_the_pad_to_the_one_that_moves_and_a_pen_wins(page, saved):
    box = page.locator("#pad").bounding_box()
    devices = page.context.new_cdp_session(page)

    def at(x, y):
        return {"x": box["x"] + (x + 0.5) * 3, "y": box["y"] + (y + 0.5) * 3}

    def touch(kind, *places):
        points = [{"id": number, **at(*place)} for number, place in enumerate(places)]
        devices.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def pen(kind, x, y):
        fields = {"type": kind, "pointerType": "pen", "button": "left", "buttons": int(kind != "mouseReleased")}
        devices.send("Input.dispatchMouseEvent", fields | at(x, y))

    touch("touchStart", (140, 140))
    touch("touchMove", (142, 140))
    touch("touchStart", (142, 140), (20, 20))
    touch("touchMove", (142, 140), (40, 20))
    touch("touchMove", (143, 141), (60, 20))
    touch("touchEnd")

    touch("touchStart", (120, 140))
    touch("touchMove", (140, 140))
    pen("mousePressed", 20, 80)
    touch("touchMove", (100, 140))
    pen("mouseMoved", 60, 80)
    pen("mouseReleased", 60, 80)
    touch("touchEnd")
    answer(page, "")
    strokes = saved()[0].strokes
    assert [stroke.pointer for stroke in strokes] == ["touch", "pen"]
    ends = [[*stroke.points[0][:2], *stroke.points[-1][:2]] for stroke in strokes]
    assert np.array(ends) == pytest.approx(np.array([[20, 20, 60, 20], [20, 80, 60, 80]]), abs=0.4)


def test_a_double_click_skips_nothing_and_an_unattended_page_waits(browser, stimuli, tmp_path):
    settings = task_file(tmp_path, stimuli, "drawing_seconds = 0.1\nanswer_seconds = 0.1")
    with served(settings) as address, browser.new_context() as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.goto(f"{address}?id=a")
        page.wait_for_selector("#agree")  # or the jump in time would end a request that is still on its way
        page.clock.pause_at(3600)
        page.click("#agree")
        page.wait_for_selector("#continue").click(force=True)
        page.clock.resume()
        page.click("#continue")
        expect(page.locator("#message h1")).to_have_text("Are you still there?")
        page.clock.fast_forward(600_000)
        assert len(read_record(record_path(tmp_path / "data", "a")).trials) == 1
        page.click("#continue")
        expect(page.locator("#progress")).to_have_text("Picture 2 of 4")


def test_a_reload_does_not_restart_the_time_limit(page, task, saved, request):
    path = record_path(task[1], request.node.name)
    fields = json.loads(path.read_text())
    fields["attempt"]["began_at"] = time.time() - 601
    del fields["checksum"]
    path.write_text(json.dumps(fields))
    page.reload()
    page.check("#confidence input[value='3']")
    with page.expect_response("**/api/trial"):
        page.click("#submit")
    assert [(trial.rt, trial.timed_out) for trial in saved()] == [(600, True)]


def test_a_tap_is_no_drawing_and_turning_the_screen_ends_the_stroke(page, saved):
    trace(page, [(90, 90)])
    expect(page.locator("#undo")).to_be_disabled()
    box = page.locator("#pad").bounding_box()
    page.mouse.move(box["x"] + 30, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 90, box["y"] + 30)
    page.set_viewport_size({"width": 400, "height": 900})
    page.mouse.move(200, 300)
    page.mouse.up()
    answer(page, "")
    ((stroke,),) = [trial.strokes for trial in saved()]
    assert np.array(stroke.points)[:, :2] == pytest.approx(np.array([[9.5, 9.5], [29.5, 9.5]]), abs=0.4)
    assert (saved()[0].shrunk, saved()[0].size_pixels) == (True, 392)


def test_a_second_tab_takes_over_and_another_person_leaves_the_id_alone(page, browser, saved):
    with browser.new_context() as elsewhere:
        other = elsewhere.new_page()
        other.goto(page.url)
        other.click("#other")
        expect(other.locator("#message h1")).to_have_text("This id is taken")
        answer(page, "mine")
        second = page.context.new_page()
        second.goto(page.url)
        second.click("#same")
        expect(page.locator("#superseded")).to_be_visible()
        other.reload()
        other.click("#same")
        other.wait_for_selector("#continue")
        second.click("#continue")
        second.click("#continue")
        expect(second.locator("#superseded")).to_be_visible()
    assert [trial.answer for trial in saved()] == ["mine"]


def test_an_id_entered_again_in_the_same_tab_is_asked_about(browser, task):
    with browser.new_context() as context:  # with the real clock, for the fake one hides how a page was reached
        page = context.new_page()
        for name in ("twice", "between"):
            page.goto(f"{task[0]}?id={name}")
            page.click("#agree")
            page.wait_for_selector("#continue")
        page.goto(f"{task[0]}?id=twice")
        expect(page.locator("#returning")).to_be_visible()


def test_without_drawing_a_turned_screen_shrinks_the_stimulus_and_a_zoom_asks_for_calibration(
    browser, stimuli, tmp_path
):
    settings = task_file(tmp_path, stimuli, "drawing = false\nsize_degrees = 10\ndistance_cm = 57")
    with served(settings) as address, browser.new_context(viewport={"width": 900, "height": 900}) as context:
        page = context.new_page()
        page.goto(f"{address}?id=a")
        for button in ("#agree", "#calibration button", "#continue"):
            page.click(button)
        page.check("#confidence input[value='3']")
        page.set_viewport_size({"width": 900, "height": 520})
        expect(page.locator("#pad")).to_have_css("height", "200px")
        page.evaluate("window.devicePixelRatio = 1.5")
        page.click("#submit")
        expect(page.locator("#calibration")).to_be_visible()
    assert [trial.shrunk for trial in read_record(record_path(tmp_path / "data", "a")).trials] == [True]


def test_each_device_is_calibrated_and_a_fine_stimulus_keeps_its_places(browser, tmp_path):
    frame = Frame(640, 320)
    points = np.array([[100.0, 100], [103, 100], [500, 200]])
    write_set([Constellation("wide", frame.to_canvas(points), frame, points=points)], tmp_path / "wide.npz")
    with served(task_file(tmp_path, tmp_path / "wide.npz", "size_degrees = 10\ndistance_cm = 57")) as address:
        for first in ("#agree", "#same"):
            with browser.new_context() as device:
                page = device.new_page()
                page.goto(f"{address}?id=a")
                page.click(first)
                with page.expect_response("**/api/calibrate") as reply:
                    page.click("#calibration button")
                assert np.array(reply.value.json()["dots"]) == pytest.approx(frame.to_canvas(points), abs=1e-3)
                page.reload()
                expect(page.locator("#message h1")).to_have_text("Instructions")


def test_trials_find_their_stimuli_in_a_reordered_set_and_shrunk_ones_can_be_left_out(stimuli, tmp_path):
    sessions = Sessions(task_file(tmp_path, stimuli, ""), tmp_path / "data")
    with sessions.claimed():
        for name in "abc":
            sessions.consent(name)
        record_path(sessions.folder, "a").unlink()
        sessions.consent("d")
        for index in range(4):
            sessions.save("d", index, Response(strokes=[], answer="1", rt=1, size_pixels=480 if index else 300))
    record = read_record(record_path(sessions.folder, "d"))
    assert record.number == 0
    write_set(STIMULI[::-1], edited := tmp_path / "set.npz", {"class_names": CLASSES})
    (tmp_path / "import.toml").write_text("[exclude]\nshrunk = true")
    study = load_study(sessions.folder, stimuli=edited, settings=tmp_path / "import.toml")
    assert study.exclusions.to_numpy().tolist() == [["shrunk = true", 0, 1]]
    then = read_stimuli(stimuli).constellations
    now = read_stimuli(edited).constellations
    for trial, name in zip(record.trials[1:], study.people.stimulus, strict=True):
        assert name != trial.stimulus and np.array_equal(now[name].dots, then[trial.stimulus].dots)
