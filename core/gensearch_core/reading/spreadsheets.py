"""From a text file that a spreadsheet saved to rows of cells. Its size is checked before any row is built."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gensearch_core.errors import InputError
from gensearch_core.limits import (
    MAX_LINE_LENGTH,
    MAX_TABLE_BYTES,
    MAX_TABLE_CELLS,
    MAX_TABLE_COLUMNS,
    MAX_TABLE_ROWS,
)
from gensearch_core.reading.files import read_bytes

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
SEPARATORS = ";\t|, "  # The comma comes late, because beside another separator it is a decimal mark.
HEADER_WITHIN = 50  # lines; a title or notes may stand above the header


class Row(NamedTuple):
    """One row of a table that is not empty."""

    line: int  # its number in the file, from 1
    cells: list[str]

    def cell(self, column: int) -> str:
        """The text in a column, or "" if the row ends before it."""
        return self.cells[column] if column < len(self.cells) else ""


def read_lines(path: Path, errors: str = "strict") -> list[str]:
    """Read the lines of a UTF-8 file.

    Args:
        path: The file.
        errors: As for `bytes.decode`. "replace" suits a file in which only the numbers matter.

    Raises:
        InputError: It is not text, or has too many lines or too long a line.
    """
    data = read_bytes(path, MAX_TABLE_BYTES)
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_TABLE_ROWS:
        raise InputError(f"has over {MAX_TABLE_ROWS:,} lines; split it")
    not_text = InputError("is not plain text; save it as CSV UTF-8")
    if b"\0" in data:
        raise not_text
    try:
        lines = re.split("\r\n|\r|\n", data.decode("utf-8-sig", errors))
    except UnicodeDecodeError:
        raise not_text from None
    longest = max(map(len, lines))
    if longest > MAX_LINE_LENGTH:
        raise InputError(f"has a line of {longest:,} characters; the limit is {MAX_LINE_LENGTH:,}")
    return lines


def split_rows(lines: list[str], separator: str) -> Iterator[Row]:
    """Split lines into cells without spaces around them, and pass over the empty rows.

    Raises:
        InputError: A quotation mark is never closed.
    """
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        for raw_cells in reader:
            cells = list(map(str.strip, raw_cells))
            if any(cells):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None


def rows_below(header: Row, lines: list[str], separator: str) -> list[Row]:
    """Split the lines after a header into cells.

    Raises:
        InputError: The table has too many columns or cells. That is found before it is split.
    """
    columns = len(header.cells)
    if columns > MAX_TABLE_COLUMNS:
        raise InputError(f"has {columns:,} columns; the limit is {MAX_TABLE_COLUMNS:,}")
    separators = "".join(lines).count(separator) if separator != " " else 0
    if max(columns * len(lines), separators) > MAX_TABLE_CELLS:
        raise InputError(f"has over {MAX_TABLE_CELLS:,} cells; split it, or delete the columns that are not needed")
    return [row for row in split_rows(lines, separator) if row.line > header.line]


def words_of(heading: str) -> set[str]:
    """The words in a heading, in lower case. "dotX", "dot_x" and "Dot X (2)" all give "dot" and "x"."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading)
    return set(re.findall("[a-z]+", spaced.lower()))


def plain_text(cell: str) -> str:
    """A cell's text with ordinary letters and single spaces, however its accents and spaces were typed."""
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def number_in(cell: str) -> float:
    """A cell's number, or NaN. None of ours is in the thousands, so a comma is a decimal mark."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
