"""The state folder: one server holds it at a time."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gensearch_core.errors import InputError

_TEMPORARY, _PREFIX = Path("/tmp"), "gensearch-"
_LIVE = "live"  # a link to the running server's scratch folder
_LOCK = "server.lock"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For sockets. A path holds about 100 bytes and Ray takes 65, so neither the state folder nor TMPDIR will do."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=_TEMPORARY, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def claimed_state(state: Path) -> Iterator[Path]:
    """Holds the folder, and gives a scratch folder. The system releases the lock however the process ends."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(state / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"state: another server is using {state}; stop it, or name another folder") from None
    with lock, scratch_folder() as scratch, FileLock(scratch / _LOCK):
        live = state / _LIVE
        if live.is_symlink():
            _remove_if_abandoned(live.readlink())
            live.unlink()
        live.symlink_to(scratch)
        try:
            yield scratch
        finally:
            live.unlink(missing_ok=True)


def _remove_if_abandoned(scratch: Path) -> None:
    """Its server was killed, unless the link came with a copy of a running server's state."""
    if scratch.parent == _TEMPORARY and scratch.name.startswith(_PREFIX) and scratch.is_dir():
        with suppress(OSError), FileLock(scratch / _LOCK, blocking=False):  # Timeout is an OSError
            shutil.rmtree(scratch, ignore_errors=True)


def local_address(state: Path) -> str:
    """Where the server of a state folder answers its own user, whatever its port and its certificate."""
    return f"unix:{(state / _LIVE).resolve() / 'grpc'}"
