"""From a drawing's file, which holds a picture, an SVG or polylines, to a line on the canvas."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS, refuse_other_units
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_JSON_VALUES, MAX_STROKE_POINTS, MAX_SVG_BYTES, MAX_TABLE_BYTES
from gensearch_core.reading.files import blaming, read_bytes
from gensearch_core.reading.pictures import PICTURE_SUFFIXES, load_pixels
from gensearch_core.reading.spreadsheets import TABLE_SUFFIXES
from gensearch_core.reading.svg import render_tracing
from gensearch_core.reading.tables import read_strokes
from gensearch_core.reading.tracings import line_in_picture

DRAWING_SUFFIXES = (*PICTURE_SUFFIXES, *TABLE_SUFFIXES, ".json", ".ndjson", ".svg")

_SVG_SIDE = 4 * CANVAS
_FARTHEST = 100_000  # canvas pixels; a stroke may leave the canvas
_SIMPLIFIED_SIZE = (253, 255)  # Quick, Draw! scales a simplified drawing to 255, and moves it to the origin.
_NOT_POLYLINES = "must be a list of polylines, each a list of (x, y) in canvas pixels"


def read_drawing(path: Path, dots: np.ndarray) -> np.ndarray:
    """Read a drawing's file.

    Args:
        path: A picture, an SVG, or polylines as a table, JSON or one line of Quick, Draw!
        dots: The stimulus's, on the canvas. A picture may show them beneath its lines.

    Returns:
        A boolean canvas of the drawn line.

    Raises:
        InputError: It cannot be read, is too large, or is not in canvas pixels.
    """
    suffix = path.suffix.lower()
    with blaming(path):
        if suffix == ".svg":
            return line_in_picture(render_tracing(read_bytes(path, MAX_SVG_BYTES), _SVG_SIDE), dots, is_exact=True)
        if suffix == ".json":
            polylines = _json_polylines(read_bytes(path, MAX_TABLE_BYTES))
        elif suffix == ".ndjson":
            polylines = _ndjson_polylines(read_bytes(path, MAX_TABLE_BYTES))
        elif suffix in TABLE_SUFFIXES:
            polylines = read_strokes(path)
        else:
            return line_in_picture(load_pixels(path), dots)
        _refuse_another_frame(polylines)
        return line_through(polylines)


def line_through(polylines: Iterable[Any]) -> np.ndarray:
    """Draw polylines one pixel wide.

    Args:
        polylines: Each is a list of (x, y) in canvas pixels. A single one needs no list around it.

    Returns:
        A boolean canvas.

    Raises:
        InputError: They are not polylines.
    """
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    for points in _checked(polylines):
        pixels = np.rint(points).astype(np.int32)
        pixels = np.concatenate([pixels[:1], pixels])  # OpenCV draws nothing for a lone point.
        cv2.polylines(canvas, [pixels], isClosed=False, color=1)
    return canvas > 0


def _refuse_another_frame(polylines: list[np.ndarray]) -> None:
    if not polylines:
        return
    points = np.concatenate(polylines)
    refuse_other_units(points)
    is_off_canvas = ((points < -1) | (points > CANVAS + 1)).any(axis=1)
    if is_off_canvas.mean() > 0.5:
        raise InputError(f"lies mostly off the canvas; x and y must be canvas pixels, from 0 to {CANVAS - 1}")


def _checked(polylines: Iterable[Any]) -> list[np.ndarray]:
    """Each polyline that is not empty, as a float array of (points, 2)."""
    try:
        arrays = [np.asarray(points, float) for points in polylines]
    except (TypeError, ValueError, OverflowError):
        raise InputError(_NOT_POLYLINES) from None
    is_one_polyline = bool(arrays) and all(points.shape == (2,) for points in arrays)
    if is_one_polyline:
        arrays = [np.array(arrays)]
    arrays = [points for points in arrays if points.size]
    if not all(points.shape[1:] == (2,) and (abs(points) < _FARTHEST).all() for points in arrays):
        raise InputError(_NOT_POLYLINES)
    return arrays


def _ndjson_polylines(data: bytes) -> list[np.ndarray]:
    lines = data.strip().count(b"\n") + 1
    if lines > 1:
        raise InputError(f"holds {lines:,} lines, each a drawing; save the one to compare in a file of its own")
    return _json_polylines(data)


def _json_polylines(data: bytes) -> list[np.ndarray]:
    too_large = InputError(f"has over {MAX_STROKE_POINTS:,} points")
    # Each point or stroke opens a bracket, and all other values are counted by their commas.
    if data.count(b"[") + data.count(b"{") > 2 * MAX_STROKE_POINTS or data.count(b",") > MAX_JSON_VALUES:
        raise too_large
    try:
        polylines = _checked(json.loads(data, object_hook=_content_of_object))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}") from None
    if sum(map(len, polylines)) > MAX_STROKE_POINTS:
        raise too_large
    return polylines


def _content_of_object(fields: dict[str, Any]) -> Any:
    """What a JSON object stands for: a point, or the strokes of a drawing."""
    if "drawing" in fields and "strokes" not in fields:
        return _quickdraw_polylines(fields["drawing"])
    if "x" in fields and "y" in fields:
        return [fields["x"], fields["y"]]
    # Any other object is harmless beside the strokes. In their place, this text is refused as no polyline.
    return fields.get("strokes", "no strokes")


def _quickdraw_polylines(strokes: Any) -> list[np.ndarray]:
    """A stroke of Quick, Draw! is a list of x, a list of y and, in the raw form, a list of times."""
    try:
        polylines = _checked([np.array([x, y], float).T for x, y, *_ in strokes])
    except (TypeError, ValueError, OverflowError):
        raise InputError("its drawing must be a list of strokes, each a list of x and a list of y") from None
    if polylines and len(strokes[0]) == 2:
        points = np.concatenate(polylines)
        starts_at_origin = points.min(axis=0).max() <= 1
        if starts_at_origin and _SIMPLIFIED_SIZE[0] <= points.max() <= _SIMPLIFIED_SIZE[1]:
            raise InputError("is a simplified Quick, Draw! drawing, which has lost its place and size; use the raw one")
    return polylines
