"""Write a page with a results folder's accuracy and verdicts, which plays each search."""

import argparse
from pathlib import Path

from gensearch_cli.output import printable, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="RESULTS_DIR", help="as `gensearch solve --out` keeps it")
    parser.add_argument("--report", required=True, type=Path, metavar="FILE.html", help="the page to write")


def run(args: argparse.Namespace) -> int:
    from gensearch_study.report.page import write_viewer

    for warning in write_viewer(args.results, args.report):
        say(f"Warning: {warning}")
    print(printable(f"Wrote {args.report}"))
    return 0
