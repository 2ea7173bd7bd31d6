"""What the dispatcher knows of one search, and of one worker."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from gensearch_core.errors import GenSearchError
from gensearch_server.scheduling.messages import (
    Capacity,
    Commands,
    NumberedCommands,
    ProcessKind,
    Progress,
    Result,
    Task,
    TaskOptions,
)

# A worker holds at least this many calls in its shared processes of one kind. Each keeps its populations in memory.
_SHARING_CALLS = {ProcessKind.SINGLE_REQUESTS: 64, ProcessKind.SETS: 160}
_BATCHES_HELD = 2  # of a set: one running and one at hand, so that the worker never idles
_LOTS_IN_A_BATCH = 8
_LARGEST_LOT = 32


@dataclass(eq=False, slots=True)
class TrackedSearch:
    """A search that the dispatcher has accepted. Its events pile up here, so a slow reader holds up no worker."""

    task: Task
    key: int  # new at every try, so that a late event of an earlier try is ignored
    has_news: asyncio.Event  # the searches of a set share one
    caller: str = ""  # the connection that a single request came from
    worker: "WorkerLoad | None" = None
    has_started: bool = False  # whether any worker has been given it
    failures: int = 0
    generations_seen: int = 0
    evaluations_seen: int = 0
    unread: list[Progress] = field(default_factory=list)
    outcome: Result | GenSearchError | None = None

    @property
    def options(self) -> TaskOptions:
        return self.task.options

    def end(self, outcome: Result | GenSearchError) -> None:
        """Record how the search has ended, and wake its reader."""
        self.outcome = outcome
        self.has_news.set()

    async def events(self) -> AsyncIterator[Progress | Result]:
        """Every generation, once and in order, and then the result, however many tries it takes.

        Raises:
            GenSearchError: The search has failed for good.
        """
        while self.unread or self.outcome is None:
            if self.unread:
                yield self.unread.pop(0)
            else:
                self.has_news.clear()
                await self.has_news.wait()
        if isinstance(self.outcome, GenSearchError):
            raise self.outcome
        yield self.outcome


class WorkerLoad:
    """The searches that one worker holds, and the commands that it has yet to be sent.

    Attributes:
        held: The searches, by their keys.
        has_commands: Set while `take_commands` has something to give.
    """

    def __init__(self, capacity: Capacity) -> None:
        self.held: dict[int, TrackedSearch] = {}
        self.has_commands = asyncio.Event()
        self._capacity = capacity
        self._searches_by_call = {kind: Counter[int]() for kind in ProcessKind}  # a call with none has no entry
        self._single_requests = 0
        self._last_busy_at = time.monotonic()
        self._unsent: Commands = {}
        self._command_numbers = itertools.count()

    @property
    def idle_seconds(self) -> float:
        """For how long it has held nothing."""
        if self.held:
            return 0.0
        return time.monotonic() - self._last_busy_at

    @property
    def single_requests(self) -> int:
        """How many of the searches that it holds are single requests."""
        return self._single_requests

    def searches_of_call(self, options: TaskOptions) -> int:
        """How many searches it holds of the call that has these options."""
        return self._searches_by_call[options.process_kind][options.call_id]

    def room_for_calls(self, kind: ProcessKind) -> int:
        """How many more calls it can take in processes of this kind."""
        calls = len(self._searches_by_call[kind])
        if kind.is_shared:
            return max(_SHARING_CALLS[kind], self._capacity.batch_size) - calls
        return self._capacity.processes[kind] - calls

    def most_of_a_set(self, options: TaskOptions) -> int:
        """How many searches it may hold of a set that has it to itself. That is more once they have proved quick."""
        return max(_BATCHES_HELD * self._capacity.batch_size, options.pace.searches_at_hand)

    def room_for_searches(self, options: TaskOptions) -> int:
        """How many more of a call's searches it should be given in one go."""
        kind = options.process_kind
        held = self.searches_of_call(options)
        if not held:
            return self._lot_size(kind) if self.room_for_calls(kind) > 0 else 0

        # Two sets may each have the full number, and any more must divide that between them.
        most = self.most_of_a_set(options)
        calls = len(self._searches_by_call[kind])
        share = min(most, 2 * most // calls)
        return max(min(self._lot_size(kind), share - held), 0)

    def competition(self, options: TaskOptions) -> tuple[int, int]:
        """What a new search would compete with here. The dispatcher chooses the worker for which this is least."""
        if options.is_single:
            return self._single_requests, len(self.held)
        return self.searches_of_call(options), len(self.held)

    def give(self, search: TrackedSearch) -> None:
        """Hand the worker a search."""
        options = search.options
        search.worker = self
        search.has_started = True
        self.held[search.key] = search
        self._searches_by_call[options.process_kind][options.call_id] += 1
        self._single_requests += options.is_single
        self._command(search.key, search.task)

    def release(self, search: TrackedSearch) -> None:
        """Forget a search that has ended on the worker."""
        options = search.options
        search.worker = None
        del self.held[search.key]
        calls = self._searches_by_call[options.process_kind]
        calls[options.call_id] -= 1
        if not calls[options.call_id]:
            del calls[options.call_id]
        self._single_requests -= options.is_single
        self._last_busy_at = time.monotonic()

    def cancel(self, search: TrackedSearch) -> None:
        """Forget a search, and tell the worker to stop it."""
        self.release(search)
        self._command(search.key, None)

    def take_commands(self) -> NumberedCommands | None:
        """All that the worker has not been told yet, or None. Whoever takes commands must send them."""
        self.has_commands.clear()
        if not self._unsent:
            return None
        commands = NumberedCommands(next(self._command_numbers), self._unsent)
        self._unsent = {}
        return commands

    def _lot_size(self, kind: ProcessKind) -> int:
        """How many searches are given together. Dealt out one by one among many GPUs, each would cost a message."""
        if kind is not ProcessKind.SETS:
            return 1
        return min(max(self._capacity.batch_size // _LOTS_IN_A_BATCH, 1), _LARGEST_LOT)

    def _command(self, key: int, task: Task | None) -> None:
        self._unsent[key] = task
        self.has_commands.set()
