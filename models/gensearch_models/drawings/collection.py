"""The folder of a model made of drawings: a card, and one file with the drawings and the network that ranks classes."""

import hashlib
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from gensearch_core.errors import DamagedFileError
from gensearch_core.storage import write_atomically
from gensearch_models.calibrations import Calibration, read_calibrations
from gensearch_models.card_files import advice_for, card_text, read_card_fields, read_weights
from gensearch_models.drawings.library import ShapeLibrary
from gensearch_models.drawings.shapes import shape_classifier

CARD_FILE = "drawings.json"
WEIGHTS_FILE = "drawings.safetensors"
FORMAT = "gensearch-drawings"
VERSION = 2  # version 1 had no calibrations


@dataclass(frozen=True, eq=False)
class Collection:
    """A model made of drawings. It holds its file's bytes, so it can be sent to a worker.

    Attributes:
        name: What results call it.
        class_names: In the order of their labels.
        weights: The safetensors file with the library and the ranker.
        training: For its card: how many drawings it learnt from, and the recipe.
        calibrations: What was fitted to it afterwards.
    """

    name: str
    class_names: tuple[str, ...]
    weights: bytes = field(repr=False)
    training: dict[str, Any] = field(default_factory=dict, repr=False)
    calibrations: tuple[Calibration, ...] = field(default=(), repr=False)

    @cached_property
    def library(self) -> ShapeLibrary:
        """The drawings."""
        return ShapeLibrary.from_tensors(safetensors.torch.load(self.weights))

    @cached_property
    def ranker(self) -> nn.Sequential:
        """From `Shapes.features` to a logit for each class."""
        tensors = safetensors.torch.load(self.weights)
        with torch.device("meta"):
            network = shape_classifier(len(self.class_names), len(tensors["0.bias"]))
        network.load_state_dict({key: tensors[key] for key in network.state_dict()}, assign=True)
        return network.float().requires_grad_(False)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Collection, (self.name, self.class_names, self.weights, self.training, self.calibrations)


def packed_weights(library: ShapeLibrary, ranker: nn.Module) -> bytes:
    """The content of a collection's file."""
    return safetensors.torch.save(library.tensors() | ranker.half().state_dict())


def is_collection(folder: Path) -> bool:
    """Whether a folder holds such a model, even a damaged one."""
    return any((folder / name).is_file() for name in (CARD_FILE, WEIGHTS_FILE))


def write_collection(collection: Collection, folder: Path) -> None:
    """Write both files. The card comes last, since it marks the model as finished."""
    card = {
        "format": FORMAT,
        "version": VERSION,
        "name": collection.name,
        "class_names": collection.class_names,
        "sha256": hashlib.sha256(collection.weights).hexdigest(),
        **collection.training,
        "calibrations": [asdict(each) for each in collection.calibrations],
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / WEIGHTS_FILE, collection.weights)
    write_atomically(folder / CARD_FILE, card_text(card).encode())


def load_collection(folder: Path) -> Collection:
    """`read_collection`, which is done again only when the folder's files change."""
    files = sorted(folder.glob("drawings.*"))
    return _load(folder.resolve(), tuple((path.stat().st_mtime_ns, path.stat().st_size) for path in files))


@lru_cache(maxsize=4)
def _load(folder: Path, file_stamps: object) -> Collection:
    return read_collection(folder)


def read_collection_card(path: Path) -> dict[str, Any]:
    """The card's verified fields. Raises DamagedFileError if it is missing or damaged."""
    if not path.is_file():
        raise DamagedFileError(f"{path}: is missing from the model; {advice_for(path)}")
    return read_card_fields(path, FORMAT, VERSION)


def read_collection(folder: Path) -> Collection:
    """Read and verify both files. Raises DamagedFileError if either is missing or damaged."""
    card = read_collection_card(folder / CARD_FILE)
    weights = read_weights(folder / WEIGHTS_FILE, card.get("sha256"), CARD_FILE)
    try:
        names = tuple(map(str, card["class_names"]))
        training: dict[str, Any] = {key: card[key] for key in ("drawings", "recipe") if key in card}
        calibrations = read_calibrations(card.get("calibrations", ()), len(names))
        collection = Collection(str(card["name"]), names, weights, training, calibrations)
        library = collection.library
        collection.ranker(library.shapes(library.rows_by_label[0][:1]).features())
    except (LookupError, RuntimeError, TypeError, ValueError, safetensors.SafetensorError):
        raise DamagedFileError(
            f"{folder}: its weights do not fit what {CARD_FILE} describes; {advice_for(folder)}"
        ) from None
    return collection
