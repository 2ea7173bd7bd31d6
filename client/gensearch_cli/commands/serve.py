"""Run the gRPC service, with a worker for each GPU or core."""

import argparse
import logging
from pathlib import Path

import platformdirs

from gensearch_cli.output import say
from gensearch_proto.transport import DEFAULT_PORT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 takes any free port (default: %(default)s)")
    parser.add_argument("--host", default="127.0.0.1", help="the IP address to listen on (default: %(default)s)")
    parser.add_argument("--insecure", action="store_true", help="allow a host other than loopback, open to anyone")
    parser.add_argument(
        "--state",
        type=Path,
        default=platformdirs.user_state_path("gensearch"),
        metavar="DIR",
        help="the server's own folder (default: %(default)s)",
    )
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto", help="auto takes GPUs if it can")
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each GPU, or else for each core")
    parser.add_argument(
        "--model",
        type=_named_folder,
        action="append",
        default=[],
        metavar="NAME=DIR",
        help="also serve the model in DIR, as NAME; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    from gensearch_server.config import Config

    config = Config(args.state, args.host, args.port, args.insecure, args.device, args.workers, dict(args.model))
    log = logging.getLogger("gensearch_server")
    log.setLevel(logging.INFO)
    log.addHandler(_Say())

    from gensearch_server.server import serve

    serve(config, on_ready=lambda address: print(f"Serving on {address}", flush=True))
    return 0


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _named_folder(text: str) -> tuple[str, Path]:
    name, _, folder = text.partition("=")
    if not (name and folder):
        raise argparse.ArgumentTypeError(f"must be NAME=DIR, got {text!r}")
    return name, Path(folder).expanduser()
