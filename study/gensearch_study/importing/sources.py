"""Which reader a file goes to."""

import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.reading.files import blaming
from gensearch_core.reading.pictures import PICTURE_SUFFIXES
from gensearch_study.files import read_text
from gensearch_study.importing.answers import read_answers
from gensearch_study.importing.intake import Intake
from gensearch_study.importing.jspsych import read_jspsych, table_from_json
from gensearch_study.importing.pictures import read_picture
from gensearch_study.importing.psychopy import read_psychopy
from gensearch_study.importing.recorded import read_recorded
from gensearch_study.importing.registration import check_registration
from gensearch_study.importing.tables import NoTrials, Table, read_table
from gensearch_study.task.records import FORMAT
from gensearch_study.trials import Trial

_OUR_FORMAT = re.compile(rf'"format"\s*:\s*"({FORMAT}|gensearch-task)"')
_LONGEST_USUAL_RT = 200  # seconds
_FOLDER_SUFFIXES = (".csv", ".tsv", ".json", *PICTURE_SUFFIXES)


def data_files(paths: list[Path], intake: Intake) -> Iterator[Path]:
    """Each file once. A folder gives its own files, and those of the folders directly inside it."""
    seen = set()
    for path in paths:
        inside = sorted([*path.glob("[!.]*"), *path.glob("[!.]*/[!.]*")]) if path.is_dir() else [path]
        for file in inside:
            if file.resolve() in seen or (file.is_dir() and file.parent == path):
                continue
            seen.add(file.resolve())
            if file.is_dir():
                intake.note("file", file, "is a folder too deep to be searched; name it to have it read")
            elif file != path and file.stat().st_size == 0:
                intake.note("file", file, "is empty")
            elif file == path or file.suffix.lower() in _FOLDER_SUFFIXES:
                yield file
            else:
                intake.note("file", file, "is not a table, JSON or a picture")


def read_file(path: Path, intake: Intake) -> list[Trial]:
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return list(read_picture(path, intake))
    with blaming(path):
        if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError("is a workbook; save it as CSV UTF-8")
        text = read_text(path)
        if "\0" in text:
            raise InputError("is not plain text; save it as UTF-8")
        is_json = path.suffix.lower() == ".json"
        if not (ours := is_json and _OUR_FORMAT.search(text)):
            try:
                return _from_table((table_from_json if is_json else read_table)(text, intake.settings), path, intake)
            except NoTrials as cause:
                intake.note("warning", path, f"is skipped: it {cause}")
                return []
    return list(read_recorded(path, intake)) if ours[1] == FORMAT else []  # or the data folder's own manifest


def _from_table(table: Table, path: Path, intake: Intake) -> list[Trial]:
    reader = read_jspsych if "strokes" in table.columns else read_psychopy if "mouse" in table.columns else read_answers
    if "answer" not in table.columns:
        intake.note("warning", path, "has no answer column that is known; name it under [columns] in --settings")
    if reader is read_answers and sum(name.casefold().endswith(".leftbutton") for name in table.header) > 1:
        intake.note("warning", path, "has several mice; name the one that drew as mouse under [columns] in --settings")
    trials = list(reader(table, path, intake))
    times = [trial.rt for trial in trials if trial.rt]
    if times and statistics.median(times) > _LONGEST_USUAL_RT and not intake.settings.rt_unit:
        intake.note("warning", path, 'its response times are read as seconds; if they are not, set rt_unit = "ms"')
    check_registration(trials, path, intake)
    return trials
