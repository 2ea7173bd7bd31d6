"""Solves a stream of searches, many at a time, and gives the results in order. Memory does not grow with its length."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Generic, TypeVar

from gensearch_core.errors import GenSearchError
from gensearch_server import limits
from gensearch_server.scheduling.bookkeeping import TrackedSearch
from gensearch_server.scheduling.dispatcher import MIN_WINDOW, Dispatcher
from gensearch_server.scheduling.messages import Result, Task, TaskOptions
from gensearch_server.waiting import within

Tag = TypeVar("Tag")

# A tag is whatever the caller needs to make a reply, and never leaves the front end.
# A stimulus that could not be read has an error in place of its task, and keeps its place among the results.
TaggedTask = tuple[Tag, Task | GenSearchError]
TaggedOutcome = tuple[Tag, Result | GenSearchError]

_LARGEST_BATCH = 256  # of outcomes


async def solve_in_order(
    batches: AsyncIterator[list[TaggedTask[Tag]]], dispatcher: Dispatcher
) -> AsyncGenerator[list[TaggedOutcome[Tag]], None]:
    """Solve a set or a job. Closing the iterator cancels what is unfinished.

    Args:
        batches: The tasks. They are read only a window ahead of the outcomes.
        dispatcher: The server's queue.

    Yields:
        The outcomes in the order of their tasks. Those that are ready come together, so a slow disk costs little.

    Raises:
        StalledError: Everything was answered, and then no more tasks came for a long time.
    """
    window = _Window[Tag](dispatcher)
    feeding = asyncio.create_task(window.feed(batches))
    feeding.add_done_callback(lambda _: window.has_news.set())
    try:
        while window.unanswered or not feeding.done():
            window.has_news.clear()
            ready = window.take_ready()
            if ready:
                yield ready
            elif window.unanswered:
                await window.has_news.wait()
            else:  # a client may be silent for as long as it waits for us, so the clock runs only now
                await within(limits.STALL_SECONDS, window.has_news.wait(), "the client had sent no more")
        await feeding
    finally:
        feeding.cancel()
        window.cancel()


class _Window(Generic[Tag]):
    """The searches of a set that have been submitted, and whose outcomes have not been given yet."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.unanswered = deque[tuple[Tag, TrackedSearch | GenSearchError]]()
        self.has_news = asyncio.Event()
        self._dispatcher = dispatcher
        self._has_moved = asyncio.Event()
        self._newest_options: TaskOptions | None = None

    @property
    def size(self) -> int:
        """It follows the workers as they come and go, and the pace of the searches."""
        if self._newest_options is None:
            return MIN_WINDOW
        return self._dispatcher.window(self._newest_options)

    async def feed(self, batches: AsyncIterator[list[TaggedTask[Tag]]]) -> None:
        """Submit every task, as room comes free."""
        async for batch in batches:
            while batch:
                options = (task.options for _, task in batch if isinstance(task, Task))
                self._newest_options = next(options, self._newest_options)
                room = await self._room()
                self._submit(batch[:room])
                batch = batch[room:]

    def take_ready(self) -> list[TaggedOutcome[Tag]]:
        """The outcomes from the front of the window, up to the first search that has not ended."""
        most = min(self.size // 2, _LARGEST_BATCH)
        ready: list[TaggedOutcome[Tag]] = []
        while self.unanswered and len(ready) < most:
            tag, first = self.unanswered[0]
            outcome = first.outcome if isinstance(first, TrackedSearch) else first
            if outcome is None:
                break
            ready.append((tag, outcome))
            self.unanswered.popleft()
        if ready:
            self._has_moved.set()
        return ready

    def cancel(self) -> None:
        """Stop the searches that have not ended."""
        self._dispatcher.cancel(*(search for _, search in self.unanswered if isinstance(search, TrackedSearch)))

    async def _room(self) -> int:
        while len(self.unanswered) >= self.size:
            self._has_moved.clear()
            await self._has_moved.wait()
        return self.size - len(self.unanswered)

    def _submit(self, batch: list[TaggedTask[Tag]]) -> None:
        tasks = [task for _, task in batch if isinstance(task, Task)]
        searches = iter(self._dispatcher.submit(tasks, self.has_news))
        for tag, task in batch:
            self.unanswered.append((tag, next(searches) if isinstance(task, Task) else task))
        self.has_news.set()
