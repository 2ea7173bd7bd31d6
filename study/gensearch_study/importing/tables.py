"""Tables of trials as labs save them: finding the header, and which column plays which part."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES
from gensearch_study.importing.settings import ImportSettings

# For each part, the usual names without case and punctuation. The first that a file has is taken.
USUAL_NAMES = {
    "observer": "participant participantid observer subj subject subjectid subjid prolificpid workerid person pid",
    "stimulus": "stimulus imagename image stimulusname stimulusid backgroundimage imagefile item name filename file",
    "answer": "answer objectresponse h1textboxtext response typed resp guess prediction labelname label",
    "truth": "truth category trueclass truelabel correctanswer corrans target",
    "level": "level condition difficulty",
    "rt": "rt rts rtsec rtms responsetime responsetimes responsetimems reactiontime reactiontimes reactiontimems",
    "confidence": "confidence",
    "drawing": "drawing",
    "practice": "practice ispractice",
    "strokes": "strokes",
    "mouse": "mousetrackleftbutton",
}
MISSING = {"", "na", "n/a", "#n/a", "nan", "none", "null", "undefined", "-", "[]"}
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_END = "\0"  # no text file holds it

Row = dict[str, str]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[tuple[str, Row]]  # each with its place in the file
    columns: dict[str, str]  # for each part, its column

    def cell(self, row: Row, part: str) -> str | None:
        """None without such a column, or if the cell says that the value is missing."""
        text = row.get(self.columns.get(part, ""), "")
        return None if text.casefold() in MISSING else text


class NoTrials(InputError):
    """A file as a session leaves it that ended before its first trial."""


def read_table(text: str, settings: ImportSettings) -> Table:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = text.replace("\ufeff", "")  # joined files keep each one's mark
    widest: list[str] = []
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        for _, header in itertools.islice(rows, _HEADER_WITHIN):
            columns = find_columns(header, settings)
            if "strokes" in columns or ("stimulus" in columns and columns.keys() & {"answer", "drawing", "mouse"}):
                return table_of(header, list(_named(rows, header, columns)), settings)
            widest = max(widest, header, key=len)
    from_a_session = {"psychopyversion", "trialtype"} & set(map(plain, widest))
    raise (NoTrials if from_a_session else InputError)(
        f"needs a stimulus and an answer column, and has {', '.join(widest):.150}; "
        "name them under [columns] in a --settings file"
    )


def table_of(header: list[str], rows: list[tuple[str, Row]], settings: ImportSettings) -> Table:
    return Table(header, rows, find_columns(header, settings))


def find_columns(header: Iterable[str], settings: ImportSettings) -> dict[str, str]:
    names = {plain(name): name for name in reversed(list(header)) if name}
    columns = {}
    for part, usual in USUAL_NAMES.items():
        if found := next((names[name] for name in usual.split() if name in names), None):
            columns[part] = found
    # PsychoPy names a column after its component, which the experimenter names freely.
    for part, ending in (("answer", r"\Wtext$"), ("mouse", r"left\W?button$"), ("rt", r"\.rt$")):
        components = [name for name in names.values() if re.search(ending, name.casefold())]
        if len(components) == 1:
            columns.setdefault(part, components[0])
    if "correct" in names and plain(columns.get("answer", "")) == "h1textboxtext":  # the paper's own files
        columns.setdefault("truth", names["correct"])
    for part, stated in settings.columns.items():
        if found := names.get(plain(stated) + ("leftbutton" if part == "mouse" else "")):
            columns[part] = found
    return columns


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def number(text: str | None, what: str) -> float | None:
    """A comma is a decimal mark."""
    if text is None:
        return None
    try:
        value = float(text.strip("[]").replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} must be a number, got {text!r:.40}")
    return value


def seconds(text: str | None, in_ms: bool) -> float | None:
    if in_ms and text and re.fullmatch(r"[1-9]\d{0,2},\d{3}|[1-9]\d?\.\d{3}", text):
        raise InputError(f"the response time {text} ms is ambiguous; save it without a thousands separator")
    value = number(text, "the response time")
    return value / 1000 if value and in_ms else value


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line. A quote that is never closed would swallow the rest, and so the end mark."""
    lines = itertools.chain(io.StringIO(text, newline=None), ["\n", _END])
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for row in reader:
        if row != [_END] and any(cells := [cell.strip() for cell in row]):
            yield line, cells
        line = reader.line_num + 1


def _named(
    rows: Iterator[tuple[int, list[str]]], header: list[str], columns: dict[str, str]
) -> Iterator[tuple[str, Row]]:
    if twice := next((name for name in columns.values() if header.count(name) > 1), None):
        raise InputError(f"has two columns named {twice}; keep one")
    width = max(place for place, name in enumerate(header, 1) if name)
    for line, cells in rows:
        if cells[-1].endswith(_END):
            raise InputError(f"line {line} opens a quote that is never closed; is the file cut off?")
        if any(cells[width:]):
            raise InputError(f"line {line} has more cells than the header; does a cell hold the separator?")
        if cells != header:  # joined files repeat it
            yield f"line {line}", {name: cell for name, cell in zip(header, cells, strict=False) if name}
