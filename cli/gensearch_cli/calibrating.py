"""Calibrating, for the commands `train` and `calibrate`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from gensearch.models.shapes import Drawings
from gensearch.training.calibration import Calibratable, calibrated
from gensearch.training.trials import Example, drawing_examples, image_examples
from gensearch_cli.output import say
from gensearch_cli.progress import ProgressBar
from gensearch_core.errors import InputError
from gensearch_core.spec import SearchSpec
from gensearch_core.storage import write_atomically
from gensearch_models.card import CARD_FILE
from gensearch_models.datasets import Dataset
from gensearch_models.drawings.collection import Collection
from gensearch_models.drawings.reading import Strokes
from gensearch_models.model import Model


def calibrate_networks(
    model: Model, folder: Path, training: Dataset, spec: SearchSpec, count: int, seed: int, device: str
) -> None:
    """Calibrate on `count` constellations of the reserved training images, and write the card in the model's folder."""
    if len(training.class_names) != len(model.class_names):
        raise InputError(f"dataset: has {len(training.class_names)} classes, and the model {len(model.class_names)}")
    if "credit" in training.source and training.source["source"] != model.card.data.get("source"):
        raise InputError(f"dataset: {model.name} was not trained on {training.source['source']}")
    reserved = training.rows(training.is_reserved)
    if not len(reserved):
        raise InputError("dataset: needs at least three training images of a class, so that one can be reserved")
    own = list(image_examples(reserved, count, np.random.default_rng(seed)))
    fitted = _calibrated(model, own, spec, seed, device)
    assert isinstance(fitted, Model)
    write_atomically(folder / CARD_FILE, fitted.card.to_json().encode())


def calibrate_drawings(
    collection: Collection,
    drawings: Sequence[tuple[str, Strokes]],
    spec: SearchSpec,
    count: int,
    seed: int,
    device: str,
) -> Collection:
    """A copy that is calibrated on `count` constellations of those drawings that are of its classes."""
    label_of = {name: label for label, name in enumerate(collection.class_names)}
    labelled = [(label_of[name], strokes) for name, strokes in drawings if name in label_of]
    if not labelled:
        raise InputError(f"--drawings: none is of a class of {collection.name}")
    own = list(drawing_examples(labelled, count, np.random.default_rng(seed)))
    fitted = _calibrated(Drawings(collection), own, spec, seed, device)
    assert isinstance(fitted, Drawings)
    return fitted.collection


def _calibrated(model: Calibratable, own: list[Example], spec: SearchSpec, seed: int, device: str) -> Calibratable:
    say(f"Calibrating on {len(own):,} constellations of its classes, and on some of other objects or of nothing")
    bar: ProgressBar | None = None
    with ExitStack() as stack:

        def show(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:  # Only the first call tells the total.
                bar = stack.enter_context(ProgressBar("constellations", total))
            bar.update(done)

        return calibrated(model, own, spec, seed, device, show)
