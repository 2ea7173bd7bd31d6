"""The Ray actor. It does no searching itself, so it can always answer, and can kill a child that is stuck."""

import asyncio
import time
from typing import NamedTuple

from gensearch_core.errors import GenSearchError
from gensearch_server.cluster.confinement import restore_home
from gensearch_server.scheduling.messages import (
    Capacity,
    Commands,
    NumberedCommands,
    ProcessKind,
    Report,
    StoredResult,
    TaskOptions,
)
from gensearch_server.workers import encoding
from gensearch_server.workers.channel import EngineSetup
from gensearch_server.workers.children import Child, Launcher
from gensearch_server.workers.outbox import Outbox

IDLE_SECONDS = 600  # after which a child that is not needed as a spare gives its memory back
_START_POLL_SECONDS = 0.02

# The most children of each kind. Those that are not forked each take seconds to start, and much more memory.
FORKED_PROCESSES = {
    ProcessKind.DEFAULT_REQUEST: 3,
    ProcessKind.SINGLE_REQUESTS: 2,
    ProcessKind.SETS: 2,
    ProcessKind.ISOLATED: 2,
}
UNFORKED_PROCESSES = {
    ProcessKind.DEFAULT_REQUEST: 1,
    ProcessKind.SINGLE_REQUESTS: 1,
    ProcessKind.SETS: 1,
    ProcessKind.ISOLATED: 2,
}


class WorkerSetup(NamedTuple):
    """What a worker is started with."""

    engine: EngineSetup
    stuck_seconds: float  # for which a step may exceed what its searches explain
    may_be_alone: bool  # whether it may be the server's only worker


class Worker:
    """Gives searches to its child processes, and gathers their events.

    The pool calls `start` once. After that it keeps one call of `poll` open, and at most one each of `send` and
    `make_readable`. They all run on one event loop.
    """

    def __init__(self, setup: WorkerSetup) -> None:
        """It starts nothing, so that the pool can tell waiting for room from a start that hangs."""
        self._stuck_seconds = setup.stuck_seconds
        self._launcher = Launcher(setup.engine)
        self._outbox = Outbox()
        self._children: list[Child] = []
        self._early_commands: dict[int, Commands] = {}  # those that have overtaken others, by their numbers
        self._next_number = 0
        self._failure: str | None = None

        self._most_children = dict(FORKED_PROCESSES if self._launcher.forks else UNFORKED_PROCESSES)
        if setup.may_be_alone:  # one slow request must not be able to shut out all others
            kind = ProcessKind.DEFAULT_REQUEST
            self._most_children[kind] = max(self._most_children[kind], 2)
        # So many are kept running even when idle, so that the usual calls never wait for a process to start.
        self._fewest_children = {
            ProcessKind.DEFAULT_REQUEST: self._most_children[ProcessKind.DEFAULT_REQUEST],
            ProcessKind.SETS: 1,
        }

    async def start(self) -> Capacity:
        """Start the first children, and wait until they can search.

        Raises:
            GenSearchError: One could not start.
        """
        restore_home()
        await self._launcher.prepare()
        self._start_missing_children()
        while True:
            self._raise_if_failed()
            readiness = [child.ready for child in self._children]
            if all(readiness) and readiness[0]:
                return Capacity(readiness[0].batch_size, self._most_children)
            await asyncio.sleep(_START_POLL_SECONDS)

    async def send(self, numbered: NumberedCommands) -> None:
        """Start and cancel searches."""
        self._early_commands[numbered.number] = numbered.commands
        while self._next_number in self._early_commands:
            self._apply(self._early_commands.pop(self._next_number))
            self._next_number += 1

    async def poll(self, heartbeat_seconds: float, numbered: NumberedCommands | None = None) -> Report:
        """Give the events since the last call, as soon as they are due.

        Args:
            heartbeat_seconds: The longest to wait. The report may then be empty.
            numbered: Commands that come along, which saves a call of `send`.

        Raises:
            GenSearchError: A child could not start, so the whole worker should be replaced.
        """
        if numbered is not None:
            await self.send(numbered)
        self._kill_stuck_children()
        self._kill_unneeded_children()
        report = await self._outbox.take(heartbeat_seconds)
        self._raise_if_failed()
        return report

    async def make_readable(self, results: list[StoredResult]) -> list[bytes]:
        """Draw a job's stored results, which would keep the front end busy."""
        return await asyncio.to_thread(encoding.made_readable, results)

    def _apply(self, commands: Commands) -> None:
        # Cancels come first, since the dispatcher may have given their places to the new tasks.
        cancelled = {key for key, task in commands.items() if task is None}
        if cancelled:
            self._outbox.drop(cancelled)
            for child in self._children:
                for key in cancelled & child.tasks.keys():
                    child.cancel(key)
                child.flush()

        for key, task in commands.items():
            if task is not None:
                self._child_for(task.options).add(key, task)
        for child in self._children:
            child.flush()

    def _child_for(self, options: TaskOptions) -> Child:
        """A call stays in one child. It has that to itself unless the worker may start no more of the kind."""
        kind = options.process_kind
        children = [child for child in self._children if child.kind is kind]
        for child in children:
            if child.runs_call(options.call_id):
                return child

        idle = [child for child in children if child.is_idle]
        if idle:  # the one that was used last is the likeliest to have loaded what is needed
            return max(idle, key=lambda child: (child.ready is not None, child.active_at))
        if len(children) < self._most_children[kind]:
            return self._start_child(kind)

        # Searches with one model can be batched. For a kind that is not shared, the dispatcher has left a child with
        # no task, which is only finishing the step of a cancelled search.
        same_model = [child for child in children if kind.is_shared and child.runs_model(options.model)]
        return min(same_model or children, key=lambda child: len(child.tasks))

    def _start_child(self, kind: ProcessKind) -> Child:
        child = Child(kind, self._launcher, self._outbox, self._on_child_end)
        self._children.append(child)
        return child

    def _start_missing_children(self) -> None:
        for kind, fewest in self._fewest_children.items():
            for _ in range(fewest - self._count(kind)):
                self._start_child(kind)

    def _count(self, kind: ProcessKind) -> int:
        return sum(child.kind is kind for child in self._children)

    def _on_child_end(self, child: Child, cause: str) -> None:
        self._children.remove(child)
        if child.ready is None:
            self._fail(cause)
            return
        try:
            self._start_missing_children()
        except OSError as error:  # the template has died too, or the system allows no more processes
            self._fail(f"cannot start a process: {error}")

    def _fail(self, cause: str) -> None:
        self._failure = cause
        self._outbox.close()

    def _raise_if_failed(self) -> None:
        if self._failure is not None:
            raise GenSearchError(self._failure)

    def _kill_stuck_children(self) -> None:
        """A child is stuck if it has been silent for longer than its step can need, and nothing is downloading."""
        for child in list(self._children):
            silent_seconds = time.monotonic() - child.active_at
            if child.is_idle or silent_seconds <= self._stuck_seconds + child.longest_step_seconds:
                continue
            if _seconds_since_a_download_grew() > self._stuck_seconds:
                child.kill(f"it was stuck in one step for {self._stuck_seconds:g} s more than that can need")

    def _kill_unneeded_children(self) -> None:
        for child in list(self._children):
            is_surplus = self._count(child.kind) > self._fewest_children.get(child.kind, 0)
            if is_surplus and child.is_idle and time.monotonic() - child.active_at > IDLE_SECONDS:
                child.kill("it was idle")


def _seconds_since_a_download_grew() -> float:
    """A model's first use may download its weights inside a step, for however long the network takes."""
    from gensearch_models.hub_files import last_download_time  # only now: it is seldom needed

    return time.time() - last_download_time()
