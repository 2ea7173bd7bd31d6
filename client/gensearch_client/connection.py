"""What the blocking and the asyncio client share about reaching a server: TLS, the token, errors and backing off."""

import logging
import random
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from gensearch_core.errors import GenSearchError, InputError
from gensearch_proto.errors import CODES, BusyError, StalledError, UnavailableError
from gensearch_proto.transport import (
    CLIENT_OPTIONS,
    DEFAULT_PORT,
    RETRY_HEADER,
    authorization,
    is_loopback,
    split_address,
)

log = logging.getLogger(__name__)

DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
DEFAULT_PATIENCE = 120.0
Tls = bool | str | PathLike[str]

_ERRORS = {code: kind for kind, code in CODES.items()}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class Connection:
    def __init__(self, address: str, tls: Tls, token: str | None, patience: float) -> None:
        host, _ = split_address(address, "server")
        if token is not None and not (tls or is_loopback(host)):
            raise InputError(f"token: would travel to {host} unencrypted; turn TLS on")
        self.address, self.patience = address, patience
        self.metadata = () if token is None else (("authorization", authorization(token)),)
        self.has_connected = False
        self._credentials = grpc.ssl_channel_credentials(None if tls is True else _certificates(tls)) if tls else None

    def open(self, api: Any) -> Any:
        """A channel of `grpc` or of `grpc.aio`."""
        if self._credentials is None:
            return api.insecure_channel(self.address, CLIENT_OPTIONS)
        return api.secure_channel(self.address, self._credentials, CLIENT_OPTIONS)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turns status codes back into the errors that the server raised."""
        try:
            yield
        except grpc.RpcError as error:
            raise self._error(error) from error
        self.has_connected = True

    def _error(self, error: Any) -> GenSearchError:
        code, details = error.code(), (error.details() or "").partition("\n")[0]
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):  # a stopping server cancels its calls
            how = "with TLS and a certificate that is trusted for that name" if self._credentials else "without TLS"
            return UnavailableError(
                f"{self.address}: cannot reach a server; is `gensearch serve` running there, {how}?"
            )
        kind = _ERRORS.get(code, GenSearchError)
        if kind is BusyError and RETRY_HEADER not in dict(tuple(error.trailing_metadata() or ())):
            return InputError(f"request: {details}")  # gRPC's own refusal of a large message
        return kind(details if kind is InputError else f"{self.address}: {details}")


class Backoff:
    """When to try one call again. A wrong address fails at once; only a server that was there is waited for."""

    def __init__(self, connection: Connection, reconnects: bool) -> None:
        self._connection, self._reconnects = connection, reconnects
        self.reset()

    def reset(self) -> None:
        self._since: float | None = None
        self._pause = _FIRST_PAUSE

    def seconds_after(self, error: GenSearchError) -> float:
        """Raises the error if it is not worth another try."""
        is_cut_off = isinstance(error, UnavailableError | StalledError)  # a server drops a watcher that reads slowly
        was_lost = is_cut_off and self._reconnects and self._connection.has_connected
        if not (was_lost or isinstance(error, BusyError)) or self._connection.patience <= 0:
            raise error
        if self._since is None:
            self._since = time.monotonic()
            log.info("%s; trying again", f"{self._connection.address}: lost the server" if was_lost else error)
        elif time.monotonic() - self._since >= self._connection.patience:
            raise error
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return self._pause * random.uniform(0.5, 1)  # so that clients refused together do not return together


def _certificates(path: Any) -> bytes:
    try:
        ssl.create_default_context(cafile=path)
        return Path(path).read_bytes()
    except OSError as error:
        cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"tls: {path}: {cause}") from None
