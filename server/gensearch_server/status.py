"""The one place where errors become gRPC status codes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc

from gensearch_core.errors import GenSearchError, InputError
from gensearch_server.dispatcher import BusyError

Context = grpc.aio.ServicerContext[Any, Any]

_CODES = {InputError: grpc.StatusCode.INVALID_ARGUMENT, BusyError: grpc.StatusCode.RESOURCE_EXHAUSTED}
_MAX_DETAILS = 500  # gRPC replaces a long error with one of its own


@asynccontextmanager
async def errors_as_status(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except GenSearchError as error:
        code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL)
        await context.abort(code, str(error)[:_MAX_DETAILS])
