"""Compare people's answers and drawings with a model's."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.commands.study._people import add_people_flags, say_unmatched
from gensearch_cli.output import print_json, printable, say

if TYPE_CHECKING:
    from gensearch_study import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_people_flags(parser)
    add = parser.add_argument
    model = "results folders, one for each seed, or a table of a model's answers"
    add("--against", nargs="+", action="extend", required=True, type=Path, metavar="RESULTS_DIR|MODEL_CSV", help=model)
    add("--json", action="store_true", help="print one JSON object, and no table")
    add("--report", type=Path, metavar="FILE.html", help="write the report, and its figures and tables in FILE_files")
    add("--resamples", type=int, default=1000, metavar="N", help="of the bootstrap (default: 1000)")
    add("--seed", type=int, default=0, metavar="N", help="of the bootstrap (default: 0)")


def run(args: argparse.Namespace) -> int:
    from gensearch_study import compare, load_study

    if args.report:
        from gensearch_study.report.page import check_destination, write_report

        check_destination(args.report)
    study = load_study(args.humans, args.against, stimuli=args.stimuli, settings=args.settings)
    say_unmatched(study)
    comparison = compare(study, args.resamples, args.seed)
    if args.json:
        print_json(comparison.describe())
    else:
        _print_table(comparison)
    if args.report:
        folder = write_report(comparison, args.report)
        say(f"The report is {args.report}; its figures and tables are in {folder}")
    return 0


def _print_table(comparison: "Comparison") -> None:
    study, people = comparison.study, comparison.study.people
    counts = f"{people.observer.nunique():,}, on {people.stimulus.nunique():,} stimuli, in {len(people):,} trials"
    print(printable(f"{study.people_name}: {counts}. Model: {study.model_name}."))
    width = max(map(len, comparison.summary.title), default=0)
    seeds = "  seed SD" if comparison.summary.seed_sd.notna().any() else ""
    print(f"\n{'':{width}}  {'value':>6}  {'95% interval':>16}{seeds}")
    for row in comparison.summary.itertuples():
        interval = "" if math.isnan(row.low) else f"{row.low:.3f} to {row.high:.3f}"
        spread = "" if math.isnan(row.seed_sd) else f"{row.seed_sd:.3f}"
        print(f"{row.title:{width}}  {row.value:6.3f}  {interval:>16}  {spread:>7}".rstrip())
    if comparison.left_out:
        print("\nLeft out")
    for title, reason in comparison.left_out.items():
        print(f"  {title}: {reason}")
