"""Watch a few bundled constellations being solved."""

import argparse
import itertools
from pathlib import Path

from gensearch_cli.output import say
from gensearch_cli.search_flags import add_device_flag, add_search_flags, spec_from
from gensearch_core.spec import checked_seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("gensearch-demo"), metavar="DIR", help="for the picture (default: %(default)s)"
    )
    add_device_flag(parser)
    add_search_flags(parser)


def run(args: argparse.Namespace) -> int:
    spec = spec_from(args)
    seed = checked_seed(args.seed)

    from gensearch_cli.progress import compilation_notice, waiting

    with waiting("Loading the solver"):
        from gensearch import Solver
        from gensearch_cli.terminal_picture import watch
        from gensearch_core.samples import samples
        from gensearch_core.showing.pictures import as_png, contact_sheet
        from gensearch_core.solution import SHIPPED_MODELS
        from gensearch_core.storage import write_atomically
        from gensearch_models.model import load_model

        solver = Solver(device=args.device)  # on a GPU, this compiles and checks the outline kernels

    solutions = []
    with solver, compilation_notice():
        args.out.mkdir(parents=True, exist_ok=True)
        say(f"Device: {solver.device}")
        for name in SHIPPED_MODELS:
            for constellation in samples(name):
                events = solver.stream(constellation, name, preset=spec, seed=seed)
                with waiting(f"Preparing the {name} model"):
                    first_generation = next(events)
                all_events = itertools.chain([first_generation], events)
                solutions.append(watch(all_events, constellation, load_model(name).class_names))
    picture = _unused_name(args.out)
    write_atomically(picture, as_png(contact_sheet(solutions)))
    for data in (load_model(name).card.data for name in SHIPPED_MODELS):
        say(f"{data['source']}: {data['credit']} ({data['licence']})")
    say(f"The picture is in {picture}")
    say("Next: gensearch solve YOUR_PICTURE --out results")
    return 0


def _unused_name(folder: Path) -> Path:
    names = itertools.chain(["demo.png"], (f"demo-{number}.png" for number in itertools.count(2)))
    return next(folder / name for name in names if not (folder / name).exists())
