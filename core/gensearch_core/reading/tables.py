"""Reads a table of points, as spreadsheets, NumPy and ImageJ save it: the dots of constellations, or strokes.

`_read_table` finds the header and the columns of x and y. What the other columns mean for the points is decided in
`grouping.py`.
"""

import math
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_STROKE_POINTS
from gensearch_core.reading.grouping import Column, stimulus_of_each_row, stroke_of_each_row
from gensearch_core.reading.spreadsheets import (
    HEADER_WITHIN,
    SEPARATORS,
    Row,
    number_in,
    read_lines,
    rows_below,
    split_rows,
    words_of,
)

_SUMMARY_WORDS = {"mean", "average", "median", "sd", "std", "stdev", "min", "max", "sum", "total", "count"}
_IMAGEJ_HEADINGS = {"xm", "feretx", "intden", "perim.", "circ.", "%area"}
_IMAGEJ_STARTS = (" ,X,", " ,Label,")  # Its column of row numbers is headed by a space.
# The centroid and the centre of mass. ImageJ's other coordinates, such as FeretX and BX, lie on a dot's rim.
_IMAGEJ_CENTRES = (("x", "y"), ("xm", "ym"))


class _Header(NamedTuple):
    row: Row  # In a table without a header, this has empty cells and the number of the line before the data.
    x_column: int
    y_column: int
    is_from_imagej: bool = False


def read_points(path: Path) -> tuple[np.ndarray, list[str]]:
    """Read a table of dots.

    Returns:
        Each row's (x, y), in the file's order, and the name of its stimulus, which is "" if there is only one.

    Raises:
        InputError: It is no table of points, or it is unclear whether a column divides it. The message gives only
            the cause.
    """
    points, columns = _read_table(path)
    return points, stimulus_of_each_row(columns, len(points))


def read_strokes(path: Path) -> list[np.ndarray]:
    """Read a table of one drawing, as an array of (x, y) for each stroke. The errors are as for `read_points`."""
    points, columns = _read_table(path, most_rows=MAX_STROKE_POINTS)
    strokes = np.array(stroke_of_each_row(columns, len(points)), object)
    return np.split(points, np.flatnonzero(strokes[1:] != strokes[:-1]) + 1)


def _read_table(path: Path, most_rows: float = math.inf) -> tuple[np.ndarray, list[Column]]:
    """The points, and the other columns."""
    lines = read_lines(path, errors="replace")
    header, separator = _find_header(lines[:HEADER_WITHIN])
    if len(header.row.cells) == 2:  # No column can divide these points among several stimuli.
        most_rows = min(most_rows, MAX_STROKE_POINTS)
    if len(lines) - lines.count("") - header.row.line > most_rows:
        raise InputError(f"has over {most_rows:,} points")
    rows = rows_below(header.row, lines, separator)
    # A comment starts with a lone #, which a spreadsheet's #N/A does not.
    rows = [row for row in rows if row.cells[0] != "#" and not row.cells[0].startswith("# ")]
    rows = _without_summary(rows)

    points = _points_in(rows, header)
    if header.is_from_imagej or (header.row.line > 0 and lines[0].startswith(_IMAGEJ_STARTS)):
        return _about_pixel_centres(points), _imagej_columns(rows, header)
    others = set(range(len(header.row.cells))) - {header.x_column, header.y_column}
    return points, [Column(header.row.cells[column], _entries(rows, column)) for column in sorted(others)]


def _find_header(lines: list[str]) -> tuple[_Header, str]:
    """The header in a table's first lines, and the separator that shows it."""
    for find in (_named_columns, _bare_columns):
        for separator in SEPARATORS:
            header = find(list(split_rows(lines, separator)))
            if header:
                return header, separator
    raise InputError("is not a table of points: it needs columns named x and y, or just two columns of numbers")


def _named_columns(rows: list[Row]) -> _Header | None:
    """Find a row above the numbers that names x and y. A heading such as `X (px)` or `dot_x` will do."""
    above_numbers = []
    for row in rows:
        if sum(math.isfinite(number_in(cell)) for cell in row.cells) >= 2:
            break
        above_numbers.append(row)

    for row in reversed(above_numbers):  # A title may mention x and y too, so the lowest row counts.
        if row.cells[0] == "#" and len(row.cells) == 3 and len(rows[-1].cells) == 2:
            row = Row(row.line, row.cells[1:])  # numpy.savetxt writes "# x y".
        if _is_from_imagej(row.cells):
            return _imagej_header(row)
        axes = [words_of(cell) & {"x", "y"} for cell in row.cells]
        if {"x"} in axes and {"y"} in axes:
            if axes.count({"x"}) + axes.count({"y"}) > 2:
                raise InputError("has several columns that could be x or y; keep one of each")
            return _Header(row, axes.index({"x"}), axes.index({"y"}))
    return None


def _bare_columns(rows: list[Row]) -> _Header | None:
    """Find a first row of just two numbers, with nothing but titles above it."""
    for row in rows:
        filled = [column for column, cell in enumerate(row.cells) if cell]
        numbers = [column for column in filled if math.isfinite(number_in(row.cells[column]))]
        if len(filled) == len(numbers) == 2:
            return _Header(Row(row.line - 1, [""] * len(row.cells)), x_column=numbers[0], y_column=numbers[1])
        if len(filled) > 1 or numbers:
            break  # Other headings, such as row and column, could mean another order.
    return None


def _without_summary(rows: list[Row]) -> list[Row]:
    """Drop last rows such as Mean and SD. A word that other rows have too is a name, and stays."""

    def summary_words(row: Row) -> set[str]:
        return _SUMMARY_WORDS.intersection(cell.lower().rstrip(":") for cell in row.cells)

    if not rows or not summary_words(rows[-1]):
        return rows
    counts = Counter(word for row in rows for word in summary_words(row))
    end = len(rows)
    while end and any(counts[word] == 1 for word in summary_words(rows[end - 1])):
        end -= 1
    return rows[:end]


def _points_in(rows: list[Row], header: _Header) -> np.ndarray:
    width = len(header.row.cells)
    for row in rows:
        if len(row.cells) > width and any(row.cells[width:]):
            raise InputError(
                f"line {row.line} has more cells than the first row; is a decimal comma also the separator?"
            )
    entries = [_entries(rows, header.x_column), _entries(rows, header.y_column)]
    points = np.array([list(map(number_in, axis)) for axis in entries]).T
    faults = np.argwhere(~np.isfinite(points))
    if len(faults):
        index, axis = faults[0]
        raise InputError(f"line {rows[index].line}: {'xy'[axis]} must be a number, got {entries[axis][index]!r:.40}")
    return points


def _entries(rows: list[Row], column: int) -> list[str]:
    return [row.cell(column) for row in rows]


def _is_from_imagej(headings: list[str]) -> bool:
    found = {heading.lower() for heading in headings}
    has_row_numbers = {"", "x", "y"} <= found and not found.isdisjoint({"area", "mean"})
    return has_row_numbers or {"bx", "by", "width"} <= found or not found.isdisjoint(_IMAGEJ_HEADINGS)


def _imagej_header(row: Row) -> _Header:
    headings = [heading.lower() for heading in row.cells]
    for x, y in _IMAGEJ_CENTRES:
        if x in headings and y in headings:
            return _Header(row, headings.index(x), headings.index(y), is_from_imagej=True)
    raise InputError("is an ImageJ table without the dots' centres; tick Centroid in Set Measurements")


def _imagej_columns(rows: list[Row], header: _Header) -> list[Column]:
    """The columns that say which picture a dot is in. All others are measurements of the dot."""
    columns = []
    for column, heading in enumerate(header.row.cells):
        if heading.lower() == "label":
            # A label is the picture's name and, after a colon, that of a selection in it.
            columns.append(Column("picture", [label.partition(":")[0] for label in _entries(rows, column)]))
        elif heading.lower() in ("slice", "frame"):
            columns.append(Column(heading, _entries(rows, column)))
    return columns


def _about_pixel_centres(points: np.ndarray) -> np.ndarray:
    """ImageJ puts the first pixel's centre at 0.5, except with its point tool, which gives whole pixels."""
    return points - 0.5 if (points % 1).any() else points
