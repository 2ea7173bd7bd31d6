"""JSON as a table, which reads as the CSV of the same data would.

Online studies append each trial to a list as it ends, so someone who leaves early leaves that list unclosed. The lists
are therefore read entry by entry, and the library's parser is given only the entries.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from gensearch_core.errors import InputError
from gensearch_study.importing.tables import NoHeaderError, Row, Table, table_within_limits

_LIST_KEYS = ("trials", "data")  # under which an object holds a session's trials
_LIST_IN_OBJECT = re.compile(rf'\{{\s*"(?:{"|".join(_LIST_KEYS)})"\s*:\s*(?=\[)')
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_LAST_WORD = re.compile(r"[\w.+\\-]*\s*\Z")
_MOST_OPEN_LISTS = 100_000
_BOUNDARY = object()  # stands between two sessions


def read_json(text: str, warn: Callable[[str], None]) -> Table:
    """Read lists of objects, each list a session, or one object on each line.

    Args:
        text: The file's content.
        warn: Is told if a session is cut off. Its whole entries are kept.

    Raises:
        NoHeaderError: If the values are not objects.
        InputError: If the text is not JSON, or the table is too large.
    """
    text = text.replace("\ufeff", "")  # joined files keep each one's byte order mark
    try:
        return table_within_limits(_rows(_entries(text, warn)), [], len(text))
    except (ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"is not valid JSON: {error}") from None


def as_cells(fields: dict[str, Any]) -> dict[str, str]:
    """Return an object's values as text. What is not a string stays JSON."""
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for key, value in fields.items()
    }


def json_in(cell: str | None) -> Any:
    """Return what a cell holds as JSON, or None."""
    try:
        return json.loads(cell or "")
    except (ValueError, RecursionError):
        return None


def _rows(entries: Iterator[Any]) -> Iterator[Row]:
    session = 0
    count = 0
    count_before_session = 0
    for entry in entries:
        if isinstance(entry, dict):
            count += 1
            yield Row(f"entry {count}", as_cells(entry), session)
        elif entry is not _BOUNDARY:
            raise NoHeaderError("is neither a participant's file from the task nor a list of trials")
        elif count > count_before_session:
            session += 1
            count_before_session = count


def _entries(text: str, warn: Callable[[str], None]) -> Iterator[Any]:
    """Each entry, and a boundary wherever a list of them starts or ends."""
    decoder = json.JSONDecoder()
    open_lists = 0
    is_cut_off = False
    position = _next_value(text, 0)
    while position < len(text):
        character = text[position]
        if character == "[" or (character == "]" and open_lists):
            open_lists += 1 if character == "[" else -1
            if open_lists > _MOST_OPEN_LISTS:
                raise InputError("is not valid JSON: it is nested too deeply")
            yield _BOUNDARY
            position = _next_value(text, position + 1)
            continue

        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            if not _is_at_end(error):
                raise
            inner_list = _LIST_IN_OBJECT.match(text, position)
            was_cut_off = is_cut_off
            is_cut_off = True
            if inner_list and not was_cut_off:
                position = inner_list.end()
                continue
            break
        yield from _unwrapped(value, is_in_list=open_lists > 0)
        position = _next_value(text, end)

    if open_lists or is_cut_off:
        warn("is cut off, as when a participant leaves early; the trials before the cut are kept")


def _unwrapped(value: Any, is_in_list: bool) -> Iterator[Any]:
    """The trials in an object that holds a whole session, or else the value itself."""
    trials = None
    # Inside a list, an object with further fields is a trial that has data of its own.
    if isinstance(value, dict) and (not is_in_list or value.keys() <= {*_LIST_KEYS, "context"}):
        trials = next((value[key] for key in _LIST_KEYS if key in value), None)
    if not isinstance(trials, list):
        yield value
        return
    shared = {key: field for key, field in value.items() if isinstance(field, str | int)}
    yield _BOUNDARY
    for trial in trials:
        yield shared | trial if isinstance(trial, dict) else trial
    yield _BOUNDARY


def _is_at_end(error: json.JSONDecodeError) -> bool:
    """Whether the text is good as far as it goes, and merely stops inside a value."""
    return error.msg.startswith("Unterminated string") or bool(_LAST_WORD.match(error.doc, error.pos))


def _next_value(text: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position
