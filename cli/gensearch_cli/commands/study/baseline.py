"""Train and test one of the paper's baselines: ResNet-18, pix2pix or zero-shot CLIP."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.commands.study import _observing
from gensearch_cli.output import print_json, printable, say
from gensearch_cli.search_flags import add_device_flag
from gensearch_core.errors import InputError

if TYPE_CHECKING:
    from gensearch_study.experiments.design import Experiment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    tested = "each is tested at five levels, and resnet trained at each"
    add("kind", type=str.lower, choices=("resnet", "pix2pix", "clip"), help=tested)
    _observing.add_output_flags(parser)
    own = "answer these instead, after training at --level, in a table for `compare --against`"
    add("--stimuli", nargs="+", type=Path, metavar="SET", help=own)
    add("--seed", type=int, default=0, metavar="N", help="chooses the test's images and noise (default: 0)")
    add_device_flag(parser)
    _observing.add_stimulus_flags(parser)
    _observing.add_baseline_flags(parser)


def run(args: argparse.Namespace) -> int:
    from gensearch_models.datasets import load_dataset
    from gensearch_study.experiments.manipulations import experiment_named

    spacing = experiment_named("spacing", args.values)
    data = load_dataset(args.dataset, "test", args.data)
    if args.stimuli:
        _answer_own_stimuli(args, spacing, data.class_names)
    else:
        word = "resnet@each" if args.kind == "resnet" else args.kind
        wanted = _observing.observers_from(args, word, spacing, data.class_names)
        _observing.run_experiment(args, spacing, data, wanted.values())
    return 0


def _answer_own_stimuli(args: argparse.Namespace, spacing: "Experiment", classes: tuple[str, ...]) -> None:
    from gensearch_core.sets import check_unused
    from gensearch_study.baselines.answering import TABLE, write_answers
    from gensearch_study.observers.observer import DETECTION_CLASSES, Model
    from gensearch_study.stimuli import read_stimuli

    check_unused(args.out)
    stimuli = read_stimuli(args.stimuli)
    stimuli.class_names = stimuli.class_names or classes
    if stimuli.class_names not in (classes, DETECTION_CLASSES):
        raise InputError(f"--dataset: the stimuli have other classes than {args.dataset}; name theirs")
    (wanted,) = _observing.observers_from(args, args.kind, spacing, classes).values()
    model = _observing.ready(wanted)
    assert isinstance(model, Model)

    correct = write_answers(model, stimuli, args.out).correct
    say(f"{model.name}: {model.details}")
    if args.json:
        print_json({"observer": model.name, "trials": len(correct), "accuracy": correct.mean()})
    else:
        right = f"; {correct.sum():,.0f} of {correct.count():,} are right" if correct.count() else ""
        print(printable(f"Wrote {len(correct):,} answers to {args.out / TABLE}{right}"))
