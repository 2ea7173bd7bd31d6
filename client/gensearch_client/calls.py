"""Calls that are tried again while the server is busy and, with `reconnects`, while it is away."""

import asyncio
import time
from collections.abc import AsyncGenerator, Generator
from typing import Any

from gensearch_client.connection import Backoff, Connection
from gensearch_core.errors import GenSearchError


def call(connection: Connection, method: Any, request: Any, reconnects: bool = False) -> Any:
    """A request that is a list is sent as a stream."""
    backoff = Backoff(connection, reconnects)
    while True:
        try:
            with connection.errors():
                return method(iter(request) if isinstance(request, list) else request, metadata=connection.metadata)
        except GenSearchError as error:
            time.sleep(backoff.seconds_after(error))


def stream(connection: Connection, method: Any, request: Any, reconnects: bool = False) -> Generator[Any, None, None]:
    """After reconnecting it starts again from the top. A busy server refuses before its first reply."""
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
