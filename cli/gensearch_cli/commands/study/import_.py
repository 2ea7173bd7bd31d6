"""Turn people's data into one tidy table of trials."""

import argparse
from pathlib import Path

from gensearch_cli.commands.study._people import add_people_flags, say_unmatched
from gensearch_cli.output import printable, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_people_flags(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")


def run(args: argparse.Namespace) -> int:
    from gensearch_core.sets import check_unused
    from gensearch_core.storage import write_atomically
    from gensearch_study import load_study
    from gensearch_study.files import write_table
    from gensearch_study.importing.near_misses import near_miss_table
    from gensearch_study.importing.readings import as_toml
    from gensearch_study.importing.settings import settings_from
    from gensearch_study.importing.synonyms import synonym_table, with_synonyms
    from gensearch_study.trials import flat

    check_unused(args.out)
    stated = settings_from(args.settings)
    settings = with_synonyms(stated, args.synonyms)
    study = load_study(args.humans, stimuli=args.stimuli, settings=settings)
    say_unmatched(study, args.out / "unmatched.csv")

    near_misses = near_miss_table(study.people)
    tables = {
        "trials.csv": flat(study.people),
        "unmatched.csv": study.unmatched,
        "exclusions.csv": study.exclusions,
        "synonyms.csv": synonym_table(study, settings),
        "near_misses.csv": near_misses,
    }
    args.out.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_table(table, args.out / name)
    # The new near_misses.csv lacks what has been accepted, so the new settings carry it.
    toml = as_toml(study.readings, stated.model_copy(update={"accept": settings.accept}))
    write_atomically(args.out / "import.toml", toml.encode("utf-8", "backslashreplace"))

    print(printable(f"Wrote {len(study.people):,} trials to {args.out / 'trials.csv'}"))
    say(f"To read them otherwise, edit import.toml or synonyms.csv in {args.out} and give --settings or --synonyms.")
    if len(near_misses):
        say("To count a wrong answer as right, put yes under accept in near_misses.csv and give it as --synonyms.")
    return 0
