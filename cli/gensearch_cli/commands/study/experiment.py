"""Change one thing at a time, and plot how each observer's accuracy follows."""

import argparse
from contextlib import ExitStack

from gensearch_cli.commands.study import _observing
from gensearch_cli.connecting import add_connection_flags, connect
from gensearch_cli.search_flags import add_device_flag, add_search_flags, spec_from
from gensearch_core.spec import checked_seed

NAMES = (
    "spacing, noise, shuffle, shortcut, scramble, deletion, rotation, scale, shift, distractors, detection, gratings, "
    "kanizsa, ishihara or photo_gratings"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", type=str.lower, metavar="NAME", help=NAMES)
    _observing.add_output_flags(parser)
    observers = "any of gensearch, resnet, resnet@CONDITION, resnet@each, pix2pix, clip, classifier and MODULE:FUNCTION"
    add("--observers", nargs="*", default=["gensearch"], metavar="NAME", help=f"{observers} (default: gensearch)")
    _observing.add_participant_flags(parser)
    add("--model", metavar="mnist|fashion|open|DIR", help="for gensearch and classifier (default: the data set's)")
    add("--server", metavar="HOST:PORT", help="search on a running `gensearch serve`")
    add_device_flag(parser)
    _observing.add_stimulus_flags(parser, gratings=True)
    _observing.add_baseline_flags(parser)
    add_search_flags(parser)
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    # The flags are checked before the slow imports.
    spec = spec_from(args)
    seed = checked_seed(args.seed)

    from gensearch import Solver
    from gensearch_core.solution import OPEN
    from gensearch_study.experiments.manipulations import experiment_named
    from gensearch_study.observers import Search

    experiment = experiment_named(args.name, args.values)
    people = _observing.people_from(args)
    data = experiment.objects(_observing.choice_from(args, "test", args.count))
    wanted: dict[object, _observing.Wanted] = {}
    with ExitStack() as stack:
        for word in args.observers:
            if word.lower() == "gensearch":
                solver = stack.enter_context(connect(args) if args.server else Solver(args.device))
                model = args.model or experiment.model or _observing.model_from(args)
                search = experiment.adapted(spec)
                if model == OPEN:
                    search = search.with_settings(names=data.class_names)  # it chooses as every other observer does
                wanted["gensearch"] = Search(solver, model, preset=search, seed=seed)
            else:
                wanted |= _observing.observers_from(args, word, experiment, data.class_names)
        _observing.run_experiment(args, experiment, data, [*wanted.values(), *people])
    return 0
