"""PsychoPy's and Pavlovia's trial CSV: one row for each trial, with columns named `component.field`, in seconds."""

import re

from gensearch_study.importing.cells import is_number, listed, plain, shape_label
from gensearch_study.importing.columns import named_column, practice_test, stimulus_column, stimulus_in
from gensearch_study.importing.folding import answer_key
from gensearch_study.importing.intake import Source
from gensearch_study.importing.layout import Kind, Layout, Response
from gensearch_study.importing.participants import constant_columns, observer_column
from gensearch_study.importing.programs.psychopy_drawings import MouseDrawings, drawing_mouse, mice_in
from gensearch_study.importing.settings import JOINER
from gensearch_study.importing.tables import Row, Table

_KINDS: dict[str, Kind] = {"text": "typed", "keys": "key", "clickedname": "choice", "response": "rating"}
# A component and its field. A text box is known even if a spreadsheet or R has replaced the point between them.
_RESPONSE_COLUMN = re.compile(r"(.+)\.(text|keys|clicked.name|response)|(.+textbox)\W?_?(text)", re.IGNORECASE)
_MOVES_ON = {"space", "return", "enter", "done", "next", "continue", "submit", ""}
_MAY_BE_KEY = "may be the conditions file's key, to be named as truth"
_OWN_FIELDS = {"date", "expname", "expstart", "expversion", "psychopyversion", "framerate", "os", "session"}


def wrote(table: Table) -> bool:
    """Say whether PsychoPy wrote this table."""
    has_loop_or_mouse = any(plain(name).endswith(("thisrepn", "leftbutton")) for name in table.header)
    has_response = any(_RESPONSE_COLUMN.fullmatch(name) for name in table.header)
    return has_loop_or_mouse or has_response or bool(table.find("psychopyVersion"))


def read(table: Table, source: Source) -> Layout:
    """Find the responses of all components, and the mouse that drew."""
    table = _without_copies(table, source)
    stimulus = stimulus_column(table, source)
    table = _without_inner_loops(table, stimulus)

    # A mouse that was used only outside the trials, as in a warm-up, is no rival to the one that drew in them.
    is_practice = practice_test(table, source)
    trials = Table(table.header, [row for row in table.rows if row.get(stimulus) and not is_practice(row)])
    mice = mice_in(trials)
    mouse = drawing_mouse(trials, mice, source)
    table = _with_last_mouse_times(table, mice)

    # The paper's experiment keeps the true class under `Correct`, which elsewhere says whether the answer was right.
    is_papers = table.find("H1_textbox.text")
    truth = named_column(table, "truth", source) or (table.find("Correct") if is_papers else None)
    responses = [_component_response(table, found) for found in map(_RESPONSE_COLUMN.fullmatch, table.header) if found]
    if by_code := _response_saved_by_code(table, responses, stimulus, truth, source):
        responses.append(by_code)

    drawings = None
    if mouse and (geometry := source.intake.settings.psychopy):
        drawings = MouseDrawings(table, mouse, geometry, source).read
    elif mouse:
        source.warn("its drawings are left out: say where the image was, under [psychopy] in --settings")

    timing_mouse = mouse or (mice[0] if len(mice) == 1 else None)
    own_time = named_column(table, "rt", source)
    return Layout(
        table,
        responses,
        {"observer": _observer(table, source), "stimulus": stimulus, "rt": own_time, "truth": truth, "mouse": mouse},
        rt_unit=None if own_time else "s",  # a column that the experimenter's code saved may have any unit
        fallback_time_column=_last_time_column(timing_mouse) if timing_mouse else None,
        drawing=drawings,
    )


def _observer(table: Table, source: Source) -> str | None:
    """The opening dialog's field for the participant, which the experimenter may have given any name."""
    column = observer_column(table, source)
    if column or "observer" in source.columns:
        return column
    fields = {name: value for name, value in constant_columns(table).items() if plain(name) not in _OWN_FIELDS}
    # PsychoPy starts the file's name with the participant, and a star marks a field that must be filled in.
    in_file_name = [name for name, value in fields.items() if source.path.name.startswith(f"{value}_")]
    required = [name for name, value in fields.items() if name.endswith(("*", "|req")) and not is_number(value)]
    candidates = in_file_name or required
    return candidates[0] if len(candidates) == 1 else None


def _without_copies(table: Table, source: Source) -> Table:
    """Since 2024, a component's columns come twice: bare, and after their loop's name. The user may name either."""
    names = set(table.header)
    copies = {name for name in names if name.count(".") > 1 and name.partition(".")[2] in names}
    stated = {table.find(name) for columns in source.columns.values() for name in columns.split(JOINER)}
    return Table([name for name in table.header if name not in copies or name in stated], table.rows)


def _without_inner_loops(table: Table, stimulus: str | None) -> Table:
    """A loop inside a trial writes rows before the trial's own. Those without a response become part of it."""
    counters = [name for name in table.header if plain(name).endswith(("thisn", "thisrepn"))]
    responses = [name for name in table.header if _RESPONSE_COLUMN.fullmatch(name)]
    kept: list[Row] = []  # from the last to the first
    loops_of_trial: set[str] = set()
    for row in reversed(table.rows):
        loops = set(filter(row.get, counters))
        is_inside_trial = kept and loops > loops_of_trial and row.get(stimulus) == kept[-1].get(stimulus)
        if is_inside_trial and not row.first(*responses):
            kept[-1].fill_from(row.cells)
        else:
            kept.append(row)
            loops_of_trial = loops
    return Table(table.header, kept[::-1])


def _with_last_mouse_times(table: Table, mice: list[str]) -> Table:
    """A mouse's last sample is when its routine ended, which serves as a response time."""
    for mouse in mice:
        column = table.find(f"{mouse}.time")
        for row in table.rows:
            times = listed(row.get(column) or "")
            row.cells[_last_time_column(mouse)] = times[-1] if times else ""
    return Table([*table.header, *map(_last_time_column, mice)], table.rows)


def _last_time_column(mouse: str) -> str:
    return f"last {mouse}.time"


def _component_response(table: Table, found: re.Match[str]) -> Response:
    """Describe a component's column, and tidy its cells."""
    column = found[0]
    component = found[1] or found[3]
    kind = _KINDS[plain(found[2] or found[4])]
    time_column = table.find(f"{component}.rt", _last_time_column(component))
    for row in table.rows:
        if kind == "choice":
            row.cells[column] = shape_label(row.cells.get(column, ""))
        elif kind == "key" and time_column:
            _keep_time_of_first_answer_key(row, column, time_column)
    return Response(column, kind, time_column)


def _keep_time_of_first_answer_key(row: Row, column: str, time_column: str) -> None:
    keys = listed(row.cells.get(column, ""))
    times = listed(row.get(time_column) or "")
    if len(keys) > 1 and len(keys) == len(times):
        answer_times = [time for key, time in zip(keys, times, strict=True) if key not in _MOVES_ON]
        row.cells[time_column] = (answer_times or times)[0]


def _response_saved_by_code(
    table: Table, responses: list[Response], stimulus: str | None, truth: str | None, source: Source
) -> Response | None:
    """A column that the experimenter's own code added."""
    if column := table.find("response", "typed", "resp", "guess"):
        return Response(column, "typed")
    # An `answer` column is the conditions file's key, unless no component recorded anything but moving on.
    column = table.find("answer")
    recorded = {plain(text) for response in responses for text in table.values(response.column)}
    if not column or column == truth or recorded - _MOVES_ON:
        return None
    may_be_key = not truth and not _is_ever_wrong(table, column, stimulus, source)
    return Response(column, "typed", doubt=_MAY_BE_KEY if may_be_key else "")


def _is_ever_wrong(table: Table, column: str, stimulus: str | None, source: Source) -> bool:
    for row in table.rows:
        cell = row.get(stimulus)
        truth = source.intake.truth_of(stimulus_in(cell)) if cell else None
        if truth and answer_key(row.get(column) or "") != answer_key(truth):
            return True
    return False
