"""The flags and output that `experiment`, `baseline` and `predict` share."""

import argparse
import pkgutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from gensearch_cli.commands.study._people import say_unmatched
from gensearch_cli.output import print_json, printable, say
from gensearch_core.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence

    import pandas as pd

    from gensearch_models.datasets import Dataset
    from gensearch_study.experiments.design import Basis, Choice, Experiment
    from gensearch_study.observers import Observer

    # An observer, or a function that makes one. Networks come as functions, so that they train only after all checks.
    Wanted = Observer | Callable[[], Observer]

REPORT = "report.html"
TRAINING_OBJECTS = 1_000  # of an experiment that makes its own objects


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


def add_stimulus_flags(parser: argparse.ArgumentParser, gratings: bool = False) -> None:
    add = parser.add_argument_group("stimuli").add_argument
    add(
        "--dataset",
        default="mnist",
        metavar="mnist|fashion|FOLDER",
        help="or for photo_gratings, a .json file of masks (default: mnist)",
    )
    add(
        "--data",
        type=Path,
        metavar="DIR",
        help="where the data set's IDX files are (default: download them), or the photographs",
    )
    add("--count", type=int, default=100, metavar="N", help="objects, each shown in every condition (default: 100)")
    add("--values", nargs="+", type=str.lower, metavar="VALUE", help="of the manipulated quantity (default: its own)")
    add("--level", type=int, default=11, metavar="N", help="pixels between the object's dots (default: 11)")
    add("--noise", type=float, default=0.002, metavar="P", help="chance that a pixel is a noise dot (default: 0.002)")
    if gratings:
        add("--line-width", type=int, metavar="PIXELS", help="of a grating (default: 1)")
    parser.set_defaults(line_width=1)


def add_baseline_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("baselines").add_argument
    sizes = "small takes minutes of one core; full is the usual width and resolution, for a GPU (default: small)"
    add("--size", choices=("small", "full"), default="small", help=sizes)
    add("--steps", type=int, metavar="N", help="of training, in place of the size's own")
    add("--networks", type=Path, metavar="DIR", help="where trained networks are kept (default: your cache folder)")
    add("--checkpoint", metavar="NAME|DIR", help="for clip (default: openai/clip-vit-base-patch32)")
    add("--prompt", metavar="TEXT", help='for clip (default: "a picture of {}")')


def basis_from(args: argparse.Namespace) -> "Basis":
    """What the flags keep the same in every condition."""
    from gensearch_study.experiments.design import Basis

    return Basis(args.level, args.noise, args.line_width)


def choice_from(args: argparse.Namespace, split: str, count: int) -> "Choice":
    """Which objects the flags ask for, from the "train" or the "test" split."""
    from gensearch_study.experiments.design import Choice
    from gensearch_study.experiments.running import MAX_COUNT

    return Choice(args.dataset, split, args.data, min(count, MAX_COUNT), args.seed)


def model_from(args: argparse.Namespace) -> str:
    """The model that --model names, or else the shipped model of the data set."""
    from gensearch_models.datasets import PUBLIC_SETS

    if not args.model and args.dataset not in PUBLIC_SETS:
        raise InputError("--model: is needed with your own --dataset; `gensearch train` makes one")
    return str(args.model or args.dataset)


def people_from(args: argparse.Namespace) -> "list[Observer]":
    """The participants of --people as one observer, or none."""
    from gensearch_study.observers import People

    if args.settings and not args.people:
        raise InputError("--settings: says how to import --people, and none are given")
    return [People(args.people, args.settings)] if args.people else []


def observers_from(
    args: argparse.Namespace, word: str, experiment: "Experiment", classes: tuple[str, ...]
) -> "dict[object, Wanted]":
    """The observers that one word of --observers names, for any word but gensearch.

    Two words can name the same network, as resnet and resnet@each do. It then has the same key both times, so that
    merging the results leaves one of it.
    """
    from gensearch_study.baselines import PlainClassifier, ZeroShot
    from gensearch_study.observers import Function

    kind, _, trained_on = word.lower().partition("@")
    if ":" in word:
        return {word: Function(_imported(word), classes)}
    if kind in ("resnet", "pix2pix"):
        return _networks(args, kind, trained_on, experiment)
    if word.lower() == "clip":
        options = {"checkpoint": args.checkpoint, "prompt": args.prompt}
        given = {name: value for name, value in options.items() if value}
        return {kind: ZeroShot(classes, device=args.device, **given)}
    if word.lower() == "classifier":
        return {kind: PlainClassifier(model_from(args))}
    raise InputError(
        f"--observers: must be gensearch, resnet, pix2pix, clip, classifier or MODULE:FUNCTION, got {word!r:.40}"
    )


def ready(wanted: "Wanted") -> "Observer":
    """The observer itself, which for a network means training it now if it is not yet kept."""
    return wanted() if callable(wanted) else wanted


def run_experiment(
    args: argparse.Namespace, experiment: "Experiment", data: "Dataset", wanted: "Collection[Wanted]"
) -> None:
    """Make the stimuli in --out, show them to the observers, write the report, and print the scores."""
    from gensearch_cli.progress import ProgressBar
    from gensearch_study.experiments.running import check_observers, prepared
    from gensearch_study.report.experiments import write_experiment_report

    # This is checked before --out is claimed, so that a mistake leaves the folder free.
    check_observers([each for each in wanted if not callable(each)], data.class_names)
    with prepared(experiment, data, args.out, args.count, args.seed, basis_from(args)) as study:
        observers = list(map(ready, wanted))
        with ProgressBar("Conditions", len(observers) * len(study.sets)) as bar:
            outcome = study.run(observers, bar.update)
        write_experiment_report(outcome, args.out / REPORT)
    print_scores(args, outcome.scores, observers)


def print_scores(args: argparse.Namespace, scores: "pd.DataFrame", observers: "Sequence[Observer]") -> None:
    """Say who the observers were, and print their scores as a table or as JSON."""
    from gensearch_study.observers import People
    from gensearch_study.report.experiments import score_table
    from gensearch_study.task.starter import TASK_FILE

    for observer in observers:
        if isinstance(observer, People):
            say_unmatched(observer.study, args.out / "report_files" / "unmatched.csv")
        say(f"{observer.name}: {observer.details}")
    if args.json:
        for row in scores.to_dict("records"):
            print_json(row)
    elif len(scores):
        for line in score_table(scores).to_string(index=False).splitlines():
            print(printable(line))
    say(f"The report is {args.out / REPORT}. For people: gensearch study task {args.out / TASK_FILE}")


def _networks(args: argparse.Namespace, kind: str, trained_on: str, experiment: "Experiment") -> "dict[object, Wanted]":
    from gensearch_cli.progress import ProgressBar
    from gensearch_study.baselines import NetworkStore, Pix2pix, ResNet
    from gensearch_study.experiments.design import labelled_images
    from gensearch_study.experiments.manipulations import ordinary

    if kind == "pix2pix" and experiment.objects is not labelled_images:
        raise InputError(f"--observers: pix2pix learns from a data set's outlines, and {experiment.name} has none")
    if trained_on:
        lessons = experiment.lessons(trained_on)
    elif kind == "resnet" and experiment.lesson:
        lessons = [experiment.lesson]
    else:
        lessons = [ordinary(args.level)]

    options = {"device": args.device, "progress": ProgressBar}
    if args.networks:
        options["folder"] = args.networks
    data = experiment.objects(choice_from(args, "train", TRAINING_OBJECTS))
    store = NetworkStore(data, basis_from(args), args.size, args.steps, **options)
    network = ResNet if kind == "resnet" else Pix2pix
    return {(kind, lesson): partial(network, store, lesson) for lesson in lessons}


def _imported(word: str) -> "Callable[..., Any]":
    """The user's function that MODULE:FUNCTION names."""
    from gensearch_core.own_code import described_failure

    try:
        function = pkgutil.resolve_name(word.replace(".py:", ":"))
    except Exception as error:  # importing runs the user's code
        hint = "; is its folder on PYTHONPATH?" if isinstance(error, ModuleNotFoundError) else ""
        raise InputError(f"--observers: {word}: {described_failure(error)}{hint}") from None
    if not callable(function):
        raise InputError(f"--observers: {word} is not a function")
    return cast("Callable[..., Any]", function)
