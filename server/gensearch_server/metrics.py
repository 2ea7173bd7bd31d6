"""What the server counts, and the page from which Prometheus reads it."""

import hmac
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest

from gensearch_proto.transport import authorization
from gensearch_server.config import Config

_SECONDS = (0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 15, 60, 600)  # the histograms' buckets

WORKERS = Gauge("gensearch_workers", "Workers that can solve")
RESTARTS = Counter("gensearch_worker_restarts", "Workers that were replaced")
WAITING = Gauge("gensearch_searches_waiting", "Searches that wait for a worker")
RUNNING = Gauge("gensearch_searches_running", "Searches that a worker holds")
CANDIDATES = Counter("gensearch_candidates", "Candidates scored")
_SEARCHES = Counter("gensearch_searches", "Tries of searches, by how they ended", ["outcome"])
SOLVED = _SEARCHES.labels("solved")
RETRIED = _SEARCHES.labels("retried")
FAILED = _SEARCHES.labels("failed")
JOBS = Gauge("gensearch_jobs_running", "Jobs that have not ended")
JOBS_BLOCKED = Gauge("gensearch_jobs_blocked", "Running jobs that have a problem")
JOB_BACKLOG = Gauge("gensearch_job_searches_left", "Searches that the running jobs have yet to finish")
CALLS = Counter("gensearch_calls", "Finished calls", ["method", "code"])
LATENCY = Histogram("gensearch_call_seconds", "The length of calls that succeeded", ["method"], buckets=_SECONDS)
FIRST_GENERATION = Histogram("gensearch_first_generation_seconds", "From a Solve to its first reply", buckets=_SECONDS)


@contextmanager
def published(config: Config, port: int) -> Iterator[int]:
    """Serve the page on the server's host, behind its TLS and its token, and give the port.

    prometheus_client's own server cannot check a token.
    """
    wanted = authorization(config.token).encode() if config.token else None

    class Page(BaseHTTPRequestHandler):
        timeout = 10  # seconds, for a silent peer

        def do_GET(self) -> None:
            if wanted and not hmac.compare_digest(self.headers.get("Authorization", "").encode(), wanted):
                self.send_error(HTTPStatus.UNAUTHORIZED)
                return
            body = generate_latest()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Prometheus asks every few seconds, which would fill the log."""

    class Server(socketserver.ThreadingTCPServer):  # http.server's own would look the host's name up in DNS
        address_family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
        allow_reuse_address = True
        daemon_threads = True

        def handle_error(self, *_: object) -> None:
            """A peer that hangs up, or does not speak TLS, is not worth a traceback."""

    with Server((config.host, port), Page) as server:
        if tls := config.tls_context():
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
