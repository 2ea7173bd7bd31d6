"""Reads line drawings with their classes, from files of Google's Quick, Draw! or from a folder of pictures and SVGs."""

import gzip
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.imaging import rescaled
from gensearch_core.limits import MAX_STROKE_POINTS
from gensearch_core.reading.files import blaming, is_hidden
from gensearch_core.reading.objects import OBJECT_SUFFIXES, load_object, object_ink, split_folders

Strokes = list[np.ndarray]  # Each is float32 (points, 2), as x and y.

MOST_OF_A_CLASS = 1_000  # Further drawings of a class are passed over.
MOST_CLASSES = 2_000
LONGEST_LINE = 2**22  # bytes
MOST_EMPTY_LINES = 1_000_000  # in one file
MOST_STROKES = 5_000  # of one drawing

_FARTHEST = 1e6  # of a coordinate
_PICTURE_SIDE = 320
_INKED = 0.3  # of the strongest ink
_SHORTEST_BORDER = 12  # pixels; a shorter one runs around a speck


def read_drawings(source: Path) -> list[tuple[str, Strokes]]:
    """Read drawings to make a model of.

    Args:
        source: An .ndjson file of Quick, Draw!, which may be gzipped, or a folder of such files, pictures and SVGs.
            A picture's class is the name of its subfolder, or else its own. Of a folder that is split into train and
            test, only train is read.

    Returns:
        Each drawing's class and strokes.

    Raises:
        InputError: A file cannot be read, or there are no drawings or too many classes.
    """
    drawings = []
    counts: Counter[str] = Counter()
    for word, strokes in _in_folder(source) if source.is_dir() else _in_ndjson(source):
        counts[word] += 1
        if len(counts) > MOST_CLASSES:
            raise InputError(
                f"{source}: has more than {MOST_CLASSES:,} classes; put each class's pictures in a subfolder"
            )
        if counts[word] <= MOST_OF_A_CLASS:
            drawings.append((word, strokes))
    if not drawings:
        raise InputError(f"{source}: holds no drawings; it must be a Quick, Draw! .ndjson file or a folder of pictures")
    return drawings


def _in_folder(folder: Path) -> Iterator[tuple[str, Strokes]]:
    folder = split_folders(folder).get("train", folder)
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if not path.is_file() or any(map(is_hidden, parts)):
            continue
        if path.suffix.lower() in OBJECT_SUFFIXES:
            word = parts[0] if len(parts) > 1 else path.stem
            yield word, _strokes_in_picture(path)
        elif path.name.lower().endswith((".ndjson", ".ndjson.gz")):
            yield from _in_ndjson(path)


def _strokes_in_picture(path: Path) -> Strokes:
    """The borders of the ink, which run along both sides of a line and around a solid shape."""
    with blaming(path):
        ink = object_ink(load_object(path))
        ink = rescaled(ink, _PICTURE_SIDE / max(ink.shape))
        inked = np.pad(ink > _INKED * ink.max(), 1)
        contours, _ = cv2.findContours(inked.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        borders = [contour[:, 0] for contour in contours if len(contour) >= _SHORTEST_BORDER]
        if not borders:
            raise InputError("is blank")
    return [np.vstack([border, border[:1]]).astype(np.float32) for border in borders]


def _in_ndjson(path: Path) -> Iterator[tuple[str, Strokes]]:
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    with blaming(path), open_file(path, "rb") as file:
        empty_lines = 0
        try:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), b""), 1):
                if len(line) == LONGEST_LINE:
                    raise InputError(f"line {number}: is longer than {LONGEST_LINE // 2**20} MiB")
                if line.strip():
                    yield _parse_line(line, number)
                else:
                    empty_lines += 1
                if empty_lines > MOST_EMPTY_LINES:
                    raise InputError(f"has over {MOST_EMPTY_LINES:,} empty lines")
        except (EOFError, zlib.error):
            raise InputError("is cut off or damaged") from None


def _parse_line(line: bytes, number: int) -> tuple[str, Strokes]:
    # A stroke is a list of up to three lists, which hold its x, its y and its times.
    if line.count(b"[") > 4 * MOST_STROKES or line.count(b",") > 3 * MAX_STROKE_POINTS:
        raise InputError(f"line {number}: has over {MOST_STROKES:,} strokes or {MAX_STROKE_POINTS:,} points")
    malformed = InputError(
        f'line {number}: must be JSON with a "word" and a "drawing", whose strokes are [[x, ...], [y, ...]]'
    )
    try:
        row = json.loads(line)
        word = str(row["word"]).strip()
        strokes = [np.array(stroke[:2], np.float32).T for stroke in row["drawing"]]
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError):
        raise malformed from None
    if not word or not strokes or not all(map(_is_stroke, strokes)):
        raise malformed
    return word, strokes


def _is_stroke(points: np.ndarray) -> bool:
    return points.shape[1:] == (2,) and len(points) > 0 and bool(abs(points).max() < _FARTHEST)
