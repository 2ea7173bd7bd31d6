"""What the blocking and the asyncio client share about reaching a server: TLS, the token and the errors."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from gensearch_core.errors import GenSearchError, InputError
from gensearch_proto.errors import CODES, BusyError, UnavailableError
from gensearch_proto.transport import (
    CLIENT_OPTIONS,
    DEFAULT_PORT,
    RETRY_HEADER,
    authorization,
    is_loopback,
    split_address,
)

DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
DEFAULT_PATIENCE = 120.0  # seconds
Tls = bool | str | PathLike[str]

_ERROR_OF_CODE = {code: kind for kind, code in CODES.items()}
_CODES_OF_A_LOST_SERVER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)  # a stopping server cancels calls


class Connection:
    """How to reach one server. It takes the arguments of `Client`.

    Attributes:
        metadata: The headers to send with every call.
        has_connected: Whether the server has ever answered. Only then is it waited for if it goes away.
    """

    def __init__(self, address: str, tls: Tls, token: str | None, patience: float) -> None:
        host, _ = split_address(address, "server")
        if token is not None and not (tls or is_loopback(host)):
            raise InputError(f"token: would travel to {host} unencrypted; turn TLS on")
        self.address = address
        self.patience = patience
        self.metadata = () if token is None else (("authorization", authorization(token)),)
        self.has_connected = False
        self._credentials = None
        if tls:
            trusted = None if tls is True else _read_certificates(tls)  # None stands for the public authorities
            self._credentials = grpc.ssl_channel_credentials(trusted)

    def open(self, api: Any) -> Any:
        """A new channel, made by the module `grpc` or `grpc.aio`."""
        if self._credentials is None:
            return api.insecure_channel(self.address, CLIENT_OPTIONS)
        return api.secure_channel(self.address, self._credentials, CLIENT_OPTIONS)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turns status codes back into the errors that the server raised."""
        try:
            yield
        except grpc.RpcError as error:
            raise self._translate(error) from error
        self.has_connected = True

    def _translate(self, error: Any) -> GenSearchError:
        if error.code() in _CODES_OF_A_LOST_SERVER:
            how = "with TLS and a certificate that is trusted for that name" if self._credentials else "without TLS"
            return UnavailableError(
                f"{self.address}: cannot reach a server; is `gensearch serve` running there, {how}?"
            )
        kind = _ERROR_OF_CODE.get(error.code(), GenSearchError)
        details = (error.details() or "").partition("\n")[0]
        trailers = dict(tuple(error.trailing_metadata() or ()))
        if kind is BusyError and RETRY_HEADER not in trailers:
            return InputError(f"request: {details}")  # this is gRPC's own refusal of a large message
        if kind is InputError:
            return InputError(details)
        return kind(f"{self.address}: {details}")


def _read_certificates(path: str | PathLike[str]) -> bytes:
    try:
        ssl.create_default_context(cafile=path)  # gRPC would report a bad file only as a failure to connect
        return Path(path).read_bytes()
    except OSError as error:
        cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"tls: {path}: {cause}") from None
