"""Rebuilds the shipped library of everyday shapes, or a shipped model's calibration. docs/models.md has the commands.

Each prints the hashes that `gensearch_models/shipped_files.py` must then be given.
"""

import argparse
import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from tqdm import tqdm

from gensearch.cues.naming import embed_trace
from gensearch.cues.tracing import CPU, trace_dots
from gensearch.models.shapes import CALIBRATION_FILE, Everyday
from gensearch.training import clipart, trials
from gensearch.training.calibration import calibrated, with_calibrations
from gensearch.training.examples import PUBLISHED_SIDE, Lines
from gensearch_core.solution import OPEN, SHIPPED_MODELS
from gensearch_core.spec import PRESETS
from gensearch_models.card import CARD_FILE
from gensearch_models.datasets import load_dataset
from gensearch_models.drawings.icons import LIBRARY_SETS, Labeller, credit, labelled_silhouettes
from gensearch_models.drawings.library import EVERYDAY_FILE, ShapeLibrary
from gensearch_models.drawings.shapes import Shapes
from gensearch_models.matching import MEAN_PICTURE_FILE, shipped_names
from gensearch_models.model import SHIPPED_GANS, Model, load_model
from gensearch_models.shipped_files import SHIPPED_FOLDER

CREDITS_FILE = EVERYDAY_FILE.with_name("CREDITS.txt")
CREDITS_HEADING = (
    "The shapes in shapes.safetensors are the outer lines of icons from these sets, resampled and rounded."
)
MEAN_PICTURES = 50  # constellations that the mean picture is taken over
OTHER_OBJECTS = 700  # drawings that stand for objects of no class


def build_shapes(icon_folder: Path) -> list[Path]:
    """Write the library, its credits and SigLIP's mean picture of it. Missing sets of icons are fetched by npm."""
    labeller = Labeller(shipped_names())
    found = [each for icon_set in LIBRARY_SETS for each in labelled_silhouettes(icon_set, labeller, icon_folder)]
    silhouettes = [loops for _, loops in found]
    library = ShapeLibrary.of(Shapes.of(silhouettes), torch.tensor([label for label, _ in found]))
    print(f"{len(library):,} shapes of {len(library.rows_by_label):,} names")
    safetensors.torch.save_file(library.tensors(), EVERYDAY_FILE)
    write_credits(icon_folder)
    write_mean_picture(trials.other_silhouettes(()))
    return [EVERYDAY_FILE, MEAN_PICTURE_FILE]


def write_credits(icon_folder: Path) -> None:
    """One line for each set of icons."""
    lines = [CREDITS_HEADING, "", *(credit(icon_set, icon_folder) for icon_set in LIBRARY_SETS)]
    CREDITS_FILE.write_text("\n".join(lines) + "\n", "utf-8")


def write_mean_picture(silhouettes: list[Lines]) -> None:
    """What SigLIP sees in the trace of any object, which says nothing about which object it is."""
    examples = trials.foreign_examples(silhouettes, MEAN_PICTURES, PUBLISHED_SIDE, np.random.default_rng(0))
    embeddings = [embed_trace(trace_dots(each.item.dots, each.item.fine), CPU) for each in examples]
    safetensors.torch.save_file({"picture": torch.stack(embeddings).mean(0)}, MEAN_PICTURE_FILE)


def calibrate_shipped(name: str, clipart_folder: Path, count: int) -> list[Path]:
    """Write a shipped model's calibration anew: from reserved training images, or for `open` from named clip art."""
    random = np.random.default_rng(0)
    if name == OPEN:
        model: Model | Everyday = Everyday(())
        own = list(clipart.named_examples(clipart_folder, random))[:count]
    else:
        model = load_model(name)
        training = load_dataset(SHIPPED_GANS.get(name, name), "train")
        own = list(trials.image_examples(training.rows(training.is_reserved), count, random))
    other_objects = clipart.silhouettes(clipart_folder, OTHER_OBJECTS, random, are_nameless=name == OPEN)

    with tqdm(desc=name, disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update()

        fitted = calibrated(with_calibrations(model, ()), own, PRESETS["default"], 0, "cpu", show, other_objects)
    if isinstance(fitted, Model):
        (SHIPPED_FOLDER / name / CARD_FILE).write_text(fitted.card.to_json(), "utf-8")
        return []
    CALIBRATION_FILE.write_text(json.dumps([asdict(each) for each in fitted.calibrations], indent=2) + "\n", "utf-8")
    return [CALIBRATION_FILE]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("shapes", *SHIPPED_MODELS, *SHIPPED_GANS, OPEN))
    parser.add_argument("folder", type=Path, help="for shapes, where to keep the icons; otherwise Open Clip Art's SVG")
    parser.add_argument("--count", type=int, default=1_500, help="of the model's own stimuli, at most")
    args = parser.parse_args()
    is_shapes = args.what == "shapes"
    for path in build_shapes(args.folder) if is_shapes else calibrate_shipped(args.what, args.folder, args.count):
        print(path.name, hashlib.sha256(path.read_bytes()).hexdigest())


if __name__ == "__main__":
    main()
