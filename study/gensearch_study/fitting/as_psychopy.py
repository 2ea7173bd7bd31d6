"""A simulated participant's trials, laid out as PsychoPy's Builder saves a mouse and a text box."""

from pathlib import Path

import pandas as pd

from gensearch_core.constellation import CANVAS
from gensearch_study.files import write_table
from gensearch_study.task.records import Record, SavedTrial

SIZE = 0.8  # of the image, in heights of the window
SETTINGS = f'simulated = true\n\n[psychopy]\nunits = "height"\nsize = {SIZE}\n'
PRESSED = 1
RELEASED = 0


def write_as_psychopy(folder: Path, record: Record) -> None:
    """Write the participant's CSV file, and an import.toml that says where the image was, which PsychoPy omits."""
    table = pd.DataFrame(map(_row, record.trials))
    table["participant"] = record.participant
    table["expName"] = "simulated"
    table["trials.thisN"] = table.index
    write_table(table, folder / f"{record.participant}.csv")
    (folder / "import.toml").write_text(SETTINGS)


def _row(trial: SavedTrial) -> dict[str, object]:
    frames = []  # each is x, y, the time and the button's state
    for stroke in trial.strokes:
        if stroke.erased_at is None:
            frames += [(*point, PRESSED) for point in stroke.points]
            frames.append((*stroke.points[-1], RELEASED))
    # PsychoPy's origin is the centre of the window, and its y points up.
    return {
        "image": f"images/{trial.stimulus}.png",
        "mouse.x": str([round(((x + 0.5) / CANVAS - 0.5) * SIZE, 4) for x, _, _, _ in frames]),
        "mouse.y": str([round((0.5 - (y + 0.5) / CANVAS) * SIZE, 4) for _, y, _, _ in frames]),
        "mouse.leftButton": str([button for _, _, _, button in frames]),
        "mouse.time": str([time for _, _, time, _ in frames]),
        "textbox.text": trial.answer,
    }
