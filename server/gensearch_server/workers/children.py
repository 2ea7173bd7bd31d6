"""A worker's side of its child processes: starting one, talking to it, and killing it."""

import asyncio
import socket
import subprocess
import sys
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from gensearch_core.errors import GenSearchError
from gensearch_server.scheduling.messages import Commands, ProcessKind, Progress, Report, Task, TaskError, has_cancel
from gensearch_server.waiting import race
from gensearch_server.workers.channel import CancelsApplied, Channel, EngineSetup, Ready, pack, read_message
from gensearch_server.workers.outbox import Outbox

CANCEL_SECONDS = 2.0  # for a child to finish its step and drop a cancelled search, after which it is killed
_STEP_SLACK = 20  # how many times longer than its estimate a sound step may take, on a busy or an old machine
_PROGRAM = "gensearch_server.workers.engine_process"


class Launcher:
    """Starts a worker's children.

    Attributes:
        forks: Whether they are forked from a template, which takes milliseconds and little memory. Otherwise each
            loads everything for itself, since neither CUDA nor macOS's libraries can be used after a fork.
    """

    def __init__(self, setup: EngineSetup) -> None:
        self.forks = setup.device == "cpu" and sys.platform == "linux"
        self._setup = setup
        self._programs: list[subprocess.Popen[bytes]] = []
        self._template: socket.socket | None = None

    async def prepare(self) -> None:
        """Start the template, if there is to be one, and wait until it has loaded the models.

        Raises:
            GenSearchError: It could not load them.
        """
        if not self.forks:
            return
        self._template = self._run_program("template")
        channel = Channel(self._template)
        try:
            await asyncio.to_thread(channel.send, self._setup)
            reply = await asyncio.to_thread(channel.receive)
        except (EOFError, ConnectionError):
            raise GenSearchError("its process ended while it loaded the models") from None
        if isinstance(reply, TaskError):
            raise GenSearchError(reply.message)

    def launch(self, kind: ProcessKind) -> tuple[socket.socket, list[object]]:
        """Start a child.

        Returns:
            Our end of its socket, and the first messages that it must be sent.
        """
        if self._template is None:
            return self._run_program("engine"), [self._setup, kind]
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._template, [b"\0"], [theirs.fileno()])
        return ours, [kind]

    def close(self) -> None:
        """Kill every program that was started. Forked children end with their template."""
        for program in self._programs:
            program.kill()
            program.wait()
        if self._template is not None:
            self._template.close()

    def _run_program(self, role: str) -> socket.socket:
        self._programs = [program for program in self._programs if program.poll() is None]  # `poll` clears zombies
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", _PROGRAM, role, str(theirs.fileno())]
            self._programs.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]))
        return ours


class Child:
    """One child process, and the tasks that it has been given.

    Args:
        kind: The work that it is for.
        launcher: Starts it.
        outbox: Gets its events. If it dies, the outbox gets an error for each task that it held.
        on_end: Called once, with this object and the cause in words, when it has died or been killed.

    Attributes:
        tasks: Those that have not ended, by their keys.
        ready: What it sent once it could search, or None until then.
        active_at: When it last sent a message, or was given work while idle, by the monotonic clock.
    """

    def __init__(
        self, kind: ProcessKind, launcher: Launcher, outbox: Outbox, on_end: Callable[["Child", str], None]
    ) -> None:
        self.kind = kind
        self.tasks: dict[int, Task] = {}
        self.ready: Ready | None = None
        self.active_at = time.monotonic()
        self._outbox = outbox
        self._on_end = on_end
        self._has_ended = False
        self._process: psutil.Process | None = None
        self._tasks_by_call = Counter[int]()
        self._unsent: Commands = {}
        self._cancel_timers = deque[asyncio.TimerHandle]()  # one for each message that it has yet to confirm

        connection, first_messages = launcher.launch(kind)
        self._outgoing = asyncio.Queue[object]()
        for message in first_messages:
            self._outgoing.put_nowait(message)
        self._conversation = asyncio.create_task(self._converse(connection))

    @property
    def is_idle(self) -> bool:
        """Whether it has no task, and is not still in a step of a cancelled one."""
        return not self.tasks and not self._cancel_timers

    @property
    def longest_step_seconds(self) -> float:
        """The most that its present step can be expected to take."""
        return _STEP_SLACK * sum(task.options.step_seconds for task in self.tasks.values())

    def runs_call(self, call_id: int) -> bool:
        return self._tasks_by_call[call_id] > 0

    def runs_model(self, model: str) -> bool:
        return any(task.options.model == model for task in self.tasks.values())

    def add(self, key: int, task: Task) -> None:
        """Give it a task, which is sent at the next `flush`."""
        if self.is_idle:
            self.active_at = time.monotonic()
        self.tasks[key] = task
        self._tasks_by_call[task.options.call_id] += 1
        self._unsent[key] = task

    def cancel(self, key: int) -> None:
        """Take a task away from it, which it is told at the next `flush`."""
        self._forget(key)
        self._unsent[key] = None

    def flush(self) -> None:
        """Send what `add` and `cancel` have gathered, as one message."""
        if self.ready is None or not self._unsent:
            return
        if has_cancel(self._unsent):
            cause = "its process was killed, to stop another search that had been cancelled"
            self._cancel_timers.append(asyncio.get_running_loop().call_later(CANCEL_SECONDS, self.kill, cause))
        self._outgoing.put_nowait(self._unsent)
        self._unsent = {}

    def kill(self, cause: str) -> None:
        """End the process and any that it has started. Its tasks fail with `cause`, and the dispatcher retries them."""
        if self._has_ended:
            return
        self._has_ended = True
        self._conversation.cancel()
        for timer in self._cancel_timers:
            timer.cancel()
        if self._process is not None:
            _kill_with_descendants(self._process)
        for key in self.tasks:
            self._outbox.put_now(key, TaskError(cause))
        self._on_end(self, cause)

    async def _converse(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection)
        try:
            await race(self._read(reader), self._write(writer))
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            self.kill("its process died")
        finally:
            writer.transport.abort()

    async def _write(self, writer: asyncio.StreamWriter) -> NoReturn:
        while True:
            writer.write(pack(await self._outgoing.get()))

    async def _read(self, reader: asyncio.StreamReader) -> None:
        while not self._has_ended:
            message = await read_message(reader)
            self.active_at = time.monotonic()
            if isinstance(message, Ready):
                self._process = psutil.Process(message.pid)
                self.ready = message
                self.flush()
            elif isinstance(message, CancelsApplied):
                self._cancel_timers.popleft().cancel()
            elif isinstance(message, TaskError):  # it cannot go on
                self.kill(message.message)
            else:
                self._pass_on(message)

    def _pass_on(self, report: Report) -> None:
        for key, event in report:
            task = self.tasks.get(key)
            if task is None:  # it was cancelled during the step
                continue
            if not isinstance(event, Progress):
                self._forget(key)
            options = task.options
            if options.is_single or isinstance(event, TaskError):
                self._outbox.put_now(key, event)
            else:
                searches_left = self._tasks_by_call[options.call_id]
                self._outbox.put_later(key, event, searches_left, options.pace.report_seconds)

    def _forget(self, key: int) -> None:
        call_id = self.tasks.pop(key).options.call_id
        self._tasks_by_call[call_id] -= 1
        if not self._tasks_by_call[call_id]:
            del self._tasks_by_call[call_id]


def _kill_with_descendants(process: psutil.Process) -> None:
    with suppress(psutil.Error):  # it has already ended
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                each.kill()
