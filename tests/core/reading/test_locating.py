from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from gensearch_core.constellation import Frame
from gensearch_core.errors import InputError
from gensearch_core.iou import covered_by, iou_dots
from gensearch_core.making import render
from gensearch_core.reading import parse_crop, read, read_all
from gensearch_core.reading.dots import constellation_in
from tests.core.stimuli import assert_within_a_pixel

CASES = Path(__file__).with_name("cases")
SEVEN, FOUR = (read(CASES / "stimuli" / f"mnist_level11_{row}.png") for row in (0, 1))


def page(size, ground, side, corner, text=None, stimulus=SEVEN):
    picture = Image.new("RGB", size, ground)
    smoothing = Image.Resampling.BILINEAR if side % 160 else Image.Resampling.NEAREST
    picture.paste(Image.fromarray(render(stimulus.dots)).resize((side, side), smoothing), corner)
    if text:
        ImageDraw.Draw(picture).text(text[0], text[1], "white" if ground == "black" else "black", font_size=text[2])
    return picture


@pytest.mark.parametrize(
    ("name", "frame"),
    [("screenshot", Frame(480, 480, 400, 120)), ("slide", Frame(320, 320, 240, 65)), ("title", Frame(160, 160, 0, 20))],
)
def test_the_stimulus_is_found_in_a_larger_picture(name, frame):
    found = read(CASES / f"{name}.png")
    assert (found.dots.tolist(), found.frame) == (SEVEN.dots.tolist(), frame)
    assert np.allclose(found.file_dots, frame.to_file(SEVEN.dots))


PAGES = {
    "margin.png": page((200, 200), "white", 160, (20, 20)),
    "grey_screen.png": page((1024, 768), "grey", 500, (100, 90)),
    "dark_screen.png": page((800, 600), (22, 22, 22), 320, (60, 200)),
    "slide.jpg": page((960, 540), "white", 400, (501, 99), ((40, 30), "What do you see?", 36)),
    "blue_slide.png": page((960, 540), (40, 90, 200), 320, (80, 150), ((40, 30), "Results", 36)),
    "square_screen.png": page((700, 700), "black", 320, (190, 190)),
    "instruction.png": page((1024, 768), "black", 480, (272, 144), ((380, 700), "Press a key to go on", 24)),
    "caption.png": page((320, 360), "black", 320, (0, 0), ((100, 330), "Figure 2", 18)),
    "small_title.png": page((480, 510), "black", 480, (0, 30), ((200, 8), "Stimulus 12 of 40", 12)),
    "title.jpg": page((400, 450), "black", 400, (0, 50), ((150, 10), "Trial 17", 24)),
}


@pytest.mark.parametrize("name", PAGES)
def test_other_slides_screens_and_titles(tmp_path, name):
    PAGES[name].save(tmp_path / name)
    assert_within_a_pixel(read(tmp_path / name).dots, SEVEN.dots)


@pytest.mark.parametrize(
    ("size", "side", "corner", "text"),
    [
        ((1280, 720), 480, (100, 50), None),
        ((1280, 720), 500, (390, 110), None),
        ((800, 800), 320, (20, 400), None),
        ((900, 400), 400, (0, 0), ((700, 180), "ooo", 14)),
        ((380, 320), 320, (60, 0), ((4, 150), "Trial 1", 10)),
    ],
)
def test_edges_that_cannot_be_seen_need_a_crop(tmp_path, size, side, corner, text):
    page(size, "black", side, corner, text).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png: .*--crop"):
        read(tmp_path / "a.png")
    assert_within_a_pixel(read(tmp_path / "a.png", crop=(*corner, side, side)).dots, SEVEN.dots)


def test_two_stimuli_on_a_slide_are_not_chosen_between():
    slide = page((800, 400), "white", 320, (40, 40))
    slide.paste(Image.fromarray(render(FOUR.dots)), (500, 100))
    with pytest.raises(InputError, match=r"shows 2 stimuli.*--crop 40,40,320,320"):
        constellation_in(np.asarray(slide), "two")


def test_a_crop_is_checked():
    assert parse_crop("1, 2,300,400") == (1, 2, 300, 400)
    for text in ("", "1,2,3", "1,2,3,x", "1,2,0,4", "-1,2,3,4", "1.5,2,3,4"):
        with pytest.raises(InputError, match="--crop: "):
            parse_crop(text)
    outside, a_set = read_all([CASES / "title.png", CASES / "set.mat"], crop=(0, 30, 160, 160))
    assert "reaches outside" in outside.error and "is a set" in a_set.error


@pytest.mark.parametrize(("side", "count"), [(320, 1_500), (1_000, 5_000), (3_000, 300)])
def test_a_fine_stimulus_keeps_its_own_pixels(side, count):
    drawn = np.random.default_rng(0).integers(0, side, (count, 2))
    found = constellation_in(render(drawn, (side, side)), "fine")
    assert {*map(tuple, found.points.tolist())} <= {*map(tuple, drawn.tolist())}
    assert len(found.dots) > 0.96 * count
    if side != 3_000:
        assert (len(np.unique(found.dots, axis=0)) == len(found.dots)) == (side == 320)


def test_every_published_stimulus_is_read(shared):
    for item in read_all(shared / "published" / "constellations"):
        assert item.frame == Frame(320, 320) and len(item.points) > 100


def test_a_screenshot_of_a_drawing_is_placed_by_its_dots():
    assert iou_dots(FOUR, CASES / "drawing-screenshot.png", CASES / "line.json") == 1


@pytest.mark.parametrize(
    ("size", "ground", "side", "corner"),
    [
        ((1000, 700), "white", 480, (90, 120)),
        ((900, 900), "black", 555, (300, 40)),
        ((800, 600), "grey", 600, (100, 0)),
    ],
)
def test_other_screenshots_of_a_drawing(size, ground, side, corner):
    line = FOUR.dots[FOUR.true_dots[:12]]
    picture = page(size, ground, side, corner, ((10, 10), "Draw", 20), FOUR)
    ImageDraw.Draw(picture).line(Frame(side, side, *corner).to_file(line).ravel().tolist(), "red", 3)
    assert iou_dots(FOUR, np.asarray(picture), [line]) > 0.85


def test_a_drawing_that_cannot_be_placed_is_refused():
    picture = Image.new("L", (1280, 720))
    ImageDraw.Draw(picture).line((600, 300, 700, 400), 255, 3)
    for drawing in (np.asarray(picture), CASES / "screenshot.png"):  # the second shows another stimulus
        with pytest.raises(InputError, match="cut the picture"):
            covered_by(drawing, FOUR)
