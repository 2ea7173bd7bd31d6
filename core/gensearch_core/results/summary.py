"""summary.csv, which has a row for each result."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gensearch_core.showing.describing import COLUMNS
from gensearch_core.storage import atomic_file

FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts with one of these

# New columns go at the end, so every summary has at least those up to `error`.
_FEWEST_COLUMNS = COLUMNS.index("error") + 1


def write_summary(path: Path, rows: Iterable[dict[str, Any]], columns: Sequence[str] = COLUMNS) -> None:
    """Write the file in one step. Each row maps a column's name to its value."""
    with atomic_file(path) as file:
        file.writelines(_lines(rows, columns))


def is_summary_of(path: Path, rows: Iterable[dict[str, Any]]) -> bool:
    """Whether the file has exactly these rows. It may lack the columns that were added after it was written."""
    try:
        with path.open("rb") as file:
            column_count = file.readline().count(b",") + 1
            columns = COLUMNS[: max(column_count, _FEWEST_COLUMNS)]
            file.seek(0)
            has_every_line = all(file.read(len(line)) == line for line in _lines(rows, columns))
            return has_every_line and not file.read(1)
    except OSError:
        return False


def _lines(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> Iterator[bytes]:
    yield "\N{BYTE ORDER MARK}".encode()  # this is what tells Excel that the file is UTF-8
    yield _line(columns)
    for row in rows:
        yield _line(_cell(row.get(name)) for name in columns)


def _line(cells: Iterable[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    if isinstance(value, float):
        return f"{value:.6g}"
    return value
