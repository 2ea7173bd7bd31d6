"""Settings that may come from the environment: GENSEARCH_KEEP_DAYS for --keep-days. A flag wins."""

import argparse
import os
from pathlib import Path

import platformdirs

from gensearch_core.errors import InputError

_TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def or_from_environment(flag: argparse.Action) -> None:
    """Let a flag, as `add_argument` returned it, take its default from its environment variable."""
    if text := os.environ.get(f"GENSEARCH_{flag.dest.upper()}"):
        flag.default = text  # argparse converts a default that is text, unless the flag is given.
        if flag.nargs == 0:
            flag.type = _truth  # A switch has no type of its own with which to convert the text.


def add_state_flag(parser: argparse._ActionsContainer) -> None:
    """Add --state, the folder in which a server keeps its jobs."""
    default = platformdirs.user_state_path("gensearch")
    words = "the server's own folder (default: %(default)s)"
    or_from_environment(parser.add_argument("--state", type=Path, default=default, metavar="DIR", help=words))


def add_token_flag(parser: argparse._ActionsContainer) -> None:
    """Add --token-file, which `token_from` reads."""
    words = "holds the bearer token; GENSEARCH_TOKEN may hold it instead"
    or_from_environment(parser.add_argument("--token-file", type=Path, metavar="FILE", help=words))


def token_from(args: argparse.Namespace) -> str | None:
    """The bearer token from --token-file, or else from GENSEARCH_TOKEN, or else None.

    No flag takes the token itself, since every user of a machine can read a command line.

    Raises:
        InputError: The file cannot be read.
    """
    if args.token_file is None:
        # A variable that was filled from a file may end in a newline.
        return os.environ.get("GENSEARCH_TOKEN", "").strip() or None
    try:
        return str(args.token_file.read_text("utf-8-sig", errors="replace").strip())
    except OSError as error:
        raise InputError(f"token-file: {args.token_file}: {error.strerror}") from None


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise argparse.ArgumentTypeError(f"its environment variable must be true or false, got {text!r}")
    return _TRUTHS[text.lower()]
