"""The flags and messages of every step that reads people's data."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.output import say

if TYPE_CHECKING:
    from gensearch_study import Study

SHOWN = 3
KINDS = {
    "file": "Files not read",
    "row": "Rows not used as trials",
    "stimulus": "Stimuli that did not match",
    "repeat": "Repeated trials, of which only the first counts",
    "truth": "True classes that did not match",
    "answer": "Answers that match no class, counted as (other)",
}


def add_people_flags(parser: argparse.ArgumentParser, needs_stimuli: bool = False) -> None:
    add = parser.add_argument
    add("humans", nargs="+", type=Path, metavar="HUMAN_FILES", help="people's data: files, or folders of them")
    add("--settings", type=Path, metavar="FILE.toml", help="columns, geometry, synonyms and exclusion rules")
    shown = "the sets or pictures that were shown, for their dots, classes and levels"
    add("--stimuli", nargs="+", type=Path, default=[], required=needs_stimuli, metavar="SET", help=shown)


def say_unmatched(study: "Study") -> None:
    """Every warning, and a few of each other kind."""
    notes = study.unmatched
    for note in notes[notes.kind == "warning"].itertuples():
        say(f"Warning: {note.source}: {note.detail}")
    for kind, title in KINDS.items():
        if len(found := notes[notes.kind == kind]):
            say(f"{title}: {len(found):,}")
            firsts = found.drop_duplicates("detail")
            for note in firsts.head(20 if kind == "answer" else SHOWN).itertuples():
                say(f"  {note.source}: {note.detail:.200}")
    for rule in study.exclusions.itertuples():
        say(f"Excluded by {rule.rule}: {rule.trials:,} trials, {rule.participants:,} whole participants")
    if (notes.kind != "warning").any():
        say("The whole list is in the output of compare --json, compare --report and import.")
