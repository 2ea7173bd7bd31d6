"""Make and score a task in which people predict the solver's mistakes."""

import argparse
from pathlib import Path

from gensearch_cli.commands.study import _observing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    asked = "which of two it got wrong, or whether it got this one wrong"
    add("task", type=str.lower, choices=("which", "whether"), help=asked)
    add("results", type=Path, metavar="RESULTS_DIR", help="as `gensearch solve --out` keeps it, for a set with labels")
    _observing.add_output_flags(parser)
    add("--hint", action="store_true", help="show the solver's drawing under the dots")
    add("--count", type=int, metavar="N", help="trials (default: as many as the mistakes allow)")
    add("--seed", type=int, default=0, metavar="N", help="chooses the constellations (default: 0)")
    _observing.add_participant_flags(parser)


def run(args: argparse.Namespace) -> int:
    from gensearch_core.results import load_results
    from gensearch_study.experiments.prediction import prepared_prediction
    from gensearch_study.report.experiments import write_prediction_report

    people = _observing.people_from(args)
    solutions = list(load_results(args.results).solutions())
    with prepared_prediction(args.task, solutions, args.out, args.hint, args.count, args.seed) as prediction:
        observers = [prediction.reference, *people]
        trials = {observer: observer.observe(prediction.stimuli) for observer in observers}
        write_prediction_report(prediction, trials, args.out / _observing.REPORT)
    _observing.print_scores(args, prediction.scores(trials), observers)
    return 0
