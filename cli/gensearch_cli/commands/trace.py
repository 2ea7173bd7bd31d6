"""Say which dots are the object's, without naming it."""

import argparse
from pathlib import Path

from gensearch_cli.connecting import add_connection_flags
from gensearch_cli.search_flags import add_input_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input_flags(parser)
    add("--out", type=Path, metavar="DIR", help="keep the results and pictures here; the same command again resumes")
    add("--no-pictures", action="store_true", help="with --out, draw no pictures")
    add("--json", action="store_true", help="print one JSON object a line, and no table")
    add("--server", metavar="HOST:PORT", help="trace on a running `gensearch serve`")
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    from gensearch_cli.printing import print_traces
    from gensearch_cli.solving import solve_inputs
    from gensearch_core.solution import TRACER
    from gensearch_core.spec import SearchSpec

    # Tracing is solving with the tracer as the model. It has no settings or seed.
    request = argparse.Namespace(**vars(args), model=TRACER, reference=None, device="cpu")
    return 0 if solve_inputs(request, SearchSpec(), 0, print_traces) else 1
