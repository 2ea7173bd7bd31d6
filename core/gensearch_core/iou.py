"""How far two drawings of one constellation pass through the same dots, as intersection over union (IOU)."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gensearch_core.constellation import CANVAS, Constellation
from gensearch_core.errors import InputError
from gensearch_core.outcome import Candidate, Outcome, Overlap
from gensearch_core.outline import covered_dots
from gensearch_core.reading import Source, read
from gensearch_core.reading.drawings import line_through, read_drawing
from gensearch_core.reading.files import blaming
from gensearch_core.reading.tracings import line_in_picture

_CHANNEL_AXES = ((), (1,), (3,), (4,))
_MOST_CHANNELS = 4


class Truth:
    """The type of TRUTH, the drawing that covers exactly the constellation's true dots."""

    def __repr__(self) -> str:
        return "TRUTH"


TRUTH = Truth()

_Line: TypeAlias = str | PathLike[str] | Sequence[ArrayLike] | np.ndarray | Candidate | Outcome
Drawing: TypeAlias = _Line | Truth


def iou_dots(constellation: Source, a: Drawing, b: Drawing) -> float | None:
    """Divide the dots that both drawings cover by the dots that either covers.

    A drawing covers a dot if its line comes closer than 3 pixels.

    Args:
        constellation: A Constellation, or anything that `read` takes.
        a: A drawing. This may be the path of a picture, an SVG or a file of strokes; a list of polylines, each a list
            of (x, y) in canvas pixels; a boolean canvas or a picture's pixels; or a Solution or Candidate.
        b: The other drawing.

    Returns:
        A number from 0 to 1, or None if neither drawing covers a dot.

    Raises:
        InputError: The constellation or a drawing cannot be read.

    Example:
        >>> dots = [(10, 50), (20, 50), (30, 50), (40, 50)]
        >>> iou_dots(dots, [[(10, 50), (30, 50)]], [[(20, 50), (40, 50)]])
        0.5
    """
    stimulus = read(constellation)
    return overlap(covered_by(a, stimulus), covered_by(b, stimulus)).iou_dots


def iou_mistakes(constellation: Source, a: Drawing, b: Drawing, truth: Drawing | None = None) -> float | None:
    """Measure the IOU on the noise dots alone, which shows whether two drawings make the same mistakes.

    Args:
        constellation: A Constellation, or anything that `read` takes.
        a: A drawing, as for `iou_dots`.
        b: The other drawing.
        truth: The true outline, as a drawing. By default, the constellation's own true dots are used.

    Returns:
        A number from 0 to 1, or None if neither drawing covers a noise dot.

    Raises:
        InputError: The constellation or a drawing cannot be read, or the true dots are not known.

    Example:
        >>> dots = [(10, 50), (20, 50), (30, 50), (40, 50)]
        >>> iou_mistakes(dots, [[(10, 50), (30, 50)]], [[(20, 50), (40, 50)]], truth=[[(10, 50), (20, 50)]])
        0.5
    """
    stimulus = read(constellation)
    covered_a = covered_by(a, stimulus)
    covered_b = covered_by(b, stimulus)
    true_dots = covered_by(TRUTH if truth is None else truth, stimulus)
    return overlap(covered_a, covered_b, true_dots).iou_mistakes


def covered_by(drawing: Drawing, constellation: Constellation) -> np.ndarray:
    """Find the dots that a drawing covers.

    Args:
        drawing: As for `iou_dots`, or TRUTH.
        constellation: What it is a drawing of.

    Returns:
        The indices of the dots, in order.

    Raises:
        InputError: The drawing cannot be read, or is TRUTH and the true dots are not known.
    """
    if not isinstance(drawing, Truth):
        return covered_dots(_line_of(drawing, constellation.dots), constellation.dots)
    if constellation.true_dots is None:
        raise InputError(f"{constellation.name}: its true dots are not known; give the true outline as a drawing")
    return constellation.true_dots


def overlap(covered_a: np.ndarray, covered_b: np.ndarray, true_dots: np.ndarray | None = None) -> Overlap:
    """Give both IOUs, from the indices of the dots that each drawing covers and, if known, of the true dots."""
    a = set(np.asarray(covered_a).tolist())
    b = set(np.asarray(covered_b).tolist())
    if true_dots is None:
        return Overlap(_iou(a, b), None)
    truth = set(np.asarray(true_dots).tolist())
    return Overlap(_iou(a, b), _iou(a - truth, b - truth))


def _iou(a: set[int], b: set[int]) -> float | None:
    return len(a & b) / len(a | b) if a or b else None


def _line_of(drawing: _Line, dots: np.ndarray) -> np.ndarray:
    """Any kind of drawing as a boolean canvas."""
    if isinstance(drawing, Outcome):
        return drawing.best.outline
    if isinstance(drawing, Candidate):
        return drawing.outline
    if isinstance(drawing, str | PathLike):
        return read_drawing(Path(drawing), dots)
    with blaming("drawing"):
        if isinstance(drawing, np.ndarray) and drawing.ndim in (2, 3) and drawing.shape[-1] != 2 and drawing.size:
            return _line_in_array(drawing, dots)
        return line_through(drawing)


def _line_in_array(pixels: np.ndarray, dots: np.ndarray) -> np.ndarray:
    if pixels.dtype == bool and pixels.shape == (CANVAS, CANVAS):
        return pixels
    if min(pixels.shape[:2]) <= _MOST_CHANNELS or pixels.shape[2:] not in _CHANNEL_AXES:
        raise InputError(f"an array of shape {pixels.shape} is neither a picture nor polylines")
    return line_in_picture(pixels, dots)
