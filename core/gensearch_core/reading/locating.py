"""Finds the stimulus in a picture that may show more, such as a slide or a screenshot. In doubt, it asks for a crop."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gensearch_core.constellation import CANVAS, Frame
from gensearch_core.errors import InputError
from gensearch_core.imaging import Boxes, find_marks
from gensearch_core.reading.centres import centres_in, cross_centres
from gensearch_core.reading.crops import ASK_FOR_CROP, as_flag, cut
from gensearch_core.reading.ink import INKED, refuse_countless_marks, sharpest_ink_of
from gensearch_core.reading.layout import panels_in, rows_between_texts

_USUAL_SIDES = (CANVAS, 2 * CANVAS)  # of the paper's stimuli, and of the published data set's
_FEWEST_IN_A_PANEL = 10  # dots
_FEWEST_TO_JUDGE_SPREAD = 20  # dots
_NEARLY_SQUARE = 1.05  # the longer side over the shorter
# These are shares of the picture's longer side.
_LEAST_SPAN_IN_SQUARE = 0.75  # of noisy dots
_LEAST_SPAN_IN_OBLONG = 0.8
_LEAST_SPAN_OF_OBJECT = 0.5  # of dots without noise
_WIDEST_GAP = 0.15  # A wider one lies between two stimuli, or before a pointer or a label.
_TOO_CLOSE_FOR_NOISE = 0.002  # a probability
_SPACING_SAMPLES = 200


class Located(NamedTuple):
    """A stimulus in a picture. Both fields are in the picture's pixels."""

    centres: np.ndarray  # (dots, 2), as x and y
    frame: Frame


def locate_stimulus(pixels: np.ndarray) -> Located:
    """Find the one stimulus in a picture, and its dots.

    Args:
        pixels: Grey, RGB or RGBA, of any depth.

    Raises:
        InputError: It shows no stimulus, several, or one whose edges cannot be told.
    """
    refuse_countless_marks(pixels)
    try:
        return _on_one_ground(pixels)
    except InputError:
        stimuli = _in_panels(pixels)
        if not stimuli:
            raise
    if len(stimuli) > 1:
        raise InputError(f"shows {len(stimuli)} stimuli; choose one, as with --crop {as_flag(stimuli[0].frame)}")
    return stimuli[0]


def _in_panels(pixels: np.ndarray) -> list[Located]:
    """The stimuli that lie on rectangles of their own colour."""
    stimuli = []
    for panel in panels_in(pixels):
        try:
            centres, frame = _on_one_ground(cut(pixels, panel))
        except InputError:
            continue
        if len(centres) >= _FEWEST_IN_A_PANEL:
            frame = replace(frame, left=frame.left + panel.left, top=frame.top + panel.top)
            stimuli.append(Located(centres + np.array([panel.left, panel.top]), frame))
    return stimuli


def _on_one_ground(pixels: np.ndarray) -> Located:
    """The stimulus in a picture whose ground has one colour, so that only the dots show where the stimulus ends."""
    height, width = pixels.shape[:2]
    whole = Frame(width, height)
    if max(width, height) <= CANVAS:
        return Located(centres_in(pixels), whole)

    # Leave out any title and caption. If there is none, and the dots reach the edges, the stimulus is the picture.
    ink = sharpest_ink_of(pixels)
    inked = ink > INKED * ink.max()
    boxes = find_marks(inked).boxes
    top, bottom = rows_between_texts(boxes, height)
    has_text = (top, bottom) != (0, height) and cross_centres(inked) is None
    if has_text:
        centres = centres_in(pixels[top:bottom]) + np.array([0, top])
        # A title adds rows to a square, so the square ends at the other edge, or lies between a title and a caption.
        candidates = [Frame(width, width, 0, start) for start in (height - width, 0, (height - width) // 2)]
    else:
        centres = centres_in(pixels)
        is_enlarged_canvas = width == height == CANVAS * _zoom_of_crosses(boxes)
        if is_enlarged_canvas or not _leaves_a_margin(centres, whole):
            return Located(centres, whole)
        top = 0
        bottom = height
        candidates = []

    # Take the first square that lies clear of the text, and that the dots fill.
    candidates += _centred_squares(boxes.select((boxes.top >= top) & (boxes.top < bottom)), whole)
    for square in candidates:
        is_clear_of_text = square.left >= 0 and top <= square.top <= bottom - square.height
        if is_clear_of_text and _is_filled(square, centres):
            return Located(centres_in(cut(pixels, square)) + np.array([square.left, square.top]), square)

    least = np.rint(centres.min(axis=0)).astype(int)
    most = np.rint(centres.max(axis=0)).astype(int)
    span = f"x {least[0]} to {most[0]}, y {least[1]} to {most[1]}"
    raise InputError(f"shows more than the stimulus, whose edges cannot be seen (dots at {span}); {ASK_FOR_CROP}")


def _centred_squares(boxes: Boxes, whole: Frame) -> list[Frame]:
    """Where an experiment would show a stimulus of a usual size, which is in the middle of the screen."""
    zoom = _zoom_of_crosses(boxes)
    sides = [zoom * side for side in _USUAL_SIDES] if zoom else []
    return [Frame(side, side, (whole.width - side) // 2, (whole.height - side) // 2) for side in sides]


def _zoom_of_crosses(boxes: Boxes) -> int:
    """How many times the standard dot, of 5 pixels in a box of 3 by 3, was enlarged. 0 for dots of another shape."""
    width, height, area = np.median([boxes.width, boxes.height, boxes.area], axis=1)
    zoom = int(width) // 3
    return zoom if (width, height, area) == (3 * zoom, 3 * zoom, 5 * zoom**2) else 0


def _is_filled(square: Frame, centres: np.ndarray) -> bool:
    """Whether all the dots lie in a square, and reach across most of it."""
    places = square.to_canvas(centres)
    are_inside = places.min() > -1 and places.max() < CANVAS
    return bool(are_inside and np.ptp(places, axis=0).max() > _LEAST_SPAN_IN_SQUARE * CANVAS)


def _leaves_a_margin(centres: np.ndarray, whole: Frame) -> bool:
    """Whether the picture is larger than the stimulus. Noise reaches every edge of one, but an object need not."""
    if len(centres) < _FEWEST_TO_JUDGE_SPREAD:
        return False
    sides = np.array([whole.width, whole.height])
    spans = np.ptp(centres, axis=0) / sides
    if sides.max() < _NEARLY_SQUARE * sides.min():
        return bool(spans.max() < _LEAST_SPAN_IN_SQUARE and _is_noisy(centres))
    long_axis = sides.argmax()
    span = spans[long_axis]
    widest_gap = np.diff(np.sort(centres[:, long_axis])).max() / sides.max()
    if not _is_noisy(centres):
        return bool(span - widest_gap < _LEAST_SPAN_OF_OBJECT)
    return bool(span < _LEAST_SPAN_IN_OBLONG or widest_gap > _WIDEST_GAP or _ends_in_a_label(centres, sides))


def _ends_in_a_label(centres: np.ndarray, sides: np.ndarray) -> bool:
    """Whether the marks beyond a square, at either end of an oblong picture, are too close together for noise."""
    along = centres[:, sides.argmax()]
    across = centres[:, sides.argmin()]
    excess = sides.max() - sides.min()
    for margin in (excess, excess / 2):  # The square is at one end, or in the middle.
        for in_margin in (along < margin - 2, along > sides.max() - margin + 1):
            count = int(in_margin.sum())
            if count > 2:
                # This is about the chance that so many uniform points fall within so small a share of a line.
                share = np.ptp(across[in_margin]) / sides.min()
                if count * share ** (count - 1) < _TOO_CLOSE_FOR_NOISE:
                    return True
    return False


def _is_noisy(centres: np.ndarray) -> bool:
    """Whether the distances to the nearest neighbour vary. An object's own dots are evenly spaced."""
    sample = centres[:: len(centres) // _SPACING_SAMPLES + 1]
    distances = np.linalg.norm(sample[:, None] - centres, axis=2)
    to_nearest = np.partition(distances, 1, axis=1)[:, 1]  # The smallest is each dot's distance to itself.
    low, median, high = np.quantile(to_nearest, [0.1, 0.5, 0.9])
    return bool(low < 0.7 * median or high > 1.7 * median)
