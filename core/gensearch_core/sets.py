"""Writes a set of constellations: as one .npz file in the authors' format, or as a folder of pictures."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gensearch_core.checksums import with_checksum
from gensearch_core.constellation import CANVAS, Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_SET_SIZE
from gensearch_core.making import render

FORMAT_VERSION = 1
MANIFEST = "gensearch-set.json"  # holds the truth of a folder's pictures

Size = tuple[int, int]  # a picture's width and height
_CANVAS_SIZE = (CANVAS, CANVAS)
_LONGEST_FILE_NAME = 60  # characters


def write_set(
    constellations: Sequence[Constellation], out: str | PathLike[str], details: Mapping[str, Any] | None = None
) -> None:
    """Write constellations with their truth, so that `read_all` gives them back.

    Args:
        constellations: From 1 to 100,000 of them.
        out: A new .npz file, or else a new or empty folder for PNG pictures.
        details: Numbers, text or lists that say how the set was made. `class_names` gives the name of each label.

    Raises:
        InputError: `out` exists, or there are too few or too many constellations.
    """
    out = Path(out)
    check_unused(out)
    if not 0 < len(constellations) <= MAX_SET_SIZE:
        raise InputError(f"{out}: a set holds from 1 to {MAX_SET_SIZE:,} constellations, got {len(constellations):,}")
    out.parent.mkdir(parents=True, exist_ok=True)
    write = _write_archive if _is_archive(out) else _write_folder
    write(constellations, out, {**(details or {}), "format_version": FORMAT_VERSION})


def check_unused(out: Path) -> None:
    """Raise an InputError unless a path is free, or is an empty folder."""
    if out.exists() and (_is_archive(out) or not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: already exists and is never overwritten; choose another name")


def check_version(version: object) -> None:
    """Raise an InputError unless this release reads sets of that format version."""
    if version != FORMAT_VERSION:
        raise InputError(f"has format version {version!r:.20}; this GenSearch reads {FORMAT_VERSION}, so upgrade it")


def name_at(names: Sequence[str], index: int | None) -> str | None:
    """The name at an index, or None if there is no such index or the name is empty."""
    if index is None or not 0 <= index < len(names):
        return None
    return str(names[index]) or None


def _is_archive(out: Path) -> bool:
    return out.suffix.lower() == ".npz"


def _write_archive(items: Sequence[Constellation], out: Path, details: dict[str, Any]) -> None:
    archive = zipfile.ZipFile(out, "x", zipfile.ZIP_DEFLATED)
    try:
        with archive:
            _write_large_arrays(archive, items)
            for key, value in _small_arrays(items, details).items():
                with archive.open(f"{key}.npy", "w") as stream:
                    np.save(stream, value, allow_pickle=False)
    except BaseException:
        out.unlink()  # Half a set would block the next try.
        raise


def _small_arrays(items: Sequence[Constellation], details: dict[str, Any]) -> dict[str, Any]:
    arrays = {**details, "names": [item.name for item in items]}
    if any(item.true_label is not None for item in items):
        arrays["labels"] = np.array([item.true_label for item in items], float)  # None becomes NaN.
    true_names = [_own_true_name(item, details) or "" for item in items]
    if any(true_names):
        arrays["true_names"] = true_names
    return arrays


def _write_large_arrays(archive: zipfile.ZipFile, items: Sequence[Constellation]) -> None:
    """Write the pictures and the dots a row at a time, so that they are never whole in memory."""
    sizes = {_picture_size(item) for item in items}
    size = sizes.pop() if len(sizes) == 1 else _CANVAS_SIZE  # An array's rows all have one size.
    picture_shape = (size[1], size[0])
    most_dots = max(len(item.dots) for item in items)

    def write(key: str, rows: Iterable[np.ndarray], dtype: str, row_shape: tuple[int, ...]) -> None:
        with archive.open(f"{key}.npy", "w", force_zip64=True) as stream:
            header = {"descr": dtype, "fortran_order": False, "shape": (len(items), *row_shape)}
            np.lib.format.write_array_header_1_0(stream, header)
            for row in rows:
                stream.write(row.astype(dtype).tobytes())

    def padded(dots: np.ndarray) -> np.ndarray:
        return np.vstack([dots, np.full((most_dots - len(dots), 2), -1)])

    pixels = [_dot_pixels(item, size) for item in items]
    write("images", (render(dots, size) for dots in pixels), "<f4", picture_shape)
    if all(item.true_dots is not None for item in items):
        true_pixels = (dots[item.true_dots] for item, dots in zip(items, pixels, strict=True))
        write("dotted", (render(dots, size) for dots in true_pixels), "|u1", picture_shape)
    write("dots", (padded(item.dots) for item in items), "<i2", (most_dots, 2))
    if size != _CANVAS_SIZE:
        write("points", map(padded, pixels), "<i4", (most_dots, 2))


def _write_folder(items: Sequence[Constellation], out: Path, details: dict[str, Any]) -> None:
    names = _file_names(items)
    pictures = [_png(item) for item in items]
    entries = {
        name: _manifest_entry(item, picture, details)
        for name, item, picture in zip(names, items, pictures, strict=True)
    }
    fields = json.loads(json.dumps({**details, "constellations": entries}, default=lambda array: array.tolist()))
    out.mkdir(exist_ok=True)
    # The manifest comes first, so that no picture is without its label after a crash.
    with (out / MANIFEST).open("x", encoding="utf-8") as file:
        file.write(json.dumps(with_checksum(fields)) + "\n")
    for name, picture in zip(names, pictures, strict=True):
        with (out / f"{name}.png").open("xb") as picture_file:
            picture_file.write(picture)


def _manifest_entry(item: Constellation, picture: bytes, details: dict[str, Any]) -> dict[str, Any]:
    entry: dict[str, Any] = {"label": item.true_label, "true_dots": None, "crc32": zlib.crc32(picture)}
    if item.true_dots is not None:
        entry["true_dots"] = item.dots[item.true_dots]
        size = _picture_size(item)
        if size != _CANVAS_SIZE:
            entry["true_points"] = _dot_pixels(item, size)[item.true_dots]
    true_name = _own_true_name(item, details)
    if true_name:
        entry["true_name"] = true_name
    return entry


def _png(item: Constellation) -> bytes:
    size = _picture_size(item)
    content = io.BytesIO()
    Image.fromarray(render(_dot_pixels(item, size), size)).save(content, "PNG")
    return content.getvalue()


def _file_names(items: Sequence[Constellation]) -> list[str]:
    """The items' own names made safe, and numbered if any two would be one file."""
    names = []
    for item in items:
        safe = "".join(character if character.isalnum() or character in "-. " else "_" for character in item.name)
        names.append(safe[:_LONGEST_FILE_NAME].lstrip(".") or "_")
    if len({name.casefold() for name in names}) == len(names):
        return names
    return [f"{name}_{row}" for row, name in enumerate(names)]


def _picture_size(item: Constellation) -> Size:
    """A stimulus that is finer than the canvas keeps its own size."""
    if item.points is None or item.frame.scale <= 1:
        return _CANVAS_SIZE
    return item.frame.width, item.frame.height


def _dot_pixels(item: Constellation, size: Size) -> np.ndarray:
    """The whole pixels of the dots in a picture of this size, chosen so that reading it gives the same canvas dots."""
    if size == _CANVAS_SIZE:
        return item.dots
    frame = Frame(*size)
    first_in_canvas_pixel = np.ceil(frame.to_file(item.dots - 0.5))
    last_in_canvas_pixel = np.ceil(frame.to_file(item.dots + 0.5)) - 1
    nearest = np.rint(item.file_dots - (item.frame.left, item.frame.top))
    return nearest.clip(first_in_canvas_pixel, last_in_canvas_pixel).clip(0, np.subtract(size, 1)).astype(int)


def _own_true_name(item: Constellation, details: Mapping[str, Any]) -> str | None:
    """The name of its class, unless the set's `class_names` already give it."""
    name_of_label = name_at(details.get("class_names", ()), item.true_label)
    return None if item.true_name == name_of_label else item.true_name
