"""From the rows of a set's arrays to constellations, whatever kind of file they came from."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from gensearch_core.constellation import Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.imaging import CROSS, eroded
from gensearch_core.making import render
from gensearch_core.outcome import Failure
from gensearch_core.reading.centres import centres_in
from gensearch_core.reading.dots import Recorded, constellation_of
from gensearch_core.reading.files import blaming
from gensearch_core.sets import name_at

# One stimulus's part of each array, by the array's name. Only "images" is always there.
Row = dict[str, np.ndarray]

_UNKNOWN_LABEL = -1
_LARGEST_LABEL = 2**31 - 1
_MOST_CHANNELS = 4


def read_rows(
    path: Path,
    rows: Iterable[Row],
    class_names: Sequence[str] = (),
    true_names: Sequence[str] = (),
    first_label: int = 0,
) -> Iterator[Constellation | Failure]:
    """Read each row of a set. A bad one is a Failure.

    Args:
        path: The set's file, which gives the names.
        rows: The arrays, a row at a time.
        class_names: The name of each label.
        true_names: The name of each row's class. It goes before the name of its label.
        first_label: The label that stands for the first class. It is subtracted, so that labels count from 0.
    """
    for number, row in enumerate(rows):
        name = f"{path.stem}_{number}"
        try:
            with blaming(f"{path}, row {number}"):
                label = _label(float(row["labels"].item()), first_label) if "labels" in row else None
                true_name = name_at(true_names, number) or name_at(class_names, label)
                item: Constellation | Failure = _constellation(name, row, Recorded(label, true_name))
        except InputError as error:
            item = Failure(name, str(error))
        yield item


def first_label_of(labels: np.ndarray, class_count: int) -> int | None:
    """Tell whether labels count from 0 or from 1, which a label of 0, or one past the last name, shows.

    Args:
        labels: Of all the rows.
        class_count: How many class names the set has.

    Returns:
        0 or 1, or None if both fit. Without names, labels are taken as they are, which gives 0.
    """
    known = labels[labels >= 0]
    if not class_count or not known.size or known.min() == 0 or known.max() > class_count:
        return 0
    return 1 if known.max() == class_count else None


def _label(value: float, first_label: int) -> int | None:
    if math.isnan(value) or value == _UNKNOWN_LABEL:
        return None
    if not value.is_integer() or not first_label <= value <= _LARGEST_LABEL:
        raise InputError(f"its label must be a class's number, got {value:g}")
    return int(value) - first_label


def _constellation(name: str, row: Row, recorded: Recorded) -> Constellation:
    pixels = _channels_last(row["images"])
    frame = _frame_of(pixels)
    exact_points = _exact_points(row, frame)
    if exact_points is None:
        centres = centres_in(pixels)
        points = centres[frame.raster_order(centres)]
    else:
        points = exact_points
    if "dotted" in row:
        dotted = _channels_last(row["dotted"])
        true_points = _true_points(dotted, exact_points if dotted.shape == pixels.shape else None)
        recorded = recorded._replace(points=frame.to_file(_frame_of(dotted).to_canvas(true_points)))
    return constellation_of(name, points, frame, recorded)


def _channels_last(image: np.ndarray) -> np.ndarray:
    return np.moveaxis(image, 0, 2) if image.ndim == 3 and image.shape[2] > _MOST_CHANNELS else image


def _frame_of(pixels: np.ndarray) -> Frame:
    return Frame(width=pixels.shape[1], height=pixels.shape[0])


def _exact_points(row: Row, frame: Frame) -> np.ndarray | None:
    """The dots that a set of ours lists, unless its image has been changed since."""
    points = row.get("points", row.get("dots"))
    if points is None or points.shape[1:] != (2,):
        return None
    size = (frame.width, frame.height)
    points = points[((points >= 0) & (points < size)).all(axis=1)].astype(int)  # Short rows are padded with -1.
    return points if len(points) and np.array_equal(render(points, size), row["images"]) else None


def _true_points(dotted: np.ndarray, exact_points: np.ndarray | None) -> np.ndarray:
    """The dots in a noise-free image. Those that are so close that they look like a line are picked from the list."""
    if exact_points is not None:
        has_cross = eroded(dotted > 0, CROSS)
        drawn: np.ndarray = exact_points[has_cross[exact_points[:, 1], exact_points[:, 0]]]
        if np.array_equal(render(drawn, (dotted.shape[1], dotted.shape[0])), dotted):
            return drawn
    is_blank = dotted.min() == dotted.max()
    return np.empty((0, 2)) if is_blank else centres_in(dotted)
