import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.iou import TRUTH, covered_by, iou_dots, iou_mistakes, overlap
from gensearch_core.making import render
from gensearch_core.outline import outline_of
from gensearch_core.solution import Candidate, Overlap
from tests.core.stimuli import digit, made

ROW = Constellation("row", [(x, 50) for x in range(10, 70, 10)], true_dots=[0, 1])
LEFT = [[(10, 50), (40, 50)]]
RIGHT = [[(20, 50), (60, 50)]]


def test_known_values():
    assert iou_dots(ROW, LEFT, RIGHT) == 3 / 6
    assert iou_dots(ROW, LEFT, TRUTH) == 2 / 4
    assert iou_mistakes(ROW, LEFT, RIGHT) == 2 / 4
    assert iou_mistakes(ROW, LEFT, RIGHT, truth=[[(50, 50), (60, 50)]]) == 3 / 4


def test_undefined_is_none():
    assert iou_dots(ROW, [], []) is None
    assert iou_dots(ROW, LEFT, []) == 0
    assert iou_mistakes(ROW, TRUTH, TRUTH) is None
    assert overlap(np.array([1]), np.array([1]), None) == Overlap(1, None)
    with pytest.raises(InputError, match="true dots are not known"):
        iou_mistakes(Constellation("bare", ROW.dots), LEFT, RIGHT)


@given(st.integers(-4, 4), st.integers(-4, 4))
def test_a_dot_is_covered_when_closer_than_three_pixels(dx, dy):
    assert covered_by([[(10 + dx, 50 + dy)]], ROW).tolist() == ([0] if dx**2 + dy**2 < 9 else [])


def test_a_candidate_and_its_canvas_cover_the_true_dots():
    stimulus = made(3)
    candidate = Candidate(np.zeros(1), digit(3), np.zeros(0), 0, 3, (40, 120))
    assert covered_by(candidate, stimulus).tolist() == covered_by(outline_of(digit(3)), stimulus).tolist()
    assert {*stimulus.true_dots} <= {*covered_by(candidate, stimulus)}


STROKES = [[[10, 50], [20, 50]], [[50, 50], [60, 50]]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "stroke,x,y\n1,10,50\n1,20,50\n2,50,50\n2,60,50\n"),
        ("a.csv", "X;Y;Stroke ID\n10,0;50;a\n20;50;a\n\n50;50;b\n60;50;b\n"),
        ("a.json", json.dumps(STROKES)),
        ("a.json", json.dumps({"strokes": [[{"x": x, "y": y, "t": 0} for x, y in line] for line in STROKES]})),
    ],
)
def test_strokes_in_a_file_are_not_joined(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert covered_by(tmp_path / name, ROW).tolist() == [0, 1, 4, 5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[[", "not valid JSON"), ("7", "polylines"), ("[[[1,2,3]]]", "polylines"), ("[[400,400]]", "off the canvas")],
)
def test_bad_strokes_are_refused(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=f"a.json: .*{cause}"):
        covered_by(tmp_path / "a.json", ROW)


@pytest.mark.parametrize("over_dots", [False, True])
@pytest.mark.parametrize("colour", [(250, 250, 250), (255, 0, 0), (50, 50, 50)])
@pytest.mark.parametrize(
    ("side", "name"), [(160, "a.png"), (640, "a.png"), (500, "a.png"), (160, "a.jpg"), (480, "a.jpg")]
)
def test_a_picture_covers_what_its_line_covers(tmp_path, over_dots, colour, side, name):
    agreement = []
    for seed in range(4):
        stimulus = made(seed)
        line = outline_of(digit(seed + 1))
        pixels = np.dstack([render(stimulus.dots) * over_dots] * 3)
        pixels[line] = colour
        picture = Image.fromarray(255 - pixels if seed % 2 else pixels)
        picture.resize((side, side), Image.Resampling.BILINEAR if side == 500 else 0).save(tmp_path / name)
        agreement.append(iou_dots(stimulus, tmp_path / name, line))
    lossless = side in (160, 640) and name == "a.png"
    assert np.mean(agreement) >= ((0.98 if over_dots else 1) if lossless else 0.93)  # a dot can hide a bit of line


@pytest.mark.parametrize(("side", "name"), [(160, "a.png"), (160, "a.jpg"), (400, "a.jpg")])
def test_the_stimulus_alone_covers_nothing(tmp_path, side, name):
    Image.fromarray(render(made().dots)).resize((side, side)).save(tmp_path / name)
    assert covered_by(tmp_path / name, made()).size == 0


def test_the_pale_half_of_a_tracing_counts():
    picture = np.full((160, 160), 255, np.uint8)
    picture[50, 5:25] = 0
    picture[50, 25:55] = 215
    assert covered_by(picture, ROW).tolist() == [0, 1, 2, 3, 4]


def test_a_hairline_through_large_dots_in_a_large_picture():
    picture = np.zeros((1280, 1280), np.uint8)
    for centre in (ROW.dots * 8 + 4).tolist():
        cv2.circle(picture, centre, 26, 255, -1)
    cv2.line(picture, (30, 404), (285, 404), 255, 1)
    assert covered_by(picture, ROW).tolist() == [0, 1, 2]
