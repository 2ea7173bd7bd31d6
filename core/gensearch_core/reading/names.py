"""Reads a list of objects' names, from a text file or from one column of a spreadsheet."""

import csv
import io
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_NAMES, MAX_TABLE_BYTES
from gensearch_core.reading.files import blaming, read_bytes

_HEADINGS = ("name", "names", "words", "labels", "class", "classes", "objects")  # None of these is an object's name.
_HEADING_WITHIN = 3  # rows; a title may stand above it
_MOST_CELLS = 10 * MAX_NAMES  # A spreadsheet may add empty rows and columns.


def read_names(path: Path) -> list[str]:
    """Read a list of names.

    Args:
        path: A UTF-8 file with one name on each line, or with all on one line. A heading, empty lines and lines that
            start with # are passed over.

    Raises:
        InputError: It is not such a list, or is too long.
    """
    with blaming(path):
        rows = _filled_rows(read_bytes(path, MAX_TABLE_BYTES))
        if len(rows) > 1 and max(map(len, rows)) > 1:
            raise InputError("has several columns; keep one name on each line")
        names = [name for row in rows for name in row]
        for place, name in enumerate(names[:_HEADING_WITHIN]):
            if name.casefold() in _HEADINGS:
                names = names[place + 1 :]
                break
        if not names:
            raise InputError("holds no names")
        if len(names) > MAX_NAMES:
            raise InputError(f"has over {MAX_NAMES:,} names")
    return names


def _filled_rows(data: bytes) -> list[list[str]]:
    """The cells that are not empty, of the rows that are neither empty nor comments."""
    data = data.replace(b";", b",").replace(b"\t", b",")
    if sum(map(data.count, (b",", b"\n", b"\r"))) > _MOST_CELLS:
        raise InputError(f"has over {MAX_NAMES:,} names")
    try:
        lines = io.StringIO(data.decode("utf-8-sig"), newline=None)
        rows = [[cell.strip() for cell in row if cell.strip()] for row in csv.reader(lines, skipinitialspace=True)]
    except (csv.Error, UnicodeDecodeError):
        raise InputError("is not plain text; save it as UTF-8") from None
    return [row for row in rows if row and not row[0].startswith("#")]
