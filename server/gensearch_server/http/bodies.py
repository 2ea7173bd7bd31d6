"""From an HTTP request's body and address to an RPC's message."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from aiohttp import web
from google.protobuf.message import Message

from gensearch_core.errors import InputError
from gensearch_core.setting_values import class_weights, generation_numbers, object_names
from gensearch_proto.transport import MAX_REQUEST_BYTES
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_server import limits
from gensearch_server.http.calls import SMALL_BYTES
from gensearch_server.http.json_messages import merge_fields, merge_json
from gensearch_server.waiting import within

MAX_BODY_BYTES = MAX_REQUEST_BYTES * 3 // 2  # base64 makes a picture a third larger
SEARCH_FIELDS = ("model", "preset", "seed")  # in an address; any other name but `name` is a setting

# The settings that are lists. An address gives them as the command line does, such as "3:0.8,8:0.2".
_LIST_SETTINGS: dict[str, Callable[[str], list[Any]]] = {
    "classes": lambda text: [{"name": name, "weight": weight} for name, weight in class_weights(text)],
    "names": lambda text: list(object_names(text)),
    "populations": lambda text: list(generation_numbers(text)),
}
_TOO_LARGE = f"request: is too large; the limit is {MAX_REQUEST_BYTES // 2**20} MiB, or half as much again as JSON"
_SNIFFED_BYTES = 100
_PARSER = ThreadPoolExecutor(1, "JSON parser")  # for large bodies, so that neither pictures nor small ones wait


class Bodies:
    """Reads requests, and bounds the memory that they hold meanwhile."""

    def __init__(self) -> None:
        self._open = limits.Quota(limits.MAX_OPEN_SOLVES, "uploads")
        self._held_bytes = limits.Quota(limits.MAX_HELD_BODY_BYTES, "bytes of uploads")

    async def fill(self, message: Message, request: web.Request) -> None:
        """Fill an RPC's message from the body, and then from the address.

        A call about one stimulus also takes the picture itself as its body.

        Raises:
            InputError: The request is too large, or does not fit the message.
            BusyError: Too many other bodies are arriving.
            StalledError: The body took too long to arrive.
        """
        if request.can_read_body:
            with self._open.reserve(), ExitStack() as held:
                body = await within(limits.BODY_SECONDS, self._read(request, held), "the body had not arrived")
                await _merge_body(body, request.content_type, message)
        merge_fields(_fields_in_address(request, message), message)
        if message.ByteSize() > MAX_REQUEST_BYTES:
            raise InputError(_TOO_LARGE)

    async def _read(self, request: web.Request, held: ExitStack) -> bytes:
        """Its bytes count against the quota until `held` closes. A small body is let in however full that is."""
        declared = request.content_length or 0
        if declared > MAX_BODY_BYTES:
            raise InputError(_TOO_LARGE)
        body = bytearray()
        counted = SMALL_BYTES
        async for chunk in request.content.iter_any():
            size = max(len(body) + len(chunk), declared)
            if size > MAX_BODY_BYTES:
                raise InputError(_TOO_LARGE)
            if size > counted:
                # A body of unknown length is counted as the largest, so that no upload is refused half way.
                size = declared or MAX_BODY_BYTES
                held.enter_context(self._held_bytes.reserve(size))
                counted = size
            body += chunk
        return bytes(body)


async def _merge_body(body: bytes, content_type: str, message: Message) -> None:
    if not body:
        return
    if content_type == "multipart/form-data":
        raise InputError("request: is a form; send the picture itself as the body, as curl --data-binary does")
    looks_like_json = body[:_SNIFFED_BYTES].removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"["))
    is_json = looks_like_json or content_type == "application/json"
    if not is_json and isinstance(message, pb.SolveRequest):
        message.stimulus.picture = body
    elif len(body) <= SMALL_BYTES:
        merge_json(body, message)
    else:
        await asyncio.get_running_loop().run_in_executor(_PARSER, merge_json, body, message)


def _fields_in_address(request: web.Request, message: Message) -> dict[str, Any]:
    """The query and the path's parts, in the shape of the message's JSON."""
    given = {**request.query, **request.match_info}
    if not (given and isinstance(message, pb.SolveRequest)):
        return given

    search: dict[str, Any] = {"settings": {}}
    fields = {"search": search}
    for name, text in given.items():
        if name == "name":
            fields["stimulus"] = {"name": text}
        elif name in SEARCH_FIELDS:
            search[name] = text
        elif name in _LIST_SETTINGS:
            search["settings"][name] = _list_setting(name, ",".join(request.query.getall(name)))
        else:
            search["settings"][name] = text
    return fields


def _list_setting(name: str, text: str) -> list[Any]:
    try:
        return _LIST_SETTINGS[name](text) if text else []
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except ValueError:
        raise InputError(f"{name}: has text where a number is needed, in {text!r:.60}") from None
