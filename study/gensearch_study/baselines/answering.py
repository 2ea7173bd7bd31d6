"""A baseline's answers to any stimuli, as the table that `study compare --against` reads."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from gensearch_study.files import write_table
from gensearch_study.observers import Model
from gensearch_study.observers.maps import overlaid
from gensearch_study.stimuli import Stimuli

TABLE = "trials.csv"
_COLUMNS = ["observer", "stimulus", "level", "truth", "answer", "correct", "confidence"]


def write_answers(model: Model, stimuli: Stimuli, out: Path) -> pd.DataFrame:
    """Write a model's answers into the folder `out`, and return its trial table.

    The subfolder `maps` gets each stimulus's outline or Grad-CAM, and a column of the table names those files.
    """
    trials = model.observe(stimuli)
    table = trials[_COLUMNS]
    out.mkdir(parents=True, exist_ok=True)
    if maps := model.maps(stimuli):
        column = "drawing" if trials.drawing.notna().any() else "grad_cam"
        table = table.assign(**{column: _write_maps(maps, stimuli, out)})
    write_table(table, out / TABLE)
    return trials


def _write_maps(maps: list[np.ndarray], stimuli: Stimuli, out: Path) -> list[str]:
    """Returns the files' paths within `out`. An outline is saved alone, so that it can be imported as a drawing."""
    (out / "maps").mkdir(exist_ok=True)
    paths = []
    for row, (name, found) in enumerate(zip(stimuli.constellations, maps, strict=False)):
        path = f"maps/{row:06d}.png"
        picture = found * np.uint8(255) if found.dtype == bool else overlaid(stimuli.picture(name), found)
        Image.fromarray(picture).save(out / path)
        paths.append(path)
    return paths
