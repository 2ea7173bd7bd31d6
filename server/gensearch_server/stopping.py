"""What the ending signals do: ask the server to stop, and end the process if that takes too long."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Self

from gensearch_server.cleaner import exit_now

# Those that end a process and can be caught, less those that report a crash, and two that Python ignores.
_NAMES = "HUP INT QUIT TERM USR1 USR2 ALRM VTALRM PROF XCPU POLL PWR STKFLT"
ENDING_SIGNALS: list[int] = [getattr(signal, f"SIG{name}") for name in _NAMES.split() if hasattr(signal, f"SIG{name}")]
ENDING_SIGNALS += range(getattr(signal, "SIGRTMIN", 0), getattr(signal, "SIGRTMAX", -1) + 1)  # none on macOS

HURRIED_DRAIN_SECONDS = 0.5  # that open calls get after Ctrl-C
_LAST_SECONDS = 1.5  # after the drain. With the cleaner's work, Ctrl-C must take under 3 s.
_INTERRUPTED = 130  # the exit status that shells expect after Ctrl-C


class StopSignals:
    """Handles the signals inside its `with`. Until `drain_with`, there is nothing to finish, so they end the process.

    To drain is to let open calls finish. Only Ctrl-C and Ctrl-\\ hurry that. A second signal of another kind does not,
    since SIGHUP comes twice, from a terminal and from its shell.
    """

    def __init__(self) -> None:
        self._earlier_handlers: dict[int, Any] = {}
        self._deadlines: list[threading.Timer] = []
        self._on_stop: Callable[[bool], None] | None = None
        self._drain_seconds = 0.0

    def __enter__(self) -> Self:
        for number in filter(_is_ours_to_handle, ENDING_SIGNALS):
            self._earlier_handlers[number] = signal.signal(number, self)
        return self

    def __exit__(self, *_: object) -> None:
        if not self._deadlines:  # or else a second signal would spoil the exit
            for number, handler in self._earlier_handlers.items():
                signal.signal(number, handler)
        self._earlier_handlers.clear()
        for deadline in self._deadlines:
            deadline.cancel()

    def drain_with(self, on_stop: Callable[[bool], None], seconds: float) -> None:
        """From now on, a signal asks the server to stop.

        Args:
            on_stop: Called inside the signal handler, and told whether to hurry.
            seconds: How long open calls may go on, if there is no hurry.
        """
        self._drain_seconds = seconds
        self._on_stop = on_stop

    def exit_after(self, drain_seconds: float) -> None:
        """End the process soon after so many seconds, if it is still there. Jobs are stored to outlive that."""
        deadline = threading.Timer(drain_seconds + _LAST_SECONDS, exit_now, [0])
        deadline.daemon = True
        self._deadlines.append(deadline)
        deadline.start()

    def __call__(self, number: int, _: FrameType | None) -> None:
        if self._on_stop is None:
            exit_now(_INTERRUPTED if number == signal.SIGINT else 0)
        if self._earlier_handlers:  # or else the `with` has ended, and the process is about to
            is_hurried = number in (signal.SIGINT, signal.SIGQUIT)
            self.exit_after(HURRIED_DRAIN_SECONDS if is_hurried else self._drain_seconds)
            self._on_stop(is_hurried)


def _is_ours_to_handle(number: int) -> bool:
    """What is ignored, as under `nohup`, stays so, except SIGINT, which a shell's background commands all ignore."""
    handler = signal.getsignal(number)
    if number == signal.SIGINT or (number == signal.SIGTERM and callable(handler)):
        return True
    return handler == signal.SIG_DFL or isinstance(handler, StopSignals)  # a profiler keeps its timer's signal
