"""From a program's rows to trials, with a record of which column was taken for what."""

from collections.abc import Sequence

from gensearch_core.reading.files import blaming
from gensearch_study.importing import participants
from gensearch_study.importing.cells import is_number, number, picture_in, plain
from gensearch_study.importing.choosing import Choice, choose, given
from gensearch_study.importing.columns import named_column, practice_test, stimulus_column, stimulus_in
from gensearch_study.importing.folding import Folding
from gensearch_study.importing.intake import Source
from gensearch_study.importing.layout import Layout, NoTrialsError, Response
from gensearch_study.importing.settings import EACH_FILE, JOINER, Role
from gensearch_study.importing.tables import Row, Table, check_single
from gensearch_study.importing.times import read_times
from gensearch_study.study import Reading
from gensearch_study.trials import Trial

_Columns = dict[Role, str | None]
_FOUND_BY_NAME: tuple[Role, ...] = ("truth", "level", "confidence")


def read_trials(program: str, layout: Layout, source: Source) -> list[Trial]:
    """Make a trial of each row that has a stimulus and is not practice.

    Args:
        program: The name of the program that wrote the file, for the user.
        layout: What that program's reader made of the file.
        source: The file.

    Raises:
        NoTrialsError: If no column names a stimulus.
        InputError: If a cell cannot be read, or the user has to say what a column means.
    """
    # Find the columns that describe a trial, and the rows that count.
    columns = _describing_columns(layout, source)
    counted = Table(layout.table.header, _counted_rows(layout, columns["stimulus"], source))
    if not counted.rows:
        return []
    stimuli = [stimulus_in(cell) for cell in counted.values(columns["stimulus"])]

    # Find the columns in which the participant responded.
    choice = _choose_responses(counted, stimuli, layout, columns["truth"], source)
    answer_columns = [answer.column for answer in choice.answers]
    time_columns = _time_columns(layout, choice, source)
    if not columns["confidence"] and choice.confidence and _holds_numbers(counted, choice.confidence):
        columns["confidence"] = choice.confidence.column
    used = {*filter(None, columns.values()), *answer_columns, *time_columns}
    for column in sorted(used):
        check_single(layout.table, column)
    times, unit = read_times(counted, time_columns, layout.rt_unit, source)
    columns["answer"] = JOINER.join(answer_columns)
    columns["rt"] = JOINER.join(time_columns)
    _record(Reading(program, {role: name for role, name in columns.items() if name}, unit), source)

    # Read each row.
    used.update(response.column for response in layout.responses)
    observers = participants.observers_of(counted.rows, layout.table, used, columns["observer"], source)
    trials = []
    for row, observer, stimulus, time in zip(counted.rows, observers, stimuli, times, strict=True):
        trial = Trial(observer, stimulus, truth=row.get(columns["truth"]), rt=time, source=source.at(row))
        trial.level = _level(row.get(columns["level"]))
        with blaming(row.place):
            trial.confidence = number(row.get(columns["confidence"]), "the confidence")
            trial.drawing = layout.drawing(row, stimulus) if layout.drawing else None
        trial.typed = _typed(row, choice.answers, trial, source)
        trials.append(trial)

    # Make sure that no two people have become one.
    participants.check_no_column_splits(counted.rows, trials, layout, used, columns["observer"], source)
    participants.note_sessions(counted.rows, trials, layout.table, columns["observer"], source)
    return trials


def _describing_columns(layout: Layout, source: Source) -> _Columns:
    """Those that the program's reader has decided, and the rest by their names."""
    columns: _Columns = {role: named_column(layout.table, role, source) for role in _FOUND_BY_NAME}
    columns |= layout.columns
    if "observer" not in columns:
        columns["observer"] = participants.observer_column(layout.table, source)
    columns["stimulus"] = columns.get("stimulus") or stimulus_column(layout.table, source)
    if not columns["stimulus"]:
        raise NoTrialsError("names no stimulus; if it has trials, name the stimulus under [columns] in --settings")
    return columns


def _counted_rows(layout: Layout, stimulus: str | None, source: Source) -> list[Row]:
    table = layout.table
    is_practice = practice_test(table, source)
    cells = table.values(stimulus)
    names_pictures = sum(picture_in(cell) is not None for cell in cells) >= len(cells) / 2
    response_columns = [response.column for response in layout.responses]
    counted = []
    for row in table.rows:
        cell = row.get(stimulus) or ""
        # Among pictures, a mere word with no response is a remark, such as a last row "Total".
        is_mere_word = names_pictures and not picture_in(cell) and not source.intake.knows(cell)
        is_remark = is_mere_word and not row.first(*response_columns)
        if not cell or is_remark:
            source.intake.note("row", source.at(row), "has no stimulus")
        elif is_practice(row):
            source.intake.note("row", source.at(row), "is practice")
        else:
            counted.append(row)
    return counted


def _choose_responses(
    counted: Table, stimuli: list[str], layout: Layout, truth_column: str | None, source: Source
) -> Choice:
    intake = source.intake
    truths = [intake.truth_of(name) or row.get(truth_column) for name, row in zip(stimuli, counted.rows, strict=True)]
    classes = intake.settings.classes or intake.stimuli.class_names or sorted(set(filter(None, truths)))
    fold = Folding(classes, intake.settings.synonyms)
    return choose(counted, layout.responses, source.columns.get("answer", ""), fold, truths)


def _time_columns(layout: Layout, choice: Choice, source: Source) -> list[str]:
    """The first of several options that has any times."""
    options: list[Sequence[str | None]] = [
        source.columns.get("rt", "").split(JOINER),
        [layout.columns.get("rt")],
        [answer.time_column for answer in choice.answers],
        [choice.moving_on.time_column] if choice.moving_on else [],
        [layout.fallback_time_column],
    ]
    for names in options:
        columns = [layout.table.find(name) for name in names if name]
        filled = [column for column in columns if column and layout.table.values(column)]
        if filled:
            return list(dict.fromkeys(filled))
    return []


def _typed(row: Row, answers: list[Response], trial: Trial, source: Source) -> str | None:
    """The answer as it was given: "" if none was, and None if none was asked for."""
    asked = [answer for answer in answers if answer.column in row.cells]
    if asked:
        filled = [answer for answer in asked if row.get(answer.column)]
        return given(row, (filled or asked)[0])
    if not answers:
        return None
    if trial.drawing is None:
        return ""
    source.intake.note("row", trial.source, "no question follows this drawing, so it has no answer to score")
    return None


def _record(reading: Reading, source: Source) -> None:
    """Keep how the file was read, and warn where that is not as the user stated."""
    if source.columns.get("observer") == EACH_FILE:
        reading.columns["observer"] = EACH_FILE
    for role, stated in source.columns.items():
        taken = reading.columns.get(role, "")
        if role != "practice" and not plain(taken).startswith(plain(stated)):
            source.warn(f"has no column {stated}, which the settings name as the {role}")
    if "answer" not in reading.columns:
        source.warn("has no answer column that is known; name it under [columns] in --settings")
    source.intake.readings[str(source.path)] = reading


def _holds_numbers(table: Table, response: Response) -> bool:
    return all(map(is_number, table.values(response.column)))


def _level(text: str | None) -> str | None:
    """11, 11.0 and 11,0 are one level."""
    if text and is_number(text):
        return f"{number(text, 'the level'):g}"
    return text
