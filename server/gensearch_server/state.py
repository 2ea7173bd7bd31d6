"""The state folder: one server holds it at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gensearch_core.errors import InputError
from gensearch_server.cleaner import LIVE, PREFIX, TEMPORARY, clear, scratch_folder

_LOCK = "server.lock"


@contextmanager
def claimed_state(state: Path) -> Iterator[Path]:
    """Hold the state folder, and give a scratch folder. The system releases the lock however the process ends.

    Raises:
        InputError: Another server holds the folder.
    """
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(state / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"state: another server is using {state}; stop it, or name another folder") from None
    with lock, scratch_folder(state) as scratch, FileLock(scratch / _LOCK):
        live = state / LIVE
        with suppress(OSError):  # there is no link
            _remove_if_abandoned(live.readlink())
        live.unlink(missing_ok=True)
        live.symlink_to(scratch)
        yield scratch


def _remove_if_abandoned(scratch: Path) -> None:
    """Clear up after a server that was killed along with its cleaner.

    The link may also have come with a copy of a running server's state. That one still holds its lock.
    """
    if scratch.parent == TEMPORARY and scratch.name.startswith(PREFIX) and scratch.is_dir():
        with suppress(OSError), FileLock(scratch / _LOCK, blocking=False):  # Timeout is an OSError
            clear(scratch)


def local_address(state: Path) -> str:
    """Where the server of a state folder answers its own user, whatever its port and its certificate."""
    return f"unix:{(state / LIVE).resolve() / 'grpc'}"
