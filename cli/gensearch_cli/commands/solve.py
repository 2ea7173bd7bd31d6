"""Find the object hidden in each constellation."""

import argparse
from pathlib import Path

from gensearch_cli.connecting import add_connection_flags
from gensearch_cli.search_flags import add_input_flags, add_place_flags, add_search_flags, spec_from
from gensearch_core.spec import checked_seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input_flags(parser)
    add("--model", default="auto", metavar="NAME|DIR", help="mnist, fashion, open, or your own (default: auto chooses)")
    add("--out", type=Path, metavar="DIR", help="keep the results here; the same command again resumes in it")
    add("--no-pictures", action="store_true", help="with --out, draw no pictures")
    add("--reference", type=Path, metavar="DRAWING", help="give every generation's IOU with this drawing")
    add("--json", action="store_true", help="print one JSON object a line, and no table")
    add_place_flags(parser, "solve on a running `gensearch serve`")
    add_search_flags(parser)
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    spec = spec_from(args)  # bad flags are refused before anything heavy is loaded
    seed = checked_seed(args.seed)

    from gensearch_cli.printing import print_all
    from gensearch_cli.solving import solve_inputs

    return 0 if solve_inputs(args, spec, seed, print_all) else 1
