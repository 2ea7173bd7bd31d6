"""The truth that `gensearch make` records beside a folder's pictures, in gensearch-set.json."""

import io
import json
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from gensearch_core.checksums import CHECKSUM, matches_checksum
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES
from gensearch_core.reading.dots import NOTHING_RECORDED, Recorded
from gensearch_core.reading.files import blaming, read_bytes, warn_once
from gensearch_core.sets import MANIFEST, check_version, name_at

_ADVICE = "remove it to read the pictures without their labels"


class _Manifest(NamedTuple):
    """Both fields go by the name of a picture."""

    truths: dict[str, Recorded]
    checksums: dict[str, int | None]  # the CRC-32 of its file, which release 0.1.0 did not write


def recorded_truth(picture: Path) -> Recorded:
    """Look a picture up in its folder's manifest, if there is one.

    Raises:
        InputError: The manifest or the picture is damaged, or the picture has another's name.
    """
    manifest = _manifest_in(picture.parent)
    if picture.stem not in manifest.truths:
        return NOTHING_RECORDED
    if picture.suffix == ".png":
        _verify(read_bytes(picture, MAX_FILE_BYTES), picture.stem, manifest.checksums)
    return manifest.truths[picture.stem]


def warn_of_missing_pictures(folder: Path, files: list[Path]) -> None:
    """Warn if the manifest lists a picture that is not among `files`. People delete those that they do not want."""
    try:
        listed = _manifest_in(folder).truths.keys()
    except InputError:
        return  # Each picture reports a damaged manifest when it is read.
    missing = sorted(listed - {path.stem for path in files})
    if missing:
        warn_once(f"{folder}: lacks {len(missing):,} of the pictures in {MANIFEST}, such as {missing[0]!r:.70}")


def _verify(content: bytes, name: str, checksums: dict[str, int | None]) -> None:
    """Accept a picture that is unchanged or was edited, and refuse one that was damaged or renamed."""
    checksum = zlib.crc32(content)
    if checksum == checksums[name]:
        return
    if checksum in checksums.values():
        raise InputError("is another picture of its set, and does not show the true dots; copy it or make it again")
    # A PNG's own checksums, which decoding skips, hold after an edit and fail after damage.
    try:
        with Image.open(io.BytesIO(content)) as picture:
            picture.verify()
    except (OSError, SyntaxError, ValueError, IndexError):
        raise InputError("is cut off or damaged; copy it or make it again") from None


def _manifest_in(folder: Path) -> _Manifest:
    path = folder / MANIFEST
    if not path.exists():
        return _Manifest({}, {})
    with blaming(MANIFEST):
        status = path.stat()
        return _read_manifest(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _read_manifest(path: Path, changed_at: int, size: int) -> _Manifest:
    """The last two arguments only make the cache notice a changed file."""
    try:
        fields = json.loads(read_bytes(path, MAX_FILE_BYTES))
        if not matches_checksum(fields):
            raise InputError(f'has changed; if you edited it, delete its "{CHECKSUM}", and otherwise {_ADVICE}')
        check_version(fields["format_version"])
        class_names = fields.get("class_names") or ()
        entries = fields["constellations"]
        return _Manifest(
            truths={name: _truth_in(entry, class_names) for name, entry in entries.items()},
            checksums={name: entry.get("crc32") for name, entry in entries.items()},
        )
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"is damaged; {_ADVICE}") from None


def _truth_in(entry: dict[str, Any], class_names: Any) -> Recorded:
    label = None if entry["label"] is None else int(entry["label"])
    name = str(entry["true_name"]) if entry.get("true_name") else name_at(class_names, label)
    return Recorded(label, name, _as_places(entry["true_dots"]), _as_places(entry.get("true_points")))


def _as_places(places: Any) -> np.ndarray | None:
    return None if places is None else np.array(places, np.int32).reshape(-1, 2)
