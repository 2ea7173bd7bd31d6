"""Reads an .npz set a row at a time, so that its size does not matter to memory. Nothing is ever unpickled.

`np.load` can only give an array whole, so this reads the zip file and the headers of its .npy members itself.
"""

import errno
import lzma
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.limits import (
    MAX_FILE_BYTES,
    MAX_NAME_LENGTH,
    MAX_NAMES,
    MAX_PIXELS,
    MAX_SET_ARRAYS,
    MAX_SET_BYTES,
    MAX_SET_SIZE,
)
from gensearch_core.outcome import Failure
from gensearch_core.reading.files import warn_once
from gensearch_core.reading.rows import first_label_of, read_rows
from gensearch_core.sets import check_version

_ROW_KEYS: tuple[str, ...] = ("images", "labels", "dotted", "dots", "points")  # arrays with a row for each stimulus
_NAME_KEYS = ("class_names", "true_names")
_CHANNELS = (1, 3, 4)
_MOST_UNPACKED_BYTES = len(_ROW_KEYS) * MAX_SET_BYTES
_VERIFIED_AT_ONCE = 2**18  # bytes
_LONGEST_HEADER = 2**16  # bytes
_DIRECTORY_ENTRY = b"PK\1\2"  # the start of each entry in a zip file's list of members
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError, RuntimeError)
_HEADER_ERRORS = (tokenize.TokenError, SyntaxError, TypeError, ValueError)


def read_archive(path: Path) -> Iterator[Constellation | Failure]:
    """Read the constellations of an .npz set.

    Raises:
        InputError: The set as a whole is damaged, too large or of the wrong form. One bad row is a Failure.
    """
    with _reporting_damage(), zipfile.ZipFile(path) as archive:
        # Judge the set by its headers, before anything large is unpacked.
        keys = _keys_of(archive)
        is_ours = "format_version" in keys
        if is_ours:
            _check_format_version(archive)
        if "images" not in keys:
            raise InputError(f"has no array named images; it has {', '.join(keys) or 'none':.100}")
        row_keys = [key for key in _ROW_KEYS if key in keys and (key != "points" or is_ours)]
        arrays = {key: _Array(archive, key) for key in row_keys}
        _check_shapes(arrays)
        class_names = _read_names(archive, "class_names", path)
        true_names = _read_names(archive, "true_names", path)

        _verify(archive, keys if is_ours else [*row_keys, *_NAME_KEYS])

        first_label = 0
        if class_names and "labels" in keys and not is_ours:
            labels = np.array(list(_Array(archive, "labels").rows()))
            first_label = first_label_of(labels, len(class_names)) or 0  # In doubt, NumPy's users count from 0.
        columns = (array.rows() for array in arrays.values())
        rows = (dict(zip(arrays, values, strict=True)) for values in zip(*columns, strict=True))
        yield from read_rows(path, rows, class_names, true_names, first_label)


def verify_archive(path: Path) -> None:
    """Raise an InputError unless a file is a sound set that GenSearch wrote."""
    with _reporting_damage(), zipfile.ZipFile(path) as archive:
        archive.getinfo("format_version.npy")
        _verify(archive, _keys_of(archive))


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_ZIP_ERRORS, *_HEADER_ERRORS, OSError) as error:
        # A damaged list of members leads to an invalid seek. Any other numbered error is the system's own.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError("is cut off, damaged, or not a NumPy .npz file; copy it or make it again") from None


def _keys_of(archive: zipfile.ZipFile) -> list[str]:
    if len(archive.infolist()) > MAX_SET_ARRAYS:
        raise InputError(f"has over {MAX_SET_ARRAYS:,} arrays; a set keeps all its pictures in one, named images")
    return [name.removesuffix(".npy") for name in archive.namelist()]


def _check_format_version(archive: zipfile.ZipFile) -> None:
    array = _Array(archive, "format_version")
    if array.shape != (1,):
        raise InputError("format_version must be one number")
    check_version(next(array.rows()).item())


def _verify(archive: zipfile.ZipFile, keys: list[str]) -> None:
    """Read these arrays to their ends, where zip compares its checksums, before any damaged row can be solved."""
    used = {f"{key}.npy" for key in keys}
    if sum(member.file_size for member in archive.infolist() if member.filename in used) > _MOST_UNPACKED_BYTES:
        raise InputError(f"unpacks to more than {_MOST_UNPACKED_BYTES // 2**20:,} MiB")
    for member in archive.infolist():
        if _DIRECTORY_ENTRY in member.comment:  # A damaged length has swallowed the entries after this one.
            raise zipfile.BadZipFile
        with archive.open(member) as stream:  # Opening compares the two copies of a member's name.
            while member.filename in used and stream.read(_VERIFIED_AT_ONCE):
                pass


class _Member(NamedTuple):
    """An .npy file in the archive, whose stream stands at the start of its data."""

    stream: zipfile.ZipExtFile
    shape: tuple[int, ...]
    is_by_column: bool  # NumPy's Fortran order
    dtype: np.dtype


def _open(archive: zipfile.ZipFile, key: str) -> _Member:
    stream = archive.open(f"{key}.npy")
    assert isinstance(stream, zipfile.ZipExtFile)
    if np.lib.format.read_magic(stream) == (1, 0):
        member = _Member(stream, *np.lib.format.read_array_header_1_0(stream))
    elif int.from_bytes(stream.peek(4)[:4], "little") <= _LONGEST_HEADER:  # NumPy would read it all before judging.
        member = _Member(stream, *np.lib.format.read_array_header_2_0(stream))
    else:
        raise zipfile.BadZipFile
    # More data than the header promises would be unpacked in vain when the set is verified.
    data_size = archive.getinfo(f"{key}.npy").file_size - stream.tell()
    is_padded = not member.dtype.hasobject and data_size > math.prod(member.shape) * member.dtype.itemsize
    if is_padded or min(member.shape, default=0) < 0:
        raise zipfile.BadZipFile
    return member


class _Array:
    """An array of numbers in the archive, checked from its header alone."""

    def __init__(self, archive: zipfile.ZipFile, key: str) -> None:
        self._member = _open(archive, key)
        self.shape = self._member.shape or (1,)
        if self._member.dtype.kind not in "buif":
            raise InputError(f"{key} must hold plain numbers, not text or Python objects")
        if not 0 < self.shape[0] <= MAX_SET_SIZE:
            raise InputError(f"{key} has {self.shape[0]:,} rows; a set has from 1 to {MAX_SET_SIZE:,}")
        self._row_bytes = math.prod(self.shape[1:]) * self._member.dtype.itemsize
        size = self._row_bytes * self.shape[0]
        limit = MAX_FILE_BYTES if self._member.is_by_column else MAX_SET_BYTES  # The former has to be read whole.
        if size > limit:
            raise InputError(f"{key} unpacks to {size / 2**20:,.0f} MiB; the limit is {limit // 2**20:,} MiB")
        pixels = math.prod(sorted(self.shape[1:])[-2:])  # The channels may come first or last.
        if self._row_bytes > MAX_FILE_BYTES or pixels > MAX_PIXELS:
            limits = f"{MAX_PIXELS:,} pixels and {MAX_FILE_BYTES // 2**20} MiB"
            raise InputError(f"{key} has rows of shape {self.shape[1:]}; the limit is {limits} each")

    def rows(self) -> Iterator[np.ndarray]:
        """Each row in turn. This can be done once."""
        stream = self._member.stream
        dtype = self._member.dtype
        if self._member.is_by_column:
            whole = np.frombuffer(stream.read(self._row_bytes * self.shape[0]), dtype)
            yield from whole.reshape(self.shape, order="F")
            return
        for _ in range(self.shape[0]):
            yield np.frombuffer(stream.read(self._row_bytes), dtype).reshape(self.shape[1:])


def _check_shapes(arrays: dict[str, _Array]) -> None:
    count = arrays["images"].shape[0]
    for key, array in arrays.items():
        if key in ("images", "dotted") and not _is_picture(array.shape[1:]):
            raise InputError(f"{key} must have the shape (n, height, width), with or without channels: {array.shape}")
        if key == "labels" and math.prod(array.shape[1:]) != 1:
            raise InputError(f"labels must hold one number for each image, not the shape {array.shape}")
        if array.shape[0] != count:
            raise InputError(f"has {count:,} images but {array.shape[0]:,} {key}")


def _is_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and (shape[0] in _CHANNELS or shape[2] in _CHANNELS))


def _read_names(archive: zipfile.ZipFile, key: str, path: Path) -> list[str]:
    """An array of text as a list. It is empty if there is none, since the pictures are of use without it."""
    if f"{key}.npy" not in archive.namelist():
        return []
    member = _open(archive, key)
    count = math.prod(member.shape)
    if count > MAX_NAMES:
        raise InputError(f"{key} has {count:,} names; the limit is {MAX_NAMES:,}")
    if member.dtype.kind not in "US":
        if count:
            warn_once(f"{path}: its {key} are not read, since they are not plain text; save them with .astype(str)")
        return []
    size = count * member.dtype.itemsize
    length = member.dtype.itemsize // member.dtype.alignment
    if length > MAX_NAME_LENGTH or size > MAX_FILE_BYTES:
        raise InputError(f"{key} has names of {length:,} characters, which is too long")
    if not size:
        return []
    names = np.frombuffer(member.stream.read(size), member.dtype).tolist()
    return [name.decode(errors="replace") if isinstance(name, bytes) else name for name in names]
