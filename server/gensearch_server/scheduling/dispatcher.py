"""The server's one queue. It hands searches to workers that have room, and tries again those that fail."""

import asyncio
import itertools
from collections import OrderedDict
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from dataclasses import replace

from gensearch_core.errors import GenSearchError, InputError
from gensearch_proto.errors import BusyError
from gensearch_server import metrics
from gensearch_server.scheduling.bookkeeping import TrackedSearch, WorkerLoad
from gensearch_server.scheduling.messages import (
    Capacity,
    ProcessKind,
    Progress,
    Report,
    Result,
    Task,
    TaskError,
    TaskOptions,
)
from gensearch_server.scheduling.options import new_call_id

MAX_TRIES = 5
FAILURES_BEFORE_ISOLATION = 2  # then a search gets its own process, in case it is the one that brings others down
MAX_WAIT_SECONDS = 1.5  # for a default request to be given a process, after which it is refused
MIN_WINDOW = 16
MAX_WINDOW = 8_192  # a client that stops reading leaves so many results here

# One call's waiting searches, in order. Unlike a deque, it can drop a cancelled one from the middle at no cost.
Line = OrderedDict[TrackedSearch, None]


class Dispatcher:
    """Queues searches, with a line for each call, and serves the lines in turn.

    Calls come in through `solve_single` and `submit`. The pool reports on workers through `join`, `deliver` and
    `leave`. All of it runs on the event loop, so it needs no locks.

    Attributes:
        workers: Those that can solve, the oldest first.
    """

    def __init__(self) -> None:
        self.workers: list[WorkerLoad] = []
        self._queue = OrderedDict[int, Line]()  # by call id; a call with nothing waiting has no entry
        self._default_requests: set[TrackedSearch] = set()  # those that were handed out, and may still be running
        self._keys = itertools.count()

    @property
    def waiting(self) -> int:
        """How many searches no worker holds yet."""
        return sum(len(line) for line in list(self._queue.values()))  # a copy, since the metrics' thread calls this

    @property
    def is_overloaded(self) -> bool:
        """Whether searches are waiting, or single requests must share every worker."""
        fewest_singles = min((worker.single_requests for worker in self.workers), default=0)
        return self.waiting > 0 or fewest_singles > 1

    def window(self, options: TaskOptions) -> int:
        """How many of a set's searches to keep unanswered. Results leave in order, so it exceeds the workers' room."""
        room = sum(worker.most_of_a_set(options) for worker in self.workers)
        return min(max(2 * room, MIN_WINDOW), MAX_WINDOW)

    async def solve_single(self, task: Task, caller: str) -> AsyncGenerator[Progress | Result, None]:
        """Solve a single request. Closing the iterator cancels the search.

        Args:
            task: The search.
            caller: Names the connection, so that one caller cannot take every process.

        Yields:
            Each generation, and then the result.

        Raises:
            BusyError: It has the default settings, and no process came free for it in time.
            GenSearchError: The search failed.
        """
        (search,) = self.submit([task], asyncio.Event(), caller)
        try:
            if task.options.process_kind is ProcessKind.DEFAULT_REQUEST:
                await _start_promptly(search)
            async for event in search.events():
                yield event
        finally:
            self.cancel(search)

    def submit(self, tasks: Iterable[Task], has_news: asyncio.Event, caller: str = "") -> list[TrackedSearch]:
        """Queue searches. Whoever submits one must cancel it when they stop listening, and must bound their number.

        Args:
            tasks: The searches.
            has_news: It is set whenever one of them has a new generation or has ended.
            caller: As in `solve_single`.
        """
        searches = [TrackedSearch(task, next(self._keys), has_news, caller) for task in tasks]
        for search in searches:
            self._line_of(search)[search] = None
        self._dispatch()
        return searches

    def cancel(self, *searches: TrackedSearch) -> None:
        """Stop searches, wherever they are. It does nothing to one that has ended."""
        frees_room = False
        for search in searches:
            self._default_requests.discard(search)
            if search.worker is not None:
                search.worker.cancel(search)
                frees_room = True
            else:
                self._unqueue(search)
        if frees_room:
            self._dispatch()

    def join(self, capacity: Capacity) -> WorkerLoad:
        """Start using a new worker, and give the record from which its commands are to be taken."""
        worker = WorkerLoad(capacity)
        self.workers.append(worker)
        self._dispatch()
        return worker

    def leave(self, worker: WorkerLoad, reason: str) -> None:
        """Stop using a worker, and try its searches again. `reason` is the error of any that has no try left."""
        self.workers.remove(worker)
        for search in reversed(list(worker.held.values())):
            worker.release(search)
            self._retry(search, TaskError(reason))
        self._dispatch()

    def deliver(self, worker: WorkerLoad, report: Report) -> None:
        """Pass a worker's events on to their searches, and fill the room that has come free."""
        candidates = 0
        solved = 0
        for key, event in report:
            search = worker.held.get(key)
            if search is None:  # it was cancelled while the report was on its way
                continue
            if isinstance(event, TaskError):
                worker.release(search)
                self._retry(search, event)
            elif isinstance(event, Result):
                worker.release(search)
                candidates += event.evaluations - search.evaluations_seen
                solved += 1
                search.options.pace.record(event.seconds)
                search.end(event)
            elif event.number == search.generations_seen:  # a new try repeats the earlier generations exactly
                candidates += event.evaluations - search.evaluations_seen
                search.generations_seen += 1
                search.evaluations_seen = event.evaluations
                search.unread.append(event)
                search.has_news.set()
        metrics.CANDIDATES.inc(candidates)
        metrics.SOLVED.inc(solved)
        self._dispatch()

    def _retry(self, search: TrackedSearch, error: TaskError) -> None:
        """Put a search back at the front of its line, or end it if another try would be useless."""
        search.failures += 1
        if error.is_bad_input:
            metrics.FAILED.inc()
            search.end(InputError(error.message))
            return
        if search.failures == MAX_TRIES:
            metrics.FAILED.inc()
            search.end(GenSearchError(f"the search failed {MAX_TRIES} times: {error.message}"))
            return

        metrics.RETRIED.inc()
        has_own_process = search.options.process_kind is ProcessKind.DEFAULT_REQUEST
        if search.failures == FAILURES_BEFORE_ISOLATION and not has_own_process:
            isolated = replace(search.options, process_kind=ProcessKind.ISOLATED, call_id=new_call_id())
            search.task = search.task._replace(options=isolated)
        search.key = next(self._keys)
        line = self._line_of(search)
        line[search] = None
        line.move_to_end(search, last=False)

    def _dispatch(self) -> None:
        """Go through the lines in turn, and hand out all that the workers have room for."""
        # Single requests can wait by the thousand, so those for which no worker has room are passed over quickly.
        open_kinds = {kind for kind in ProcessKind if self._room_for_calls(kind)}
        is_isolation_wanted = any(self._waits_for_isolation(line) for line in self._queue.values())

        for call_id, line in list(self._queue.items()):
            first = next(iter(line))
            kind = first.options.process_kind
            if first.options.is_single and kind not in open_kinds:
                continue
            if kind is ProcessKind.DEFAULT_REQUEST and not self._may_take_a_process(first):
                continue

            workers = self.workers
            if kind is ProcessKind.ISOLATED and is_isolation_wanted:
                # Another call waits for an isolated process. So a set that has one gets no more searches there, and
                # gives it up once it has finished those that it holds.
                workers = [worker for worker in workers if not worker.searches_of_call(first.options)]
            self._hand_out(line, workers)

            if not line:
                del self._queue[call_id]
            elif self._is_running(first.options):
                self._queue.move_to_end(call_id)  # behind the calls that have had nothing yet

    def _hand_out(self, line: Line, workers: list[WorkerLoad]) -> None:
        """Give a line's searches to the least busy of these workers, for as long as one has room."""
        while line:
            options = next(iter(line)).options
            with_room = [worker for worker in workers if worker.room_for_searches(options)]
            if not with_room:
                return
            worker = min(with_room, key=lambda worker: worker.competition(options))
            for _ in range(min(worker.room_for_searches(options), len(line))):
                search, _ = line.popitem(last=False)
                worker.give(search)
                if options.process_kind is ProcessKind.DEFAULT_REQUEST:
                    self._default_requests.add(search)
                    search.has_news.set()  # `_start_promptly` is waiting for this

    def _may_take_a_process(self, search: TrackedSearch) -> bool:
        """The last free process for default requests is kept for a caller who has none running."""
        if self._room_for_calls(ProcessKind.DEFAULT_REQUEST) > 1:
            return True
        return not any(other.worker and other.caller == search.caller for other in self._default_requests)

    def _waits_for_isolation(self, line: Line) -> bool:
        """Whether a line's call needs an isolated process, and has none yet."""
        options = next(iter(line)).options
        if options.process_kind is not ProcessKind.ISOLATED:
            return False
        return options.is_single or not self._is_running(options)

    def _is_running(self, options: TaskOptions) -> bool:
        return any(worker.searches_of_call(options) for worker in self.workers)

    def _room_for_calls(self, kind: ProcessKind) -> int:
        return sum(worker.room_for_calls(kind) for worker in self.workers)

    def _line_of(self, search: TrackedSearch) -> Line:
        call_id = search.options.call_id
        if call_id not in self._queue:
            self._queue[call_id] = Line()
        return self._queue[call_id]

    def _unqueue(self, search: TrackedSearch) -> None:
        call_id = search.options.call_id
        line = self._queue.get(call_id)
        if line is not None:
            line.pop(search, None)
            if not line:
                del self._queue[call_id]


async def _start_promptly(search: TrackedSearch) -> None:
    """Wait for a worker to be given the search. A refusal lets the caller try later, or try another server."""
    if not search.has_started:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                await search.has_news.wait()
    if not search.has_started:
        raise BusyError("the server is busy with other single requests; try again soon")
