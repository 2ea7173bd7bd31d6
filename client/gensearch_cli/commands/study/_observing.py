"""The flags and output that `experiment`, `baseline` and `predict` share."""

import argparse
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.commands.study._people import say_unmatched
from gensearch_cli.output import print_json, printable, say
from gensearch_core.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    import pandas as pd

    from gensearch_study.experiments.design import Basis, Experiment
    from gensearch_study.observers import Observer

REPORT = "report.html"


def add_output_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder; the same command resumes in it")
    add("--json", action="store_true", help="print one JSON object a line, and no table")


def add_participant_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--people", nargs="+", type=Path, metavar="HUMAN_FILES", help="people's data on these stimuli, such as DIR/data"
    )
    add("--settings", type=Path, metavar="FILE.toml", help="how to import that data")


def add_stimulus_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("stimuli").add_argument
    add("--dataset", default="mnist", metavar="mnist|fashion|FOLDER", help="(default: mnist)")
    add("--data", type=Path, metavar="DIR", help="where the data set's IDX files are (default: download them)")
    add("--count", type=int, default=100, metavar="N", help="objects, each shown in every condition (default: 100)")
    add("--values", nargs="+", metavar="VALUE", help="of the manipulated quantity, in place of the usual ones")
    add("--level", type=int, default=11, metavar="N", help="pixels between the object's dots (default: 11)")
    add("--noise", type=float, default=0.002, metavar="P", help="chance that a pixel is a noise dot (default: 0.002)")
    add("--line-width", type=int, default=1, metavar="PIXELS", help="of a grating (default: 1)")


def add_baseline_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("baselines").add_argument
    sizes = "small takes minutes of one core; full is the usual width and resolution, for a GPU (default: small)"
    add("--size", choices=("small", "full"), default="small", help=sizes)
    add("--steps", type=int, metavar="N", help="of training, in place of the size's own")
    add("--networks", type=Path, metavar="DIR", help="where trained networks are kept (default: your cache folder)")
    add("--checkpoint", metavar="NAME|DIR", help="for clip (default: openai/clip-vit-base-patch32)")
    add("--prompt", metavar="TEXT", help='for clip (default: "a picture of {}")')


def basis_from(args: argparse.Namespace) -> "Basis":
    from gensearch_study.experiments.design import Basis

    return Basis(args.level, args.noise, args.line_width)


def baselines_from(args: argparse.Namespace, word: str, experiment: "Experiment") -> "Callable[[], Sequence[Observer]]":
    """Checks an observer's name now. What it returns does the slow part: it trains or loads the observer."""
    from gensearch_cli.progress import ProgressBar
    from gensearch_models.datasets import load_dataset
    from gensearch_study.baselines.school import School
    from gensearch_study.baselines.trained import Pix2pix, PlainClassifier, ResNet
    from gensearch_study.baselines.zero_shot import ZeroShot
    from gensearch_study.experiments.manipulations import ordinary
    from gensearch_study.observers import Function

    kind, _, trained_on = word.partition("@")
    if kind in ("resnet", "pix2pix"):
        lessons = [(kind == "resnet" and experiment.lesson) or ordinary(args.level)]
        if trained_on:
            lessons = experiment.conditions if trained_on == "each" else [experiment.condition(trained_on)]
        options = {"device": args.device, "progress": ProgressBar} | (
            {"folder": args.networks} if args.networks else {}
        )
        school = School(
            load_dataset(args.dataset, "train", args.data), basis_from(args), args.size, args.steps, **options
        )
        return lambda: [(ResNet if kind == "resnet" else Pix2pix)(school, lesson) for lesson in lessons]
    classes = load_dataset(args.dataset, "test", args.data).class_names
    if word == "clip":
        given = {name: value for name in ("checkpoint", "prompt") if (value := getattr(args, name))}
        return lambda: [ZeroShot(classes, device=args.device, **given)]
    if word == "classifier":
        return lambda: [PlainClassifier(args.model or args.dataset)]
    if ":" not in word:
        raise InputError(
            f"--observers: must be gensearch, resnet, pix2pix, clip, classifier or MODULE:FUNCTION, got {word!r:.40}"
        )
    try:
        function = pkgutil.resolve_name(word)
    except (AttributeError, ImportError, ValueError) as error:
        raise InputError(f"--observers: {word}: {error}; is the module's folder on PYTHONPATH?") from None
    if not callable(function):
        raise InputError(f"--observers: {word} is not a function")
    return lambda: [Function(function, classes)]


def run_experiment(
    args: argparse.Namespace, experiment: "Experiment", makers: "list[Callable[[], Sequence[Observer]]]"
) -> None:
    from gensearch_cli.progress import ProgressBar
    from gensearch_models.datasets import load_dataset
    from gensearch_study.experiments.running import prepared
    from gensearch_study.report.experiments import write_experiment_report

    data = load_dataset(args.dataset, "test", args.data)
    with prepared(experiment, data, args.out, args.count, args.seed, basis_from(args)) as bench:
        observers = [observer for make in makers for observer in make()]
        with ProgressBar("Conditions", len(observers) * len(bench.sets)) as bar:
            outcome = bench.run(observers, bar.update)
        write_experiment_report(outcome, args.out / REPORT)
    print_scores(args, outcome.scores, observers)


def print_scores(args: argparse.Namespace, scores: "pd.DataFrame", observers: "Sequence[Observer]") -> None:
    from gensearch_study.observers import People
    from gensearch_study.report.experiments import score_table
    from gensearch_study.task.starter import TASK_FILE

    for observer in observers:
        if isinstance(observer, People):
            say_unmatched(observer.study)
        say(f"{observer.name}: {observer.details}")
    if args.json:
        for row in scores.to_dict("records"):
            print_json(row)
    elif len(scores):
        print(*map(printable, score_table(scores).to_string(index=False).splitlines()), sep="\n")
    say(f"The report is {args.out / REPORT}. For people: gensearch study task {args.out / TASK_FILE}")
