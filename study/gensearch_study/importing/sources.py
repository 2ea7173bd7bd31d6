"""Which files hold trials, and which reader each goes to."""

import re
from collections.abc import Iterator
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.reading.drawings import read_drawing
from gensearch_core.reading.files import blaming
from gensearch_core.reading.pictures import PICTURE_SUFFIXES
from gensearch_study.files import as_text, read_text
from gensearch_study.importing.intake import Intake, Source
from gensearch_study.importing.json_tables import read_json
from gensearch_study.importing.layout import NoTrialsError
from gensearch_study.importing.participants import with_joined_observer
from gensearch_study.importing.programs import jatos, program_of
from gensearch_study.importing.recorded import read_recorded
from gensearch_study.importing.registration import check_registration
from gensearch_study.importing.rows import read_trials
from gensearch_study.importing.tables import NoHeaderError, Table, read_csv
from gensearch_study.task import folder, records
from gensearch_study.trials import Trial

_OUR_FORMAT = re.compile(rf'"format"\s*:\s*"({records.FORMAT}|{folder.FORMAT})"')
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*[\[{]|\{\s*")')
_SUFFIXES_READ_IN_FOLDERS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".jrzip", *PICTURE_SUFFIXES)
_NEEDED = "a stimulus and an answer column, or their names under [columns] in --settings"


def data_files(paths: list[Path], intake: Intake) -> Iterator[Path]:
    """Yield each file once. A folder gives its own files, and those of the folders directly inside it."""
    seen = set()
    for path in paths:
        is_folder = path.is_dir()
        for file in _contents(path) if is_folder else [path]:
            if file.resolve() in seen:
                continue
            seen.add(file.resolve())
            if not is_folder:
                yield file
            elif file.is_dir():
                intake.note("file", file, "is a folder too deep to be searched; name it to have it read")
            elif file.stat().st_size == 0:
                intake.note("file", file, "is empty")
            elif file.suffix.lower() in _SUFFIXES_READ_IN_FOLDERS:
                yield file
            elif file.suffix.lower() != ".toml":  # the settings may lie beside the data
                intake.note("file", file, "is not a table, JSON or a picture")


def read_file(path: Path, intake: Intake) -> list[Trial]:
    """Read the trials in a file of any format.

    Raises:
        InputError: In one line that names the file.
    """
    suffix = path.suffix.lower()
    if suffix in PICTURE_SUFFIXES:
        return _from_picture(path, intake)
    with blaming(path):
        if suffix in (".xlsx", ".xls", ".ods"):
            raise InputError("is a workbook; save it as CSV UTF-8")
        if suffix in jatos.ARCHIVE_SUFFIXES:
            return _from_archive(path, intake)
        text = read_text(path)
        our_format = _OUR_FORMAT.search(text) if suffix == ".json" else None
        if not our_format:
            return _from_text(text, Source(path, intake, jatos.result_of(path)))
    if our_format[1] == folder.FORMAT:
        return []
    return read_recorded(path, intake)


def _contents(directory: Path) -> list[Path]:
    if results := jatos.unpacked_results(directory):
        return results
    own_files = [path for path in directory.glob("[!.]*") if not path.is_dir()]
    return sorted([*own_files, *directory.glob("[!.]*/[!.]*")])


def _from_picture(path: Path, intake: Intake) -> list[Trial]:
    """A drawing, named PARTICIPANT/STIMULUS.png or PARTICIPANT_STIMULUS.png."""
    readings = [(path.absolute().parent.name, path.stem)]
    for gap in re.finditer(r"[-_ .]+", path.stem):
        readings.append((path.stem[: gap.start()], path.stem[gap.end() :]))
    for observer, name in readings:
        if stimulus := intake.stimuli.find(name):
            return [Trial(observer, stimulus.name, drawing=read_drawing(path, stimulus.dots), source=str(path))]
    intake.note("stimulus", path, "the picture's name ends in no stimulus whose dots are known")
    return []


def _from_archive(archive: Path, intake: Intake) -> list[Trial]:
    trials = []
    for path, data in jatos.archived_results(archive):
        with blaming(path.relative_to(archive)):
            trials += _from_text(as_text(data), Source(path, intake, jatos.result_of(path)))
    return trials


def _from_text(text: str, source: Source) -> list[Trial]:
    try:
        table = with_joined_observer(_as_table(text, source), source)
        program = program_of(table, source)
        if program is None:
            raise NoHeaderError(f"needs {_NEEDED}, and has {', '.join(table.header):.150}")
        trials = read_trials(program.name, program.read(table, source), source)
    except NoTrialsError as cause:
        source.warn(f"is skipped: it {cause}")
        return []
    except NoHeaderError as cause:
        if source.path.suffix.lower() != ".txt":
            raise
        source.intake.note("file", source.path, str(cause))  # such as a README, or a consent form's data
        return []
    check_registration(trials, source)
    return trials


def _as_table(text: str, source: Source) -> Table:
    if "\0" in text:
        raise InputError("is not plain text; save it as UTF-8")
    if source.path.suffix.lower() in (".json", ".jsonl") or _STARTS_AS_JSON.match(text):
        table = read_json(text, source.warn)
        if not table.rows:
            raise NoTrialsError("holds no entry")
        return table
    return read_csv(text, lambda header: program_of(header, source) is not None, _NEEDED)
