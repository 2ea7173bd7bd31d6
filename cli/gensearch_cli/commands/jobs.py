"""Leave sets with a server, and fetch their results later."""

import argparse
import os
from pathlib import Path

from gensearch_cli.connecting import add_connection_flags
from gensearch_cli.environment import or_from_environment
from gensearch_cli.search_flags import add_input_flags, add_search_flags
from gensearch_proto.transport import DEFAULT_PORT

ACTIONS = {
    "submit": "Send a set, and print the job's id. The same command again gives the same job.",
    "list": "Show every job, newest first.",
    "show": "Show one job.",
    "watch": "Follow a job until it ends, through restarts of the server.",
    "fetch": "Print the results so far, and keep them with --out.",
    "cancel": "Stop a job, and keep its results so far.",
    "delete": "Stop a job, and remove it with its results.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    for name, words in ACTIONS.items():
        _add_flags_of_action(name, actions.add_parser(name, help=words, description=words))


def _add_flags_of_action(name: str, action: argparse.ArgumentParser) -> None:
    add = action.add_argument
    if name == "submit":
        _add_submit_flags(action)
    elif name != "list":
        add("id", metavar="JOB", help="its id")
    if name == "fetch":
        add("--out", type=Path, metavar="DIR", help="a results folder; the same command again adds to it")
        add("--no-pictures", action="store_true", help="with --out, draw no pictures")
        add("--wait", action="store_true", help="go on until the job has ended")
    if name != "delete":
        add("--json", action="store_true", help="print one JSON object a line")
    address = f"127.0.0.1:{DEFAULT_PORT}"
    or_from_environment(add("--server", default=address, metavar="HOST:PORT", help="(default: %(default)s)"))
    add_connection_flags(action)


def _add_submit_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input_flags(parser)
    add(
        "--model",
        default="auto",
        metavar="NAME",
        help="mnist, fashion, open, tracer, or another that the server has (default: auto chooses)",
    )
    add("--name", default="", help="shown in the list of jobs")
    add("--key", help="what makes two submissions the same job (default: a hash of all that is submitted)")
    add("--repeats", type=int, default=1, metavar="N", help="solve with N seeds, counting up from --seed")
    add(
        "--vary", action="append", default=[], metavar="NAME=A,B", help="solve with each value of a setting; repeatable"
    )
    add_search_flags(parser)


def run(args: argparse.Namespace) -> int:
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or gRPC adds lines of its own when a server stops

    from gensearch_cli import job_actions

    return 0 if job_actions.perform(args) else 1
