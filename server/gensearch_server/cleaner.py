"""A small process that makes a scratch folder, and removes it and its processes once the server is done or dead."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import psutil

TEMPORARY = Path("/tmp")
PREFIX = "gensearch-"  # of a scratch folder's name
LIVE = "live"  # in the state folder, a link to the running server's scratch folder
_MARK = "GENSEARCH_SCRATCH_FOLDER"  # an environment variable, by which a server's processes are found
_KILL_SECONDS = 10  # a process that waits for a disk or a GPU outlasts SIGKILL
_KILL_POLL_SECONDS = 0.02
# A program that waits for the processes in its arguments, and then exits with the status in the first.
_WAIT_AND_EXIT = "import os, sys\nfor pid in sys.argv[2:]: os.waitpid(int(pid), 0)\nsys.exit(int(sys.argv[1]))"

_cleaners: list[subprocess.Popen[str]] = []


@contextmanager
def scratch_folder(state: Path | None = None) -> Iterator[Path]:
    """Make a folder for sockets, which is removed afterwards even if this process is killed.

    A socket's path holds about 100 bytes and Ray takes 65, so neither the state folder nor TMPDIR will do.

    Args:
        state: If given, Ray's logs are packed into it before the scratch folder goes.

    Raises:
        OSError: The folder could not be made.
    """
    command = [sys.executable, "-P", __file__]
    if state is not None:
        command.append(str(state))
    pipe = subprocess.PIPE
    cleaner = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)
    _cleaners.append(cleaner)
    name = ""
    try:
        with cleaner:  # closes its input, as our death would, and waits for it
            assert cleaner.stdout is not None
            name = cleaner.stdout.readline().strip()
            if not name:
                raise OSError(f"cannot make a scratch folder in {TEMPORARY}")
            yield Path(name)
    finally:
        _cleaners.remove(cleaner)
        if name and cleaner.returncode:  # the cleaner was killed, so its work falls to us
            clear(Path(name), state)


def mark_of(scratch: Path) -> dict[str, str]:
    """The environment variables that make a process end with the scratch folder."""
    # Without SPT_NOENV, a process that sets its own title, as Ray's do, overwrites its environment.
    return {_MARK: str(scratch), "SPT_NOENV": "1"}


def exit_now(status: int) -> NoReturn:
    """End this process from any thread, whatever the others are doing. It is gone only once the cleaners are done.

    Becoming another program stops every thread at once, so none can start a process behind the cleaner's back.
    """
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        pids = [str(cleaner.pid) for cleaner in _cleaners if cleaner.returncode is None]
        if pids:
            unmarked = {name: value for name, value in os.environ.items() if name != _MARK}  # Ray may be starting
            os.execve(sys.executable, [sys.executable, "-I", "-S", "-c", _WAIT_AND_EXIT, str(status), *pids], unmarked)
    finally:
        os._exit(status)


def kill_marked(scratch: Path) -> None:
    """Kill every process that has the scratch folder's mark, and wait until they have gone."""
    deadline = time.monotonic() + _KILL_SECONDS
    left = set(_marked(scratch))
    while left and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(_KILL_POLL_SECONDS)
        left = {*filter(_is_alive, left), *_marked(scratch)}  # a dying process has already lost its mark


def clear(scratch: Path, state: Path | None = None) -> None:
    """Remove a scratch folder and its processes. `state` gets Ray's logs, and loses its link to the folder."""
    kill_marked(scratch)
    if state is not None:
        with suppress(OSError):  # the disk may be full
            _pack_logs(scratch, state)
        with suppress(OSError):
            if (state / LIVE).readlink() == scratch:
                (state / LIVE).unlink()
    shutil.rmtree(scratch, ignore_errors=True)


def _marked(scratch: Path) -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):  # it has ended, or is another user's
            process = psutil.Process(pid)
            if process.environ().get(_MARK) == str(scratch):
                yield process


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _pack_logs(scratch: Path, state: Path) -> None:
    logs = scratch / "session_latest" / "logs"
    if logs.is_dir():
        with tarfile.open(state / "ray-logs.tar.gz", "w:gz", compresslevel=1) as archive:
            archive.add(logs, ".")


def _main(state: Path | None = None) -> None:
    """The cleaner itself: it prints the folder's name, and clears it once the server closes its standard input."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # a supervisor may signal every process
    try:
        scratch = Path(tempfile.mkdtemp(prefix=PREFIX, dir=TEMPORARY))
    except OSError:
        return  # the server says so
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"{scratch}\n".encode())
        sys.stdin.read()
    clear(scratch, state)


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
