"""Each manipulation changes its one thing, and keeps what it promises to keep."""

from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from gensearch_core.errors import InputError
from gensearch_core.making import combine, make_constellation
from gensearch_study.experiments import manipulations as do
from gensearch_study.experiments.design import Basis, Source
from gensearch_study.experiments.gratings import enlarged, grating, line_ends
from tests.study.digits import drawn_digit

SQUARE = cv2.rectangle(np.zeros((28, 28), np.uint8), (6, 6), (21, 21), 255, -1)
sources = st.builds(
    lambda label, seed: Source(drawn_digit(label), label, 10, (seed, 0)), st.integers(0, 9), st.integers(0, 999)
)
few = settings(max_examples=12)


def as_set(dots):
    return set(map(tuple, dots.tolist()))


def everything(display):
    return as_set(display.dots) | as_set(display.distractors)


def intact(source):
    return do.spacing(source, 11)


@pytest.mark.parametrize("experiment", do.EXPERIMENTS.values(), ids=do.EXPERIMENTS)
def test_every_condition_is_seeded_and_makes_a_constellation_up_to_its_limits(experiment):
    ends = (
        experiment.with_values([f"{end:g}" for end in experiment.limits or ()]).conditions if experiment.limits else []
    )
    for condition in experiment.conditions + ends:
        first, again = (condition(Source(drawn_digit(3), 3, 10, (1, 0))) for _ in range(2))
        assert np.array_equal(first.shown(), again.shown())
        assert as_set(combine(first.dots, first.distractors, "made").dots) == everything(first)
    others = (condition(Source(drawn_digit(3), 3, 10, (seed, 0))).shown() for seed in range(2, 5))
    assert any(not np.array_equal(first.shown(), other) for other in others)
    assert len(
        {condition(Source(drawn_digit(3), 3, 10, (1, 0))).shown().tobytes() for condition in experiment.conditions}
    ) == len(experiment.conditions)


@few
@given(sources)
def test_no_manipulation_is_the_ordinary_constellation(source):
    noise = np.random.default_rng(np.random.SeedSequence(source.seed[0], spawn_key=(0,)))
    made = as_set(make_constellation(source.image, rng=noise).dots)
    unchanged = [intact(source), do.noise(source, 0.002), do.shuffle(source, 1), do.scramble(source, 0, "jitter")]
    unchanged += [do.rotation(source, 0), do.scale(source, 1), do.shift(source, 0), do.deletion(source, 0, "corners")]
    unchanged += [do.distractors(source, 0, "lines"), do.detection(source, 11, "object")]
    assert [everything(display) for display in unchanged] == [made] * len(unchanged)


@few
@given(sources)
def test_spacing_keeps_the_noise_and_noise_keeps_the_object(source):
    close = do.spacing(source, 9)
    far = do.spacing(source, 17)
    noisy = do.noise(source, 0.008)
    assert as_set(close.distractors) == as_set(far.distractors) < as_set(noisy.distractors)
    assert pdist(close.dots).min() > 9
    assert pdist(far.dots).min() > 17
    assert as_set(noisy.dots) == as_set(intact(source).dots)


@few
@given(sources, st.integers(4, 60))
def test_shuffling_keeps_the_number_of_dots_in_every_cell(source, side):
    before = everything(intact(source))
    after = everything(do.shuffle(source, side))
    assert Counter((x // side, y // side) for x, y in after) == Counter((x // side, y // side) for x, y in before)
    assert len(before & after) < len(before) / 3


@few
@given(sources)
def test_the_planted_dot_alone_moves_and_its_place_is_a_class(source):
    places = [tuple(do.shortcut(Source(SQUARE, label, 10, (7, 7)), "kept").distractors[-1]) for label in range(10)]
    kept, neutral, misleading = (do.shortcut(source, place) for place in ("kept", "neutral", "misleading"))
    cues = [tuple(display.distractors[-1]) for display in (kept, neutral, misleading)]
    assert len(set(places)) == 10
    assert cues[0] == places[source.label]
    assert cues[1] not in places
    assert cues[2] in set(places) - {cues[0]}
    assert everything(kept) - {cues[0]} == everything(neutral) - {cues[1]} == everything(misleading) - {cues[2]}
    assert cdist(kept.distractors[:-1], places).min() > 10


@few
@given(sources, st.integers(2, 20))
def test_fragments_and_jitter_move_every_dot_equally_far(source, distance):
    before = intact(source)
    groups = do.fragments(source.dots())
    rigid, loose = (do.scramble(source, distance, arm) for arm in ("fragments", "jitter"))
    assert len(everything(rigid)) == len(everything(loose)) == len(everything(before))
    moves = rigid.dots - np.vstack(groups), loose.dots - before.dots
    assert np.abs(np.hypot(*np.vstack(moves).T) - distance).max() <= 0.5
    ends = np.cumsum([len(group) for group in groups])[:-1]
    directions = [[len(as_set(part)) for part in np.split(each, ends)] for each in moves]
    assert max(directions[0]) == 1 < max(directions[1])


def test_as_many_dots_go_from_corners_as_from_straight_runs():
    source = Source(SQUARE, 0, 10, (0, 0))
    outline = np.argwhere(source.outline)
    corners = [(x, y) for x in (outline.min(), outline.max()) for y in (outline.min(), outline.max())]
    gone = [as_set(source.dots()) - as_set(do.deletion(source, 0.13, arm).dots) for arm in ("corners", "straights")]
    assert len(gone[0]) == len(gone[1]) == int(0.13 * len(source.dots())) > 0
    assert cdist(list(gone[0]), corners).min(axis=1).max() < 9 < cdist(list(gone[1]), corners).min()


@few
@given(sources)
def test_turned_scaled_and_shifted_dots_lie_on_that_outline_at_the_same_spacing(source):
    points = np.argwhere(source.outline)[:, ::-1] - 79.5
    turned = do.rotation(source, 90)
    small = do.scale(source, 0.6)
    moved = do.shift(source, 12)

    def gap(display, outline):
        return cdist(display.dots - 79.5, outline).min(axis=1).max()

    assert min(gap(turned, points[:, ::-1] * (sign, -sign)) for sign in (1, -1)) < 1
    assert gap(small, 0.6 * points) < 1
    (move,) = as_set(moved.dots - source.dots())
    assert abs(np.hypot(*move) - 12) <= 0.5
    for display in (turned, small, moved):
        assert pdist(display.dots).min() > 11
        assert as_set(display.distractors) == as_set(source.noise())


@few
@given(sources, st.integers(6, 60))
def test_lines_and_random_distractors_are_equally_many(source, count):
    lines, scattered = (do.distractors(source, count, arm) for arm in ("lines", "random"))
    before = everything(intact(source))
    assert len(everything(lines) - before) == len(everything(scattered) - before) == count
    assert before <= everything(lines) & everything(scattered)
    (step,) = as_set(np.diff(lines.distractors[-count:][:6], axis=0))
    assert abs(np.hypot(*step) - 12) <= 0.5
    assert len(as_set(np.diff(scattered.distractors[-count:][:6], axis=0))) > 1


@few
@given(sources, st.integers(9, 17))
def test_noise_alone_has_as_many_dots_and_none_of_the_object(source, level):
    present, absent = (do.detection(source, level, arm) for arm in ("object", "noise"))
    assert len(everything(present)) == len(everything(absent))
    assert len(absent.dots) == 0
    assert len(as_set(present.dots) & everything(absent)) <= 2


@pytest.mark.parametrize("vertical", [False, True])
@pytest.mark.parametrize(("period", "width"), [(4, 1), (4, 2), (8, 1), (12, 3), (16, 8)])
def test_a_grating_is_as_bright_inside_as_outside_and_its_lines_end_on_the_contour(period, width, vertical):
    picture = grating(SQUARE, period, width, vertical, phase=3)
    rows = picture.T if vertical else picture
    inside = rows[48:96, 80] > 0
    outside = rows[48:96, 5] > 0
    assert inside.sum() == outside.sum() == 48 * width // period
    assert np.array_equal(inside, np.roll(outside, period // 2))
    edge = np.argwhere(cv2.Canny((enlarged(SQUARE) > 127) * np.uint8(255), 40, 120))
    ends = line_ends(picture)
    assert cdist(ends, edge).min(axis=1).max() < 1.5
    assert abs(len(ends) - 4 * np.ptp(edge) / period) <= 3
    assert picture[ends[:, 1], ends[:, 0]].all()


def test_a_grating_that_cannot_be_half_a_period_out_is_refused():
    for period, width in ((5, 1), (4, 3)):
        with pytest.raises(InputError, match="even and at least twice the line width"):
            do.gratings(Source(SQUARE, 0, 10, (0, 0), Basis(line_width=width)), period, "vertical")
