"""Gorilla's long format, from either task builder: one row for each event, with times in milliseconds."""

import re

from gensearch_study.importing.cells import plain
from gensearch_study.importing.columns import named_column
from gensearch_study.importing.intake import Source
from gensearch_study.importing.layout import Kind, Layout, Screens
from gensearch_study.importing.participants import observer_column
from gensearch_study.importing.tables import Row, Table

# The kind of a response, by words in the type of its zone or component. Any other is a choice among buttons.
_KINDS: dict[str, Kind] = {"slider|likert|rating": "rating", "entry|area": "typed", "key": "key"}


def wrote(table: Table) -> bool:
    """Say whether Gorilla wrote this table."""
    return bool(table.find("Participant Private ID", "Zone Type", "Tree Node Key"))


def read(table: Table, source: Source) -> Layout:
    """Join each trial's events. The spreadsheet's `Answer` is the key, and never what was answered."""
    observer = observer_column(table, source, "Participant Private ID", "Participant Public ID")
    trial_number = table.find("Trial Number")
    display = table.find("display", "Spreadsheet: display")  # each may count its own trials
    trial_columns = [observer, table.find("Tree Node Key"), table.find("Task Name"), trial_number, display]
    events = _Events(table)

    screens = Screens()
    for row in table.rows:
        is_marker = plain(row.get(trial_number) or "") in ("begintask", "endtask")
        is_end_of_file = sum(map(bool, row.cells.values())) < 2
        if is_marker or is_end_of_file:
            continue
        trial = (row.session, *map(row.get, trial_columns)) if trial_number else row.place
        screens.enter(trial, row)
        events.add_response(row, screens)

    truth = named_column(table, "truth", source) or table.find("Answer", "Spreadsheet: Answer", "Spreadsheet: truth")
    level = named_column(table, "level", source) or table.find("Spreadsheet: level", "Spreadsheet: condition")
    return Layout(
        Table.of(screens.rows), screens.responses, {"observer": observer, "truth": truth, "level": level}, "ms"
    )


class _Events:
    """Gorilla's own columns, as one file spells them. The first builder has zones, and the second components."""

    def __init__(self, table: Table) -> None:
        self.response = table.find("Response")
        self.time = table.find("Reaction Time")
        self.attempt = table.find("Attempt")
        self.screen = table.find("Screen Name", "Screen")
        self.zone = table.find("Zone Name", "Object Name")
        self.zone_type = table.find("Zone Type")
        self.response_type = table.find("Response Type")
        self.component = table.find("Component Name")

    def add_response(self, row: Row, screens: Screens) -> None:
        """Add an event to the current trial, if it is a response at the first attempt."""
        if not self.response or not self._is_response(row):
            return
        kind = self._kind(row)
        # Each button is a zone of its own, so a choice goes by its screen.
        zone = None if kind == "choice" else row.get(self.zone)
        name = ", ".join(filter(None, [row.get(self.screen), zone])) or "the trial"
        is_retry = row.get(self.attempt) not in (None, "1", "1.0") and screens.rows[-1].get(
            f"{self.response} of {name}"
        )
        if not is_retry:
            time_column = screens.put(self.time or "", name, row.get(self.time))
            screens.respond(self.response, name, row.get(self.response), kind, time_column)

    def _is_response(self, row: Row) -> bool:
        if zone_type := row.get(self.zone_type):
            return plain(zone_type).startswith("response")
        if self.response_type or self.zone_type:
            return plain(row.get(self.response_type) or "") == "response"
        return True  # a file without either column has been cut down to its responses

    def _kind(self, row: Row) -> Kind:
        description = plain(row.first(self.zone_type, self.component) or "")
        return next((kind for words, kind in _KINDS.items() if re.search(words, description)), "choice")
