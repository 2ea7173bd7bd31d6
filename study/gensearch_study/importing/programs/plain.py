"""A table that someone laid out, with one row for each trial. model-vs-human's files are of this kind."""

from gensearch_core.reading.drawings import read_drawing
from gensearch_study.importing.columns import USUAL_NAMES, named_column
from gensearch_study.importing.intake import Source
from gensearch_study.importing.layout import Layout, Response
from gensearch_study.importing.tables import Row, Table
from gensearch_study.trials import Drawing


def has_trials(table: Table, source: Source) -> bool:
    """Say whether a table has a column for the stimulus, and one for an answer or a drawing."""
    response = named_column(table, "answer", source) or named_column(table, "drawing", source)
    return bool(response and named_column(table, "stimulus", source))


def read(table: Table, source: Source) -> Layout:
    """Take the columns by their names. A drawing's cell holds its path, from the table's folder."""
    # Beside a `response`, an `answer` is as often the key as what was answered, so both are candidates.
    answers = [table.find("answer"), table.find("response")]
    if not all(answers):
        answers = [table.find(*USUAL_NAMES["answer"])]
    responses = [Response(column, "typed") for column in answers if column]
    source.intake.offered.update(table.values(table.find("object_response")))  # model-vs-human's buttons
    drawing_column = named_column(table, "drawing", source)

    def drawing(row: Row, stimulus_name: str) -> Drawing | None:
        file = row.get(drawing_column)
        if file is None:
            return None
        stimulus = source.intake.stimuli.find(stimulus_name)
        if stimulus is None:
            source.intake.note("stimulus", source.at(row), f"{file} is not read without the dots; give --stimuli")
            return None
        return read_drawing(source.path.parent / file.replace("\\", "/"), stimulus.dots)

    time_column = named_column(table, "rt", source)
    return Layout(table, responses, {"rt": time_column, "drawing": drawing_column}, drawing=drawing, is_hand_made=True)
