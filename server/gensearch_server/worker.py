"""The Ray actor: an engine that runs on a thread of its own, so that it never waits for the network."""

import queue
import time
from collections.abc import Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import cast

from gensearch.engine import Engine

from gensearch_core.errors import InputError
from gensearch_core.solution import Answer, Generation
from gensearch_models.model import Model
from gensearch_server.messages import Event, Fault, Order, Report

HEARTBEAT_SECONDS = 1.0


class Worker:
    """The pool keeps one call of `poll` open, and at most one of `send`, so both keep their order."""

    def __init__(self, device: str, names: list[str], *models: Model) -> None:
        self._device = device
        self._models = dict(zip(names, models, strict=True))
        self._inbox: queue.SimpleQueue[dict[int, Order | None]] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[list[tuple[int, Event]]] = queue.SimpleQueue()
        self._backlog: dict[int, Order] = {}
        self._held_back: dict[int, list[Event]] = {}
        self._step_began: float | None = None

    def start(self) -> int:
        """Returns the engine's capacity, once it can solve."""
        # One thread makes the engine and runs it: thread counts and the CUDA context belong to a thread.
        thread = ThreadPoolExecutor(1, "engine")
        self._engine = thread.submit(self._warm_engine).result()
        self._running = thread.submit(self._run)
        return self._engine.capacity

    def send(self, changes: dict[int, Order | None]) -> None:
        """Add searches under their keys. None cancels one."""
        self._inbox.put(changes)

    def poll(self) -> Report:
        """All that has happened since the last call, as soon as there is any; otherwise a heartbeat."""
        events = []
        with suppress(queue.Empty):
            events += self._outbox.get(timeout=HEARTBEAT_SECONDS)
        while not self._outbox.empty():
            events += self._outbox.get()
        if self._running.done():
            self._running.result()  # the loop only ends by raising, and the pool must hear of it
        began = self._step_began
        return Report(events, 0 if began is None else time.monotonic() - began)

    def _warm_engine(self) -> Engine:
        engine = Engine(self._device, threads=1)
        for model in self._models.values():
            engine.warm_up(model)
        return engine

    def _run(self) -> None:
        while True:
            while not self._inbox.empty() or not (len(self._engine) or self._backlog):
                self._apply(self._inbox.get())
            while self._backlog and len(self._engine) < self._engine.capacity:
                key = next(iter(self._backlog))
                self._held_back[key] = []
                self._add(key, self._backlog.pop(key))
            self._step_began = time.monotonic()
            events = self._engine.step()
            self._step_began = None
            self._report(events)

    def _apply(self, changes: dict[int, Order | None]) -> None:
        for key, order in changes.items():
            if order is None:
                self._engine.cancel(key)
                self._backlog.pop(key, None)
                self._held_back.pop(key, None)
            elif order.urgent:
                self._add(key, order)
            else:
                self._backlog[key] = order

    def _add(self, key: int, order: Order) -> None:
        try:
            self._engine.add(key, self._models[order.model], order.dots, order.spec, order.seed, urgent=order.urgent)
        except InputError as error:
            self._report([(key, error)])

    def _report(self, events: Iterable[tuple[Hashable, Generation | Answer | Exception]]) -> None:
        ready: list[tuple[int, Event]] = []
        for key, event in cast(Iterable[tuple[int, Generation | Answer | Exception]], events):
            if isinstance(event, Exception):
                self._held_back.pop(key, None)
                ready.append((key, _fault(event)))
            elif isinstance(event, Generation) and key in self._held_back:
                self._held_back[key].append(event)
            else:
                ready += [(key, held) for held in (*self._held_back.pop(key, ()), event)]
        if ready:
            self._outbox.put(ready)


def _fault(error: Exception) -> Fault:
    if isinstance(error, InputError):
        return Fault(str(error), is_bad_input=True)
    return Fault(f"{type(error).__name__}: {error}".splitlines()[0])
