"""A real server with its default settings, for as long as the doctor or a benchmark times it."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gensearch_core.errors import GenSearchError

# Any other GENSEARCH_ variable may set a flag of `serve`, and so open a port to the network or join a cluster.
INHERITED_VARIABLES = ("GENSEARCH_CACHE", "GENSEARCH_DATA")
READY = "Serving on "
STOPPING_SECONDS = 5  # after which it is killed
LONGEST_LOG = 20_000  # characters


class Server(NamedTuple):
    """A server that can solve."""

    address: str
    workers: str  # in words, such as "2 CPU workers"


class ServerStartError(GenSearchError):
    """The server ended before it could serve. `log` is the end of what it printed."""

    def __init__(self, log: str) -> None:
        last_line = log.strip().rpartition("\n")[2]
        super().__init__(f"the server did not start: {last_line}")
        self.log = log[-LONGEST_LOG:]


def why_no_server_can_run() -> str | None:
    """What this machine lacks for `gensearch serve`, or None if it lacks nothing."""
    if sys.platform == "win32":
        return "the server does not run on Windows"
    if find_spec("ray") is None:  # the server imports it only as it starts
        return "ray is not installed"
    try:
        import_module("gensearch_server.server")
    except ModuleNotFoundError as error:
        return f"{error.name or error} is not installed"
    return None


@contextmanager
def temporary_server(device: str, patience: float) -> Iterator[Server]:
    """Run `gensearch serve` on a free loopback port, with a state folder that is removed afterwards.

    Args:
        device: "cpu" or "cuda".
        patience: How many seconds it may take to start.

    Raises:
        ServerStartError: It ended before it could serve.
        TimeoutError: It did not start in time.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        log_path = folder / "server.log"
        reader = stack.enter_context(ThreadPoolExecutor(1))
        command = [sys.executable, "-P", "-m", "gensearch_cli", "serve", "--port=0", "--drain-seconds=0"]
        command += [f"--device={device}", f"--state={folder / 'state'}"]
        with log_path.open("wb") as log_file:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log_file, text=True, env=_environment())
        stack.enter_context(process)
        stack.callback(_stop, process)

        address = reader.submit(_announced_address, process).result(patience)
        log = log_path.read_text(errors="replace")
        if address is None:
            raise ServerStartError(log)
        workers = re.search(r"Starting (\d+ \w+ workers?)", log)
        yield Server(address, workers[1] if workers else "its default workers")


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in INHERITED_VARIABLES or not name.startswith("GENSEARCH_")
    }


def _announced_address(process: subprocess.Popen[str]) -> str | None:
    assert process.stdout is not None
    for line in process.stdout:
        if line.startswith(READY):
            return line.removeprefix(READY).strip()
    return None


def _stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    try:
        process.wait(STOPPING_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()  # the server's cleaner then ends Ray's processes
