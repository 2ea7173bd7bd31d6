"""What every kind of model's folder shares: a card with checksums, which holds the hashes of the weights beside it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from gensearch_core.checksums import CHECKSUM, checksum_of, matches_checksum, with_checksum
from gensearch_core.errors import DamagedFileError
from gensearch_core.storage import read_manifest
from gensearch_models.shipped_files import REINSTALL, SHIPPED_FOLDER

NAMES = ("name", "class_names")  # users may edit these, so they have a checksum of their own
NAMES_CHECKSUM = "names_checksum"


def card_text(fields: dict[str, Any]) -> str:
    """The JSON of a card's file: its two checksums, and then the fields."""
    checksums = {
        CHECKSUM: with_checksum(_fixed_part(fields))[CHECKSUM],
        NAMES_CHECKSUM: _names_checksum(fields),
    }
    return json.dumps(checksums | fields, indent=2, allow_nan=False) + "\n"


def read_card_fields(path: Path, format_name: str, version: int) -> dict[str, Any]:
    """Read a card's file, and check its checksums.

    Args:
        path: The card's file.
        format_name: The format that it must state.
        version: The latest version of that format that can be read.

    Raises:
        InputError: It cannot be read as that format. That is a DamagedFileError if a checksum is wrong.
    """
    fields = read_manifest(path, format_name, version, advice_for(path))
    if not matches_checksum(_fixed_part(fields)):
        raise DamagedFileError(f"{path}: is damaged, or more than its names was edited; {advice_for(path)}")
    if NAMES_CHECKSUM in fields and fields[NAMES_CHECKSUM] != _names_checksum(fields):
        raise DamagedFileError(
            f'{path}: its names have changed; if you edited them, delete its "{NAMES_CHECKSUM}" line, '
            f"and otherwise {advice_for(path)}"
        )
    return fields


def read_weights(path: Path, sha256: object, card_file: str) -> bytes:
    """Read a file of weights.

    Args:
        path: The file.
        sha256: The hash that the card gives for it.
        card_file: The card's name, for the error.

    Raises:
        DamagedFileError: The file is missing, or has another hash.
    """
    if not path.is_file():
        raise DamagedFileError(f"{path}: is missing from the model; {advice_for(path)}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise DamagedFileError(f"{path}: is damaged: its hash is not the one in {card_file}; {advice_for(path)}")
    return content


def advice_for(path: Path) -> str:
    """What a user can do about a damaged file, which depends on whether it was shipped or trained."""
    is_shipped = path.resolve().is_relative_to(SHIPPED_FOLDER.resolve())
    return REINSTALL if is_shipped else "restore it from a copy, or train the model again"


def _fixed_part(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in (*NAMES, NAMES_CHECKSUM)}


def _names_checksum(fields: dict[str, Any]) -> str:
    return checksum_of([fields.get(key) for key in NAMES])
