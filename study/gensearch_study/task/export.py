"""Stimuli for a lab's own PsychoPy or jsPsych experiment."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.making import render
from gensearch_core.sets import check_unused
from gensearch_study.files import write_table
from gensearch_study.stimuli import Stimuli

_LARGEST_SIZE = 20 * CANVAS


def export_stimuli(stimuli: Stimuli, out: Path, size: int = CANVAS) -> None:
    """Write each stimulus as a picture under its own name, which is how a lab's data finds its way back to the dots.

    Args:
        stimuli: What to export.
        out: A new or empty folder, for `images/`, `conditions.csv`, `conditions.json` and `import.toml`.
        size: The height of each picture in pixels.

    Raises:
        InputError: If `size` is not a multiple of the canvas's, or `out` is in use.
    """
    if size % CANVAS or not 0 < size <= _LARGEST_SIZE:
        raise InputError(f"size: must be a multiple of {CANVAS} up to {_LARGEST_SIZE}, so that all dots look alike")
    check_unused(out)
    (out / "images").mkdir(parents=True)

    conditions = []
    for name in stimuli.constellations:
        file = f"images/{name}.png"
        Image.fromarray(_enlarged(stimuli, name, size)).save(out / file)
        conditions.append({"stimulus": file, "truth": stimuli.truth(name), "level": stimuli.levels.get(name)})
    write_table(pd.DataFrame(conditions), out / "conditions.csv")
    (out / "conditions.json").write_text(json.dumps(conditions, indent=1) + "\n")
    # jsPsych's sketchpad does not save the picture's size, and the import needs it.
    (out / "import.toml").write_text(f"[jspsych]\nsize = {size}\n")


def _enlarged(stimuli: Stimuli, name: str, size: int) -> np.ndarray:
    """The dots of a stimulus that is finer than the canvas keep their exact places."""
    factor = size // CANVAS
    fine = stimuli.constellations[name].fine
    if fine and name not in stimuli.pictures:
        places = (fine.places + 0.5) * factor - 0.5  # pixels' centres lie half a pixel from the corner
        return render(np.rint(places).clip(0, size - 1), (size, size))
    return stimuli.picture(name).repeat(factor, 0).repeat(factor, 1)
