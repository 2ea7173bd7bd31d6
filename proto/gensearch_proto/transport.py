"""What both ends of a connection must agree on."""

DEFAULT_PORT = 50051
MAX_REQUEST_BYTES = 32 * 2**20
WINDOW_HEADER = "gensearch-window"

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
]
