"""The program of a worker's child process: one engine, on one thread, which searches as the worker commands.

It runs as `python -m gensearch_server.workers.engine_process ROLE SOCKET`. With the role `engine` it loads the models
and searches. With the role `template` it loads them and then only forks: each copy can search at once, and shares the
template's memory.
"""

import ctypes
import gc
import os
import pickle
import signal
import socket
import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NoReturn, cast

import numpy as np

from gensearch.engine import Engine
from gensearch.models import AnyModel, find_model
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.solution import SHIPPED_MODELS, Answer, Generation
from gensearch_core.spec import PRESETS
from gensearch_models.model import Model
from gensearch_server.gpu_sharing import keep_to_share
from gensearch_server.scheduling.messages import (
    Commands,
    Event,
    ProcessKind,
    Progress,
    Report,
    Task,
    TaskOptions,
    has_cancel,
)
from gensearch_server.workers import encoding
from gensearch_server.workers.channel import CancelsApplied, Channel, EngineSetup, Ready

# Linux gives a process of this niceness a third of the time of a normal one. So a default request beside a worker's
# six other processes takes three times as long as alone.
BACKGROUND_NICENESS = 5
_HEARTBEAT_SECONDS = 1.0  # between reports, when steps bring nothing to tell
_PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>
_WARM_UP_DOTS = np.random.default_rng(0).integers(0, 160, (40, 2), np.int32)

EngineEvents = Iterable[tuple[Hashable, Generation | Answer | Exception]]


@dataclass
class _Search:
    """One that is in the engine."""

    options: TaskOptions
    class_names: tuple[str, ...] = ()
    history: list[Generation] = field(default_factory=list)  # a single request keeps only its last
    seconds: float = 0.0


class Searcher:
    """Runs tasks on an engine: `apply` takes commands, and `step` advances every search by one generation."""

    def __init__(self, setup: EngineSetup) -> None:
        keep_to_share(setup.device, setup.gpu_share)
        self._engine = Engine(setup.device)
        self._user_models: dict[str, AnyModel] = pickle.loads(setup.user_models)
        self._backlog: dict[int, dict[int, Task]] = defaultdict(dict)  # by call id, and then by key
        self._running: dict[int, _Search] = {}

    @property
    def batch_size(self) -> int:
        """How many searches of one call it is worth advancing at once."""
        return self._engine.capacity

    @property
    def is_idle(self) -> bool:
        return not self._running and not any(self._backlog.values())

    def warm_up(self) -> None:
        """Load the kernels and the usual models now, so that the first request does not wait for them."""
        for name in {*SHIPPED_MODELS, *self._user_models}:
            model = self._model(name)
            if isinstance(model, Model):
                self._engine.warm_up(model)
        self._run_one_search()

    def apply(self, commands: Commands) -> None:
        """Take on new tasks, and drop cancelled ones."""
        for key, task in commands.items():
            if task is not None:
                self._backlog[task.options.call_id][key] = task
            elif key in self._running:
                del self._running[key]
                self._engine.cancel(key)
            else:
                for tasks in self._backlog.values():
                    tasks.pop(key, None)

    def step(self) -> Report:
        """Start the tasks that there is room for, and advance all running searches.

        Raises:
            Exception: The device can no longer search, so this process is of no more use.
        """
        report = self._start_tasks()
        if not self._running:
            return report

        started_at = time.monotonic()
        events = self._engine.step()
        seconds_each = (time.monotonic() - started_at) / len(self._running)
        for search in self._running.values():
            search.seconds += seconds_each

        if any(isinstance(event, Exception) and not isinstance(event, GenSearchError) for _, event in events):
            self._raise_if_device_is_broken()
        return report + self._report(events)

    def _raise_if_device_is_broken(self) -> None:
        """Some CUDA errors spoil a process for good. Then even the smallest search fails."""
        self._engine.warm_up(cast(Model, find_model(SHIPPED_MODELS[0])))

    def _model(self, name: str) -> AnyModel:
        """Shipped models and plug-ins are installed on every node, and are found there by their names."""
        return self._user_models.get(name) or find_model(name)

    def _run_one_search(self) -> None:
        """Run one whole search, which also loads what only its first and last steps need."""
        self._engine.add(None, find_model(SHIPPED_MODELS[0]), _WARM_UP_DOTS, PRESETS["default"], 0)
        while len(self._engine):
            for _, event in self._engine.step():
                if isinstance(event, Exception):
                    raise event

    def _start_tasks(self) -> Report:
        """A set's tasks start a whole batch at a time. Starting one as each place came free would split the batch."""
        running_by_call = Counter(search.options.call_id for search in self._running.values())
        refusals: Report = []
        for call_id, tasks in list(self._backlog.items()):
            if running_by_call[call_id] <= self.batch_size // 2:
                for key in list(islice(tasks, self.batch_size)):
                    refusals += self._start(key, tasks.pop(key))
            if not tasks:
                del self._backlog[call_id]
        return refusals

    def _start(self, key: int, task: Task) -> Report:
        options = task.options
        try:
            model = self._model(options.model)
            self._engine.add(key, model, task.dots, options.spec, options.seed, fine=task.fine)
        except InputError as error:
            return [(key, encoding.task_error(error))]
        self._running[key] = _Search(options, model.class_names)
        return []

    def _report(self, events: EngineEvents) -> Report:
        report: Report = []
        for engine_key, event in events:
            key = cast(int, engine_key)
            search = self._running.get(key)
            if search is None:  # an earlier event of this step has ended it
                continue
            try:
                encoded = _encode(search, event)
            except Exception as error:  # this fails one search, and not the process
                self._engine.cancel(key)
                encoded = encoding.task_error(error)
            if encoded is None:
                continue
            report.append((key, encoded))
            if not isinstance(encoded, Progress):
                del self._running[key]
        return report


def _encode(search: _Search, event: Generation | Answer | Exception) -> Event | None:
    """What to report of an engine's event. A set's generations are kept, and leave with its result."""
    if isinstance(event, Exception):
        return encoding.task_error(event)
    if isinstance(event, Answer):
        return encoding.result(search.history, event, search.options, search.seconds)
    if search.options.is_single:
        search.history = [event]
        return encoding.progress(event, search.options, search.class_names)
    search.history.append(event)
    return None


def serve(searcher: Searcher, channel: Channel) -> NoReturn:
    """Obey the worker's commands between steps, until it closes the channel. Then it raises EOFError."""
    kind = channel.receive()
    if kind is not ProcessKind.DEFAULT_REQUEST:
        os.nice(BACKGROUND_NICENESS)
    channel.send(Ready(os.getpid(), searcher.batch_size))

    reported_at = time.monotonic()
    while True:
        while searcher.is_idle or channel.has_message():
            commands: Commands = channel.receive()
            searcher.apply(commands)
            if has_cancel(commands):
                channel.send(CancelsApplied())

        report = searcher.step()
        if report or time.monotonic() > reported_at + _HEARTBEAT_SECONDS:
            channel.send(report)
            reported_at = time.monotonic()


def _fork_on_request(searcher: Searcher, control: socket.socket) -> None:
    """Start a copy of this process on each socket that the worker sends over `control`."""
    gc.freeze()  # or the collector would write to every object, and so make each copy's memory its own
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system then clears away the copies that end
    Channel(control).send(Ready(os.getpid(), searcher.batch_size))
    while True:
        _, descriptors, _, _ = socket.recv_fds(control, bufsize=1, maxfds=1)
        if not descriptors:  # the worker has gone
            return
        with socket.socket(fileno=descriptors[0]) as connection:
            if os.fork() == 0:
                control.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _end_with_parent()
                _serve_and_exit(searcher, connection)


def _serve_and_exit(searcher: Searcher, connection: socket.socket) -> NoReturn:
    # The worker notices our death by this socket, so no program that a plug-in starts may keep it open.
    connection.set_inheritable(False)
    channel = Channel(connection)
    try:
        serve(searcher, channel)
    except (EOFError, ConnectionError):  # the worker has gone
        pass
    except BaseException as error:
        traceback.print_exc()
        with suppress(OSError):
            channel.send(encoding.task_error(error))
    finally:
        os._exit(0)  # Python's own exit would take a second, and would wait for any threads of a plug-in


def _end_with_parent() -> None:
    """Have Linux kill this process when its parent dies. Elsewhere it ends after its step, at the closed socket."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def main(role: str, descriptor: str) -> None:
    """Load the models, and then act as `role` on the socket with this file descriptor."""
    _end_with_parent()
    connection = socket.socket(fileno=int(descriptor))
    channel = Channel(connection)
    try:
        searcher = Searcher(channel.receive())
        searcher.warm_up()
    except Exception as error:
        channel.send(encoding.task_error(error))
        raise
    if role == "template":
        _fork_on_request(searcher, connection)
    else:
        _serve_and_exit(searcher, connection)


if __name__ == "__main__":
    main(*sys.argv[1:])
