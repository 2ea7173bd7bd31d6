"""Calls that are tried again while the server is busy and, with `reconnects`, while it is away."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncGenerator, Generator
from typing import Any

from gensearch_client.connection import Connection
from gensearch_core.errors import GenSearchError
from gensearch_proto.errors import BusyError, StalledError, UnavailableError

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 5.0


class Backoff:
    """When to try one call again. Each pause is about twice the last, until the connection's patience runs out.

    Args:
        connection: The connection that the call uses.
        reconnects: Whether to wait for a server that has gone away. A wrong address fails at once all the same.
    """

    def __init__(self, connection: Connection, reconnects: bool) -> None:
        self._connection = connection
        self._reconnects = reconnects
        self.reset()

    def reset(self) -> None:
        """Start afresh, because the server has answered."""
        self._failing_since: float | None = None
        self._next_pause = _FIRST_PAUSE_SECONDS

    def seconds_after(self, error: GenSearchError) -> float:
        """How long to pause after this error. It is raised instead if it is not worth another try."""
        is_cut_off = isinstance(error, UnavailableError | StalledError)  # a server drops a watcher that reads slowly
        may_come_back = is_cut_off and self._reconnects and self._connection.has_connected
        is_passing = may_come_back or isinstance(error, BusyError)
        if not is_passing or self._connection.patience <= 0:
            raise error

        if self._failing_since is None:
            self._failing_since = time.monotonic()
            log.info("%s; trying again", f"{self._connection.address}: lost the server" if may_come_back else error)
        elif time.monotonic() - self._failing_since >= self._connection.patience:
            raise error

        pause = self._next_pause
        self._next_pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return pause * random.uniform(0.5, 1)  # so that clients that were refused together do not return together


def call(connection: Connection, method: Any, request: Any, reconnects: bool = False) -> Any:
    """Call a stub's method that has one reply, and return that. A request that is a list is sent as a stream."""
    backoff = Backoff(connection, reconnects)
    while True:
        try:
            with connection.errors():
                return method(iter(request) if isinstance(request, list) else request, metadata=connection.metadata)
        except GenSearchError as error:
            time.sleep(backoff.seconds_after(error))


def stream(connection: Connection, method: Any, request: Any, reconnects: bool = False) -> Generator[Any, None, None]:
    """Call a stub's method that streams its replies, and yield them. Closing the iterator cancels the call.

    After reconnecting, the call starts again. A busy server refuses before its first reply, so no reply comes twice.
    """
    backoff = Backoff(connection, reconnects)
    while True:
        responses = method(request, metadata=connection.metadata)
        try:
            with connection.errors():
                for response in responses:
                    connection.has_connected = True
                    backoff.reset()
                    yield response
                return
        except GenSearchError as error:
            time.sleep(backoff.seconds_after(error))
        finally:
            responses.cancel()


async def async_call(connection: Connection, method: Any, request: Any, reconnects: bool = False) -> Any:
    """As `call`, for asyncio."""
    backoff = Backoff(connection, reconnects)
    while True:
        try:
            with connection.errors():
                return await method(request, metadata=connection.metadata)
        except GenSearchError as error:
            await asyncio.sleep(backoff.seconds_after(error))


async def async_stream(
    connection: Connection, method: Any, request: Any, reconnects: bool = False
) -> AsyncGenerator[Any, None]:
    """As `stream`, for asyncio."""
    backoff = Backoff(connection, reconnects)
    while True:
        responses = method(request, metadata=connection.metadata)
        try:
            with connection.errors():
                async for response in responses:
                    connection.has_connected = True
                    backoff.reset()
                    yield response
                return
        except GenSearchError as error:
            await asyncio.sleep(backoff.seconds_after(error))
        finally:
            responses.cancel()  # gRPC would leave it running
