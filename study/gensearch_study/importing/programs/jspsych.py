"""jsPsych 6 to 8: one row for each screen, with times in milliseconds. A trial runs from one picture to the next."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gensearch_core.constellation import Frame
from gensearch_core.errors import InputError
from gensearch_study.importing.cells import picture_in, plain
from gensearch_study.importing.columns import practice_test, stimulus_column, stimulus_in
from gensearch_study.importing.intake import Source
from gensearch_study.importing.json_tables import as_cells, json_in
from gensearch_study.importing.layout import Kind, Layout, NoTrialsError, Screens
from gensearch_study.importing.participants import names_a_person, observer_column
from gensearch_study.importing.tables import Row, Table
from gensearch_study.stimuli import stimulus_name
from gensearch_study.trials import Drawing, Stroke

_PLUGIN = re.compile(r"-response$|^survey|^sketchpad$")
_FILLER = re.compile(r"fixation|mask|blank|cross|feedback|instruction|welcome")
_FEWEST_STIMULI = 3  # to tell that a picture comes after each of them
_STIMULUS_TIME = "rt of the stimulus"
_SCALE_PLACES = "holds places on a scale, from 0, and not their labels"
_KEYPAD_CODES = range(96, 106)  # of the digits 0 to 9


class _Own(NamedTuple):
    """jsPsych's own columns, as one file spells them."""

    trial_type: str | None  # the plugin
    trial_index: str | None
    timeline_variables: str | None
    stimulus: str | None
    prompt: str | None
    choices: str | None
    strokes: str | None
    rt: str | None
    response: str | None
    # Before 6.3, these three stood in place of `response`.
    responses: str | None
    button_pressed: str | None
    key_press: str | None

    def plugin(self, row: Row) -> str:
        return (row.get(self.trial_type) or "").casefold()

    def sketch(self, row: Row) -> str | None:
        """A sketchpad's strokes as JSON. An empty list is a drawing too."""
        cell = row.cells.get(self.strokes or "", "")
        return cell if cell.startswith("[") else None


class _TrialKey(NamedTuple):
    """What the screens of one trial share."""

    session: int
    person: str | None
    stimulus: str
    is_practice: bool


def wrote(table: Table) -> bool:
    """Say whether jsPsych wrote this table."""
    plugins = table.find("trial_type")
    has_own_column = table.find("strokes", "internal_node_id", "plugin_version")
    has_counters = plugins and table.find("trial_index") and table.find("time_elapsed")
    names_a_plugin = any(_PLUGIN.search(name.casefold()) for name in table.values(plugins))
    return bool(has_own_column or has_counters or names_a_plugin)


def read(table: Table, source: Source) -> Layout:
    """Join each picture with the screens that follow it.

    Raises:
        NoTrialsError: If no screen shows a picture.
        InputError: If there are drawings, and nothing says what was drawn on.
    """
    own = _Own(*map(table.find, _Own._fields))
    _restore_whole_numbers(table, own)
    _split_sessions(table, own)
    table = _with_nested_columns(table, own)

    stimulus = stimulus_column(table, source)
    if not stimulus and table.values(own.strokes):
        raise InputError("does not say which image was shown; give the sketchpad trial data: {stimulus: ...}")
    if not stimulus:
        raise NoTrialsError("names no picture; if it has trials, name the stimulus under [columns] in --settings")
    observer = observer_column(table, source)
    screens = _joined(table, stimulus, observer, own, source)

    def drawing(row: Row, name: str) -> Drawing | None:
        sketch = own.sketch(row)
        return None if sketch is None else _strokes(sketch, name, source)

    return Layout(
        Table.of(screens.rows),
        screens.responses,
        {"stimulus": stimulus, "observer": observer, "rt": _STIMULUS_TIME, "drawing": own.strokes},
        "ms",
        drawing=drawing,
    )


def _restore_whole_numbers(table: Table, own: _Own) -> None:
    """pandas saves a button's place as 6.0 if its column has gaps."""
    for row in table.rows:
        for column in filter(None, (own.trial_index, own.response, own.button_pressed, own.key_press)):
            if found := re.fullmatch(r"(\d+)[.,]0+", row.get(column) or ""):
                row.cells[column] = found[1]


def _split_sessions(table: Table, own: _Own) -> None:
    """A trial index that starts again starts a session, as when files were joined under one header."""
    restarts = 0
    previous_session = None
    previous_index = 0
    for row in table.rows:
        cell = row.get(own.trial_index) or ""
        if cell.isdecimal():
            index = int(cell)
            if row.session == previous_session and (index < previous_index or index == 0):
                restarts += 1
            previous_session = row.session
            previous_index = index
        row.session += restarts


def _with_nested_columns(table: Table, own: _Own) -> Table:
    """Timeline variables, and an id that a survey asked for, become columns."""
    for row in table.rows:
        variables = json_in(row.cells.pop(own.timeline_variables or "", None))
        survey = json_in(row.get(own.response))
        nested = variables if isinstance(variables, dict) else {}
        if isinstance(survey, dict):
            nested |= {question: answer for question, answer in survey.items() if names_a_person(question)}
        row.fill_from(as_cells(nested))
    return Table.of(table.rows)


def _joined(table: Table, stimulus: str, observer: str | None, own: _Own, source: Source) -> Screens:
    is_practice = practice_test(table, source)
    # A later screen's own data, such as the next block's phase, is not about this trial, unless the user names it.
    wanted_later = {"confidence", *map(plain, source.columns.values())}
    screens = Screens()
    people: dict[int, str | None] = {}  # the latest id in each session
    trial = None
    for row, picture in zip(table.rows, _pictures(table, stimulus, own, source), strict=True):
        person = row.get(observer) or people.get(row.session)
        people[row.session] = person
        if picture:
            trial = _TrialKey(row.session, person, picture, is_practice(row))
        if trial is None or (trial.session, trial.person) != (row.session, person):
            continue  # before this person's first picture

        cells = {name: cell for name, cell in row.cells.items() if picture or plain(name) in wanted_later}
        screens.enter(trial, Row(row.place, cells, row.session))
        screens.rows[-1].cells[stimulus] = trial.stimulus
        if observer:
            screens.rows[-1].cells[observer] = person or ""
        # A timeline variable is in the rows of the cross and of the questions too.
        shows_stimulus = bool(picture) and (stimulus == own.stimulus or _has_picture(row, own))
        _add_screen(screens, row, shows_stimulus, own, source)
    return screens


def _add_screen(screens: Screens, row: Row, shows_stimulus: bool, own: _Own, source: Source) -> None:
    trial_cells = screens.rows[-1].cells
    screen = screens.numbered(row.get(own.trial_type) or "a screen")
    time = row.get(own.rt)
    time_column = screens.put("rt", screen, time)
    if shows_stimulus and time:
        trial_cells.setdefault(_STIMULUS_TIME, time)
    if own.strokes and (sketch := own.sketch(row)):
        trial_cells[own.strokes] = sketch
        return

    question = None if shows_stimulus else row.get(own.stimulus)
    prompt = " ".join(filter(None, [question, row.get(own.prompt)]))
    doubt = _SCALE_PLACES if "likert" in own.plugin(row) else ""
    for column, cell, kind in _responses(row, own, source):
        screens.respond(column, screen, cell, kind, time_column, prompt, doubt)


def _pictures(table: Table, stimulus: str, own: _Own, source: Source) -> list[str | None]:
    """Each row's stimulus. Words on the screen are none, and nor is a mask or a cross between the stimuli."""
    names = [_picture(row, stimulus, own, source) for row in table.rows]
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for row, name in zip(table.rows, names, strict=True):
        if name:
            counts[row.session][name] += 1
    fillers = {session: _fillers(shown, source) for session, shown in counts.items()}
    return [None if name in fillers.get(row.session, ()) else name for row, name in zip(table.rows, names, strict=True)]


def _picture(row: Row, stimulus: str, own: _Own, source: Source) -> str | None:
    cell = row.get(stimulus)
    plugin = own.plugin(row)
    if not cell or plugin in ("preload", "instructions"):
        return None
    # jsPsych's own column holds a picture's name only for some plugins, and the screen's words for the rest.
    holds_names = stimulus != own.stimulus or plugin.startswith(("image", "sketchpad")) or row.get(own.strokes)
    if holds_names or picture_in(cell) or source.intake.knows(cell):
        return stimulus_in(cell)
    return None


def _fillers(shown: Counter[str], source: Source) -> set[str]:
    """The pictures of one session that are no stimuli, told by their names or by how often they come."""
    named_so = {name for name in shown if _FILLER.match(name.casefold())}
    fillers = named_so if len(named_so) < len(shown) else set()
    others = len(shown) - 1
    if others >= _FEWEST_STIMULI:
        quarter = shown.total() / 4
        fillers |= {name for name, count in shown.items() if count >= others and count > quarter}
    return {name for name in fillers if not source.intake.knows(name)}


def _has_picture(row: Row, own: _Own) -> bool:
    draws = own.plugin(row).startswith(("image", "sketchpad", "canvas")) or row.get(own.strokes)
    return bool(draws or picture_in(row.get(own.stimulus) or ""))


def _responses(row: Row, own: _Own, source: Source) -> Iterator[tuple[str, str | None, Kind]]:
    """Each response on a screen: the name of its column, what was given, and its kind."""
    plugin = own.plugin(row)
    cell = row.first(own.response, own.responses, own.button_pressed)
    survey = json_in(cell)
    if isinstance(survey, dict):
        for question, answer in as_cells(survey).items():
            yield question, answer, _survey_kind(plugin)
    elif "button" in plugin:
        saved = json_in(row.get(own.choices))
        labels = saved if isinstance(saved, list) else source.intake.settings.jspsych.choices
        yield "response", *_pressed_button(cell, labels)
    elif code := row.get(own.key_press):
        yield "key_press", _key(code), "key"
    elif cell or "keyboard" in plugin:
        yield "response", cell, "rating" if "slider" in plugin else "key"


def _survey_kind(plugin: str) -> Kind:
    if "likert" in plugin:
        return "rating"
    return "choice" if "multi" in plugin else "typed"


def _pressed_button(cell: str | None, labels: list[Any]) -> tuple[str | None, Kind]:
    """A button's label, or its place if the labels are not known."""
    if cell is None:
        return None, "choice" if labels else "index"
    if not cell.isdecimal():
        return cell, "choice"
    if int(cell) >= len(labels):
        return cell, "index"
    html = str(labels[int(cell)])
    if picture := picture_in(html):
        return stimulus_name(picture), "choice"
    return re.sub(r"<[^<>]*>", "", html), "choice"


def _key(cell: str) -> str:
    """Before 6.3, a key was saved as its code."""
    if not re.fullmatch("[0-9]{2,3}", cell):
        return cell
    code = int(cell)
    return str(_KEYPAD_CODES.index(code)) if code in _KEYPAD_CODES else chr(code).casefold()


def _strokes(sketch: str, stimulus: str, source: Source) -> Drawing:
    frame = source.intake.stimuli.frame(stimulus)
    size = source.intake.settings.jspsych.size or (frame.width, frame.height)
    try:
        strokes = [_stroke(events, size, frame) for events in json_in(sketch)]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise InputError("strokes is cut off or is not a list of sketchpad strokes") from None
    return tuple(stroke for stroke in strokes if len(stroke.points))


def _stroke(events: list[dict[str, Any]], size: float | tuple[float, float], frame: Frame) -> Stroke:
    """Only a stroke's start and end have times, so its points are spread evenly between them."""
    points = np.array([(event["x"], event["y"]) for event in events if "x" in event], float).reshape(-1, 2)
    end_times = [float(event["t"]) / 1000 for event in events if event.get("t") is not None]
    if not np.isfinite([*points.flat, *end_times]).all():
        raise ValueError("a point or a time is not finite")
    times = np.linspace(min(end_times), max(end_times), len(points)) if end_times else None
    in_file = points / size * (frame.width, frame.height) - 0.5  # pixels' centres lie half a pixel from the corner
    return Stroke(frame.to_canvas(in_file), times)
