"""lab.js: one row for each component as it ends. A loop's parameters are in the rows of everything inside it."""

import itertools

from gensearch_study.importing.cells import plain
from gensearch_study.importing.columns import USUAL_NAMES, practice_test, stimulus_column
from gensearch_study.importing.intake import Source
from gensearch_study.importing.json_tables import as_cells, json_in
from gensearch_study.importing.layout import Layout, Screens
from gensearch_study.importing.participants import observer_column
from gensearch_study.importing.tables import Row, Table

# How lab.js's own columns start.
_OWN_COLUMNS = ("sender", "time", "endedon", "duration", "response", "correct", "url", "meta", "openlab")
_NEVER_FORM_FIELDS = {
    name for role, names in USUAL_NAMES.items() if role not in ("answer", "confidence") for name in names
}


def wrote(table: Table) -> bool:
    """Say whether lab.js wrote this table."""
    return bool(table.find("sender") and table.find("sender_type", "sender_id", "ended_on"))


def read(table: Table, source: Source) -> Layout:
    """Join the components that follow each other with the same stimulus."""
    table = _with_address_parameters(table)
    stimulus = stimulus_column(table, source)
    observer = _observer(table, source)
    if observer:
        _fill_down(table, observer)
    is_practice = practice_test(table, source)
    experimenters_columns = [
        name
        for name in table.header
        if not plain(name).startswith(_OWN_COLUMNS)
        and plain(name) not in _NEVER_FORM_FIELDS
        and name not in (stimulus, observer)
    ]

    def trial_of(row: Row) -> object:
        return row.session, row.get(observer), row.get(stimulus), is_practice(row)

    screens = Screens()
    for trial, group in itertools.groupby(table.rows, trial_of):
        rows = list(group)
        if rows[0].get(stimulus):
            _add_trial(screens, trial, rows, table, experimenters_columns)
    return Layout(Table.of(screens.rows), screens.responses, {"observer": observer, "stimulus": stimulus}, "ms")


def _add_trial(screens: Screens, trial: object, rows: list[Row], table: Table, experimenters: list[str]) -> None:
    response = table.find("response")
    duration = table.find("duration")

    def text(row: Row, name: str) -> str:
        return plain(row.get(table.find(name)) or "")

    # A column that rows other than forms fill too is a parameter of the loop, and no field of a form.
    other_rows = [row for row in rows if "form" not in text(row, "ended_on")]
    fields = [name for name in experimenters if not any(row.get(name) for row in other_rows)]
    for row in rows:
        screens.enter(trial, row)
        if text(row, "sender_type").startswith("flow"):
            continue  # a loop or a sequence, which shows nothing itself
        screen = screens.numbered(row.get(table.find("sender")) or "a screen")
        time = None if text(row, "ended_on") == "timeout" else row.get(duration)
        time_column = screens.put(duration or "", screen, time)
        if response and row.get(response):
            screens.respond(response, screen, row.get(response), "key", time_column)
        for name in filter(row.get, fields):
            screens.respond(name, screen, row.get(name), "typed", time_column)


def _with_address_parameters(table: Table) -> Table:
    """Recruiting sites pass the participant in the address, whose parameters lab.js saves as JSON."""
    address = table.find("url")
    for row in table.rows:
        parameters = json_in(row.get(address))
        if isinstance(parameters, dict):
            row.fill_from(as_cells(parameters))
    return Table.of(table.rows)


def _observer(table: Table, source: Source) -> str | None:
    column = observer_column(table, source)
    if column or "observer" in source.columns:
        return column
    id_column = table.find("id")
    sessions = {row.session for row in table.rows}
    numbers_the_stimuli = len(set(table.values(id_column))) > len(sessions)
    return None if numbers_the_stimuli else id_column


def _fill_down(table: Table, column: str) -> None:
    """Only the component that asked for a value has it."""
    latest: dict[int, str] = {}
    for row in table.rows:
        latest[row.session] = row.get(column) or latest.get(row.session, "")
        row.cells[column] = latest[row.session]
