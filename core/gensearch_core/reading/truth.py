"""The truth that a user attaches to a folder of stimuli: names, levels, true dots and outlines.

There are two ways. One is a table, truth.csv, in the folder. The other is the layout of the published Constellations
data set, where `constellations/bag_04s_11.jpg` lies beside `dotted/bag_04s_11.jpg` and `outlines/bag_04s.jpg`. Where
both say something, the table wins. The truth goes into the Constellation, whose dots alone reach a search.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gensearch_core.constellation import Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_NAME_LENGTH, MAX_SET_SIZE
from gensearch_core.making import LEVEL_RANGE
from gensearch_core.outline import covered_dots
from gensearch_core.reading.centres import centres_in
from gensearch_core.reading.crops import cut
from gensearch_core.reading.dots import indices_near
from gensearch_core.reading.drawings import DRAWING_SUFFIXES, read_drawing
from gensearch_core.reading.files import blaming, files_in, subfolders_in, warn_once
from gensearch_core.reading.pictures import PICTURE_SUFFIXES, load_pixels
from gensearch_core.reading.spreadsheets import (
    HEADER_WITHIN,
    SEPARATORS,
    TABLE_SUFFIXES,
    Row,
    number_in,
    plain_text,
    read_lines,
    rows_below,
    split_rows,
)
from gensearch_core.reading.tables import read_points

TRUTH_TABLES = ("truth.csv", "truth.tsv")

_STIMULUS_FOLDER = "constellations"
_DOTTED_FOLDERS = ("dotted",)
_OUTLINE_FOLDERS = ("outline", "outlines")
_STIMULUS_SUFFIXES = (*PICTURE_SUFFIXES, *TABLE_SUFFIXES)
# An object's name, which THINGS numbers if it has two meanings; the photograph's code; and the level.
_PUBLISHED_NAME = re.compile(r"(?P<object>.+?)(?:(?:(?<=[a-z])\d)?_\d+[a-z]?)?_(?P<level>[1-9]\d?)")
# The headings that a truth table may give each column, in lower case and without spaces or underscores.
_HEADINGS = {
    "stimulus": ("stimulus", "file", "filename", "image", "picture"),
    "name": ("truth", "name", "truename", "object", "class"),
    "label": ("label", "truelabel"),
    "level": ("level",),
    "dotted": ("dotted", "truedots"),
    "outline": ("outline", "outlines"),
}
_EMPTY_CELLS = ("", "NA", "NaN", "nan")  # as spreadsheets, R, MATLAB and NumPy write a missing value
_LARGEST_LABEL = 2**31 - 1


class Truth(NamedTuple):
    """What a folder says of one stimulus. What it does not say is None."""

    name: str | None = None
    label: int | None = None
    level: str | None = None
    dotted: Path | None = None  # a picture or table of the true dots alone
    outline: Path | None = None  # a drawing of the object's outline

    def stated(self) -> dict[str, Any]:
        """The fields that are not None."""
        return {field: value for field, value in self._asdict().items() if value is not None}


def truth_in_name(name: str) -> Truth | None:
    """Take the object and the level from a name of the form OBJECT_LEVEL.

    Args:
        name: A stimulus's name, without a folder or suffix.

    Returns:
        Its `name` and `level`, or None if it does not end in a possible level.

    Example:
        >>> truth = truth_in_name("toilet_paper_02s_11")
        >>> truth.name, truth.level
        ('toilet paper', '11')
    """
    parts = _PUBLISHED_NAME.fullmatch(name)
    if not parts or not LEVEL_RANGE[0] <= int(parts["level"]) <= LEVEL_RANGE[1]:
        return None
    return Truth(name=parts["object"].replace("_", " "), level=parts["level"])


def published_folders(root: Path) -> list[Path]:
    """Find the folders of stimuli in a data set of the published layout, which may have a folder for each object."""
    own = _subfolder_named(root, (_STIMULUS_FOLDER,))
    if own:
        return [own]
    of_objects = (_subfolder_named(folder, (_STIMULUS_FOLDER,)) for folder in subfolders_in(root))
    return [folder for folder in of_objects if folder]


class FolderTruth:
    """All that one folder says of its stimuli.

    Args:
        folder: The folder that holds the stimuli.

    Raises:
        InputError: Its truth table cannot be read.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_layout = _truths_in_layout(folder)
        self._by_table: dict[str, Truth] = {}
        tables = sorted(path for path in folder.iterdir() if path.name.lower() in TRUTH_TABLES)
        if len(tables) > 1:
            raise InputError(f"has both {tables[0].name} and {tables[1].name}; keep one")
        self._table = tables[0] if tables else None
        if self._table:
            with blaming(self._table.name):
                self._by_table = _truths_in_table(self._table)
        self._files_of_truth = {path for truth in self._by_table.values() for path in (truth.dotted, truth.outline)}

    def holds_truth(self, path: Path) -> bool:
        """Whether a file of the folder is the table or one that it names, and so is no stimulus."""
        return path == self._table or (path in self._files_of_truth and _key(path.stem) not in self._by_table)

    def attach(self, item: Constellation) -> Constellation:
        """Give one of the folder's constellations its truth.

        Raises:
            InputError: A file of its true dots or outline cannot be read, or does not fit it.
        """
        key = _key(item.name)
        # What `gensearch make` recorded is exact, and a name such as mnist_level11_7 holds no level.
        truth = self._by_layout.get(key, Truth()) if item.true_dots is None else Truth()
        truth = truth._replace(**self._by_table.get(key, Truth()).stated())
        if truth.name is not None or truth.label is not None:
            item = replace(item, true_name=truth.name, true_label=truth.label)
        if truth.level is not None:
            item = replace(item, level=truth.level)
        if truth.dotted:
            with blaming(truth.dotted):
                places = _true_places(truth.dotted, item.frame)
            return replace(item, true_dots=indices_near(item.places, places, f"in {truth.dotted}"))
        if truth.outline:
            return replace(item, true_dots=covered_dots(read_drawing(truth.outline, item.dots), item.dots))
        return item

    def warn_of_gaps(self, names: list[str]) -> None:
        """Warn if the table and the folder's stimuli, which have these names, do not match up."""
        if self._table is None:
            return
        unlisted = [name for name in names if _key(name) not in self._by_table]
        if unlisted:
            warn_once(f"{self._table}: has no row for {len(unlisted):,} of the stimuli, such as {unlisted[0]!r:.70}")
        absent = sorted(self._by_table.keys() - set(map(_key, names)))
        if absent:
            warn_once(f"{self._table}: lists {len(absent):,} that the folder lacks, such as {absent[0]!r:.70}")


def _key(name: str) -> str:
    """What stimuli are matched by. A Mac spells the accents of a file's name in another way than a spreadsheet."""
    return plain_text(name).casefold()


def _true_places(dotted: Path, frame: Frame) -> np.ndarray:
    """The places on the canvas of the dots in a noise-free file. `frame` is where the stimulus lies in its own."""
    if dotted.suffix.lower() in TABLE_SUFFIXES:
        return frame.to_canvas(read_points(dotted)[0])
    pixels = load_pixels(dotted)
    height, width = pixels.shape[:2]
    # If the stimulus is only a part of its picture, the same part of this one is meant. Otherwise the sizes may differ.
    is_part = frame.left > 0 or frame.top > 0 or frame.width * height != frame.height * width
    if is_part and frame.left + frame.width <= width and frame.top + frame.height <= height:
        pixels = cut(pixels, frame)
        height, width = pixels.shape[:2]
    return Frame(width, height).to_canvas(centres_in(pixels))


def _truths_in_layout(folder: Path) -> dict[str, Truth]:
    """Each stimulus's truth, by its key. It is empty unless the folder is in the published layout."""
    folder = folder.resolve()
    if folder.name.lower() != _STIMULUS_FOLDER:
        return {}
    dotted = _files_by_name(_subfolder_named(folder.parent, _DOTTED_FOLDERS), _STIMULUS_SUFFIXES)
    outlines = _files_by_name(_subfolder_named(folder.parent, _OUTLINE_FOLDERS), DRAWING_SUFFIXES)
    if not dotted and not outlines:
        return {}

    stimuli = [path for path in files_in(folder, _STIMULUS_SUFFIXES) if path.name.lower() not in TRUTH_TABLES]
    in_names = {_key(path.stem): truth_in_name(path.stem) for path in stimuli}
    # In stim_1, stim_2, ... stim_11 the numbers are no levels, which shows in the ones that cannot be.
    are_all_named = all(in_names.values())
    truths = {}
    for key, in_name in in_names.items():
        outline_of_object = outlines.get(key.rpartition("_")[0])
        truth = in_name if in_name and (are_all_named or outline_of_object) else Truth()
        truths[key] = truth._replace(dotted=dotted.get(key), outline=outlines.get(key, outline_of_object))
    return truths


def _subfolder_named(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((path for path in subfolders_in(folder) if path.name.lower() in names), None)


def _files_by_name(folder: Path | None, suffixes: tuple[str, ...]) -> dict[str, Path]:
    return {_key(path.stem): path for path in files_in(folder, suffixes)} if folder else {}


def _truths_in_table(path: Path) -> dict[str, Truth]:
    """Each listed stimulus's truth, by its key."""
    lines = read_lines(path)
    header, separator, columns = _find_header(lines)
    unused = [heading for column, heading in enumerate(header.cells) if heading and column not in columns.values()]
    if unused:
        warn_once(f"{path}: these columns are not used: {', '.join(unused):.100}")

    truths: dict[str, Truth] = {}
    for row in rows_below(header, lines, separator):
        with blaming(f"line {row.line}"):
            if any(row.cells[len(header.cells) :]):
                raise InputError("has more cells than the header")
            cells = {role: row.cell(column) for role, column in columns.items() if row.cell(column) not in _EMPTY_CELLS}
            if "stimulus" not in cells:
                raise InputError("names no stimulus")
            truth = _truth_in_cells(cells, path.parent)
            if truths.setdefault(_key_in_cell(cells["stimulus"]), truth) != truth:
                raise InputError(f"says something else of {cells['stimulus']!r:.70} than an earlier line")
        if len(truths) > MAX_SET_SIZE:
            raise InputError(f"lists over {MAX_SET_SIZE:,} stimuli")
    return truths


def _find_header(lines: list[str]) -> tuple[Row, str, dict[str, int]]:
    """The header's row, the table's separator, and the column that has each role."""
    role_of = {heading: role for role, headings in _HEADINGS.items() for heading in headings}
    for separator in SEPARATORS.strip(" "):  # Names may hold spaces.
        for row in split_rows(lines[:HEADER_WITHIN], separator):
            roles = [role_of.get(re.sub(r"[\s_.-]", "", cell.lower())) for cell in row.cells]
            columns = {role: column for column, role in enumerate(roles) if role}
            if "stimulus" not in columns or len(columns) < 2:
                continue
            for role in columns:
                rivals = [cell for cell, its_role in zip(row.cells, roles, strict=True) if its_role == role]
                if len(rivals) > 1:
                    raise InputError(f"the columns {rivals[0]} and {rivals[1]} mean the same; keep one")
            return row, separator, columns
    raise InputError("needs a column named stimulus, and one or more of truth, label, level, dotted and outline")


def _key_in_cell(cell: str) -> str:
    """A stimulus's key, from a cell that may add a folder and a suffix."""
    name = _key(re.split(r"[/\\]", cell)[-1])
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in _STIMULUS_SUFFIXES else name


def _truth_in_cells(cells: dict[str, str], folder: Path) -> Truth:
    """From one row's cells that are not empty, by their roles."""
    name = _tidied(cells.get("name"))
    label = _tidied(cells.get("label"))
    number = None
    if label is not None and label.isdecimal() and number_in(label) <= _LARGEST_LABEL:
        number = int(label)
    elif label not in (None, "-1"):
        if name is not None:
            raise InputError(f"label must be a class's number, got {label!r:.40}")
        name = label
    files = {role: folder / cells[role].replace("\\", "/") for role in ("dotted", "outline") if role in cells}
    return Truth(name, number, _tidied(cells.get("level")), **files)


def _tidied(cell: str | None) -> str | None:
    """A spreadsheet may write the whole number 7 as 7.0 or 7,00."""
    if cell is None:
        return None
    if len(cell) > MAX_NAME_LENGTH:
        raise InputError(f"has a cell of {len(cell):,} characters; the limit is {MAX_NAME_LENGTH:,}")
    text = plain_text(cell)
    whole = re.fullmatch(r"(-?\d+)[.,]0+", text)
    return whole[1] if whole else text
