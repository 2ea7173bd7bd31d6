"""PsychoPy's trial CSV: a mouse sampled on every frame, from the screen's centre with y up."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gensearch_core.constellation import Frame
from gensearch_core.errors import InputError
from gensearch_core.reading.files import blaming
from gensearch_study.importing.answers import trial_rows
from gensearch_study.importing.intake import Intake
from gensearch_study.importing.settings import PsychoPyGeometry
from gensearch_study.importing.tables import MISSING, Table, plain
from gensearch_study.trials import Stroke, Trial

_WRAPPING = re.compile(r"(?:np\.|numpy\.)\w+\(|array\(|[\[\]()]")


def read_psychopy(table: Table, path: Path, intake: Intake) -> Iterator[Trial]:
    geometry = intake.settings.psychopy
    if geometry is None:
        intake.note(
            "warning", path, "its drawings are left out: say where the image was, under [psychopy] in --settings"
        )
    mouse = plain(table.columns["mouse"]).removesuffix("leftbutton")
    names = {plain(name): name for name in table.header}
    columns = [names.get(mouse + part, f"{mouse}.{part}") for part in ("x", "y", "leftbutton", "time")]
    for place, row, trial in trial_rows(table, path, intake):
        with blaming(place):
            x, y, pressed, times = (_numbers(row.get(column, ""), column) for column in columns)
            if not len(x) == len(y) == len(pressed) or len(times) not in (0, len(x)):
                raise InputError(f"the lists in {', '.join(columns)} differ in length")
        if trial.rt is None and len(times):
            trial.rt = float(times[-1])
        if geometry:
            points = _on_canvas(np.column_stack([x, y]), geometry, intake.stimuli.frame(trial.stimulus))
            runs = np.flatnonzero(np.diff(pressed > 0, prepend=False, append=False)).reshape(-1, 2)
            trial.drawing = tuple(Stroke(points[a:b], times[a:b] if len(times) else None) for a, b in runs)
        yield trial


def _numbers(cell: str, column: str) -> np.ndarray:
    """A Python list's repr, parsed and never evaluated."""
    if cell.casefold() in MISSING:
        return np.empty(0)
    words = _WRAPPING.sub(" ", cell).replace("np.", "").replace("_", "").replace("True", "1").replace("False", "0")
    try:
        values = np.array(words.replace(",", " ").split(), float)
    except ValueError:
        values = np.array([np.nan])
    if not np.isfinite(values).all() or cell.count("[") != cell.count("]"):
        raise InputError(f"{column} is cut off or is not a list of numbers: {cell!r:.40}")
    return values


def _on_canvas(points: np.ndarray, geometry: PsychoPyGeometry, frame: Frame) -> np.ndarray:
    width, height = geometry.window or (1, 1)
    pixels = {"height": np.array([height, height]), "norm": np.array([width, height]) / 2, "pix": np.ones(2)}
    unit = pixels[geometry.units]
    size = unit * (geometry.size if isinstance(geometry.size, tuple) else geometry.size * unit[1] / unit)
    from_centre = points * pixels[geometry.mouse_units or geometry.units] - unit * geometry.centre
    return frame.to_canvas((from_centre / size * (1, -1) + 0.5) * (frame.width, frame.height) - 0.5)
