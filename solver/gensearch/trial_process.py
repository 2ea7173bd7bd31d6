"""Calls functions in another process, so that a crash, a hang or a spoilt CUDA context costs only that call.

It is a plain subprocess, because `multiprocessing` would run the caller's script a second time. loky avoids that too,
but its workers write to the caller's own standard output and error. We need each call's output apart, since the stack
of a crash belongs in the doctor's report and not on the user's screen.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from gensearch_core.errors import GenSearchError

PATIENCE = 900.0  # seconds for a call, which may have to compile every kernel and draw a bank on one slow core
LONGEST_OUTPUT = 20_000  # characters, of which the last are kept
LONGEST_ERROR = 300  # characters
STDOUT = 1
STDERR = 2
START = "import sys; sys.path[:] = sys.argv[1:]; from gensearch.trial_process import answer_calls; answer_calls()"


class Outcome(NamedTuple):
    """What a call returned, or else how it failed."""

    value: Any = None
    error: str | None = None  # one line
    traceback: str | None = None
    output: str = ""  # what was printed meanwhile, such as warnings and the stack of a crash


class TrialProcess:
    """A process that starts with the first call, and afresh after a call that failed. Close it when done.

    Args:
        patience: How many seconds a call may take.
    """

    def __init__(self, patience: float = PATIENCE) -> None:
        self._patience = patience
        self._held = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, function: Callable[..., Any], *arguments: Any, patience: float | None = None) -> Outcome:
        """Call `function(*arguments)` in the other process.

        Args:
            function: It, its arguments and its result must be picklable.
            arguments: What it is called with.
            patience: How many seconds this call may take, in place of the usual limit.

        Returns:
            The outcome. An exception, a crash or a hang is reported there, and not raised.
        """
        patience = self._patience if patience is None else patience
        process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps((function, arguments)))
            process.stdin.flush()
            outcome: Outcome = self._reader.submit(pickle.load, process.stdout).result(patience)
        except TimeoutError:
            outcome = Outcome(error=f"it gave no answer in {patience:g} seconds")
        except (EOFError, OSError, pickle.UnpicklingError):
            status = process.wait()
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            outcome = Outcome(error=f"it crashed ({cause})")
        outcome = outcome._replace(output=self._output.read()[-LONGEST_OUTPUT:])
        if outcome.error:
            self.close()
        return outcome

    def close(self) -> None:
        """Kill the process, if there is one, and delete its log."""
        self._process = None
        with suppress(OSError):  # A process that crashed has closed its pipe.
            self._held.close()

    def _start(self) -> subprocess.Popen[bytes]:
        hold = self._held.enter_context
        folder = hold(tempfile.TemporaryDirectory(prefix="gensearch-", ignore_cleanup_errors=True))
        log = Path(folder, "output")
        command = [sys.executable, "-c", START, *map(str, sys.path)]
        with log.open("wb") as file:
            self._process = hold(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=file))
        self._output = hold(log.open(errors="replace"))
        self._reader = hold(ThreadPoolExecutor(1))  # Reading a pipe has no timeout, but waiting for a thread has.
        self._held.callback(self._process.kill)
        return self._process


def first_line(error: BaseException) -> str:
    """An error in one short line, which starts with its class unless it is one of ours."""
    line = str(error).strip().partition("\n")[0][:LONGEST_ERROR]
    if isinstance(error, GenSearchError) and line:
        return line
    return f"{type(error).__name__}: {line}".rstrip(": ")


def answer_calls() -> None:
    """The other process's main loop: read calls from standard input, and write their outcomes to standard output."""
    faulthandler.enable()
    replies = os.fdopen(os.dup(STDOUT), "wb")
    os.dup2(STDERR, STDOUT)  # Whatever a library prints must stay out of the replies.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
            outcome = Outcome(function(*arguments))
        except Exception as error:
            outcome = Outcome(error=first_line(error), traceback=traceback.format_exc())
        sys.stdout.flush()
        replies.write(pickle.dumps(outcome))
        replies.flush()
