"""The points at which a thread lets its long work be stopped. They do nothing outside `stop_when`.

Ctrl-C reaches only a program's main thread, so the threads that solve a set must ask whether they are still wanted.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

POLL_SECONDS = 0.05

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """Like KeyboardInterrupt, it passes through code that catches errors."""


@contextmanager
def stop_when(event: threading.Event) -> Iterator[None]:
    """Within this block, the calling thread's `allow_interruption` raises Stopped once the event is set."""
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


def allow_interruption() -> None:
    """Our own loops call this at least a few times a second."""
    event = _stop.get()
    if event is not None and event.is_set():
        raise Stopped


def wait_until(is_ready: Callable[[], bool]) -> None:
    """Ask again and again, and allow an interruption in between."""
    while not is_ready():
        time.sleep(POLL_SECONDS)
        allow_interruption()


@contextmanager
def holding(lock: threading.Lock) -> Iterator[None]:
    """`with lock`, for one that another thread may keep for long."""
    wait_until(lambda: lock.acquire(blocking=False))
    try:
        yield
    finally:
        lock.release()
