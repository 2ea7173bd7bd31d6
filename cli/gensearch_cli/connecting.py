"""The flags that say how to reach a server, and the client that they give."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.environment import add_token_flag, or_from_environment, token_from
from gensearch_cli.output import say

if TYPE_CHECKING:
    from gensearch_client import Client

PATIENCE_SECONDS = 600


def add_connection_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags for TLS and the token. Each command adds --server itself."""
    group = parser.add_argument_group("connection", "Also from GENSEARCH_TLS, GENSEARCH_TLS_CA, GENSEARCH_TOKEN_FILE.")
    add = group.add_argument
    or_from_environment(add("--tls", action="store_true", help="the server has a publicly trusted certificate"))
    or_from_environment(add("--tls-ca", type=Path, metavar="FILE", help="use TLS, and trust this certificate"))
    add_token_flag(group)


def connect(args: argparse.Namespace, patience: float = PATIENCE_SECONDS) -> "Client":
    """A client of --server, which says on standard error when it has to wait."""
    from gensearch_client import Client

    log = logging.getLogger("gensearch_client")
    log.setLevel(logging.INFO)
    log.handlers = [_SayingHandler()]
    return Client(args.server, tls=args.tls_ca or args.tls, token=token_from(args), patience=patience)


class _SayingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
