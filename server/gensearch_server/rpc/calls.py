"""What every call goes through: its token, its id, parsing, the status code of an error, a log line and metrics."""

import asyncio
import hmac
import logging
import re
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from gensearch_core.errors import GenSearchError, InputError
from gensearch_proto.errors import BusyError, TokenError, code_of
from gensearch_proto.requests import refuse_unknown_fields
from gensearch_proto.transport import REQUEST_ID_HEADER, RETRY_HEADER, authorization
from gensearch_server import limits, metrics
from gensearch_server.rpc.intake import check_length
from gensearch_server.waiting import within

log = logging.getLogger(__name__)

T = TypeVar("T")
Context = grpc.aio.ServicerContext[Any, Any]
Handler = Callable[[Any, Context], Awaitable[Any]]  # takes a request, or a stream of them, and the call's context

_MAX_DETAILS = 500  # characters; gRPC replaces a long error with one of its own
_SHAPES = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")  # gRPC's names for the four kinds of RPC


async def write(context: Context, message: Message | bytes) -> None:
    """Send one reply of a stream. It raises StalledError if the client has stopped reading."""
    await within(limits.STALL_SECONDS, context.write(message), "the client had not read on")


async def receive(requests: AsyncIterator[T], at_the_end: T) -> T:
    """A stream's next request, or `at_the_end`. It raises StalledError if the client has stopped sending."""
    return await within(limits.STALL_SECONDS, anext(requests, at_the_end), "the client had sent no more")


def request_id_of(headers: Mapping[str, str]) -> str:
    """The id under which a call is logged: the caller's own if it is fit for a log, and otherwise a random one."""
    given = headers.get(REQUEST_ID_HEADER, "")
    return given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else secrets.token_hex(6)


def has_token(headers: Mapping[str, str], token: str | None) -> bool:
    """Whether a call may be answered by a server that has this token, or none."""
    if not token:
        return True
    given = headers.get("authorization", "").encode(errors="replace")
    return hmac.compare_digest(given, authorization(token).encode())


async def refuse_token(*_: object) -> None:
    """The handler of a call that lacks the token."""
    raise TokenError("token: is missing, or is not this server's")


class CallInterceptor(grpc.aio.ServerInterceptor):
    """Wraps the handler of every gRPC call. Health is open to all, since probes carry no token."""

    def __init__(self, token: str | None) -> None:
        self._token = token

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        """gRPC calls this at the start of each call, and uses the handler that it returns."""
        handler = await continuation(details)
        if handler is None or details.method.startswith("/grpc.health."):
            return handler
        headers = dict(details.invocation_metadata or ())
        method = details.method.rpartition("/")[2]
        request_id = request_id_of(headers)
        if not has_token(headers, self._token):
            # As a handler of streams it reads no request, whatever the call's real shape.
            return grpc.stream_stream_rpc_method_handler(logged(refuse_token, method, request_id))
        if not details.method.startswith("/gensearch."):
            return handler

        # We parse requests ourselves, so that a bad one is refused in words, and replies may be bytes already.
        shape = next(shape for shape in _SHAPES if getattr(handler, shape))
        parse = _parse_stream if handler.request_streaming else _parse

        async def answer(request: Any, context: Context) -> Any:
            return await getattr(handler, shape)(parse(request, handler.request_deserializer), context)

        make_handler = getattr(grpc, f"{shape}_rpc_method_handler")
        return make_handler(logged(answer, method, request_id), response_serializer=_serialized)


def logged(answer: Handler, method: str, request_id: str) -> Any:
    """Wrap a handler, so that its errors become status codes, and the call is logged and counted.

    Args:
        answer: The handler.
        method: The RPC's name.
        request_id: Names the call in the log, and is sent back to the caller.
    """

    async def call(request: Any, context: Context) -> Any:
        started_at = time.monotonic()
        peer = context.peer()
        trailers = [(REQUEST_ID_HEADER, request_id)]
        context.set_trailing_metadata(trailers)

        code = grpc.StatusCode.CANCELLED
        details = ""
        try:
            reply = await answer(request, context)
            code = grpc.StatusCode.OK
            metrics.LATENCY.labels(method).observe(time.monotonic() - started_at)
            return reply
        except GenSearchError as error:
            code = code_of(error)
            details = str(error)[:_MAX_DETAILS]
            if isinstance(error, BusyError):
                trailers.append((RETRY_HEADER, "true"))
        except (asyncio.CancelledError, grpc.aio.BaseError):  # the client has gone
            raise
        except Exception:
            log.exception("request=%s failed", request_id)
            code = grpc.StatusCode.INTERNAL
            details = f"the server failed; its log has more under request={request_id}"
        finally:
            metrics.CALLS.labels(method, code.name).inc()
            seconds = time.monotonic() - started_at
            line = f"request={request_id} method={method} code={code.name} seconds={seconds:.3f} peer={peer}"
            log.info("%s", f"{line} error={details!r}" if details else line)
        return await context.abort(code, details, tuple(trailers))

    return call


def _serialized(reply: Message | bytes) -> bytes:
    return reply if isinstance(reply, bytes) else reply.SerializeToString()


def _parse(data: bytes, deserialize: Callable[[bytes], Message]) -> Message:
    try:
        request = deserialize(data)
    except DecodeError:
        raise InputError("request: is not a message of this call's type") from None
    for field, value in request.ListFields():  # before the next check, which goes through every entry
        if field.name in ("stimuli", "items"):
            check_length(field.name, value, limits.MAX_STIMULI_A_MESSAGE, "in one message")
    refuse_unknown_fields(request, "request")
    return request


async def _parse_stream(stream: AsyncIterator[bytes], deserialize: Callable[[bytes], Message]) -> AsyncIterator[Any]:
    async for data in stream:
        yield _parse(data, deserialize)
