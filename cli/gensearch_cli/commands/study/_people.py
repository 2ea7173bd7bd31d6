"""The flags and messages of every step that reads people's data."""

import argparse
import math
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.output import printable, say

if TYPE_CHECKING:
    import pandas as pd

    from gensearch_study import Comparison, Study

NOTES_SHOWN = 3  # of each kind
ANSWERS_SHOWN = 20  # of the notes on typed answers, which the user has to rule on
TEXT_WIDTH = 100


def add_people_flags(parser: argparse.ArgumentParser, needs_stimuli: bool = False) -> None:
    """Add the people's files, and the flags that say how to import them."""
    add = parser.add_argument
    add("humans", nargs="+", type=Path, metavar="HUMAN_FILES", help="people's data: files, or folders of them")
    add("--settings", type=Path, metavar="FILE.toml", help="columns, geometry, synonyms and exclusion rules")
    rulings = "your rulings on typed answers, in synonyms.csv or near_misses.csv; give the flag once for each"
    add("--synonyms", type=Path, action="append", metavar="FILE.csv", help=rulings)
    shown = "the sets or pictures that were shown, for their dots, classes and levels"
    add("--stimuli", nargs="+", type=Path, default=[], required=needs_stimuli, metavar="SET", help=shown)


def say_unmatched(study: "Study", whole: object = "the output of compare --json, compare --report and import") -> None:
    """Say how the files were read, every warning, and a few notes of each other kind. `whole` is where the rest are."""
    from gensearch_study.importing.readings import in_words
    from gensearch_study.study import NOTE_KINDS

    for line in in_words(study.readings):
        say(line)
    notes = study.unmatched
    for note in notes[notes.kind == "warning"].itertuples():
        say(f"Warning: {note.source}: {note.detail}")
    for kind, title in NOTE_KINDS.items():
        found = notes[notes.kind == kind]
        if kind == "warning" or found.empty:
            continue
        say(f"{title}: {len(found):,}")
        most_shown = ANSWERS_SHOWN if kind in ("answer", "near") else NOTES_SHOWN
        for note in found.drop_duplicates("detail").head(most_shown).itertuples():
            say(f"  {note.source}: {note.detail:.200}")
    for rule in study.exclusions.itertuples():
        say(f"Excluded by {rule.rule}: {rule.trials:,} trials, {rule.participants:,} whole participants")
    if (notes.kind != "warning").any():
        say(f"The whole list is in {whole}.")


def print_comparison(comparison: "Comparison") -> None:
    """Print the three conclusions, the table of measures, and what was left out."""
    study = comparison.study
    people = study.people
    counts = f"{people.observer.nunique():,}, on {people.stimulus.nunique():,} stimuli, in {len(people):,} trials"
    print(printable(f"{study.people_name}: {counts}. Model: {study.model_name}."))
    for conclusion in comparison.conclusions:
        evidence = conclusion.evidence.replace("\N{MINUS SIGN}", "-")  # not every terminal has that sign
        print(f"\n{conclusion.question} {conclusion.verdict}")
        print(textwrap.fill(evidence, TEXT_WIDTH, initial_indent="  ", subsequent_indent="  "))
    _print_measures(comparison.summary)
    if comparison.left_out:
        print("\nLeft out")
    for title, reason in comparison.left_out.items():
        print(f"  {title}: {reason}")


def _print_measures(summary: "pd.DataFrame") -> None:
    width = max(map(len, summary.title), default=0)
    seeds_heading = "  seed SD" if summary.seed_sd.notna().any() else ""
    print(f"\n{'':{width}}  {'value':>6}  {'95% interval':>16}{seeds_heading}")
    for row in summary.itertuples():
        interval = "" if math.isnan(row.low) else f"{row.low:z.3f} to {row.high:z.3f}"
        spread = "" if math.isnan(row.seed_sd) else f"{row.seed_sd:.3f}"
        print(f"{row.title:{width}}  {row.value:z6.3f}  {interval:>16}  {spread:>7}".rstrip())
