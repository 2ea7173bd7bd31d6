"""Reads a set from a MATLAB file. It has the arrays of an .npz set, in MATLAB's conventions.

Pictures are usually stacked along the last axis, a grid is counted down its columns, and labels may start at 1.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES, MAX_NAME_LENGTH, MAX_NAMES, MAX_SET_SIZE
from gensearch_core.outcome import Failure
from gensearch_core.reading.files import read_bytes
from gensearch_core.reading.mat_files import load_variables
from gensearch_core.reading.pictures import check_size
from gensearch_core.reading.rows import first_label_of, read_rows

_KEYS = ("images", "labels", "dotted", "class_names", "true_names", "first_label")
_CHANNEL_AXES = ((), (1,), (3,), (4,))

Pictures = np.ndarray | list[np.ndarray]  # a stack along the first axis, or a list


def read_matlab(path: Path) -> Iterator[Constellation | Failure]:
    """Read the constellations of a .mat set.

    Raises:
        InputError: The set as a whole is damaged, too large or ambiguous. One bad picture is a Failure.
    """
    arrays, all_names = load_variables(read_bytes(path, MAX_FILE_BYTES), _KEYS)
    if "images" not in arrays:
        raise InputError(f"has no array named images; it has {', '.join(all_names) or 'none':.100}")
    _check_grids_agree(arrays)

    columns: dict[str, Pictures] = {}
    if "labels" in arrays:
        columns["labels"] = _numbers(arrays["labels"], "labels").ravel(order="F")
    label_count = len(columns["labels"]) if "labels" in columns else None
    for key in ("images", "dotted"):
        if key in arrays:
            columns[key] = _pictures(arrays[key], key, label_count)
    class_names = _names(arrays, "class_names")
    true_names = _names(arrays, "true_names")

    count = len(columns["images"])
    if not 0 < count <= MAX_SET_SIZE:
        raise InputError(f"has {count:,} images; a set has from 1 to {MAX_SET_SIZE:,}")
    lengths = {key: len(column) for key, column in columns.items()} | {"true_names": len(true_names) or count}
    for key, length in lengths.items():
        if length != count:
            raise InputError(f"has {count:,} images but {length:,} {key}")

    rows = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    yield from read_rows(path, rows, class_names, true_names, _first_label(arrays, len(class_names)))


def _check_grids_agree(arrays: dict[str, np.ndarray]) -> None:
    """Cells and labels that are laid out in grids of two shapes cannot be paired."""
    grids = {}
    for key in ("images", "dotted", "labels", "true_names"):
        has_entry_for_each_stimulus = key in arrays and (key == "labels" or arrays[key].dtype == object)
        if has_entry_for_each_stimulus and arrays[key].squeeze().ndim > 1:
            grids[key] = arrays[key].shape
    if len(set(grids.values())) > 1:
        shapes = ", ".join(f"{key} is {' x '.join(map(str, shape))}" for key, shape in grids.items())
        raise InputError(f"has grids of different shapes: {shapes}")


def _first_label(arrays: dict[str, np.ndarray], class_count: int) -> int:
    if "first_label" in arrays:
        stated = _numbers(arrays["first_label"], "first_label")
        if stated.size != 1 or stated.item() not in (0, 1):
            raise InputError("first_label must be 0 or 1")
        return int(stated.item())
    first_label = first_label_of(arrays["labels"], class_count) if "labels" in arrays else 0
    if first_label is None:
        raise InputError(
            "its labels could count the class_names from 0 or from 1; save it with first_label = 0 or first_label = 1"
        )
    return first_label


def _numbers(array: object, key: str) -> np.ndarray:
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "buif":
        raise InputError(f"{key} must hold plain numbers, not text or structures")
    return array


def _names(arrays: dict[str, np.ndarray], key: str) -> list[str]:
    """The entries of a cell array, the rows of a matrix of characters, or numbers, as text."""
    if key not in arrays:
        return []
    if arrays[key].size > MAX_NAMES:
        raise InputError(f"{key} has {arrays[key].size:,} names; the limit is {MAX_NAMES:,}")
    names = []
    for entry in arrays[key].ravel(order="F"):
        if np.size(entry) > 1:
            raise InputError(f"{key} must hold one name in each cell")
        value = entry.item() if np.size(entry) else ""
        names.append(value.strip() if isinstance(value, str) else f"{value:g}")
        if len(names[-1]) > MAX_NAME_LENGTH:
            raise InputError(f"{key} has a name of over {MAX_NAME_LENGTH:,} characters")
    return names


def _pictures(array: np.ndarray, key: str, label_count: int | None) -> Pictures:
    """The pictures in a cell array, in a stack, or the only one."""
    pictures: Pictures
    if array.dtype == object:
        pictures = [_numbers(cell, key) for cell in array.ravel(order="F")]
        shapes = {picture.shape for picture in pictures}
    else:
        is_one_picture = _numbers(array, key).ndim == 2 or (label_count == 1 and array.shape[2:] == (3,))
        if is_one_picture:
            pictures = array[None]
        else:
            pictures = array if _is_stacked_in_front(array.shape, label_count) else np.moveaxis(array, -1, 0)
        shapes = {pictures.shape[1:]}
    for shape in shapes:
        if 0 in shape or shape[2:] not in _CHANNEL_AXES:
            raise InputError(f"{key} must have the shape (height, width, n), with or without channels: {array.shape}")
        check_size(shape[1], shape[0])
    return pictures


def _is_stacked_in_front(shape: tuple[int, ...], label_count: int | None) -> bool:
    """Whether the first axis counts the pictures, as in a file that Python wrote."""
    first, second, third = shape[:3]
    if label_count is not None and (first == label_count) != (shape[-1] == label_count):
        return first == label_count
    # Without labels to go by, pictures are taken to be square, or else to have more rows than there are pictures.
    return first != second and (second == third or first < min(second, third))
