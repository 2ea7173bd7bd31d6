"""Turns gRPC's status codes back into the errors that the local solver raises."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from gensearch_core.errors import GenSearchError, InputError


@contextmanager
def status_as_errors(address: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        code, details = error.code(), (error.details() or "").partition("\n")[0]
        if code is grpc.StatusCode.INVALID_ARGUMENT:
            raise InputError(details) from None
        if code is grpc.StatusCode.UNAVAILABLE:
            raise GenSearchError(f"{address}: cannot reach a server; is `gensearch serve` running there?") from error
        raise GenSearchError(f"{address}: {details} ({code.name})") from error
