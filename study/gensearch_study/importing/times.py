"""Response times in seconds. A column is read as a whole, since one cell cannot show its unit or its decimal mark."""

import re
import statistics
from collections.abc import Sequence

from gensearch_core.errors import InputError
from gensearch_core.reading.files import blaming
from gensearch_study.importing.cells import listed, number, plain
from gensearch_study.importing.intake import Source
from gensearch_study.importing.settings import TimeUnit
from gensearch_study.importing.tables import Row, Table

_MOST_SECONDS = 300  # a median time above this is in milliseconds
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}|[1-9]\d?\.\d{3}")  # such as 1,250
_HUNDREDS = re.compile(r"\d{3}([.,]\d+)?")


def read_times(
    table: Table, columns: list[str], programs_unit: TimeUnit | None, source: Source
) -> tuple[list[float | None], TimeUnit | None]:
    """Read each row's response time.

    Args:
        table: The trials.
        columns: Each row takes the first of these that it fills.
        programs_unit: The unit in which the program saves times, if it is known.
        source: The file.

    Returns:
        The times in seconds, and the unit that they were saved in.

    Raises:
        InputError: If a time is no number, or could be read in two ways.
    """
    if not columns:
        return [None] * len(table.rows), None
    unit = source.rt_unit or programs_unit
    if plain(columns[0]).endswith(("rtms", "timems")):
        unit = "ms"

    texts = [_first_time(row, columns) for row in table.rows]
    if _groups_thousands([text for text in texts if text], unit):
        texts = [text and _without_thousands_mark(text) for text in texts]
        unit = "ms"

    times = []
    for row, text in zip(table.rows, texts, strict=True):
        with blaming(row.place):
            time = number(text, "the response time")
        if time is not None and time < 0:  # such as -1 or -999 for a timeout
            source.intake.note("time", source.at(row), text or "")
            time = None
        times.append(time)

    unit = unit or _likely_unit([time for time in times if time])
    if unit == "ms":
        times = [None if time is None else time / 1000 for time in times]
    return times, unit


def _first_time(row: Row, columns: list[str]) -> str | None:
    """A cell lists several times if several keys were pressed."""
    cell = row.first(*columns)
    items = listed(cell) if cell else []
    return items[0] if items else cell


def _groups_thousands(times: Sequence[str], unit: TimeUnit | None) -> bool:
    """Whether 1,250 in this column is more than a thousand. Only the other cells can tell."""
    ambiguous = [time for time in times if _AMBIGUOUS.fullmatch(time)]
    if not ambiguous or unit == "s":
        return False
    mark = ambiguous[0][-4]
    others = [time for time in times if not _AMBIGUOUS.fullmatch(time) and not time.startswith("-")]
    if any(_has_as_decimal_mark(time, mark) for time in others):
        return False
    beside_hundreds = any(_HUNDREDS.fullmatch(time) for time in others)
    if beside_hundreds and (unit == "ms" or mark == ","):
        return True
    if beside_hundreds or unit == "ms":
        advice = "save it without a thousands separator, or state rt_unit in --settings"
        raise InputError(f"the response time {ambiguous[0]}{' ms' if unit else ''} is ambiguous; {advice}")
    return False


def _has_as_decimal_mark(time: str, mark: str) -> bool:
    """As in 2,41 or 2,4100 or 0,980 or 980,000, where it cannot group thousands."""
    return mark in time[-3:] or bool(re.search(rf"\d[{mark}]\d{{4}}|^0[{mark}]|\d{{3}}[{mark}]", time))


def _without_thousands_mark(time: str) -> str:
    return re.sub(r"^([1-9]\d{0,2})[.,](\d{3})$", r"\1\2", time)


def _likely_unit(times: Sequence[float]) -> TimeUnit:
    return "ms" if times and statistics.median(times) > _MOST_SECONDS else "s"
