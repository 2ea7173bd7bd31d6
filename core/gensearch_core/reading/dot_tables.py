"""From a list of dots, in a table or in memory, to constellations."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gensearch_core.constellation import CANVAS, Constellation, Frame, refuse_other_units
from gensearch_core.errors import InputError
from gensearch_core.outcome import Failure
from gensearch_core.reading.crops import Crop, frame_of
from gensearch_core.reading.dots import constellation_of
from gensearch_core.reading.files import blaming
from gensearch_core.reading.tables import read_points

_ASK_FOR_SIZE = "state the stimulus's size with --crop 0,0,W,H"
_LONGEST_NAME_PART = 60  # characters
# So many dots are expected to reach so far across the canvas. More dots that start at the origin must reach further.
_FEW_DOTS = 10
_REACH_OF_FEW = 0.5
_MANY_DOTS = 30
_REACH_OF_MANY = 0.8


def read_dot_table(path: Path, crop: Crop | None) -> Iterator[Constellation | Failure]:
    """Read the constellations that a table lists.

    Args:
        path: The table.
        crop: The stimulus's place, in the table's units. Without it, they are canvas pixels.

    Raises:
        InputError: The table as a whole cannot be used. One bad constellation among several is a Failure.
    """
    points, stimuli = read_points(path)
    if crop is None:
        _refuse_a_smaller_frame(points)
    rows_of = defaultdict(list)
    for row, stimulus in enumerate(stimuli):
        rows_of[stimulus].append(row)
    if len(rows_of) < 2:
        yield _constellation(path.stem, points, crop)
        return
    for stimulus, rows in rows_of.items():
        name = path.stem + "_" + re.sub(r"[^\w.-]+", "_", stimulus)[-_LONGEST_NAME_PART:]
        try:
            with blaming(f"{path}, stimulus {stimulus[:_LONGEST_NAME_PART]}"):
                item: Constellation | Failure = _constellation(name, points[rows], crop)
        except InputError as error:
            item = Failure(name, str(error))
        yield item


def constellation_at(name: str, points: np.ndarray, crop: Crop | None) -> Constellation:
    """Build a constellation from a float array of (x, y), with the checks that a table gets.

    Raises:
        InputError: The points are not on the canvas, or in the crop's units. The message gives only the cause.
    """
    if not np.isfinite(points).all():
        raise InputError("has dots that are not numbers (NaN or infinite)")
    if crop is None:
        _refuse_a_smaller_frame(points)
    return _constellation(name, points, crop)


def _constellation(name: str, points: np.ndarray, crop: Crop | None) -> Constellation:
    """The dots keep their order, and one that is listed twice counts once."""
    if crop is not None:
        frame = frame_of(crop)
        if frame.scale >= 1 or abs(points).max(initial=0) <= 1:  # Other small numbers suit a frame that is small.
            refuse_other_units(points)
        in_frame = points - (frame.left, frame.top)
        points = points[((in_frame >= -0.5) & (in_frame <= (frame.width, frame.height))).all(axis=1)]
        return constellation_of(name, points[np.sort(frame.raster_order(points))], frame)

    dots = np.rint(points) + 0.0  # Adding zero turns -0 into 0.
    is_outside = ((dots < 0) | (dots >= CANVAS)).any(axis=1)
    if is_outside.any():
        x, y = dots[is_outside.argmax()]
        advice = f"; {_ASK_FOR_SIZE}" if dots.min() >= 0 else ""
        raise InputError(f"the dot at ({x:g}, {y:g}) is off the canvas, which runs from 0 to {CANVAS - 1}{advice}")
    _, first_listings = np.unique(dots[:, 1] * CANVAS + dots[:, 0], return_index=True)
    return constellation_of(name, dots[np.sort(first_listings)], Frame())


def _refuse_a_smaller_frame(points: np.ndarray) -> None:
    """Dots that stop well short of the canvas's far edges were measured on a smaller picture."""
    refuse_other_units(points)
    if len(points) < _FEW_DOTS or points.min() < -0.5:
        return
    reach = points.max()
    are_many_from_origin = len(points) >= _MANY_DOTS and points.min(axis=0).max() < reach / 8
    if reach <= (_REACH_OF_MANY if are_many_from_origin else _REACH_OF_FEW) * CANVAS:
        raise InputError(f"has no coordinate above {reach:g}, on a canvas of {CANVAS} pixels; {_ASK_FOR_SIZE}")
