"""The events that a worker has yet to report. A set's results wait for each other, to save the front end messages."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Container
from contextlib import suppress

from gensearch_server.scheduling.messages import Event, Report
from gensearch_server.scheduling.pace import REPORT_RESULTS

REPORT_BYTES = 8 * 2**20  # a report ends with the event that takes it past this size


class Outbox:
    """Children put events in, and the worker takes them out a report at a time."""

    def __init__(self) -> None:
        self._immediate = deque[tuple[int, Event]]()
        self._delayed = deque[tuple[int, Event]]()
        self._delayed_until = math.inf  # by the monotonic clock
        self._has_changed = asyncio.Event()
        self._is_closed = False

    def put_now(self, key: int, event: Event) -> None:
        """Add an event that leaves at once, and ahead of any that wait."""
        self._immediate.append((key, event))
        self._has_changed.set()

    def put_later(self, key: int, event: Event, searches_left: int, wait_seconds: float) -> None:
        """Add a set's result, which waits for others.

        Args:
            key: The search's key.
            event: Its result.
            searches_left: How many of the set's searches the worker still has. Only a report brings it more, so the
                results leave once they are as many.
            wait_seconds: The longest that this result may wait.
        """
        if not self._delayed:
            self._delayed_until = math.inf
        self._delayed.append((key, event))
        if len(self._delayed) >= min(searches_left, REPORT_RESULTS):
            wait_seconds = 0
        self._delayed_until = min(self._delayed_until, time.monotonic() + wait_seconds)
        self._has_changed.set()

    def drop(self, keys: Container[int]) -> None:
        """Forget the events of cancelled searches."""
        self._immediate = deque((key, event) for key, event in self._immediate if key not in keys)
        self._delayed = deque((key, event) for key, event in self._delayed if key not in keys)

    def close(self) -> None:
        """From now on, `take` does not wait."""
        self._is_closed = True
        self._has_changed.set()

    async def take(self, seconds: float) -> Report:
        """The next report, as soon as one is due. After `seconds` it gives whatever there is, which may be nothing."""
        await self._wait_until_due(time.monotonic() + seconds)
        most_events = len(self._immediate) + min(len(self._delayed), REPORT_RESULTS)
        report: Report = []
        size = 0
        while len(report) < most_events and size < REPORT_BYTES:
            key, event = (self._immediate or self._delayed).popleft()
            report.append((key, event))
            size += len(event.message)
        return report

    async def _wait_until_due(self, latest: float) -> None:
        while not (self._immediate or self._is_closed):
            due = min(latest, self._delayed_until) if self._delayed else latest
            seconds = due - time.monotonic()
            if seconds <= 0:
                return
            self._has_changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._has_changed.wait()
