"""Finds the canvas in a screenshot of a drawing. The stimulus's dots, if they show, give its place and size."""

import numpy as np

from gensearch_core.constellation import CANVAS, Frame
from gensearch_core.errors import InputError
from gensearch_core.imaging import dilated, find_marks, square
from gensearch_core.reading.crops import cut
from gensearch_core.reading.ink import sharpest_ink_of
from gensearch_core.reading.layout import panels_in

_MARK_INK = 0.3  # of the strongest ink
_MOST_ELONGATED = 1.4  # a mark's longer side over its shorter
_LONGEST_MARK = 1 / 15  # of the picture
_FEWEST_MARKS = 8
_MOST_MARKS = 1_500
_MOST_VOTERS = 200  # marks
_DIRECTIONS = 8  # A pair of far dots is looked for in each, since the line may hide some.
_NEAR = 1.3  # canvas pixels, from a mark to its dot
_SMALLEST_GUESS = 0.5  # picture pixels for each canvas pixel
_SMALLEST_SCALE = 0.4  # the same, once the guess is refined
_LARGEST_CANVAS = 1.3  # of the picture, since a screenshot may cut the canvas
_LEAST_MATCHED = 0.7  # of the marks on the canvas must be dots
_BORDER = 2  # pixels around the canvas in the map of votes; the outer ones stand for all that lies beyond


def canvas_ink(pixels: np.ndarray, dots: np.ndarray) -> np.ndarray:
    """The ink of the part of a picture that shows the canvas.

    Args:
        pixels: A drawing, with or without the stimulus beneath it.
        dots: The stimulus's, on the canvas.

    Raises:
        InputError: The picture neither shows the dots nor has the stimulus's shape.
    """
    ink = sharpest_ink_of(pixels)
    height, width = ink.shape
    whole = Frame(width, height)

    # The usual picture is the canvas itself.
    marks = _dot_like_marks(ink)
    _, gaps = _nearest_dots(whole.to_canvas(marks), dots)
    marks_in_place = (gaps < 2 * _NEAR).sum()
    if not ink.any() or marks_in_place > max(0.8 * len(marks), _FEWEST_MARKS):
        return ink

    # Otherwise look for the dots: in the whole picture, and then in each rectangle that has its own ground.
    frame = _register(marks, dots, max(ink.shape))
    if frame:
        return _cut_square(ink, frame)
    for panel in panels_in(pixels) if max(ink.shape) > CANVAS else ():
        panel_ink = sharpest_ink_of(cut(pixels, panel))
        frame = _register(_dot_like_marks(panel_ink), dots, max(panel_ink.shape))
        if frame:
            return _cut_square(panel_ink, frame)

    # No dots show, so the picture is taken as the canvas unless its shape speaks against that.
    half_size = np.array([width, height]) / whole.scale / 2
    leaves_out_dots = (abs(dots - (CANVAS - 1) / 2) > half_size + 3).any()
    shows_other_dots = len(marks) > max(0.8 * len(dots), 30) and marks_in_place < 0.3 * len(marks)
    if leaves_out_dots or (shows_other_dots and width != height):
        raise InputError("does not have the stimulus's shape or show its dots; cut the picture to the stimulus's edges")
    return ink


def _dot_like_marks(ink: np.ndarray) -> np.ndarray:
    """The (x, y) of the middles of the small, compact marks."""
    boxes = find_marks(ink > _MARK_INK * ink.max()).boxes
    is_compact = boxes.length <= _MOST_ELONGATED * np.minimum(boxes.width, boxes.height) + 1
    is_small = boxes.length < _LONGEST_MARK * max(ink.shape)
    boxes = boxes.select(np.flatnonzero(is_compact & is_small)[:_MOST_MARKS])
    return np.column_stack([boxes.left + (boxes.width - 1) / 2, boxes.top + (boxes.height - 1) / 2])


def _register(marks: np.ndarray, dots: np.ndarray, picture_side: int) -> Frame | None:
    """Find the frame in which the marks are the dots.

    Two dots that lie far apart are chosen. Any two marks that lie in the same direction from each other give a guess
    at the scale and the origin. The other marks vote for the guess that puts most of them on dots.
    """
    if min(len(marks), len(dots)) < _FEWEST_MARKS:
        return None
    is_near_dot = np.zeros((CANVAS + 2 * _BORDER,) * 2, bool)
    is_near_dot[dots[:, 1] + _BORDER, dots[:, 0] + _BORDER] = True
    is_near_dot = dilated(is_near_dot, square(3))
    mark_steps = marks - marks[:, None]  # from each mark to each other
    voters = marks[:: len(marks) // _MOST_VOTERS + 1]
    largest_scale = _LARGEST_CANVAS * picture_side / CANVAS

    for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
        # The outermost dots may be cut by the border, so take the second from each end.
        order = np.argsort(dots @ (np.cos(angle), np.sin(angle)))
        first_dot = dots[order[1]]
        dot_step = dots[order[-2]] - first_dot
        if not dot_step.any():
            continue

        first_marks, scales = _guesses(mark_steps, dot_step, largest_scale)
        if not len(first_marks):
            continue

        # Put the voters on the canvas as each guess would, and count those that land near a dot.
        places = (voters - marks[first_marks, None]) / scales[:, None, None] + first_dot
        x, y = np.rint(places + _BORDER).clip(0, len(is_near_dot) - 1).astype(np.int16).T
        best = is_near_dot[y, x].sum(axis=0).argmax()

        origin = marks[first_marks[best]] - scales[best] * first_dot
        frame = _refine(marks, dots, scales[best], origin)
        if frame:
            return frame
    return None


def _guesses(mark_steps: np.ndarray, dot_step: np.ndarray, largest_scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Find the pairs of marks that could be two dots which lie `dot_step` apart.

    Returns:
        The index of each pair's first mark, and the scale that the pair implies.
    """
    scales = mark_steps @ dot_step / (dot_step @ dot_step)
    sideways = abs(mark_steps @ (dot_step[1], -dot_step[0])) / np.hypot(*dot_step)
    is_plausible = (scales > _SMALLEST_GUESS) & (scales < largest_scale) & (sideways < _NEAR * scales)
    first_marks, second_marks = np.nonzero(is_plausible)
    return first_marks, scales[first_marks, second_marks]


def _refine(marks: np.ndarray, dots: np.ndarray, scale: float, origin: np.ndarray) -> Frame | None:
    """Fit mark = origin + scale * dot by least squares, to ever closer matches. None if too few marks match."""
    for tolerance in (2 * _NEAR, _NEAR, _NEAR / 1.5):
        places = (marks - origin) / scale
        nearest, gaps = _nearest_dots(places, dots)
        is_matched = gaps < tolerance
        if len(set(nearest[is_matched])) < max(_FEWEST_MARKS, len(dots) / 5):
            return None
        matched_marks = marks[is_matched]
        matched_dots = dots[nearest[is_matched]]
        centred_dots = matched_dots - matched_dots.mean(axis=0)
        scale = (matched_marks * centred_dots).sum() / (centred_dots**2).sum()
        origin = matched_marks.mean(axis=0) - scale * matched_dots.mean(axis=0)

    marks_on_canvas = ((places > -1) & (places < CANVAS)).all(axis=1).sum()
    if scale < _SMALLEST_SCALE or is_matched.sum() < _LEAST_MATCHED * marks_on_canvas:
        return None
    side = round(scale * CANVAS)
    centre = origin + scale * (CANVAS - 1) / 2
    left, top = np.rint(centre - (side - 1) / 2).astype(int).tolist()
    return Frame(side, side, left, top)


def _nearest_dots(places: np.ndarray, dots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the index of the nearest dot and the distance to it."""
    gaps = np.hypot(places[:, :1] - dots[:, 0], places[:, 1:] - dots[:, 1])
    return gaps.argmin(axis=1), gaps.min(axis=1)


def _cut_square(ink: np.ndarray, frame: Frame) -> np.ndarray:
    """The ink inside a frame, with none where the frame reaches past the picture's edge."""
    left = max(frame.left, 0)
    top = max(frame.top, 0)
    part = ink[top : frame.top + frame.height, left : frame.left + frame.width]
    result = np.zeros((frame.height, frame.width), np.float32)
    result[top - frame.top :, left - frame.left :][: part.shape[0], : part.shape[1]] = part
    return result
