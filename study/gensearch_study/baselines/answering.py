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
    """Beside the table, `maps` gets each stimulus's outline, which the table names as its drawing, or its Grad-CAM."""
    trials, paths = model.observe(stimuli), []
    out.mkdir(parents=True, exist_ok=True)
    for row, (name, found) in enumerate(zip(stimuli.constellations, model.maps(stimuli), strict=False)):
        paths.append(f"maps/{row:06d}.png")
        (out / "maps").mkdir(exist_ok=True)
        picture = found * np.uint8(255) if found.dtype == bool else overlaid(stimuli.picture(name), found)
        Image.fromarray(picture).save(out / paths[-1])
    column = "drawing" if trials.drawing.notna().any() else "grad_cam"
    write_table(trials[_COLUMNS].assign(**{column: paths} if paths else {}), out / TABLE)
    return trials
