"""Drawings from a PsychoPy mouse, which saves its place and its buttons on every frame.

The mouse knows nothing of erasing. A press on an Erase button is a press like any other, and only a further column,
which the experimenter named, says that ink was taken back.
"""

import re
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gensearch_core.constellation import Frame
from gensearch_core.errors import InputError
from gensearch_core.reading.files import blaming
from gensearch_study.importing.cells import FALSE, MISSING, listed, plain, words_in
from gensearch_study.importing.columns import two_readings
from gensearch_study.importing.intake import Source
from gensearch_study.importing.registration import is_off_image
from gensearch_study.importing.settings import PsychoPyGeometry
from gensearch_study.importing.tables import Row, Table
from gensearch_study.trials import Drawing, Stroke

_Action = Literal["clear", "undo"]  # to take back all ink, or the last stroke

_ACTIONS: dict[_Action, set[str]] = {
    "undo": {"undo", "undos", "undone"},
    "clear": {"clear", "clears", "cleared", "erase", "erased", "erases", "reset", "resets", "restart", "redraw"},
}
# The fields in which a component says that it was used. Its other fields, such as `started`, are always filled.
_USE_FIELDS = {"numclicks", "timeson", "wasclicked", "clickedname", "keys"}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_PLACE = re.compile(rf"[\[(]\s*({_NUMBER})[\s,]+({_NUMBER})\s*[\])]")
_LIST_PUNCTUATION = re.compile(r"(?:np\.|numpy\.)\w+\(|array\(|[\[\]()]")
_FEWEST_INKED = 3  # places with the button down; a click has one, or two if the hand slips
_SAME_PLACE = 1  # canvas pixels
_SAME_BUTTON = 20  # canvas pixels


class _Samples(NamedTuple):
    """A mouse's state on each frame of one trial."""

    points: np.ndarray  # (n, 2), from the screen's centre with y up
    pressed: np.ndarray  # (n,) bool
    times: np.ndarray  # (n,) seconds, or empty if they were not saved


def mice_in(trials: Table) -> list[str]:
    """Return the names of the mouse components that saved anything in these trials."""
    buttons = [name for name in trials.header if plain(name).endswith("leftbutton")]
    return [re.sub(r"(?i)\W?_?left\W?_?button$", "", name) for name in buttons if trials.values(name)]


def drawing_mouse(trials: Table, mice: list[str], source: Source) -> str | None:
    """Return the mouse that moved with its button down, or None. Other mice only click.

    Raises:
        InputError: If two mice drew, and the user has named neither.
    """
    stated = [mouse for mouse in mice if plain(mouse) == plain(source.columns.get("mouse", ""))]
    drew = []
    only_moved = []
    for mouse in stated or mice:
        most_inked = 0
        most_samples = 0
        for row in trials.rows:
            with blaming(row.place):
                samples = _samples(trials, row, mouse)
            # Ink is pressed in samples that follow each other, while clicks on buttons are far apart in time.
            held = samples.pressed & (np.roll(samples.pressed, 1) | np.roll(samples.pressed, -1))
            most_inked = max(most_inked, len(np.unique(samples.points[held], axis=0)))
            most_samples = max(most_samples, len(samples.points))
        # A mouse that saves only its clicks has as many clicked shapes as samples.
        clicked = trials.values(trials.find(f"{mouse}.clicked_name"))
        if most_inked >= _FEWEST_INKED and not any(len(listed(cell)) >= most_inked for cell in clicked):
            drew.append(mouse)
        elif most_samples >= _FEWEST_INKED and not clicked:
            only_moved.append(mouse)
    if len(drew) > 1:
        raise two_readings("mouse", *drew[:2])
    if only_moved and not drew:
        source.warn(f"has no drawings: {only_moved[0]} never moved with its left button down")
    return drew[0] if drew else None


class MouseDrawings:
    """Reads one mouse's drawings from the rows of a file.

    Args:
        table: The file's rows.
        mouse: The name of the component that drew.
        geometry: Where the image was.
        source: The file.
    """

    def __init__(self, table: Table, mouse: str, geometry: PsychoPyGeometry, source: Source) -> None:
        self._table = table
        self._mouse = mouse
        self._geometry = geometry
        self._source = source
        self._has_erasing_column = any(map(_action_named_by, table.header))
        self._has_warned_of_clicks = False

    def read(self, row: Row, stimulus: str) -> Drawing | None:
        """Return a trial's strokes on the canvas, one for each press of the button. Erased ones are marked."""
        if not row.cells.get(self._table.find(f"{self._mouse}.x") or ""):
            return None  # the mouse was not part of this trial, which differs from drawing nothing
        frame = self._source.intake.stimuli.frame(stimulus)
        samples = _samples(self._table, row, self._mouse)
        points = _on_canvas(samples.points, self._geometry, frame)
        changes = np.flatnonzero(np.diff(samples.pressed, prepend=False, append=False))
        strokes = []
        for start, end in changes.reshape(-1, 2):
            strokes.append(Stroke(points[start:end], samples.times[start:end] if len(samples.times) else None))
        return _with_erasing(strokes, self._erasing_presses(row, strokes, frame))

    def _erasing_presses(self, row: Row, strokes: list[Stroke], frame: Frame) -> dict[int, _Action]:
        """Which strokes are really presses on a button that erases, by their index. Where in doubt, warn."""
        records = _erasing_records(row, self._table.header)
        clicks = _clicks_beside_image(strokes)
        if clicks and not records and not self._has_erasing_column and not self._has_warned_of_clicks:
            self._has_warned_of_clicks = True
            self._source.warn(
                f"{self._mouse} clicks beside the image between strokes, as in {row.place}; "
                "if a button there erased, no column says so, and all ink is kept"
            )

        presses: dict[int, _Action] = {}
        for column, action in records.items():
            places = np.array(_PLACE.findall(row.cells[column]), float).reshape(-1, 2)
            if "." in column or not np.isfinite(places).all():
                places = places[:0]  # a component's two numbers are times
            found = _strokes_at(strokes, _on_canvas(places, self._geometry, frame))
            # Without places, the record can only mean clicks on the one button that was pressed between strokes.
            if not found and len(set(records.values())) == 1 and _are_on_one_button(strokes, clicks):
                found = clicks
            presses |= dict.fromkeys(found, action)
        if unplaced := [column for column, action in records.items() if action not in presses.values()]:
            detail = f'"{unplaced[0]}" says that ink was erased, but not which, so that ink is kept'
            self._source.intake.note("warning", self._source.at(row), detail)
        return presses


def _erasing_records(row: Row, header: list[str]) -> dict[str, _Action]:
    """The columns that say, by their name or by a word in their list, that this trial had ink erased."""
    records: dict[str, _Action] = {}
    for column in header:
        cell = row.get(column)
        _, is_component, field = column.rpartition(".")
        if not cell or cell.casefold() in FALSE or (is_component and plain(field) not in _USE_FIELDS):
            continue
        is_list = cell.startswith("[")
        action = _action_named_by(column) or (_action_named_by(cell) if is_list else None)
        if action:
            records[column] = action
    return records


def _action_named_by(text: str) -> _Action | None:
    words = words_in(text)
    return next((action for action, its_words in _ACTIONS.items() if words & its_words), None)


def _clicks_beside_image(strokes: list[Stroke]) -> list[int]:
    """The presses that lie off the image, and between presses that lie on it."""
    is_beside = [is_off_image(stroke.points, margin=0).all() for stroke in strokes]
    inked = [index for index, beside in enumerate(is_beside) if not beside]
    if not inked:
        return []
    return [index for index in range(inked[0], inked[-1]) if is_beside[index]]


def _are_on_one_button(strokes: list[Stroke], clicks: list[int]) -> bool:
    starts = np.array([strokes[index].points[0] for index in clicks])
    return len(clicks) > 0 and bool(np.ptp(starts, axis=0).max() < _SAME_BUTTON)


def _strokes_at(strokes: list[Stroke], places: np.ndarray) -> list[int]:
    """The strokes that pass through any of these places."""
    if len(places) == 0:
        return []
    tree = KDTree(places)
    return [index for index, stroke in enumerate(strokes) if tree.query(stroke.points)[0].min() < _SAME_PLACE]


def _with_erasing(strokes: list[Stroke], presses: dict[int, _Action]) -> Drawing:
    """Leave out the presses on erasing buttons, and mark the strokes that each took back."""
    drawn: list[Stroke] = []
    visible: list[int] = []  # indices into `drawn`
    for index, stroke in enumerate(strokes):
        if index not in presses:
            visible.append(len(drawn))
            drawn.append(stroke)
            continue
        # Without saved times, any time marks a stroke as erased.
        time = 0.0 if stroke.times is None else float(stroke.times[-1])
        erased = slice(-1, None) if presses[index] == "undo" else slice(None)
        for place in visible[erased]:
            drawn[place] = replace(drawn[place], erased_at=time)
        del visible[erased]
    return tuple(drawn)


def _samples(table: Table, row: Row, mouse: str) -> _Samples:
    names = [f"{mouse}.{field}" for field in ("x", "y", "leftButton", "time")]
    columns = [table.find(name) or name for name in names]
    x, y, button, times = (_numbers(row.cells.get(column, ""), column) for column in columns)
    if not len(x) == len(y) == len(button) or len(times) not in (0, len(x)):
        raise InputError(f"the lists in {', '.join(columns)} differ in length")
    return _Samples(np.column_stack([x, y]), button > 0, times)


def _numbers(cell: str, column: str) -> np.ndarray:
    """A list as Python prints it, such as `[np.float64(0.1), np.True_]`. It is parsed, and never evaluated."""
    if cell.casefold() in MISSING:
        return np.empty(0)
    if "[" not in cell:
        cell = cell.replace(",", ".")  # a single number may have a decimal comma
    text = _LIST_PUNCTUATION.sub(" ", cell).replace("np.", "").replace("_", "")
    words = text.replace("True", "1").replace("False", "0").replace(",", " ").split()
    try:
        values = np.array(words, float)
    except ValueError:
        values = np.array([np.nan])
    if not np.isfinite(values).all() or cell.count("[") != cell.count("]"):
        raise InputError(f"{column} is cut off or is not a list of numbers: {cell!r:.40}")
    return values


def _on_canvas(points: np.ndarray, geometry: PsychoPyGeometry, frame: Frame) -> np.ndarray:
    """From the mouse's units, by way of the screen's pixels and the stimulus file's, to the canvas."""
    width, height = geometry.window or (1, 1)  # without a window, image and mouse share a unit, which cancels
    pixels_per_unit = {"height": np.array([height, height]), "norm": np.array([width, height]) / 2, "pix": np.ones(2)}
    image_unit = pixels_per_unit[geometry.units]
    mouse_unit = pixels_per_unit[geometry.mouse_units or geometry.units]
    if isinstance(geometry.size, tuple):
        image_size = image_unit * geometry.size
    else:
        image_size = np.full(2, image_unit[1] * geometry.size)

    from_image_centre = points * mouse_unit - image_unit * geometry.centre
    share_from_top_left = from_image_centre / image_size * (1, -1) + 0.5
    in_file = share_from_top_left * (frame.width, frame.height) - 0.5  # pixels' centres lie half a pixel in
    return frame.to_canvas(in_file)
