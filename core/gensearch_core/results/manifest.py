"""run.json, the manifest that says which run a folder holds. A checksum keeps damage from changing its meaning."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gensearch_core import __version__
from gensearch_core.errors import InputError
from gensearch_core.spec import SearchSpec, stored_spec
from gensearch_core.storage import read_manifest

FORMAT = "gensearch-results"
VERSION = 3

Manifest = dict[str, Any]  # the content of run.json

_REQUIRED_TYPES = {
    "format": str,
    "version": int,
    "inputs": str,
    "items": int,
    "spec": dict,
    "seed": int,
    "weights": str,
}
_OPTIONAL_KEYS = {"reference", "release", "checksum"}  # version 1 has only the first


@dataclass(frozen=True)
class Run:
    """What makes two runs the same run.

    Attributes:
        inputs: Any text that changes when the inputs do, such as their hash.
        items: The number of stimuli.
        spec: The settings of every search.
        seed: The seed of every search.
        weights: The model's `weights_hash`.
        reference: The indices of the dots that a reference drawing covers, if there is one.
        release: The version of GenSearch that does the solving.
    """

    inputs: str
    items: int
    spec: SearchSpec
    seed: int
    weights: str
    reference: tuple[int, ...] | None = None
    release: str = __version__


def manifest_of(run: Run) -> Manifest:
    """What run.json holds for this run."""
    manifest = {"format": FORMAT, "version": VERSION, **asdict(run)}
    manifest["checksum"] = _checksum(manifest)
    return manifest


def read_run(path: Path) -> Manifest:
    """Read and verify a run.json.

    Raises:
        InputError: If the file is damaged, or is of a newer version.
    """
    manifest = read_manifest(path, FORMAT, VERSION)
    if not (_has_right_keys(manifest) and _matches_checksum(manifest)):
        raise damaged_run(path)
    return manifest


def damaged_run(path: Path) -> InputError:
    """The error for a run.json that cannot be trusted."""
    return InputError(f"{path}: is damaged or was edited; restore it from a copy, or solve into a new folder")


def release_of(manifest: Manifest) -> str:
    """The version of GenSearch that solved the run. The first release did not name itself."""
    return str(manifest.get("release", "0.1.0"))


def with_every_setting(manifest: Manifest) -> Manifest:
    """A copy in which each setting that is missing has the value that its absence meant."""
    when_missing = vars(stored_spec({}))
    return manifest | {"spec": when_missing | manifest["spec"]}


def identity(manifest: Manifest) -> str:
    """What a record holds to say which run it belongs to."""
    return str(manifest.get("checksum") or _checksum(manifest))


def _has_right_keys(manifest: Manifest) -> bool:
    if manifest.keys() - _REQUIRED_TYPES.keys() - _OPTIONAL_KEYS:
        return False
    has_required = all(isinstance(manifest.get(name), kind) for name, kind in _REQUIRED_TYPES.items())
    return has_required and manifest["version"] >= 1


def _matches_checksum(manifest: Manifest) -> bool:
    """Version 1 has no checksum. Leaving out a setting that has its default changes no meaning, so it is allowed."""
    if "checksum" not in manifest:
        return True
    return manifest["checksum"] in (_checksum(manifest), _checksum(with_every_setting(manifest)))


def _checksum(manifest: Manifest) -> str:
    content = {name: value for name, value in manifest.items() if name != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
