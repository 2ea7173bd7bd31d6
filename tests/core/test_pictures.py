"""The quick drawing against a plain one, in which Pillow blends true colours."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from gensearch_core.constellation import CANVAS
from gensearch_core.outline import squared_distances
from gensearch_core.pose import Pose
from gensearch_core.showing import painting, pictures
from gensearch_core.solution import Candidate
from tests.core.test_results import made_up_solution


def colours(pixels):
    return painting.PALETTE[pixels].astype(int)


@pytest.mark.parametrize("ink", [painting.DOT, painting.COVERED_DOT])
def test_discs_agree_with_plain_blending(ink):
    centres = np.random.default_rng(0).integers(4 * 6, 4 * 54, (40, 2)) / 4
    pixels = painting.filled((60, 70), painting.SKY)
    painting.stamp(pixels, centres @ [1, 1j], painting.Brush(2.8), ink)
    y, x = np.mgrid[:60, :70] + 0.5
    opacity = sum((3.3 - np.hypot(x - left, y - top)).clip(0, 1) for left, top in centres).clip(0, 1)
    plain = painting.SKY + opacity[..., None] * np.subtract(ink, painting.SKY)
    assert abs(colours(pixels) - plain).max() <= 24  # half a step of opacity, and a little


@pytest.mark.parametrize("text", ["confidence 91%, 35 dots", "jiffy_(T-shirt/top)", "é漢"])
def test_text_agrees_with_pillows(text):
    pixels = painting.filled((40, 300), painting.PAGE)
    plain = Image.new("RGB", (300, 40), painting.PAGE)
    painting.write(pixels, (10, 5), text, 22, 280)
    ImageDraw.Draw(plain).text((10, 5), text, painting.TEXT, ImageFont.load_default(22))
    assert (abs(colours(pixels) - np.asarray(plain)).max(axis=2) > 24).mean() < 0.002


def test_long_text_stays_in_its_room():
    pixels = painting.filled((40, 300), painting.PAGE)
    painting.write(pixels, (10, 5), "W" * 500, 22, 100)
    assert 80 < np.flatnonzero((pixels != pixels[0, 0]).any(axis=0)).max() <= 110


@pytest.mark.parametrize("size", [pictures.THUMBNAIL, pictures.PANEL])
@pytest.mark.parametrize("pose", [Pose(), Pose(30, -40, 1.4, 25), Pose(-9, 4, 0.6, -170)])
def test_the_drawn_outline_is_the_candidates_even_where_it_leaves_the_canvas(size, pose):
    image = np.pad(np.full((16, 9), 255, np.uint8), ((3, 9), (14, 5)))
    candidate = Candidate(np.zeros(1), image, np.array([], int), 0.0, 0, (40, 120), pose)
    is_line = np.asarray(pictures.panel(np.array([[0, 159]]), candidate, size))[..., 2] > 140
    is_line[-8:, :8] = False  # the dot
    drawn = ((np.argwhere(is_line)[:, ::-1] + 0.5) * CANVAS / size).astype(int)
    canvas = np.zeros((CANVAS, CANVAS), bool)
    canvas[drawn[:, 1], drawn[:, 0]] = True
    assert squared_distances(candidate.outline, drawn, 4).max() <= 8
    assert squared_distances(canvas, np.argwhere(candidate.outline)[:, ::-1], 4).max() <= 5


def test_polylines_agree_with_pillows():
    lines = [[(10, 10), (10, 10), (150, 40.5), (80, 150)], [(5, 5)], [(30, 100), (30, 120)]]
    candidate = Candidate(np.zeros(1), np.zeros((CANVAS, CANVAS), bool), np.array([], int), 0.0, 0, (40, 120))
    quick = np.asarray(pictures.panel(np.array([[10, 10]]), candidate, 320, lines))[..., 2] > 135
    plain = np.asarray(pictures.drawn_lines(lines, 320, 2)) > 127
    assert (quick & plain).sum() / (quick | plain).sum() > 0.7


@pytest.mark.parametrize("generations", [1, 2, 5, 15])
def test_the_strip_has_as_many_thumbnails_as_the_history_allows(generations):
    pixels = colours(np.asarray(pictures.solution_picture(made_up_solution(generations=generations))))
    corners = pixels[
        pictures.HEADER + pictures.PANEL + pictures.GAP, pictures.MARGIN :: pictures.THUMBNAIL + pictures.GAP
    ]
    assert (corners == painting.SKY).all(axis=1).sum() == min(generations, pictures.STRIP)


@pytest.mark.parametrize("dots", [[(0, 0), (159, 159), (0, 159)], [(80, 80)] * 3])
def test_dots_on_the_edge_and_an_empty_outline_stay_inside_their_panels(dots):
    solution = made_up_solution()
    history = tuple(replace(each, images=each.images * 0) for each in solution.history)
    solution = replace(solution, constellation=replace(solution.constellation, dots=dots), history=history)
    pixels = colours(np.asarray(pictures.solution_picture(solution)))[pictures.HEADER - 2 :][: pictures.PANEL + 4]
    between = pixels[:, pictures.MARGIN + pictures.PANEL :][:, : pictures.GAP]
    assert (between == painting.PAGE).all() and (pixels[[0, 1, -2, -1]] == painting.PAGE).all()
