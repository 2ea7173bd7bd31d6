"""The state folder: one server holds it at a time."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gensearch_core.errors import InputError

_TEMPORARY, _PREFIX = Path("/tmp"), "gensearch-"
_LIVE = "live"  # a link to the running server's scratch folder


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
        lock = FileLock(state / "server.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"state: another server is using {state}; stop it, or name another folder") from None
    with lock, scratch_folder() as scratch:
        live = state / _LIVE
        if live.is_symlink():  # the last server was killed
            if (left := live.readlink()).parent == _TEMPORARY and left.name.startswith(_PREFIX):
                shutil.rmtree(left, ignore_errors=True)
            live.unlink()
        live.symlink_to(scratch)
        try:
            yield scratch
        finally:
            live.unlink(missing_ok=True)


def local_address(state: Path) -> str:
    """Where the server of a state folder answers its own user, whatever its port and its certificate."""
    return f"unix:{(state / _LIVE).resolve() / 'grpc'}"
