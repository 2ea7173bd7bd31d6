"""OpenSesame's and OSWeb's log: one row for each trial, with every variable, and times in milliseconds."""

import re
from dataclasses import replace

from gensearch_study.importing.cells import plain, shape_label
from gensearch_study.importing.intake import Source
from gensearch_study.importing.layout import Layout, Response
from gensearch_study.importing.participants import observer_column
from gensearch_study.importing.tables import Table

_ITEM_RESPONSE = re.compile(r"response[\W_](?!time)(?P<item>.+)", re.IGNORECASE)
_GRID_CELLS = "holds the cells of a grid, from 1, and not their labels"
_LEFT_BUTTON = "1"


def wrote(table: Table) -> bool:
    """Say whether OpenSesame or OSWeb wrote this table."""
    return bool(table.find("opensesame_version", "opensesame_codename", "subject_nr", "subject_parity"))


def read(table: Table, source: Source) -> Layout:
    """Take the responses. Each item keeps `response_ITEM`, and a bare `response` is the latest item's, or a form's."""
    responses = _item_responses(table)
    latest = table.find("response") or (None if responses else table.find("answer"))
    latest_time = table.find("response_time")

    # A form sets no time, so a time that never changes is left over from the instructions.
    times = table.values(latest_time)
    if responses and len(times) > 1 and len(set(times)) == 1:
        latest_time = None
        responses = [
            replace(each, time_column=None) if table.values(each.time_column) == times else each for each in responses
        ]

    is_copy = any(table.values(latest) == table.values(each.column) for each in responses)
    if latest and not is_copy:
        responses.append(Response(latest, "key", latest_time))

    # A mouse's response is its button, and the region says what was clicked.
    if table.find("cursor_x"):
        responses = [each for each in responses if set(table.values(each.column)) != {_LEFT_BUTTON}]
    region = table.find("cursor_roi")
    if region and table.values(region):
        for row in table.rows:
            row.cells[region] = shape_label(row.cells.get(region, ""))
        responses.append(Response(region, "choice", latest_time))
    return Layout(table, responses, {"observer": _observer(table, source)}, "ms")


def _item_responses(table: Table) -> list[Response]:
    responses = []
    for column in table.header:
        if found := _ITEM_RESPONSE.fullmatch(column):
            item = found["item"]
            doubt = _GRID_CELLS if "touch" in item.casefold() else ""
            responses.append(Response(column, "key", table.find(f"response_time_{item}"), doubt=doubt))
    return responses


def _observer(table: Table, source: Source) -> str | None:
    """OSWeb deals `subject_nr` from a short list, for counterbalancing, so online it names nobody."""
    column = observer_column(table, source)
    if column is None or plain(column) != "subjectnr" or "observer" in source.columns:
        return column
    numbers = set(table.values(column))
    sessions = {row.session for row in table.rows}
    result_id = table.find("jatosStudyResultId")  # OpenSesame adds it when it turns an export into a table
    is_online = source.jatos_result or result_id
    is_shared = len(numbers) < len(sessions)
    is_default = numbers <= {"0", "0.0"}
    if not (is_online or is_shared or is_default):
        return column
    other_columns = Table([name for name in table.header if name != column], table.rows)
    return observer_column(other_columns, source) or result_id
