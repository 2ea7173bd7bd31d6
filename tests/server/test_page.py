"""The server's page, in Chromium."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from gensearch import samples
from gensearch_client import Client
from gensearch_core.iou import overlap
from gensearch_core.making import noise_dots
from gensearch_core.reading import read
from gensearch_core.results import describe
from gensearch_core.spec import PRESETS
from tests.server.examples import TOKEN
from tests.server.paging import (
    SIDEWAYS_PHONE,
    UPRIGHT_PHONE,
    downloaded_result,
    opened,
    pick,
    picture_of,
    png_of,
    upload,
    wait_for_the_end,
)
from tests.study.browsing import chromium

SEVEN = samples("mnist")[0]
BOOT = samples("fashion")[0]
DROP = """([bytes, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as page:
        yield page


@pytest.fixture
def client(server):
    with Client(server.address) as client:
        yield client


def as_the_command_prints(solution):
    return json.loads(json.dumps(describe(solution)))


def assert_same_result(saved, printed):
    assert list(saved) == list(printed)
    assert saved | {"seconds": 0} == printed | {"seconds": 0}


def test_by_keyboard_an_example_is_solved_stepped_through_and_downloaded(page, client):
    expected = client.solve(BOOT)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    wait_for_the_end(page)
    assert page.inner_text("#verdict") == f"Found: {expected.label_name}"
    assert page.inner_text("#searched") == (
        "Auto chose to look for clothes (fashion), with the default effort. The true answer is Ankle boot."
    )
    assert page.input_value("#model") == "auto"
    assert page.inner_text("#iou") == f"{overlap(expected.best.covered, BOOT.true_dots).iou_dots:.2f}"
    assert_same_result(downloaded_result(page), as_the_command_prints(expected))

    final_picture = page.evaluate("sky.toDataURL()")
    page.press("#step", "Home")
    page.press("#forward", "Enter")
    second = expected.history[1]
    expect(page.locator("#caption")).to_contain_text("Generation 1:")
    assert page.inner_text("#iou") == f"{overlap(second.best.covered, BOOT.true_dots).iou_dots:.2f}"
    assert page.locator("#rivals li").all_inner_texts() == list(second.leader_names[1:5])
    assert page.evaluate("sky.toDataURL()") != final_picture
    with page.expect_download() as picture:
        page.press("#save-png", "Enter")
    with Image.open(picture.value.path()) as image:
        assert image.size == (960, 960)


def test_a_dropped_picture_is_saved_with_the_dots_of_its_file(page, client, tmp_path):
    path = tmp_path / "large.png"
    path.write_bytes(picture_of(SEVEN.dots))
    with Image.open(path) as picture:
        picture.resize((480, 480), Image.Resampling.NEAREST).save(path)
    name = "<b>mine</b>.png"
    expected = client.solve(replace(read(path), name="<b>mine</b>"))
    page.evaluate(DROP, [list(path.read_bytes()), name])
    wait_for_the_end(page)
    assert page.inner_text("#name").startswith(name)
    expect(page.locator("#iou")).to_be_hidden()
    saved = downloaded_result(page)
    assert_same_result(saved, as_the_command_prints(expected))
    assert np.max(saved["file_dots"]) > 400


def test_the_percentage_is_the_confidence_and_not_the_share_of_the_vote(page):
    page.select_option("#model", "mnist")
    pick(page, "clothes")
    wait_for_the_end(page)
    saved = downloaded_result(page)
    assert (saved["model"], saved["verdict"], saved["correct"]) == ("mnist", "unknown", False)
    shown = f"{saved['confidence']:.0%}" if saved["confidence"] >= 0.01 else "<1%"
    assert page.inner_text("#verdict") == "Unknown"
    assert page.inner_text("#meaning").endswith(f"{saved['label_name']}, with a confidence of {shown}.")
    assert page.locator("#chances li > :first-child").first.inner_text() == "something else"
    assert page.inner_text("#caption").startswith("The best guess")


def test_only_noise_is_given_no_answer(page):
    upload(page, "#file", "noise.png", picture_of(noise_dots(0.003, np.random.default_rng(1))))
    wait_for_the_end(page)
    assert page.inner_text("#verdict") == "Only noise"
    assert page.inner_text("#caption").startswith("No outline stands out")
    assert page.locator("#chances li > :first-child").first.inner_text() == "no object"
    expect(page.locator("#rivals")).to_be_hidden()


def test_a_plug_in_shows_no_confidence(page):
    page.select_option("#preset", "fast")
    page.select_option("#model", "shapes")
    pick(page, "digit")
    wait_for_the_end(page)
    saved = downloaded_result(page)
    assert (saved["confidence"], saved["verdict"]) == (None, None)
    assert page.inner_text("#verdict") == f"Best guess: {saved['label_name']}"
    assert "%" not in page.inner_text("#answer")
    assert page.inner_text("#chances-title") == "Shares of the vote"


def test_every_effort_is_explained(page):
    for preset in PRESETS:
        page.select_option("#preset", preset)
        assert f"The {preset} effort" in page.inner_text("#preset-hint")


def test_a_drawing_is_compared_as_a_picture_or_an_svg_and_a_bad_one_costs_nothing(page, client):
    expected = client.solve(SEVEN)
    pick(page, "digit")
    wait_for_the_end(page)
    upload(page, "#drawing", "same.png", png_of(expected.best.outline))
    expect(page.locator("#iou-title")).to_contain_text("same.png")
    wait_for_the_end(page)
    assert page.inner_text("#iou") == "1.00"

    line = b'<polyline points="40.5,45.5 115.5,45.5" stroke="black" fill="none"/>'
    upload(
        page, "#drawing", "bar.svg", b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 160 160">%s</svg>' % line
    )
    expect(page.locator("#iou-title")).to_contain_text("bar.svg")
    wait_for_the_end(page)
    iou = f"{client.compare(SEVEN, expected, [[(40, 45), (115, 45)]]).iou_dots:.2f}"
    assert page.inner_text("#iou") == iou != "0.00"

    for name, content, cause in [
        ("blank.png", png_of(np.zeros((160, 160), np.uint8)), "has no line"),
        ("notes.png", b"words", "is not a PNG"),
        ("cut.svg", b"<svg", "is not"),
    ]:
        page.locator("footer").scroll_into_view_if_needed()
        upload(page, "#drawing", name, content)
        expect(page.locator("#error")).to_contain_text(f"{name} {cause}")
        expect(page.locator("#error")).to_be_in_viewport()
        assert page.inner_text("#iou") == iou


def test_a_refusal_names_the_file_and_no_flag(page):
    for name, content, words in [
        ("notes.png", b"words", "is not a PNG"),
        ("huge.png", bytes(5 * 2**20), "is larger than 4 MiB"),
        ("lines.png", png_of(np.uint8(np.indices((300, 300))[0] % 50 < 3) * 255), "cut the picture down"),
    ]:
        upload(page, "#file", name, content)
        expect(page.locator("#error")).to_contain_text(words)
        assert page.inner_text("#error").startswith(f"{name} ")
        assert "--" not in page.inner_text("#error")
        expect(page.locator("#retry")).to_be_hidden()


def test_a_failed_search_keeps_the_last_result_and_can_be_tried_again(page):
    pick(page, "digit")
    wait_for_the_end(page)
    page.context.set_offline(True)
    pick(page, "clothes")
    expect(page.locator("#error")).to_contain_text("the server cannot be reached")
    assert page.inner_text("#verdict") == "Found: 7"
    assert downloaded_result(page)["name"] == SEVEN.name

    page.context.set_offline(False)
    page.click("#retry")
    expect(page.locator("#verdict")).to_have_text("Found: Ankle boot")
    expect(page.locator("#problem")).to_be_hidden()


def test_an_effort_that_a_model_cannot_follow_is_refused_in_the_page_s_words(page):
    page.select_option("#model", "open")
    page.select_option("#preset", "paper")
    pick(page, "object")
    expect(page.locator("#error")).to_contain_text("this effort does not suit the model open")


def test_a_slow_upload_gives_way_to_a_later_choice(page):
    page.route("**/v1/read", lambda _: None)  # an upload that does not end
    with page.expect_request("**/v1/read"):
        upload(page, "#file", "slow.png", picture_of(SEVEN.dots))
    expect(page.locator("#reading")).to_have_text("Reading slow.png…")
    with page.expect_event("requestfailed") as cancelled:
        pick(page, "clothes")
    assert cancelled.value.url.endswith("/v1/read")
    wait_for_the_end(page)
    assert page.inner_text("#name").startswith(BOOT.name)
    assert page.inner_text("#reading") == ""
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.parametrize("screen", [UPRIGHT_PHONE, SIDEWAYS_PHONE], ids=["upright", "sideways"])
def test_on_a_phone_the_verdict_and_the_picture_are_in_sight(page, screen):
    page.set_viewport_size(screen)
    pick(page, "digit")
    wait_for_the_end(page)
    for part in ("#verdict", "#meaning", "#sky"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99, timeout=2_000)


def test_stopping_by_keyboard_keeps_the_focus(page):
    page.route("**/solve/events", lambda _: None)  # a search that never answers
    pick(page, "digit")
    page.press("#stop", "Enter")
    expect(page.locator("#verdict")).to_have_text("Stopped")
    expect(page.locator("#step")).to_be_focused()


def test_it_asks_for_the_token(browser, guarded):
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(guarded.http_address())
        page.fill("#token", "another")
        page.press("#token", "Enter")
        expect(page.locator("#error")).to_have_text("That is not this server's token.")
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        expect(page.locator("#unlock")).to_be_hidden()
        pick(page, "digit")
        expect(page.locator("#save-json")).to_be_visible()
