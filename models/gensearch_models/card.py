"""A model's card: what its networks are, what they learnt from, how, and how well."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gensearch_core.errors import DamagedFileError, InputError
from gensearch_models.calibrations import Calibration, read_calibrations
from gensearch_models.card_files import advice_for, card_text, read_card_fields

CARD_FILE = "card.json"
FORMAT = "gensearch-model"
VERSION = 2  # the calibrations of version 1 had no weights
GENERATOR_KINDS = ("conditional", "plain")
CLASSIFIER = "classifier"


@dataclass(frozen=True)
class NetworkCard:
    """What a card says of one network."""

    sha256: str  # of the network's safetensors file
    shape: dict[str, int]  # the arguments of its constructor
    recipe: dict[str, Any] = field(default_factory=dict)
    quality: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    """The content of a model's card.json."""

    name: str
    class_names: tuple[str, ...]
    data: dict[str, Any]  # the source, its credit and its licence
    networks: dict[str, NetworkCard]
    calibrations: tuple[Calibration, ...] = ()

    def to_json(self) -> str:
        """The file's text, with its checksums."""
        return card_text({"format": FORMAT, "version": VERSION, **asdict(self)})


def read_card(path: Path) -> Card:
    """Read and verify a card of any version. Raises InputError if it is damaged, or is too new."""
    fields = read_card_fields(path, FORMAT, VERSION)
    try:
        networks = {kind: NetworkCard(**fields["networks"][kind]) for kind in fields["networks"]}
        names = tuple(map(str, fields["class_names"]))
        calibrations = read_calibrations(fields.get("calibrations", ()), len(names))
        card = Card(str(fields["name"]), names, dict(fields["data"]), networks, calibrations)
    except (LookupError, TypeError, ValueError):
        raise DamagedFileError(f"{path}: is damaged: a part is missing or misshapen; {advice_for(path)}") from None
    if CLASSIFIER not in networks or len(networks) < 2 or networks.keys() - {CLASSIFIER, *GENERATOR_KINDS}:
        raise InputError(f"{path}: must list a classifier and a conditional generator, a plain one or both")
    return card
