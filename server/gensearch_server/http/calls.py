"""An HTTP request in the shape of a gRPC call, so that the services answer it unchanged."""

import asyncio
import json
from collections.abc import Callable, Iterable
from typing import Any

import grpc
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from gensearch_proto.transport import RETRY_HEADER

Code = grpc.StatusCode
STATUSES = {
    Code.INVALID_ARGUMENT: 400,
    Code.UNAUTHENTICATED: 401,
    Code.PERMISSION_DENIED: 403,
    Code.NOT_FOUND: 404,
    Code.DEADLINE_EXCEEDED: 408,
    Code.ALREADY_EXISTS: 409,
    Code.RESOURCE_EXHAUSTED: 429,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
    Code.FAILED_PRECONDITION: 507,
}
SMALL_BYTES = 2**16  # a larger message is converted off the event loop
ServerSentEvent = tuple[str, Message]  # its name and its content


async def as_json(reply: Message | dict[str, Any]) -> str:
    """The text of a reply, with every field under its name in the .proto file."""

    def convert() -> str:
        if isinstance(reply, dict):
            return json.dumps(reply)
        fields = MessageToDict(reply, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
        return json.dumps(fields)

    is_large = isinstance(reply, Message) and reply.ByteSize() > SMALL_BYTES
    return await asyncio.to_thread(convert) if is_large else convert()


def refusal(code: Code, words: str, status: int | None = None) -> web.Response:
    """The reply to a request that failed. Its status is the one for `code`, unless another is given."""
    return web.json_response({"error": words, "code": code.name}, status=status or STATUSES[code])


class HttpCall:
    """Has the methods that the services use of a gRPC context.

    Attributes:
        headers: What gRPC would send as trailers.
        last: The last message that the service wrote. Earlier ones are dropped, unless `stream` was called.
    """

    def __init__(self, request: web.Request) -> None:
        self.request = request
        self.headers: dict[str, str] = {}
        self.last: Any = None
        self._as_event: Callable[[Any], ServerSentEvent] | None = None
        self._events = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})

    def stream(self, as_event: Callable[[Any], ServerSentEvent]) -> web.StreamResponse:
        """Send each message that is written from now on as an event, and give the response that carries them."""
        self._as_event = as_event
        return self._events

    def peer(self) -> str:
        """The caller's address with its port, since, as in gRPC, each connection counts as a caller."""
        address = self.request.transport and self.request.transport.get_extra_info("peername")
        return f"http:{address[0]}:{address[1]}" if address else "http:"

    def set_trailing_metadata(self, trailers: Iterable[tuple[str, str]]) -> None:
        self.headers.update(trailers)
        self._events.headers.update(self.headers)

    async def write(self, message: Message | bytes) -> None:
        self.last = message
        if self._as_event:
            name, content = self._as_event(message)
            await self._send(name, await as_json(content))

    async def abort(self, code: Code, words: str, trailers: Iterable[tuple[str, str]]) -> web.StreamResponse:
        """The response for an error. Once events have begun, the status has been sent, so it is the last event."""
        if self._events.prepared:
            if code != Code.DEADLINE_EXCEEDED:  # or it would wait again for a client that does not read
                await self._send("error", json.dumps({"error": words, "code": code.name}))
            elif self.request.transport:
                self.request.transport.abort()
            return self._events
        response = refusal(code, words)
        response.headers.update(dict(trailers))
        if RETRY_HEADER in response.headers:
            response.headers["Retry-After"] = "1"
        return response

    async def _send(self, name: str, data: str) -> None:
        try:
            await self._events.prepare(self.request)
            await self._events.write(f"event: {name}\ndata: {data}\n\n".encode())
        except ConnectionError:
            raise asyncio.CancelledError from None  # the client has gone
