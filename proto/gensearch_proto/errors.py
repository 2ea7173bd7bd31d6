"""The errors that cross the wire, and their status codes. Both ends use this one table."""

import grpc

from gensearch_core.errors import GenSearchError, InputError


class BusyError(GenSearchError):
    """A queue is full. The same request may succeed later."""


class StorageError(GenSearchError):
    """The server cannot use its disk."""


class UnavailableError(GenSearchError):
    """The server cannot be reached, or is stopping."""


class NoSuchJobError(GenSearchError):
    """The job never existed, was deleted, or has expired."""


class KeyTakenError(GenSearchError):
    """Another job has this key."""


class TokenError(GenSearchError):
    """The server wants a token, and got none or another."""


class StalledError(GenSearchError):
    """The call took too long, or its client stopped sending or reading."""


CODES: dict[type[GenSearchError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    BusyError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    StorageError: grpc.StatusCode.FAILED_PRECONDITION,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    NoSuchJobError: grpc.StatusCode.NOT_FOUND,
    KeyTakenError: grpc.StatusCode.ALREADY_EXISTS,
    TokenError: grpc.StatusCode.UNAUTHENTICATED,
    StalledError: grpc.StatusCode.DEADLINE_EXCEEDED,
}


def code_of(error: GenSearchError) -> grpc.StatusCode:
    """The status with which a call that raised this error ends."""
    for kind, code in CODES.items():
        if isinstance(error, kind):
            return code
    return grpc.StatusCode.INTERNAL
