"""One reader for each program that labs run studies with.

Each module has `wrote`, which knows its program's files by their columns, and `read`, which makes a `Layout` of them.
To add a program, write those two, as `opensesame.py` does, and list them here. JATOS only stores what another program
wrote, so `jatos.py` finds files and reads none.
"""

from collections.abc import Callable
from typing import NamedTuple

from gensearch_study.importing.intake import Source
from gensearch_study.importing.layout import Layout
from gensearch_study.importing.programs import gorilla, jspsych, labjs, opensesame, plain, psychopy
from gensearch_study.importing.tables import Table


class Program(NamedTuple):
    """A program's name for the user, and its reader."""

    name: str
    read: Callable[[Table, Source], Layout]


_PROGRAMS = (
    (gorilla.wrote, Program("Gorilla", gorilla.read)),
    (opensesame.wrote, Program("OpenSesame", opensesame.read)),
    (labjs.wrote, Program("lab.js", labjs.read)),
    (jspsych.wrote, Program("jsPsych", jspsych.read)),
    (psychopy.wrote, Program("PsychoPy", psychopy.read)),
)


def program_of(table: Table, source: Source) -> Program | None:
    """Return the first program that could have written a table, or None if the table holds no trials."""
    for wrote, program in _PROGRAMS:
        if wrote(table):
            return program
    if plain.has_trials(table, source):
        return Program("a plain table", plain.read)
    return None
