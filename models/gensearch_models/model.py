"""A model: one or two generators, a classifier, and their card."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import TypeVar, cast

import safetensors.torch
import torch
from torch import nn

from gensearch_core.errors import DamagedFileError, InputError
from gensearch_core.solution import SHIPPED_MODELS
from gensearch_models.calibrations import Calibration, as_bytes
from gensearch_models.card import CARD_FILE, CLASSIFIER, GENERATOR_KINDS, Card, read_card
from gensearch_models.card_files import advice_for, read_weights
from gensearch_models.networks import Classifier, Generator
from gensearch_models.recogniser import KNOWN_CLASSES
from gensearch_models.shipped_files import REINSTALL, SHIPPED_FOLDER, cues_hash

# These have a DCGAN as their conditional generator. They share their other networks with the model named beside them.
SHIPPED_GANS = {"mnist-gan": "mnist", "fashion-gan": "fashion"}

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True, eq=False)
class Model:
    """Holds its weights, so it can be pickled and sent to a worker. Models with the same weights are equal.

    Every network that it gives out is a new copy: in eval mode, float32, on the CPU, and the caller's to move.
    """

    card: Card = field(repr=False)
    weights: dict[str, bytes] = field(repr=False)  # each network's safetensors file

    @property
    def name(self) -> str:
        """What results call it."""
        return self.card.name

    @property
    def class_names(self) -> tuple[str, ...]:
        """In the order of their labels."""
        return self.card.class_names

    @property
    def calibrations(self) -> tuple[Calibration, ...]:
        """What was fitted to it after its training."""
        return self.card.calibrations

    @property
    def generator_kinds(self) -> tuple[str, ...]:
        """Which of "conditional" and "plain" it has."""
        return tuple(kind for kind in GENERATOR_KINDS if kind in self.weights)

    @property
    def recognised_classes(self) -> slice | None:
        """Where its classes are among the recogniser's, if it was trained on one of the recogniser's data sets."""
        if "credit" not in self.card.data:  # a user's folder may have a data set's name, but other classes
            return None
        known = KNOWN_CLASSES.get(str(self.card.data.get("source")))
        return known if known and known.stop - known.start == len(self.class_names) else None

    @cached_property
    def weights_hash(self) -> str:
        """The SHA-256 of all that its answers depend on: its weights, its calibrations, and the shipped cues."""
        weights = b"".join(self.weights[kind] for kind in sorted(self.weights))
        return hashlib.sha256(weights + as_bytes(self.calibrations) + cues_hash().encode()).hexdigest()

    def genes(self, kind: str) -> int:
        """How many a generator takes. Raises InputError if the model lacks that kind."""
        if kind not in self.generator_kinds:
            raise InputError(
                f"generator: the model {self.name} has no {kind} generator, only {self.generator_kinds[0]}"
            )
        return self.card.networks[kind].shape["genes"]

    def generator(self, kind: str = "conditional") -> Generator:
        """The "conditional" or the "plain" generator. Raises InputError if the model lacks that kind."""
        self.genes(kind)
        return self._network(Generator, kind)

    @property
    def classifier(self) -> Classifier:
        """The network that names 28 x 28 images."""
        return self._network(Classifier, CLASSIFIER)

    def _network(self, architecture: type[Network], kind: str) -> Network:
        with torch.device("meta"):  # allocates nothing, and leaves the global random state alone
            network = architecture(**self.card.networks[kind].shape)
        network.load_state_dict(safetensors.torch.load(self.weights[kind]), assign=True)
        return network.float().eval().requires_grad_(False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.weights_hash == other.weights_hash

    def __hash__(self) -> int:
        return hash(self.weights_hash)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, weights {self.weights_hash[:12]})"


def load_model(name_or_folder: str | PathLike[str]) -> Model:
    """Load a model's networks. A folder is read again only when its files change.

    Args:
        name_or_folder: "mnist", "fashion", "mnist-gan" or "fashion-gan", or a folder that `gensearch train` wrote.

    Returns:
        The model, with its `name`, `class_names` and `weights_hash`. Its `generator("conditional")`,
        `generator("plain")` and `classifier` are torch modules, each a new copy on the CPU.

    Raises:
        InputError: There is no such model, its training is unfinished, or one of its files is damaged.

    Example:
        >>> load_model("fashion").class_names[-1]
        'Ankle boot'
    """
    is_shipped = name_or_folder in (*SHIPPED_MODELS, *SHIPPED_GANS)
    folder = SHIPPED_FOLDER / name_or_folder if is_shipped else Path(name_or_folder)
    if is_shipped and not (folder / CARD_FILE).is_file():
        raise DamagedFileError(f"{folder / CARD_FILE}: is missing; {REINSTALL}")
    if not folder.is_dir():
        names = ", ".join([*SHIPPED_MODELS, *SHIPPED_GANS])
        raise InputError(f"model: must be {names} or a model's folder, got {str(name_or_folder)!r}")
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder}: is not a finished GenSearch model: it has no {CARD_FILE}")
    files = [folder / CARD_FILE, *sorted(folder.glob("*.safetensors"))]
    return _load(folder.resolve(), tuple((path.stat().st_mtime_ns, path.stat().st_size) for path in files))


def weights_path(folder: Path, kind: str) -> Path:
    """Where a model in this folder keeps one of its networks."""
    if folder.name in SHIPPED_GANS and folder.parent.resolve() == SHIPPED_FOLDER.resolve() and kind != "conditional":
        folder = SHIPPED_FOLDER / SHIPPED_GANS[folder.name]
    return folder / f"{kind}.safetensors"


@lru_cache(maxsize=8)
def _load(folder: Path, file_stamps: object) -> Model:
    return read_model(folder)


def read_model(folder: Path) -> Model:
    """Reads and verifies every file afresh."""
    card = read_card(folder / CARD_FILE)
    weights = {
        kind: read_weights(weights_path(folder, kind), network.sha256, CARD_FILE)
        for kind, network in card.networks.items()
    }
    model = Model(card, weights)
    try:
        classes = {cast(nn.Linear, model.classifier[-1]).out_features}
        classes |= {model.generator(kind).classes for kind in model.generator_kinds}
    except (RuntimeError, TypeError, ValueError, safetensors.SafetensorError):
        raise DamagedFileError(
            f"{folder}: its weights do not fit what {CARD_FILE} describes; {advice_for(folder)}"
        ) from None
    if classes - {0} != {len(card.class_names)}:
        raise InputError(
            f"{folder}: {CARD_FILE} names {len(card.class_names)} classes; the weights have {max(classes)}"
        )
    return model
