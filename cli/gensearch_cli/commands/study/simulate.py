"""Make simulated participants, to try an analysis before collecting data."""

import argparse
from pathlib import Path

from gensearch_cli.output import printable
from gensearch_cli.search_flags import add_device_flag, add_search_flags, settings_from, spec_from
from gensearch_core.errors import InputError
from gensearch_core.spec import checked_seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("stimuli", nargs="+", type=Path, metavar="SET", help="sets, folders or pictures")
    add("--model", required=True, metavar="mnist|fashion|open|DIR", help="the kind of object to look for")
    add("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    add("--participants", type=int, default=10, metavar="N", help="each is the solver with its own seed (default: 10)")
    add("--format", choices=("task", "psychopy"), default="task", help="whose files to imitate (default: task)")
    add_device_flag(parser)
    add_search_flags(parser)


def run(args: argparse.Namespace) -> int:
    # The flags are checked before the slow imports.
    stated = spec_from(args)
    seed = checked_seed(args.seed)
    if args.participants < 1:
        raise InputError(f"--participants: must be at least 1, got {args.participants}")

    from gensearch import Solver
    from gensearch_cli.progress import ProgressBar
    from gensearch_core.sets import check_unused
    from gensearch_study.fitting.as_psychopy import write_as_psychopy
    from gensearch_study.fitting.simulating import simulate
    from gensearch_study.fitting.starting import stand_in
    from gensearch_study.stimuli import read_stimuli
    from gensearch_study.task.records import write_record

    check_unused(args.out)
    stimuli = read_stimuli(args.stimuli)
    write = write_as_psychopy if args.format == "psychopy" else write_record
    with Solver(args.device) as solver, ProgressBar("participants", args.participants) as bar:
        spec = stand_in(solver, args.model, stated).search(args.preset, **settings_from(args))
        for number in range(args.participants):
            simulate(solver, stimuli, args.model, spec, number, seed, args.out, write)
            bar.update(number + 1)
    print(printable(f"Wrote {args.participants:,} simulated participants to {args.out}"))
    return 0
