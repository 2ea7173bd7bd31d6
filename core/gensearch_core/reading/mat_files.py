"""Loads chosen variables from a MATLAB file, once their headers show that they are within the limits.

SciPy does the decoding. It has no limits of its own, and its `whosmat` neither looks inside cells nor gets past a
`string` variable. So the headers are read here, as MathWorks' "MAT-File Format" lays them out: a file is a list of
elements, each a tag (a type and a size) and its data. A variable is an element that holds further elements.
"""

import io
import itertools
import math
import struct
import warnings
import zlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_MAT_BYTES, MAX_PIXELS, MAX_SET_ARRAYS, MAX_SET_SIZE

_FILE_HEADER_BYTES = 128
_BYTE_ORDERS = {b"IM": "<", b"MI": ">"}  # by the file header's last two bytes
_VERSION_7_3 = 0x0200
_TAG_BYTES = 8
_ENOUGH_FOR_A_HEADER = 512  # bytes of a variable

# Types of element.
_NUMBER_AND_TEXT_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_MATRIX = 14
_COMPRESSED = 15
# Classes of variable.
_CLASS_BITS = 0xFF
_IS_COMPLEX = 0x800
_CELL = 1
_CHARACTERS = 4
_NUMBERS = range(6, 16)
_OPAQUE = 17  # an object, such as a string, a categorical array or a table

_DAMAGED = "is cut off, damaged, or not a MATLAB file that was saved with -v7"


class _Element(NamedTuple):
    kind: int
    size: int  # of its data in bytes, as its tag states it
    data: memoryview  # which is shorter than that if only the start was unpacked
    whole: memoryview  # with the tag


class _Variable(NamedTuple):
    name: str
    array_class: int
    shape: tuple[int, ...]
    size: int  # in bytes, once unpacked
    content: Iterator[_Element]  # the elements after the header


def load_variables(data: bytes, wanted: Collection[str]) -> tuple[dict[str, np.ndarray], list[str]]:
    """Load some arrays of numbers, of characters, or of cells that hold those.

    Args:
        data: The bytes of a file that was saved with -v6 or -v7.
        wanted: The names of the variables to load. Others may be of any kind, and are not unpacked.

    Returns:
        Those of the wanted variables that the file has, and the names of all that it has.

    Raises:
        InputError: The file is damaged or of another version, or a wanted variable is too large or of another kind.
    """
    try:
        from scipy.io import loadmat
    except ImportError:
        raise InputError("is a MATLAB file, which needs SciPy: pip install scipy") from None
    try:
        checked_file, names = _with_only(wanted, data)
        with warnings.catch_warnings(action="ignore"):
            loaded = loadmat(checked_file)
    except InputError:
        raise
    except Exception:  # SciPy raises a dozen kinds of error for a damaged file.
        raise InputError(_DAMAGED) from None
    return {name: loaded[name] for name in wanted if name in loaded}, names


def _with_only(wanted: Collection[str], data: bytes) -> tuple[io.BytesIO, list[str]]:
    """An uncompressed file of the wanted variables, all checked, and the names of all variables."""
    order = _byte_order(data)
    names = []
    chosen = []
    total_size = 0
    for element in _elements(memoryview(data)[_FILE_HEADER_BYTES:], order):
        if len(element.data) < element.size:
            raise InputError(_DAMAGED)
        variable = _variable(_unpacked(element, _ENOUGH_FOR_A_HEADER), order)
        names.append(variable.name)
        if len(names) > MAX_SET_ARRAYS:
            raise InputError(f"has over {MAX_SET_ARRAYS:,} variables; save only the set's")
        if variable.name in wanted:
            total_size += variable.size
            _check_header(variable, total_size)
            if variable.array_class == _CELL and 0 not in variable.shape:
                _next_cell(variable, order)  # The first cell can be judged before the rest are unpacked.
            chosen.append((element, variable.size))

    file = io.BytesIO()
    file.write(data[:_FILE_HEADER_BYTES])
    for element, size in chosen:
        unpacked = _unpacked(element, _TAG_BYTES + size, must_end=True)
        _check_content(_variable(unpacked, order), order)
        file.write(unpacked)
    file.seek(0)
    return file, [name for name in names if name]


def _byte_order(data: bytes) -> str:
    order = _BYTE_ORDERS[data[_FILE_HEADER_BYTES - 2 : _FILE_HEADER_BYTES]]
    (version,) = struct.unpack_from(f"{order}H", data, _FILE_HEADER_BYTES - 4)
    if version == _VERSION_7_3:
        raise InputError("is in MATLAB's format 7.3; save it again with the option -v7")
    return order


def _elements(data: memoryview, order: str) -> Iterator[_Element]:
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, start)
        small_size, small_kind = divmod(kind, 2**16)
        if small_size:  # Up to four bytes of data are kept in the second half of the tag.
            whole = data[start : start + _TAG_BYTES]
            yield _Element(small_kind, small_size, whole[4 : 4 + small_size], whole)
            start += _TAG_BYTES
        else:
            whole = data[start : start + _TAG_BYTES + size]
            yield _Element(kind, size, whole[_TAG_BYTES:], whole)
            padding = 0 if kind == _COMPRESSED else -size % _TAG_BYTES
            start += _TAG_BYTES + size + padding


def _unpacked(element: _Element, most_bytes: int, must_end: bool = False) -> memoryview:
    """The start of a variable, with its tag. With `must_end`, that has to be all of it, with the right checksum."""
    if element.kind != _COMPRESSED:
        return element.whole[:most_bytes]
    inflater = zlib.decompressobj()
    unpacked = inflater.decompress(element.data, most_bytes + 1)
    if must_end and (len(unpacked) != most_bytes or not inflater.eof):
        raise InputError(_DAMAGED)
    return memoryview(unpacked)[:most_bytes]


def _variable(data: memoryview, order: str) -> _Variable:
    matrix = next(_elements(data, order))
    if matrix.kind != _MATRIX:
        raise InputError(_DAMAGED)
    parts = _elements(matrix.data, order)
    if matrix.size == 0:  # an empty cell
        return _Variable("", _NUMBERS[0], (0, 0), 0, parts)
    (flags,) = struct.unpack_from(f"{order}I", next(parts).data)
    array_class = flags & (_CLASS_BITS | _IS_COMPLEX)  # A complex array thereby has none of the accepted classes.
    shape: tuple[int, ...] = ()
    if array_class != _OPAQUE:
        shape = tuple(np.frombuffer(next(parts).data[:_ENOUGH_FOR_A_HEADER], f"{order}u4").tolist())
    name = bytes(next(parts).data[:_ENOUGH_FOR_A_HEADER]).decode("latin-1")
    return _Variable(name, array_class, shape, matrix.size, parts)


def _check_header(variable: _Variable, total_size: int) -> None:
    if variable.array_class not in (_CELL, _CHARACTERS, *_NUMBERS):
        raise InputError(
            f"{variable.name} must hold plain numbers or characters; "
            "convert strings with cellstr, categories with double, and a sparse array with full"
        )
    if total_size > MAX_MAT_BYTES:
        raise InputError(f"unpacks to over {MAX_MAT_BYTES // 2**20} MiB; split it, or save it as .npz")
    count = math.prod(variable.shape)
    if variable.array_class == _CELL:
        if count > MAX_SET_SIZE:
            raise InputError(f"{variable.name} has {count:,} cells; the limit is {MAX_SET_SIZE:,}")
    elif max(variable.shape) > MAX_SET_SIZE or (count > MAX_PIXELS and sum(side > 1 for side in variable.shape) < 3):
        # Only a stack of pictures may be larger than one picture, and no side is longer than the largest set.
        limits = f"{MAX_SET_SIZE:,} images of up to {MAX_PIXELS:,} pixels"
        raise InputError(f"{variable.name} has the shape {variable.shape}; a set has up to {limits}")


def _check_content(variable: _Variable, order: str) -> None:
    """SciPy sets memory aside by the shapes that it is told, so each must fit the bytes that are really there."""
    if variable.array_class != _CELL:
        _check_plain(variable)
        return
    for _ in range(math.prod(variable.shape)):
        _check_plain(_next_cell(variable, order))


def _next_cell(variable: _Variable, order: str) -> _Variable:
    """A cell array's next cell, with its header checked."""
    cell = _variable(next(variable.content).whole, order)._replace(name=f"a cell of {variable.name}")
    if cell.array_class == _CELL:
        raise InputError(f"{variable.name} must hold plain numbers or characters, not cells inside cells")
    _check_header(cell, total_size=0)
    return cell


def _check_plain(variable: _Variable) -> None:
    # SciPy looks an element's type up in a table, without checking that it is there.
    parts = list(itertools.islice(variable.content, 2))
    is_sound = all(part.kind in _NUMBER_AND_TEXT_TYPES and len(part.data) == part.size for part in parts)
    has_its_values = len(parts) == 1 and math.prod(variable.shape) <= variable.size
    if not is_sound or not (has_its_values or variable.size == 0):
        raise InputError(_DAMAGED)
