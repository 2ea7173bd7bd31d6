"""Run the service, with workers on every GPU or core."""

import argparse
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from gensearch_cli.environment import add_state_flag, add_token_flag, or_from_environment, token_from
from gensearch_cli.output import printable
from gensearch_core.errors import GenSearchError, InputError
from gensearch_proto.transport import DEFAULT_PORT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add(flag: str, metavar: str, words: str, **options: Any) -> None:
        if "default" in options:
            words += " (default: %(default)s)"
        or_from_environment(parser.add_argument(flag, metavar=metavar, help=words, **options))

    parser.epilog = "Every flag can also come from the environment: GENSEARCH_KEEP_DAYS for --keep-days, and so on."
    add("--port", "P", "0 takes any free port", type=int, default=DEFAULT_PORT)
    add("--http-port", "P", "also serve JSON over HTTP, and a page, on this port", type=int)
    words = "a web site that may call the HTTP port, such as https://lab.example.org; may be repeated"
    parser.add_argument("--allow-origin", action="append", metavar="ORIGIN", help=words)
    add("--host", "IP", "any but loopback needs TLS and a token, or --insecure", default="127.0.0.1")
    add("--tls-cert", "FILE", "the server's certificate chain, as PEM", type=Path)
    add("--tls-key", "FILE", "its private key, as PEM", type=Path)
    add_token_flag(parser)
    or_from_environment(parser.add_argument("--insecure", action="store_true", help="allow any host without these"))
    add_state_flag(parser)
    add("--ray-address", "HOST:PORT", "join this Ray cluster, instead of starting one")
    add("--device", "auto|cpu|cuda", "auto takes GPUs if it can", default="auto")
    add("--workers", "N", "how many in all; default: enough for every GPU, or else one for each core", type=int)
    add("--workers-per-gpu", "N", "default: 1 to 4, by the GPU's memory and the cores", type=int)
    words = "also serve the model in DIR, as NAME; may be repeated"
    parser.add_argument("--model", action="append", metavar="NAME=DIR", help=words)
    add("--keep-days", "DAYS", "how long a job is kept once it has ended", type=float, default=30)
    add("--drain-seconds", "S", "how long open calls may go on after SIGTERM", type=float, default=20)
    add("--metrics-port", "P", "serve Prometheus metrics on this port of the same host", type=int)


def run(args: argparse.Namespace) -> int:
    if sys.platform == "win32":  # it needs Unix sockets and signals
        raise GenSearchError("serve: runs on Linux and macOS; on Windows, use WSL or the container")

    from gensearch_server.cleaner import exit_now
    from gensearch_server.config import Config
    from gensearch_server.stopping import StopSignals

    not_settings = ("model", "allow_origin", "token_file", "run")  # every other flag is a field of Config
    config = Config(
        **{name: value for name, value in vars(args).items() if name not in not_settings},
        token=token_from(args),
        models=dict(map(_named_folder, _listed(args, "model"))),
        allowed_origins=_listed(args, "allow_origin"),
    )
    _log_to_standard_error()

    with StopSignals():  # the import takes seconds, and Ctrl-C must work meanwhile
        from gensearch_server.server import serve

        serve(config, on_ready=_announce)
        exit_now(0)  # Python's own exit would spend a second on unloading, and fail if the terminal has gone


def _log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_LogLines())
    log = logging.getLogger("gensearch_server")
    log.setLevel(logging.INFO)
    log.handlers = [handler]
    log.propagate = False


class _LogLines(logging.Formatter):
    """Escapes control characters, so that a caller's text cannot forge a line of the log."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z")

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def _listed(args: argparse.Namespace, name: str) -> tuple[str, ...]:
    """A flag that may be repeated. In the environment, commas part its values."""
    in_environment = os.environ.get(f"GENSEARCH_{name.upper()}", "").split(",")
    return tuple(getattr(args, name) or filter(None, in_environment))


def _announce(address: str) -> None:
    with suppress(OSError):  # a server can outlive its terminal
        print(f"Serving on {address}", flush=True)


def _named_folder(text: str) -> tuple[str, Path]:
    name, _, folder = text.strip().partition("=")
    if not (name and folder):
        raise InputError(f"model: must be NAME=DIR, got {text!r}")
    return name, Path(folder).expanduser()
