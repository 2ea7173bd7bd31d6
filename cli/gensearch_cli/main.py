"""The `gensearch` command: finds the subcommands, runs one, and turns a failure into one line."""

import argparse
import importlib
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from gensearch_cli import commands
from gensearch_cli.output import IS_LIGHT, PROGRAM, printable, say
from gensearch_core import __version__
from gensearch_core.errors import GenSearchError

# These are the exit statuses. By the shells' custom, the last two are 128 plus the number of the signal.
FAILED = 1
MISUSED = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

LEAVING_SECONDS = 1  # how long other threads get to end after Ctrl-C
LIGHT_CLIENT = (
    "This is the light client. "
    "All but `solve --server`, `sweep --server`, `jobs`, `iou`, `check RESULTS` and `make IMAGES` "
    "need the full install."
)


class Parser(argparse.ArgumentParser):
    """A parser that reports a misuse in one line, without the whole usage text."""

    def error(self, message: str) -> NoReturn:
        """Print the message, and exit with the status MISUSED."""
        self.exit(MISUSED, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> Parser:
    """Make the parser, with a subcommand for each module of `commands`.

    Such a module has `add_arguments(parser)` and `run(args)`, which gives the exit status. Its docstring is its help.
    """
    parser = Parser(
        prog=PROGRAM,
        description="Solve constellation images by generative search.",
        epilog=LIGHT_CLIENT if IS_LIGHT else "Start with: gensearch demo",
    )
    parser.add_argument("--version", action="version", version=f"gensearch {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        subparser = subparsers.add_parser(found.name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command.

    Args:
        argv: The arguments after the program's name. With None they are those of this process, which is then
            also ended soon after a Ctrl-C.

    Returns:
        The exit status.
    """
    parser = build_parser()
    args = parser.parse_args(argv)
    if "run" not in args:
        parser.print_help(sys.stderr)
        return MISUSED
    try:
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        if argv is None:
            _leave_soon()
        say("gensearch: interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except GenSearchError as error:
        say(f"gensearch: {error}")
    except ModuleNotFoundError:
        if not IS_LIGHT:
            raise
        say(LIGHT_CLIENT)
    except OSError as error:
        say(f"gensearch: {error.filename}: {error.strerror}" if error.filename else f"gensearch: {error}")
    return FAILED


def _leave_soon() -> None:
    """End the process shortly, whatever its other threads are doing.

    Python would wait for a thread that is inside a plug-in or a compiler, and abort at a further Ctrl-C.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        sys.stdout.flush()
    timer = threading.Timer(LEAVING_SECONDS, os._exit, [INTERRUPTED])
    timer.daemon = True
    timer.start()
