"""Solve a set with every combination of some settings and seeds, into one table."""

import argparse
import os
from pathlib import Path

from gensearch_cli.connecting import add_connection_flags
from gensearch_cli.search_flags import add_input_flags, add_place_flags, add_search_flags, grid_from, settings_from
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_RUNS
from gensearch_core.sweeps import plan_sweep


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input_flags(parser)
    add("--model", default="auto", metavar="NAME|DIR", help="mnist, fashion, open, or your own (default: auto chooses)")
    add("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder; the same command resumes in it")
    vary = "try each value of a setting, or of preset; repeatable. Put ; between values that hold commas"
    add("--vary", action="append", default=[], metavar="NAME=A,B", help=vary)
    add("--repeats", type=int, default=1, metavar="N", help="solve with N seeds, counting up from --seed")
    add("--json", action="store_true", help="print each row as a JSON object, and no summary")
    add_place_flags(parser, "solve as a job on a running `gensearch serve`")
    add_search_flags(parser)
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    # The whole grid is checked before anything heavy is loaded.
    if not 1 <= args.repeats <= MAX_RUNS:
        raise InputError(f"--repeats: must be from 1 to {MAX_RUNS:,}, got {args.repeats}")
    grid = grid_from("--vary", args.vary)
    settings = settings_from(args)
    if "seed" in grid:
        raise InputError("--vary: cannot vary the seed; use --repeats")
    seeds = range(args.seed, args.seed + args.repeats)
    sweep = plan_sweep(grid, seeds, args.preset, settings)

    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or gRPC adds lines of its own when a server stops
    from gensearch_cli.sweeping import sweep_inputs

    return 0 if sweep_inputs(args, sweep) else 1
