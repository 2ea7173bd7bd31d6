"""Decides how a table's other columns divide its points into stimuli or strokes.

The rule is that no column which could divide the table is ignored. It is either understood or refused with a
question, because two constellations that are read as one give a wrong answer and no sign of it.
"""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.reading.spreadsheets import number_in, plain_text, words_of

# A heading is understood if it has a word of one of these kinds, and any others are fillers, as in `trial_num`.
_STIMULUS_WORDS = {
    *("stimulus", "stim", "constellation", "image", "img", "picture", "file", "filename"),
    *("name", "item", "trial", "slice", "frame"),
}
_STROKE_WORDS = {"stroke", "polyline", "line", "path"}
_PROPERTY_WORDS = {
    *("size", "radius", "diameter", "area", "width", "colour", "color", "intensity", "brightness"),
    *("t", "time", "timestamp", "pressure"),
}
_FILLER_WORDS = {"id", "no", "nr", "num", "number", "index", "idx", "path", "name", "dot", "point", "px", "ms", "s"}
# A column that tells an object's dots from noise has such a heading and yes or no below it, or has such entries.
_KIND_HEADINGS = {"is", "on", "true", "signal", "noise", "distractor"}
_YES_OR_NO = {"0", "1", "true", "false", "yes", "no"}
_KINDS_OF_DOT = {"true", "signal", "object", "outline", "target", "noise", "distractor"}

_FEWEST_IN_A_GROUP = 3  # rows, on average
_LARGE_GROUP = 10  # Two groups of so many rows are a division, however small the others are.
_COUNTING_SHARE = 0.8  # of the steps from row to row are +1 in a column that counts the points


class Column(NamedTuple):
    """A column other than x and y."""

    heading: str
    entries: list[str]


def stimulus_of_each_row(columns: list[Column], rows: int) -> list[str]:
    """Divide a table of dots into stimuli.

    Args:
        columns: All but x and y.
        rows: How many rows the table has.

    Returns:
        For each row, its entries in the columns that tell stimuli apart, joined by "_". All are "" for one stimulus.

    Raises:
        InputError: A column that is not understood could divide the table further.
    """
    columns = [_filled_down(column) for column in columns]
    groups = [""] * rows
    for column in columns:
        if not _names_stimuli(column) or _describes_points(column):
            continue
        column = Column(column.heading, list(map(cache(plain_text), column.entries)))
        finer = _subdivided(groups, column)
        numbers_the_dots = len(set(finer)) == rows
        if len(set(column.entries)) > 1 and not numbers_the_dots:
            _refuse_two_spellings(column)
            groups = finer
    _refuse_doubtful([column for column in columns if not _describes_points(column)], groups, "stimulus")
    return groups


def stroke_of_each_row(columns: list[Column], rows: int) -> list[str]:
    """Divide a table of one drawing into strokes. The arguments and result are as for `stimulus_of_each_row`.

    Raises:
        InputError: The table holds several drawings, or a column that is not understood could divide its strokes.
    """
    columns = [_filled_down(column) for column in columns]
    groups = [""] * rows
    for column in columns:
        if _is_headed(column, _STROKE_WORDS):
            groups = _subdivided(groups, column)
        elif _is_headed(column, _STIMULUS_WORDS) and _has_groups(column.entries):
            raise InputError(f"holds a drawing for each {column.heading!r:.40}; save the one to compare by itself")
    _refuse_doubtful([column for column in columns if not _describes_points(column)], groups, "stroke")
    return groups


def _refuse_doubtful(columns: list[Column], groups: list[str], unit: str) -> None:
    """Ask about any column that would divide `groups` further. `unit` is the heading that would settle it."""
    group_count = len(set(groups))
    for column in columns:
        if len(set(column.entries)) == 1:
            continue
        finer = _subdivided(groups, column)
        heading = f"its column {column.heading!r:.40}" if column.heading else "a column without a heading"
        if _counts_points(column):
            if len(set(finer)) <= len(finer) - _FEWEST_IN_A_GROUP:
                raise InputError(
                    f"{heading} counts from the start again, so the table may hold more than one {unit}; "
                    f"if it does, add a column named {unit}, and otherwise delete this one"
                )
        elif len(set(finer)) > group_count and _has_groups(finer):
            raise InputError(
                f"{heading} divides the points into {len(set(finer)):,} groups; "
                f"if each is a {unit} of its own, name the column {unit}, and otherwise delete it"
            )


def _refuse_two_spellings(column: Column) -> None:
    """A few rows of "Cat" among those of "cat" are a slip, which would take dots away. Many may be another stimulus."""
    usual_spellings: dict[str | float, str] = {}
    for entry, count in Counter(column.entries).most_common():
        number = number_in(entry)
        meaning = number if np.isfinite(number) else entry.casefold().rstrip(".")
        usual = usual_spellings.setdefault(meaning, entry)
        if usual != entry and count < _LARGE_GROUP:
            raise InputError(f"its column {column.heading!r:.40} has both {usual!r:.40} and {entry!r:.40}; keep one")


def _filled_down(column: Column) -> Column:
    """An empty cell repeats the one above it, as under merged cells."""
    if "" not in column.entries:
        return column
    entries = list(column.entries)
    for row in range(1, len(entries)):
        entries[row] = entries[row] or entries[row - 1]
    return Column(column.heading, entries)


def _subdivided(groups: list[str], column: Column) -> list[str]:
    return [f"{group}_{entry}" if group else entry for group, entry in zip(groups, column.entries, strict=True)]


def _has_groups(entries: list[str]) -> bool:
    """Whether the entries differ and repeat. Those that number the points do not repeat."""
    sizes = Counter(entries).values()
    return 1 < len(sizes) <= len(entries) / _FEWEST_IN_A_GROUP or sum(size >= _LARGE_GROUP for size in sizes) > 1


def _is_headed(column: Column, kind: set[str]) -> bool:
    words = words_of(column.heading)
    return bool(words & kind) and words <= kind | _FILLER_WORDS


def _names_stimuli(column: Column) -> bool:
    words = words_of(column.heading)
    if words in ({"id"}, {"name"}, {"item"}):  # These stand for the dots as often as for the stimuli.
        return _has_groups(column.entries) and not _counts_points(column)
    return _is_headed(column, _STIMULUS_WORDS) and words.isdisjoint({"dot", "point"})


def _describes_points(column: Column) -> bool:
    """Whether it gives a property of each point, such as its size or whether it is noise."""
    if _is_headed(column, _PROPERTY_WORDS):
        return True
    entries = {entry.lower() for entry in set(column.entries)}
    return entries <= _KINDS_OF_DOT or (entries <= _YES_OR_NO and bool(words_of(column.heading) & _KIND_HEADINGS))


def _counts_points(column: Column) -> bool:
    numbers = np.array(list(map(number_in, column.entries)))
    return len(numbers) > 1 and bool(np.isfinite(numbers).all() and (np.diff(numbers) == 1).mean() >= _COUNTING_SHARE)
