"""Search the solver's settings for the best match to the people, and test it on held-out stimuli."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gensearch_cli.commands.study._people import add_people_flags, print_comparison, say_unmatched
from gensearch_cli.output import print_json, printable, say
from gensearch_cli.search_flags import add_device_flag, add_search_flags, grid_from, settings_from, spec_from
from gensearch_core.spec import PRESETS, SETTINGS
from gensearch_core.sweeps import shown_value

if TYPE_CHECKING:
    from gensearch_study.fitting.fit import Fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_people_flags(parser, needs_stimuli=True)
    add = parser.add_argument
    add("--model", required=True, metavar="mnist|fashion|open|DIR", help="the kind of object to look for")
    usual = (
        "values to try; repeatable (default: 24 mixes of population, generations, mutation and fitness; for open, 12)"
    )
    add("--grid", action="append", default=[], metavar="NAME=A,B,...", help=usual)
    add("--runs", type=int, default=3, metavar="N", help="seeds for each combination (default: 3)")
    add("--held-out", type=float, default=0.5, metavar="SHARE", help="of the stimuli (default: 0.5)")
    add("--json", action="store_true", help="print one JSON object, and no tables")
    add("--report", type=Path, metavar="FILE.html", help="the fitted settings' report, on the held-out stimuli")
    add_device_flag(parser)
    add_search_flags(parser)


def run(args: argparse.Namespace) -> int:
    # The flags are checked before the slow imports.
    stated = spec_from(args)
    grid = grid_from("--grid", args.grid)

    from gensearch import Solver
    from gensearch_cli.progress import ProgressBar
    from gensearch_study import load_study
    from gensearch_study.fitting.fit import combinations, fit
    from gensearch_study.fitting.starting import stand_in
    from gensearch_study.report.page import write_report
    from gensearch_study.report.writing import check_destination
    from gensearch_study.stimuli import read_stimuli

    combinations(grid, stated)
    if args.report:
        check_destination(args.report)

    stimuli = read_stimuli(args.stimuli)
    with Solver(args.device) as solver:
        searcher = stand_in(solver, args.model, stated)
        stimuli = stimuli.with_classes(searcher.class_names, are_numbered=not searcher.has_library)
        study = load_study(args.humans, stimuli=stimuli, settings=args.settings, synonyms=args.synonyms)
        say_unmatched(study)

        base = searcher.search(args.preset, **settings_from(args))
        tried = grid or searcher.usual_grid(base)
        options = {"runs": args.runs, "held_out": args.held_out, "seed": args.seed}
        with ProgressBar("settings", len(combinations(tried, base))) as bar:
            found = fit(study, solver, args.model, tried, base, progress=bar.update, **options)

    if args.json:
        print_json(_describe_fit(found))
    else:
        _print_fit(found, args.preset)
    if args.report:
        folder = write_report(found.comparison, args.report)
        say(f"The report is {args.report}; its figures and tables are in {folder}")
    return 0


def _describe_fit(found: "Fit") -> dict[str, Any]:
    return {
        "settings": found.settings,
        "spec": vars(found.spec),
        "grid": found.grid.to_dict("records"),
        "held_out": found.held_out.to_dict("records"),
        "fitting_stimuli": found.fitting_stimuli,
        "held_out_stimuli": found.held_out_stimuli,
        "comparison": found.comparison.describe(),
    }


def _as_flags(found: "Fit", preset: str) -> str:
    """The flags with which `gensearch solve` runs the whole fitted search. Names come from a file, and are left out."""
    words = ["--preset", preset]
    for name in SETTINGS:
        value = getattr(found.spec, name)
        if name != "names" and (name in found.settings or value != getattr(PRESETS[preset], name)):
            words += ["--set", f"{name}={shown_value(found.spec, name)}"]
    return shlex.join(words)


def _print_fit(found: "Fit", preset: str) -> None:
    three_decimals = "{:.3f}".format
    print(f"Distance to the participants on {len(found.fitting_stimuli)} stimuli, with 95% intervals. 0 is a match.")
    print("A rival cannot be told from the best.\n")
    marks = ["best", *("yes" if rival else "" for rival in found.grid.rival[1:])]
    print(found.grid.assign(rival=marks).to_string(index=False, float_format=three_decimals, na_rep=""))
    print("\nBest:", printable(_as_flags(found, preset)))
    print(f"\nOn {len(found.held_out_stimuli)} held-out stimuli\n")
    print(found.held_out.to_string(index=False, float_format=three_decimals, na_rep=""), end="\n\n")
    print_comparison(found.comparison)
