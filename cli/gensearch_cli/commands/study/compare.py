"""Compare people's answers and drawings with a model's."""

import argparse
from pathlib import Path

from gensearch_cli.commands.study._people import add_people_flags, print_comparison, say_unmatched
from gensearch_cli.output import print_json, say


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
        from gensearch_study.report.page import write_report
        from gensearch_study.report.writing import check_destination

        check_destination(args.report)  # a bad name fails now, and not after the analysis
    study = load_study(args.humans, args.against, stimuli=args.stimuli, settings=args.settings, synonyms=args.synonyms)
    say_unmatched(study)
    comparison = compare(study, args.resamples, args.seed)
    if args.json:
        print_json(comparison.describe())
    else:
        print_comparison(comparison)
    if args.report:
        folder = write_report(comparison, args.report)
        say(f"The report is {args.report}; its figures and tables are in {folder}")
    return 0
