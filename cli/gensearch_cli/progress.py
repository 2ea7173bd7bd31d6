"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Self

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from gensearch_cli.output import printable, say

LOG_SECONDS = 10  # between two lines in a log
DRAW_SECONDS = 0.1  # between two drawings of the bar
SPINNER = "line"  # plain ASCII, which every terminal has
COMPILING = "Compiling the kernels for this machine. This takes up to a minute, only once."


def compilation_notice() -> AbstractContextManager[object]:
    """Within its `with` block, tell the user why a search in this process is slow to start, if kernels compile."""
    from gensearch.kernels.compiling import on_first_compilation  # The light client has no solver.

    return on_first_compilation(lambda: say(COMPILING))


@contextmanager
def waiting(title: str) -> Iterator[None]:
    """On a terminal, show a spinner, the title and a clock, for work whose length is unknown."""
    console = Console(stderr=True)
    spinner = Progress(
        SpinnerColumn(SPINNER),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    spinner.add_task(printable(title), total=None)
    with spinner if console.is_interactive else nullcontext():
        yield


class ProgressBar:
    """Shows progress for the length of a `with` block, and then is gone. `say` may be used meanwhile.

    Args:
        title: What is being counted.
        total: How many there are.
        done: How many are done already.
    """

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self._title = printable(title)
        self._total = total
        self._logged_at = time.monotonic()
        console = Console(stderr=True)
        self._bar = Progress(
            SpinnerColumn(SPINNER),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,  # Otherwise rich would send results to standard error.
            disable=not console.is_interactive,
        )
        self._task = self._bar.add_task(self._title, total=total, completed=done, note="")
        self._state = done, ""
        self._screen = threading.RLock()
        self._ended = threading.Event()

    def update(self, done: int, note: str = "") -> None:
        """Record how many are done, with a note to show beside the count."""
        self._state = done, note
        if self._bar.disable and time.monotonic() - self._logged_at >= LOG_SECONDS:
            say(f"{self._title} {done}/{self._total} {note}")
            self._logged_at = time.monotonic()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Takes the bar off the screen while something else is printed. It is back with the next drawing."""
        with self._screen:
            if self._bar.live.is_started:
                self._bar.stop()
            yield

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._ended = threading.Event()
            self._draw()
            threading.Thread(target=self._keep_drawing, args=[self._ended], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        with self.paused():
            self._ended.set()

    def _keep_drawing(self, ended: threading.Event) -> None:
        """Drawing costs more than an item may, so it follows the clock and not the items."""
        while not ended.wait(DRAW_SECONDS):
            with self._screen:
                if not ended.is_set():
                    self._draw()

    def _draw(self) -> None:
        done, note = self._state
        self._bar.update(self._task, completed=done, note=printable(note))
        if self._bar.live.is_started:
            self._bar.refresh()
        else:
            self._bar.start()
