"""Files in Hugging Face's cache, verified before use. The hub's client checks only a download's size.

A cached file is a link to a blob that is named by its hash. Where there are no links, as on most Windows machines,
and we know no hash, the hash at the first check stands in. A record of each check spares the hashing until the file's
size or times change.
"""

import hashlib
import logging
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gensearch_core.errors import DamagedFileError
from gensearch_core.storage import cache_folder, read_cached, write_cached

_GIT_HASH = re.compile("[0-9a-f]{40}")
_SHA256 = re.compile("[0-9a-f]{64}")
_ABANDONED_SECONDS = 3_600  # after which a download that has not grown will never be finished
_log = logging.getLogger(__name__)


class Revision(NamedTuple):
    """One commit of a repository, with the hub's own hash of each file by its name."""

    commit: str
    hashes: Mapping[str, str]


def verified_snapshot(
    repository: str, names: Iterable[str], may_download: bool, revision: Revision | None = None
) -> Path:
    """Make sure that sound copies of some files are in the cache.

    Args:
        repository: Such as "google/siglip-base-patch16-224".
        names: The files, of which there must be at least one.
        may_download: Whether a missing or damaged file may be fetched.
        revision: The only one that will do. By default, it is the main branch as it was when first downloaded.

    Returns:
        The folder that holds the files.

    Raises:
        DamagedFileError: A file is damaged, and could not be fetched again.
        Exception: One of the hub client's own errors, if a file is missing and cannot be had.
    """
    cached = _CachedRepository(repository, revision)
    paths = [cached.sound_file(name, may_download) for name in names]
    return paths[-1].parent


def verify_cached(repository: str) -> None:
    """Verify a model whose files we cannot name: those that are in the cache, or were at an earlier check."""
    names = _CachedRepository(repository, None).known_names()
    if names:
        verified_snapshot(repository, names, may_download=True)


def last_download_time() -> float:
    """When any process last wrote to a file in the hub's cache, in seconds since 1970, or 0 if none has."""
    times = [0.0]
    for path in _cache().glob("*/blobs/*"):  # a file that is still arriving lies there too
        with suppress(OSError):  # it has just been renamed
            times.append(path.lstat().st_mtime)
    return max(times)


class _CachedRepository:
    def __init__(self, repository: str, revision: Revision | None) -> None:
        self._repository = repository
        self._revision = revision
        self._folder = _cache() / "--".join(["models", *repository.split("/")])
        self._record = cache_folder() / f"checked-{self._folder.name}.json"
        self._passed: dict[str, Any] = read_cached(self._record, repository) or {}  # the checks, by path

    def known_names(self) -> list[str]:
        snapshot = self._snapshot()
        if snapshot is None:
            return []
        paths = {*snapshot.glob("*"), *map(Path, self._passed)}
        return sorted(path.name for path in paths if path.parent == snapshot and not path.is_dir())

    def sound_file(self, name: str, may_download: bool) -> Path:
        snapshot = self._snapshot()
        is_cached = snapshot is not None and (snapshot / name).is_file()
        path = snapshot / name if snapshot and is_cached else self._download(name, may_download)
        if self._is_sound(path):
            return path

        if may_download:
            _log.warning("%s: is damaged; trying to download it again", path)
            with suppress(Exception):  # the hub's client has many kinds of error
                fresh = self._download_again(name)
                self._passed.pop(str(fresh), None)
                if self._is_sound(fresh):
                    return fresh
        advice = "connect to the internet so that it is downloaded again, or copy it from another machine"
        raise DamagedFileError(f"{path}: is damaged; {advice}")

    def _snapshot(self) -> Path | None:
        """The folder of the revision that we use, or None if the cache does not say which that is."""
        if self._revision is not None:
            return self._folder / "snapshots" / self._revision.commit
        with suppress(OSError, ValueError):
            commit = (self._folder / "refs" / "main").read_text()
            if _GIT_HASH.fullmatch(commit):
                return self._folder / "snapshots" / commit
        return None

    def _download(self, name: str, may_download: bool, force: bool = False) -> Path:
        from huggingface_hub import hf_hub_download

        if may_download and self._snapshot() is None:
            (self._folder / "refs" / "main").unlink(missing_ok=True)  # the client fails on one that is not text
        if may_download:
            self._remove_abandoned_downloads()
        commit = self._revision.commit if self._revision else None
        return Path(
            hf_hub_download(
                self._repository, name, revision=commit, local_files_only=not may_download, force_download=force
            )
        )

    def _remove_abandoned_downloads(self) -> None:
        """A process that is killed leaves its part of a file, and the client starts each download under a new name."""
        for path in self._folder.glob("blobs/*.incomplete"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    path.unlink()

    def _download_again(self, name: str) -> Path:
        path = self._download(name, may_download=True, force=True)
        if path.is_symlink():  # it may lead to another file's blob, and a download leaves links as they are
            path.unlink()
            path = self._download(name, may_download=True)
        return path

    def _is_sound(self, path: Path) -> bool:
        status = path.stat()
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        earlier = self._passed.get(str(path), {})
        if earlier.get("stamp") == stamp:
            return True

        pinned = self._revision.hashes.get(path.name) if self._revision else None
        expected = pinned or earlier.get("hash") or _hash_in_link(path)
        found = _hash_of(path, as_git=bool(_GIT_HASH.fullmatch(expected or "")))
        if expected not in (None, found):
            return False
        self._passed[str(path)] = {"stamp": stamp, "hash": found}
        write_cached(self._record, self._repository, self._passed)
        return True


def _cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _hash_in_link(path: Path) -> str | None:
    """Only the first link counts: a blob may itself be a link, into a store with another kind of name."""
    name = path.readlink().name if path.is_symlink() else ""
    return name if _GIT_HASH.fullmatch(name) or _SHA256.fullmatch(name) else None


def _hash_of(path: Path, as_git: bool) -> str:
    """The hub names a small file as git does, and a large one by its SHA-256."""
    digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False) if as_git else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()
