"""Reads what a program has in hand: an array, a tensor, a Pillow image, bytes, an open file or a list of (x, y).

Tensors and data frames are recognised by their attributes, so that neither torch nor pandas is imported.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from PIL import Image

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES
from gensearch_core.reading.crops import Crop
from gensearch_core.reading.dot_tables import constellation_at
from gensearch_core.reading.dots import constellation_in
from gensearch_core.reading.grouping import Column, stimulus_of_each_row
from gensearch_core.reading.ink import ink_of
from gensearch_core.reading.pictures import check_size, decode_pixels, pixels_of

_BYTES = (bytes, bytearray, memoryview)
_CHANNELS = (1, 3, 4)
_SHARED_INK = 0.95  # of the marks are in all colours of one picture. Stimuli of one object share fewer than that.


def is_one(value: Any) -> bool:
    """Whether a value is one stimulus, and not a batch. What can be neither counts as one, and then fails as one."""
    if isinstance(value, (*_BYTES, Image.Image, zip)) or hasattr(value, "read") or _is_table(value):
        return True
    if hasattr(value, "shape"):
        dimensions = len(value.shape)
        if dimensions == 1:
            return _is_row_of_numbers(value)  # Otherwise it is a column of paths, or of stimuli.
        return dimensions < 3 or (dimensions == 3 and _is_one_picture(_as_array(value)))
    if isinstance(value, list | tuple | set):
        first = _first(value)
        return _is_number(first) or _is_row_of_numbers(first) or _is_row_of_colours(first) or _is_named_dot(first)
    is_sequence = hasattr(value, "__getitem__") and hasattr(value, "__len__")
    return not (is_sequence or hasattr(value, "__iter__"))


def members_of(batch: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The name and value of each member of a batch.

    Args:
        batch: A mapping, or anything that can be iterated or indexed. Of the pair (pictures, labels) that a data set
            or its loader gives, only the pictures count.
        name: The batch's own name. Members that have none get this and their number.
    """
    if isinstance(batch, Mapping):
        return ((str(key), member) for key, member in batch.items())
    if isinstance(batch, list | tuple) and len(batch) == 2 and _are_labels_of(batch[0], batch[1]):
        return iter([(name, batch[0])])
    members = batch if hasattr(batch, "__iter__") else (batch[place] for place in range(len(batch)))
    return ((f"{name}_{place}", member) for place, member in enumerate(members))


def read_value(value: Any, name: str, crop: Crop | None) -> Constellation:
    """Read a value for which `is_one` holds.

    Raises:
        InputError: It is no constellation. The message gives only the cause.
    """
    if isinstance(value, Image.Image):
        return constellation_in(pixels_of(value), name, crop)
    if hasattr(value, "read"):
        value = _content_of(value)
    if isinstance(value, _BYTES):
        if len(value) > MAX_FILE_BYTES:
            raise InputError(f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        return constellation_in(decode_pixels(bytes(value)), name, crop)
    array = _as_array(_as_rows(value))
    if not array.size:
        raise InputError("has no dots")
    if array.ndim == 2 and array.shape[1] == 2:
        return constellation_at(name, array.astype(float), crop)
    return constellation_in(_as_pixels(array), name, crop)


def _content_of(file: Any) -> bytes:
    try:
        data = file.read(MAX_FILE_BYTES + 1)
    except UnicodeDecodeError:
        data = None
    except (OSError, ValueError):
        raise InputError("is closed, or is not open for reading") from None
    if not isinstance(data, bytes):
        raise InputError('is open as text; open it with "rb", or give its path')
    return data


def _as_rows(value: Any) -> Any:
    """Dots that are given by the names x and y, or by zip(x, y), as a list of (x, y). All else is left as it is."""
    if _is_table(value):
        return _points_in_table(value)
    if isinstance(value, list | tuple) and value and all(map(_is_named_dot, value)):
        return [(dot["x"], dot.get("y")) for dot in value]
    return list(value) if isinstance(value, zip | set) else value


def _points_in_table(table: Any) -> np.ndarray:
    """The (x, y) in a data frame. As in a file, no column that could divide them among stimuli is ignored."""
    headings = {str(heading).strip().lower(): heading for heading in getattr(table, "columns", table)}
    if "x" not in headings or "y" not in headings:
        raise InputError("a data frame of dots needs the columns x and y")
    points = _as_array([_as_array(table[headings.pop(axis)]) for axis in "xy"]).T
    others = [
        Column(str(heading), [str(entry) for entry in np.asarray(table[heading]).tolist()])
        for heading in headings.values()
        if np.shape(table[heading]) == (len(points),)
    ]
    stimuli = set(stimulus_of_each_row(others, len(points)))
    if len(stimuli) > 1:
        raise InputError(f"holds the dots of {len(stimuli):,} stimuli; give a data frame for each, as groupby makes")
    return points


def _as_array(value: Any) -> np.ndarray:
    if _is_tensor(value):
        value = value.detach().cpu().to_dense()
        if value.is_floating_point():
            value = value.float()  # NumPy has no bfloat16.
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError("has rows of different lengths") from None
    if array.dtype == object and _is_number(_first(array.flat)):  # pandas gives these for columns that may have gaps.
        with suppress(TypeError, ValueError):
            array = array.astype(float)
    if array.dtype.kind not in "buif":
        raise InputError(f"must be a path, a picture, its bytes or an array of numbers, got {value!r:.40}")
    return array


def _as_pixels(array: np.ndarray) -> np.ndarray:
    """As (height, width), with any colours last."""
    if array.ndim == 3 and array.shape[2] not in _CHANNELS:
        array = np.moveaxis(array, 0, 2)
    if array.ndim not in (2, 3) or min(array.shape[:2]) <= max(_CHANNELS):
        raise InputError(f"must have the shape (height, width), with or without channels, or (dots, 2): {array.shape}")
    check_size(array.shape[1], array.shape[0])
    return array[..., 0] if array.shape[2:] == (1,) else array


def _is_one_picture(array: np.ndarray) -> bool:
    """Whether an array of three dimensions is one picture with its channels, and not a stack of stimuli."""
    if array.shape[2] in _CHANNELS:
        return True
    if array.shape[2] == 2:
        return False  # These are lists of dots.
    if len(array) == 1:
        return True
    if len(array) not in _CHANNELS or not array.size or not np.isfinite(array).all():
        return False
    # Three or four planes may be colours or pictures. Colours have their ink in the same places.
    inks = [ink / ink.max() for ink in map(ink_of, array) if ink.any()]
    if not inks:
        return True
    strong_in_any = np.max(inks, axis=0) > 0.5
    visible_in_all = np.min(inks, axis=0) > 0.1
    return bool(visible_in_all[strong_in_any].mean() > _SHARED_INK)


def _first(values: Any) -> Any:
    return next(iter(values), None)


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) or (_is_tensor(value) and getattr(value, "ndim", None) == 0)


def _is_row_of_numbers(value: Any) -> bool:
    """Such as a dot, or a line of grey pixels."""
    is_row = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) == 1
    return is_row and _is_number(_first(value))


def _is_row_of_colours(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    pixel = _first(value)
    return _is_row_of_numbers(pixel) and len(pixel) in _CHANNELS


def _are_labels_of(pictures: Any, labels: Any) -> bool:
    """Whether `labels` is one picture's number, or has a number for each of a stack's pictures."""
    if _is_number(labels):
        return True
    return _is_row_of_numbers(labels) and tuple(getattr(pictures, "shape", ()))[:1] == (len(labels),)


def _is_named_dot(value: Any) -> bool:
    return isinstance(value, Mapping) and _is_number(value.get("x"))


def _is_table(value: Any) -> bool:
    """A data frame, or a dictionary of the columns x and y."""
    return hasattr(value, "columns") or (isinstance(value, Mapping) and _is_row_of_numbers(value.get("x")))
