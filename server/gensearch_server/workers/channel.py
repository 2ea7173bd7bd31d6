"""The messages between a worker and its child processes, and how they cross a socket.

Each is pickled, behind its length. The connections of `multiprocessing` do the same, but have no asyncio side.
Only our own processes hold these sockets.
"""

import asyncio
import pickle
import select
import socket
import struct
from typing import Any, NamedTuple

_LENGTH = struct.Struct("!Q")


class EngineSetup(NamedTuple):
    """What a child needs before it can search. It is the first message to a child that was not forked."""

    device: str
    gpu_share: float  # of the GPU's memory
    user_models: bytes  # a pickled dictionary of those from `--model`, which only the children unpack


class Ready(NamedTuple):
    """A child's first message, unless it cannot start. Then it sends a TaskError instead."""

    pid: int
    batch_size: int  # how many searches its engine advances at once


class CancelsApplied:
    """A child's answer to each message of commands that cancels a search."""


def pack(message: object) -> bytes:
    """The bytes that carry a message."""
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


async def read_message(reader: asyncio.StreamReader) -> Any:
    """The next message, on the worker's side. It raises EOFError once the child has gone."""
    (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
    return pickle.loads(await reader.readexactly(length))


class Channel:
    """An end of the socket whose calls block."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    def send(self, message: object) -> None:
        self._socket.sendall(pack(message))

    def has_message(self) -> bool:
        """Whether the next message has begun to arrive."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(0))

    def receive(self) -> Any:
        """Wait for the next message. It raises EOFError once the other side has gone."""
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return pickle.loads(self._read(length))

    def _read(self, count: int) -> bytearray:
        data = bytearray(count)
        unfilled = memoryview(data)
        while unfilled:
            received = self._socket.recv_into(unfilled)
            if not received:
                raise EOFError
            unfilled = unfilled[received:]
        return data
