"""Write stimuli as pictures, with a conditions file for PsychoPy or jsPsych."""

import argparse
from pathlib import Path

from gensearch_cli.output import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("stimuli", nargs="+", type=Path, metavar="SET", help="sets, folders or pictures")
    add("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    add("--size", type=int, default=480, metavar="PIXELS", help="a multiple of 160 (default: 480)")


def run(args: argparse.Namespace) -> int:
    from gensearch_study.stimuli import read_stimuli
    from gensearch_study.task.export import export_stimuli

    stimuli = read_stimuli(args.stimuli)
    export_stimuli(stimuli, args.out, args.size)
    count = len(stimuli.constellations)
    print(printable(f"Wrote {count:,} pictures, conditions.csv and conditions.json to {args.out}"))
    return 0
