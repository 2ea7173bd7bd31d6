"""Whose trials are whose. Merging two people changes every statistic, so where it could happen the user is asked.

The main evidence is that a person normally sees each stimulus once. Repeats under one id suggest several people.
"""

import itertools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from gensearch_core.errors import InputError
from gensearch_study.importing.cells import plain, words_in
from gensearch_study.importing.columns import USUAL_NAMES, two_readings
from gensearch_study.importing.intake import Intake, Session, Source
from gensearch_study.importing.layout import Layout
from gensearch_study.importing.settings import EACH_FILE, JOINER
from gensearch_study.importing.tables import Row, Table
from gensearch_study.trials import Trial

# A column names the participant if it has a word for a person, and otherwise only words for an id.
_PERSON_WORDS = {"participant", "subject", "subj", "observer", "person", "respondent", "user", "worker"}
_PERSON_WORDS |= {"pseudonym", "nickname", "initials"}
_ID_WORDS = {"id", "identifier", "nr", "no", "num", "number", "code", "name", "your", "s", "req"}
# A column with one of these words describes the trial or the course of a session, so it tells no people apart.
_TRIAL_WORDS = {"trial", "trials", "block", "rep", "repeat", "repetition", "cycle", "count", "index", "order", "phase"}
_TRIAL_WORDS |= {"practice", "response", "correct", "acc", "accuracy", "total", "time", "timeout", "timed", "rt"}
# Beside an id, these tell one person's sessions apart. Without one, they may be all that tells people apart.
_SESSION_WORDS = {"session", "run", "day", "visit"}
_MOST_NAMED = 4  # columns in one message


def names_a_person(column: str) -> bool:
    """Say whether a column's name is one for a participant's id, such as `subj` or `Participant code`."""
    words = words_in(column)
    is_spelt_out = bool(words & _PERSON_WORDS) and words <= _PERSON_WORDS | _ID_WORDS
    return is_spelt_out or plain(column) in USUAL_NAMES["observer"]


def observer_column(table: Table, source: Source, *programs_names: str) -> str | None:
    """Return the participant's column: as stated, or else by its name. None means that the file names nobody.

    Args:
        table: The file's rows.
        source: The file.
        programs_names: The program's own names for the column, which come before the usual ones.

    Raises:
        InputError: If no column has a usual name, and two could be meant.
    """
    stated = source.columns.get("observer", "")
    if stated == EACH_FILE:
        return None
    if column := table.find(stated):
        return column
    for name in (*programs_names, *USUAL_NAMES["observer"]):
        if table.values(column := table.find(name)):
            return column
    columns = [name for name in table.header if names_a_person(name) and table.values(name)]
    if len(columns) > 1:
        raise two_readings("observer", *columns[:2])
    return columns[0] if columns else None


def with_joined_observer(table: Table, source: Source) -> Table:
    """Add the column that the user asks for with `observer = "lab + subject"`."""
    stated = source.columns.get("observer", "")
    parts = [table.find(name) for name in stated.split(JOINER)]
    if len(parts) < 2 or not all(parts):
        return table
    for row in table.rows:
        row.cells[stated] = " ".join(filter(None, map(row.get, parts)))
    return Table([stated, *table.header], table.rows)


def observers_of(rows: list[Row], table: Table, used: set[str], column: str | None, source: Source) -> list[str]:
    """Return the participant of each row. A row without an id takes its session's, or else a name from the file.

    Args:
        rows: The trials.
        table: All rows, since one that is no trial may hold the id.
        used: The columns whose meaning is known.
        column: The participant's column, if there is one.
        source: The file.

    Raises:
        InputError: If a row has no id, and its session has several.
    """
    ids: dict[int, set[str]] = defaultdict(set)
    for row in table.rows:
        ids[row.session].update(filter(None, [_id_in(row, column)]))
    is_expected = source.jatos_result or source.is_model or source.columns.get("observer") == EACH_FILE
    if not all(ids.values()) and not is_expected:
        _warn_of_no_id(table, used, len(ids), source)

    file_name = source.jatos_result or source.intake.name_for(source.path)
    session_names = {session: f"{file_name} {number}" for number, session in enumerate(ids, 1)}
    observers = []
    for row in rows:
        if own_id := _id_in(row, column):
            observers.append(own_id)
        elif len(ids[row.session]) > 1:
            raise InputError(f"{row.place}: has no {column}; fill in every row")
        elif ids[row.session]:
            observers.extend(ids[row.session])
        else:
            observers.append(session_names[row.session] if len(ids) > 1 else file_name)
    return observers


def check_no_column_splits(
    rows: list[Row], trials: list[Trial], layout: Layout, used: set[str], column: str | None, source: Source
) -> None:
    """Ask about a column that is not understood and could split one participant's trials among several people.

    Args:
        rows: The rows of the trials.
        trials: What was made of them.
        layout: The file's layout.
        used: The columns whose meaning is known.
        column: The participant's column, if there is one.
        source: The file.

    Raises:
        InputError: With the question, unless the user has stated the participant's column.
    """
    if _is_stated(column, source):
        return
    known_words = _TRIAL_WORDS | _SESSION_WORDS if column else _TRIAL_WORDS
    unknown = [name for name in layout.table.header if name not in used and not words_in(name) & known_words]
    groups: dict[tuple[int, str], list[int]] = defaultdict(list)
    for index, (row, trial) in enumerate(zip(rows, trials, strict=True)):
        groups[row.session, trial.observer].append(index)

    needs_repeats = column is not None or source.is_model
    for indices in groups.values():
        shown = [(trials[index].stimulus, trials[index].level) for index in indices]
        if needs_repeats and len(set(shown)) == len(shown):
            continue
        suspects = []
        for name in unknown:
            split = _Split.of([rows[index].get(name) for index in indices], shown)
            if split and split.could_be_people(needs_repeats, layout.is_hand_made):
                suspects.append(name)
        if suspects:
            raise _question_about(suspects, column)


def note_sessions(rows: list[Row], trials: list[Trial], table: Table, column: str | None, source: Source) -> None:
    """Keep what `check_shared_ids` needs to know of a file. The arguments are those of `check_no_column_splits`."""
    if column is None or source.is_model or _is_stated(column, source):
        return
    label_column = table.find(*sorted(_SESSION_WORDS))
    is_guessed = not names_a_person(column) and not words_in(column) & (_PERSON_WORDS | {"id"})
    for row, trial in zip(rows, trials, strict=True):
        sessions = source.intake.sessions.setdefault(trial.observer, {})
        run = source.jatos_result or (source.path, row.session)
        if run not in sessions:
            sessions[run] = Session(source.at(row), column, is_guessed, row.get(label_column))
        sessions[run].answers.setdefault(trial.stimulus, trial.typed)


def check_shared_ids(intake: Intake) -> None:
    """Ask about an id under which the whole experiment was done twice, and warn of one under which it was begun twice.

    Raises:
        InputError: With the question.
    """
    for observer, sessions in intake.sessions.items():
        longest, *others = sorted(sessions.values(), key=lambda session: -len(session.answers))
        for other in others:
            if other.answers == longest.answers:
                continue  # a copy of the same file
            is_repeat = other.label == longest.label and not other.answers.keys().isdisjoint(longest.answers)
            facts = f'has "{observer:.40}" as its {other.column}, as {longest.place} has'
            advice = f'if they are two people, put observer = "{EACH_FILE}" under [columns] in --settings'
            if other.is_guessed or (is_repeat and len(other.answers) == len(longest.answers)):
                raise InputError(f'{other.place}: {facts}; {advice}, and if one, observer = "{other.column}"')
            if is_repeat:
                intake.note("warning", other.place, f"{facts}, so both count as one participant; {advice}")


def constant_columns(table: Table) -> dict[str, str]:
    """Return the columns that have one and the same value in every row, with that value."""
    constants = {}
    for name in table.header if table.rows else []:
        value = table.rows[0].get(name)
        if value and all(row.get(name) == value for row in table.rows):
            constants[name] = value
    return constants


@dataclass(frozen=True)
class _Split:
    """How a column would divide one participant's trials."""

    is_in_blocks: bool  # the rows of each value follow each other, as when files are pasted together
    has_large_groups: bool  # at least two trials on average
    lessens_repeats: bool
    explains_repeats: bool  # it has just as many values as a stimulus has showings, and leaves no repeat

    @classmethod
    def of(cls, cells: list[str | None], shown: list[tuple[str, str | None]]) -> "_Split | None":
        """None if the column divides nothing, or only numbers the rows."""
        if cells[0] is None:
            return None
        values: list[str] = []
        for cell in cells:
            values.append(cell or values[-1])  # an empty cell stands for the one above, as under merged cells
        group_count = len(set(values))
        if not 1 < group_count < len(values):
            return None
        block_lengths = [len(list(block)) for _, block in itertools.groupby(values)]
        showings = Counter(shown)
        first_showings = len(set(zip(values, shown, strict=True)))
        return cls(
            is_in_blocks=len(block_lengths) == group_count and sum(length == 1 for length in block_lengths) <= 1,
            has_large_groups=2 * group_count <= len(values),
            lessens_repeats=first_showings > len(showings),
            explains_repeats=first_showings == len(values) and group_count == max(showings.values()),
        )

    def could_be_people(self, needs_repeats: bool, is_hand_made: bool) -> bool:
        if self.explains_repeats:
            return True
        if needs_repeats:
            return self.is_in_blocks and self.lessens_repeats
        # Nothing else says who is who, and people may have seen different stimuli.
        if is_hand_made:
            return self.has_large_groups or self.lessens_repeats
        return self.is_in_blocks and self.has_large_groups


def _id_in(row: Row, column: str | None) -> str | None:
    """pandas saves the id 3 as 3.0 if its column has gaps."""
    cell = row.get(column)
    return cell and re.sub(r"^(\d+)\.0$", r"\1", cell)


def _is_stated(column: str | None, source: Source) -> bool:
    stated = source.columns.get("observer", "")
    return stated == EACH_FILE or (column is not None and plain(column) == plain(stated))


def _question_about(suspects: list[str], column: str | None) -> InputError:
    if_so = JOINER.join(filter(None, [column, suspects[0]]))
    return InputError(
        f"{_either(suspects)} may tell participants apart; under [columns] in --settings, "
        f'put observer = "{if_so}" if so, and observer = "{column or EACH_FILE}" if not'
    )


def _warn_of_no_id(table: Table, used: set[str], session_count: int, source: Source) -> None:
    part = "the whole file is" if session_count == 1 else f"each of its {session_count} sessions is"
    warning = f"names no participant, so {part} taken as one"
    first_session = [row for row in table.rows if row.session == table.rows[0].session]
    constants = constant_columns(Table(table.header, first_session))
    candidates = [name for name in constants if name not in used and not _is_programs_own(name)]
    if candidates and len(first_session) > 1:
        warning += f"; if {_either(candidates)} is the participant, name it as observer under [columns] in --settings"
    source.warn(warning)


def _is_programs_own(column: str) -> bool:
    return bool(words_in(column) & _TRIAL_WORDS or re.search("version|framerate|^exp|^date$| of ", column.casefold()))


def _either(columns: list[str]) -> str:
    return " or ".join(f'"{name:.40}"' for name in columns[:_MOST_NAMED])
