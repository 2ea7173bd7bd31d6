"""A model's card: what its networks are, what they learnt from, how, and how well."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gensearch_core.errors import InputError

CARD_FILE = "card.json"
FORMAT, VERSION = "gensearch-model", 1
GENERATOR_KINDS = ("conditional", "plain")
CLASSIFIER = "classifier"


@dataclass(frozen=True)
class NetworkCard:
    sha256: str  # of the network's safetensors file
    shape: dict[str, int]  # the arguments of its constructor
    recipe: dict[str, Any] = field(default_factory=dict)
    quality: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    name: str
    class_names: tuple[str, ...]
    data: dict[str, Any]  # the source, its credit and its licence
    networks: dict[str, NetworkCard]

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=2, allow_nan=False) + "\n"


def read_card(path: Path) -> Card:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] != FORMAT:
            raise InputError(f"{path}: is not the card of a GenSearch model")
        if fields["version"] > VERSION:
            raise InputError(f"{path}: has format version {fields['version']}, which needs a newer GenSearch")
        networks = {kind: NetworkCard(**fields["networks"][kind]) for kind in fields["networks"]}
        card = Card(str(fields["name"]), tuple(map(str, fields["class_names"])), dict(fields["data"]), networks)
    except InputError:
        raise
    except (KeyError, RecursionError, TypeError, ValueError):
        raise InputError(f"{path}: is damaged, or is not the card of a GenSearch model") from None
    if CLASSIFIER not in networks or len(networks) < 2 or networks.keys() - {CLASSIFIER, *GENERATOR_KINDS}:
        raise InputError(f"{path}: must list a classifier and a conditional generator, a plain one or both")
    return card
