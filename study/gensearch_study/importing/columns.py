"""Finding the columns that the experimenter named: the stimulus, the truth, the practice flag and so on."""

import re
from collections.abc import Callable

from gensearch_core.errors import InputError
from gensearch_study.importing.cells import FALSE, picture_in, plain
from gensearch_study.importing.intake import Source
from gensearch_study.importing.settings import Role
from gensearch_study.importing.tables import Row, Table
from gensearch_study.stimuli import stimulus_name

# For each role, the usual names without case and punctuation. The first that a file has is taken.
_USUAL_NAMES: dict[Role, str] = {
    "observer": "participant participantid observer subj subject subjectid subjid subjectnr prolificpid workerid "
    "person pid",
    "stimulus": "stimulus imagename image stimulusname stimulusid backgroundimage imagefile stim img picture item name "
    "filename file",
    "answer": "answer objectresponse response typed resp guess prediction labelname label",
    "truth": "truth category trueclass truelabel correctanswer corrans correctresponse target",
    "level": "level condition difficulty",
    "rt": "rt rts rtsec rtms responsetime responsetimes responsetimems reactiontime reactiontimes reactiontimems",
    "confidence": "confidence",
    "drawing": "drawing",
    "practice": "practice ispractice",
}
USUAL_NAMES = {role: names.split() for role, names in _USUAL_NAMES.items()}

_LONGEST_NAME = 2_000  # characters of a cell that names a stimulus; longer ones hold data
_LOOP_COUNTERS = ("thisn", "thisrepn", "thistrialn")  # PsychoPy's, after the loop's name
_PRACTICE_LOOP = re.compile("practi[cs]e|^prac")
_PHASE_COLUMN = re.compile(r"(spreadsheet|trial|test|exp)?(phase|block|task|part|stage|display)(type|name)?|trialtype")
# Such as "prac" or "digit_practice", but not "post_practice".
_PRACTICE_PHASE = re.compile(r"prac(ti[cs]e|(?![a-z]))|(?!post|after|no)[a-z]+[\W_]?practi[cs]e$")

_Names = dict[int, str]  # the stimulus that a column names in each row, by the row's index


def named_column(table: Table, role: Role, source: Source) -> str | None:
    """Return the column that the user stated for a role, or else one with a usual name, or else None."""
    return table.find(source.columns.get(role, ""), *USUAL_NAMES.get(role, []))


def stimulus_in(cell: str) -> str:
    """Return the name of the stimulus in a cell, which may hold a name, a path, an address or HTML."""
    return stimulus_name(picture_in(cell) or cell)


def stimulus_column(table: Table, source: Source) -> str | None:
    """Return the stated column; or else one that names known stimuli, or pictures; or else one with a usual name.

    Raises:
        InputError: If two columns name as many stimuli, and disagree.
    """
    if stated := table.find(source.columns.get("stimulus", "")):
        return stated
    usual = [column for name in USUAL_NAMES["stimulus"] if (column := table.find(name))]

    pictures: dict[str, _Names] = {}
    known: dict[str, _Names] = {}
    for column in table.header:
        pictures[column] = {}
        known[column] = {}
        for index, row in enumerate(table.rows):
            cell = row.get(column)
            if not cell or len(cell) > _LONGEST_NAME:
                continue
            name = cell
            if picture := picture_in(cell):
                name = stimulus_name(picture)
                pictures[column][index] = name
            elif cell.isdecimal() and column not in usual:
                continue  # a stimulus may be called 7, but a column of sevens is rather an answer
            if source.intake.knows(name):
                known[column][index] = name

    found = _naming_most(known, usual) or _naming_most(pictures, usual)
    not_html = (column for column in usual if not all("<" in cell for cell in table.values(column)))
    return found or next(not_html, None)


def practice_test(table: Table, source: Source) -> Callable[[Row], bool]:
    """Return a test of whether a row is practice: by its flag, by its phase, or by a PsychoPy loop so named."""
    flag = named_column(table, "practice", source) or table.find("Spreadsheet: practice")
    counters = [name for name in table.header if plain(name).endswith(_LOOP_COUNTERS)]
    practice_counters = [name for name in counters if _PRACTICE_LOOP.search(plain(name))]
    phases = [name for name in table.header if _PHASE_COLUMN.fullmatch(plain(name))]

    def is_practice(row: Row) -> bool:
        is_flagged = (row.get(flag) or "false").casefold() not in FALSE
        is_in_loop = row.first(*practice_counters) is not None
        is_in_phase = any(_PRACTICE_PHASE.match((row.get(phase) or "").casefold()) for phase in phases)
        return is_flagged or is_in_loop or is_in_phase

    return is_practice


def two_readings(role: str, one: str, other: str) -> InputError:
    """Return the error that asks the user which of two columns plays a role."""
    return InputError(f'the {role} may be "{one}" or "{other}"; name one as {role} under [columns] in --settings')


def _naming_most(names: dict[str, _Names], usual: list[str]) -> str | None:
    """The column that names the most different stimuli. Among equals, a usual name wins, and then more rows."""
    counts = {column: len(set(named.values())) for column, named in names.items()}
    most = max(counts.values(), default=0)
    if most == 0:
        return None
    equals = [column for column, count in counts.items() if count == most]
    best, *others = sorted(equals, key=lambda column: (column not in usual, -len(names[column])))
    for other in others:
        disagrees = any(names[best].get(index, name) != name for index, name in names[other].items())
        if disagrees and plain(best) != "stimulus":
            raise two_readings("stimulus", best, other)
    return best
