"""Rows of named cells, and how CSV becomes such rows. What the columns mean is decided elsewhere."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES, MAX_TABLE_CELLS, MAX_TABLE_ROWS
from gensearch_study.importing.cells import MISSING, plain

MAX_COLUMNS = 5_000  # OpenSesame logs every variable, which makes several hundred
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_LONGEST_MISSING = max(map(len, MISSING))
_END_MARK = "\0"  # put after the text, which cannot hold it
_SECOND_COPY = "\0"  # put after the name of a column whose namesake has other values

_Lines: TypeAlias = Iterator[tuple[int, list[str]]]  # each row's first line number, and its cells


@dataclass
class Row:
    """One row of a table."""

    place: str  # such as "line 3", for messages
    cells: dict[str, str]
    session: int = 0  # a file may hold several runs of an experiment, one after another

    def get(self, column: str | None) -> str | None:
        """Return a cell, or None without such a column or if the cell says that its value is missing."""
        text = self.cells.get(column or "", "")
        is_missing = len(text) <= _LONGEST_MISSING and text.casefold() in MISSING
        return None if is_missing else text

    def first(self, *columns: str | None) -> str | None:
        """Return the value of the first of these columns that has one."""
        return next(filter(None, map(self.get, columns)), None)

    def fill_from(self, cells: dict[str, str]) -> None:
        """Take each of these cells, unless this row has its own value in that column."""
        self.cells |= {name: cell for name, cell in cells.items() if self.get(name) is None}


@dataclass(frozen=True)
class Table:
    """Rows, and the names of their columns. A row need not have every column."""

    header: list[str]
    rows: list[Row]

    @classmethod
    def of(cls, rows: list[Row]) -> "Table":
        """Make a table of every column that these rows have."""
        return cls(list(dict.fromkeys(name for row in rows for name in row.cells)), rows)

    def find(self, *names: str) -> str | None:
        """Return the column with the first of these names, whatever its case and punctuation, or None."""
        for name in map(plain, names):
            if name and name in self._spellings:
                return self._spellings[name]
        return None

    def values(self, column: str | None) -> list[str]:
        """Return a column's values, without the missing ones."""
        return [text for row in self.rows if (text := row.get(column))]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {plain(name): name for name in reversed(self.header)}


class NoHeaderError(InputError):
    """No row names the columns that are needed."""


def table_within_limits(rows: Iterable[Row], header: Iterable[str], text_length: int) -> Table:
    """Collect a file's rows, and stop as soon as they are too many.

    Args:
        rows: The rows, as they are parsed.
        header: The columns that are known beforehand.
        text_length: The characters in the file. Work grows with rows times columns, so a small file may not have
            far more cells than characters.

    Raises:
        InputError: If a limit is passed.
    """
    columns = dict.fromkeys(header)
    kept: list[Row] = []
    for row in rows:
        kept.append(row)
        columns.update(dict.fromkeys(row.cells))
        if len(kept) > MAX_TABLE_ROWS:
            raise InputError(f"has more than {MAX_TABLE_ROWS:,} rows; split it")
        _check_width(len(columns))
        if len(kept) * len(columns) > MAX_TABLE_CELLS + text_length:
            raise InputError(f"has {len(columns):,} columns, and most rows lack nearly all of them; keep fewer columns")
    return Table(list(columns), kept)


def read_csv(text: str, is_header: Callable[[Table], bool], needed: str) -> Table:
    """Read CSV, finding its separator and its header. Joined files repeat the header, which starts a new session.

    Args:
        text: The file's content.
        is_header: Says whether a row, given as a table without rows, names the columns that are needed.
        needed: Describes those columns, for the error.

    Raises:
        NoHeaderError: If no row is such a header.
        InputError: If a row does not fit the header, or the table is too large.
    """
    csv.field_size_limit(MAX_FILE_BYTES)
    text = text.replace("\ufeff", "")  # joined files keep each one's byte order mark
    candidates = []
    widest_row = [""]
    for separator in _SEPARATORS:
        lines = _lines(text, separator)
        for _, cells in itertools.islice(lines, _HEADER_WITHIN):
            # A row of data that is split at the wrong separator can be very wide, so width alone is no error here.
            if 1 < len(cells) <= MAX_COLUMNS and is_header(Table(cells, [])):
                candidates.append((cells, lines))
                break
            widest_row = max(widest_row, cells, key=len)
    if not candidates:
        _check_width(len(widest_row))
        raise NoHeaderError(f"needs {needed}, and has {', '.join(widest_row):.150}")
    header, lines = max(candidates, key=lambda candidate: len(candidate[0]))
    return table_within_limits(_rows(lines, header, is_header), filter(None, header), len(text))


def check_single(table: Table, column: str) -> None:
    """Refuse a column that is used if another of its name has other values."""
    if column + _SECOND_COPY in table.header:
        raise InputError(f"has two columns named {column}; keep one")


def _check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"has more than {MAX_COLUMNS:,} columns; keep fewer")


def _lines(text: str, separator: str) -> _Lines:
    """The rows that are not empty. A quote that is never closed swallows the rest of the text, and so the end mark."""
    lines = itertools.chain(io.StringIO(text, newline=None), ["\n", _END_MARK])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line_number = 1
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells) and row != [_END_MARK]:
            yield line_number, cells
        line_number = reader.line_num + 1


def _rows(lines: _Lines, header: list[str], is_header: Callable[[Table], bool]) -> Iterator[Row]:
    session = 0
    names = set(header) - {""}
    width = _width(header)
    for line_number, cells in lines:
        if cells[-1].endswith(_END_MARK):
            raise InputError(f"line {line_number} opens a quote that is never closed; is the file cut off?")
        if len(names.intersection(cells)) > 1 and is_header(Table(cells, [])):
            session += 1
            header = cells
            width = _width(header)
            continue
        if any(cells[width:]):
            raise InputError(f"line {line_number} has more cells than the header; does a cell hold the separator?")
        named: dict[str, str] = {}
        for name, cell in zip(header, cells, strict=False):
            if name and named.setdefault(name, cell) != cell:
                named[name + _SECOND_COPY] = cell
        yield Row(f"line {line_number}", named, session)


def _width(header: list[str]) -> int:
    """Up to the last named column, since PsychoPy ends each line with a separator."""
    return max(place for place, name in enumerate(header, 1) if name)
