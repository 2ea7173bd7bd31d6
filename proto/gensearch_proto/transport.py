"""What both ends of a connection must agree on."""

import ipaddress
import re

from gensearch_core.errors import InputError

DEFAULT_PORT = 50051
_HIGHEST_PORT = 65_535

# A message of empty entries grows over 30-fold as it is parsed, so a larger one could stall the server.
MAX_REQUEST_BYTES = 4 * 2**20

WINDOW_HEADER = "gensearch-window"  # how many unanswered stimuli of a set keep the workers busy
REQUEST_ID_HEADER = "x-request-id"  # names a call in the server's log
RETRY_HEADER = "gensearch-retry"  # on a refusal that is worth trying again

# A vanished peer is noticed by its silence after a ping. The server must allow the clients' rate of pings.
_PING_MS = 30_000
_KEEPALIVE = [("grpc.keepalive_time_ms", _PING_MS), ("grpc.keepalive_timeout_ms", _PING_MS)]

SERVER_OPTIONS = [
    *_KEEPALIVE,
    ("grpc.http2.min_ping_interval_without_data_ms", _PING_MS // 2),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
]
CLIENT_OPTIONS = [
    *_KEEPALIVE,
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", -1),  # a set's result holds a whole history
    ("grpc.enable_http_proxy", 0),  # gRPC would send even 127.0.0.1 through http_proxy
    ("grpc.max_reconnect_backoff_ms", 3_000),  # or a restarted server could go unnoticed for two minutes
    ("grpc.use_local_subchannel_pool", 1),  # or a new client would inherit another's connection, and its back-off
]


def split_address(address: str, field: str) -> tuple[str, int]:
    """The host and the port of HOST:PORT. Any other text raises an InputError that starts with `field`."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not (port.isdecimal() and 1 <= int(port) <= _HIGHEST_PORT):
        raise InputError(f"{field}: must be HOST:PORT, such as 127.0.0.1:{DEFAULT_PORT}, got {address!r}")
    return host.strip("[]"), int(port)


def is_loopback(host: str) -> bool:
    """Whether a connection to this host stays on this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def authorization(token: str) -> str:
    """The value of the header that carries a token. Raises InputError if the token is short or cannot be sent."""
    if not re.fullmatch(r"[!-~]{16,1000}", token):
        raise InputError("token: must be 16 to 1,000 ASCII characters without spaces; try `openssl rand -hex 32`")
    return f"Bearer {token}"
