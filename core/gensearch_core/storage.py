"""Writing that survives a crash or a full disk, the cache, and folders that belong to one run."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import platformdirs
from filelock import FileLock, Timeout

from gensearch_core.checksums import matches_checksum, with_checksum
from gensearch_core.errors import DamagedFileError, InputError

LOCK_FILE = ".lock"
PARTIAL = ".partial"  # ends the name of a file that is still being written
CACHED_FORMAT = "gensearch-cached"
CACHED_VERSION = 1
DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # File managers leave these in any folder.


@contextmanager
def atomic_file(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` only once all of it is on the disk.

    Args:
        path: The file to make or replace.
        durable: Whether to wait for the disk. Without that, a power cut may spoil the file, so it suits only what can
            be verified and made again.
    """
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        if isinstance(error, OSError):
            error.filename = str(path)  # A failed write names no file of its own.
        partial.unlink(missing_ok=True)
        raise


def write_atomically(path: Path, content: bytes) -> None:
    """Make or replace a file, so that a crash leaves either all of the old one or all of the new one."""
    with atomic_file(path) as file:
        file.write(content)


def cache_folder() -> Path:
    """The folder for what can be made again. It need not exist yet."""
    return Path(os.environ.get("GENSEARCH_CACHE") or platformdirs.user_cache_dir("gensearch"))


def write_cached(path: Path, purpose: str, value: Any) -> None:
    """Keep a JSON value that can be made again. A failure to write it is ignored, since that costs only time.

    Args:
        path: The file.
        purpose: Says what the value was made from. `read_cached` gives it back only for the same text.
        value: Anything that JSON can hold.
    """
    fields = {"format": CACHED_FORMAT, "version": CACHED_VERSION, "purpose": purpose, "value": value}
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(with_checksum(fields)).encode())


def read_cached(path: Path, purpose: str) -> Any:
    """What `write_cached` kept, or None if it is missing, damaged or for another purpose."""
    with suppress(InputError, OSError):
        fields = read_manifest(path, CACHED_FORMAT, CACHED_VERSION)
        if matches_checksum(fields, required=True) and fields["purpose"] == purpose:
            return fields["value"]
    return None


def read_manifest(path: Path, format_name: str, version: int, advice: str = "") -> dict[str, Any]:
    """Read a JSON file that GenSearch wrote.

    Args:
        path: The file.
        format_name: What its "format" must be.
        version: The newest "version" that this release reads.
        advice: What to tell the user to do if it is damaged.

    Raises:
        DamagedFileError: It is damaged, or of another format.
        InputError: It is from a newer release.
    """
    try:
        fields: dict[str, Any] = json.loads(path.read_bytes())
        is_ours = fields["format"] == format_name
        is_newer = fields["version"] > version
    except (KeyError, RecursionError, TypeError, ValueError):
        is_ours = False
    if not is_ours:
        cause = f"{path}: is damaged, or is not a {format_name} file"
        raise DamagedFileError(f"{cause}; {advice}" if advice else cause)
    if is_newer:
        raise InputError(f"{path}: has format version {fields['version']}, which needs a newer GenSearch")
    return fields


@contextmanager
def claimed_folder(
    manifest: Path,
    format_name: str,
    version: int,
    run: dict[str, Any],
    upgraded: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Iterator[None]:
    """Hold the manifest's folder for one run. It must be new, empty, or left by a run that `run` also describes.

    Args:
        manifest: The JSON file that says which run the folder belongs to.
        format_name: Its "format".
        version: Its "version".
        run: Its other fields, which identify the run.
        upgraded: Turns a manifest that an earlier release wrote into today's words for the same run.

    Raises:
        InputError: The folder holds something else, or another process is writing to it.
    """
    folder = manifest.parent
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; name a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    if manifest.exists():
        # This is checked before locking, so that no lock file lands among someone else's files.
        read_manifest(manifest, format_name, version, "restore it from a copy, or name a new or empty folder")
    elif holds_work(manifest):
        raise InputError(f"{folder}: is not empty, and nothing is ever overwritten; name a new or empty folder")
    with locked(folder):
        text = json.dumps({"format": format_name, "version": version, **run}, indent=2) + "\n"
        if not holds_work(manifest):  # A run that kept nothing has no claim.
            write_atomically(manifest, text.encode())
        else:
            earlier = json.loads(json.dumps(upgraded(read_manifest(manifest, format_name, version))))
            names = ", ".join(_differences(earlier, json.loads(text)))
            if names:
                raise InputError(f"{folder}: holds another run (it differs in {names}); name a new or empty folder")
        yield


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other writers. If one has it, this raises an InputError at once."""
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another process is writing to it") from None
    with lock:
        yield


def holds_work(manifest: Path) -> bool:
    """Whether a manifest's folder has anything in it that could be lost."""
    ignored = {manifest.name, f".{manifest.name}{PARTIAL}", LOCK_FILE, *DESKTOP_LITTER}
    return any(path.name not in ignored for path in manifest.parent.iterdir())


def _differences(earlier: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """The names of the fields that differ, at any depth."""
    names = []
    for name in earlier | now:
        if isinstance(earlier.get(name), dict) and isinstance(now.get(name), dict):
            names += _differences(earlier[name], now[name])
        elif earlier.get(name) != now.get(name):
            names.append(name)
    return list(dict.fromkeys(names))
