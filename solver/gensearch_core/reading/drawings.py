"""From a drawing, as a picture or as polylines, to a line on the canvas."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS, Frame
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_TABLE_BYTES
from gensearch_core.reading.files import blaming, read_bytes
from gensearch_core.reading.pictures import fitted, ink_of, load_pixels, rescaled
from gensearch_core.reading.tables import TABLE_SUFFIXES, read_points

_FAINTEST = 0.25  # of the strongest ink
_FARTHEST = 100_000  # canvas pixels; a stroke may leave the canvas
_FORM = "must be a list of polylines, each a list of (x, y) in canvas pixels"


def read_drawing(path: Path, dots: np.ndarray) -> np.ndarray:
    """A boolean canvas. `dots` are the stimulus's, which a picture may show beneath its lines."""
    with blaming(path):
        if path.suffix.lower() == ".json":
            polylines = _json_polylines(path)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            rows = zip(*read_points(path), strict=True)
            polylines = [
                np.array([point for point, _ in run]) for _, run in itertools.groupby(rows, lambda row: row[1])
            ]
        else:
            return line_in_picture(load_pixels(path), dots)
        if polylines and (abs(np.concatenate(polylines) - CANVAS / 2) > CANVAS / 2 + 1).any(axis=1).mean() > 0.5:
            raise InputError(f"lies mostly off the canvas; x and y must be canvas pixels, from 0 to {CANVAS - 1}")
        return line_through(polylines)


def line_through(polylines: Iterable[Any]) -> np.ndarray:
    """A boolean canvas with the polylines drawn one pixel wide."""
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    for points in _checked(polylines):
        whole = np.rint(points).astype(np.int32)
        cv2.polylines(canvas, [np.concatenate([whole[:1], whole])], False, 1)  # so that a lone point is drawn too
    return canvas > 0


def _checked(polylines: Iterable[Any]) -> list[np.ndarray]:
    try:
        arrays = [np.asarray(points, float) for points in polylines]
    except (TypeError, ValueError, OverflowError):
        raise InputError(_FORM) from None
    if arrays and all(points.shape == (2,) for points in arrays):  # one polyline, without a list around it
        arrays = [np.array(arrays)]
    arrays = [points for points in arrays if points.size]
    if not all(points.shape[1:] == (2,) and (abs(points) < _FARTHEST).all() for points in arrays):
        raise InputError(_FORM)
    return arrays


def _json_polylines(path: Path) -> list[np.ndarray]:
    def unwrapped(fields: dict[str, Any]) -> Any:
        return [fields["x"], fields["y"]] if {"x", "y"} <= fields.keys() else fields.get("strokes", "no strokes")

    data = read_bytes(path, MAX_TABLE_BYTES)
    try:
        polylines = json.loads(data, object_hook=unwrapped)
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}") from None
    return _checked(polylines)


def line_in_picture(pixels: np.ndarray, dots: np.ndarray) -> np.ndarray:
    ink = ink_of(pixels)
    if not ink.any():
        return np.zeros((CANVAS, CANVAS), bool)
    zoom = int(np.clip(round(max(ink.shape) / CANVAS), 1, 8))
    marks = (ink > _FAINTEST * ink.max()).astype(np.float32)
    if marks.mean() > 0.45:
        raise InputError("is not a drawing: it shows a photograph or a margin, not lines on a plain ground")
    ink = fitted(ink * marks / ink.max(), zoom * CANVAS)
    centres = Frame(*ink.shape).to_file(dots)
    columns, rows = np.rint(centres).astype(int).T
    if (ink[rows, columns] > 0).mean() > 0.9:  # hardly a line touches every dot, so the stimulus is in the picture
        ink = _without_dots(ink, centres, zoom)
    # A pixel is on the line if it has half the ink of its best neighbour, so a thin line stays and a soft one is thin.
    ink = rescaled(ink, 1 / zoom)
    return (ink > 0) & (ink >= cv2.dilate(ink, np.ones((3, 3), np.uint8)) / 2)


def _without_dots(ink: np.ndarray, centres: np.ndarray, zoom: int) -> np.ndarray:
    """Erase every dot, then mend the line where it ran through one."""
    count, labels = cv2.connectedComponents((ink > 0).view(np.uint8))
    seeds = np.rint(centres).astype(int)
    elsewhere = np.ones(ink.shape, np.uint8)
    elsewhere[seeds[:, 1], seeds[:, 0]] = 0
    distance = cv2.distanceTransform(elsewhere, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    reach = np.zeros(count, np.float32)  # how far each blob strays from the dots
    np.maximum.at(reach, labels[labels > 0], distance[labels > 0])
    of_dots = reach[labels[seeds[:, 1], seeds[:, 0]]]
    lone = of_dots[of_dots < 6 * zoom]
    radius = float(np.median(lone)) + (0.01 if zoom == 1 else zoom / 4) if len(lone) else 1.2 * zoom

    specks = np.bincount(labels.ravel()) < 4 * zoom  # JPEG's ringing
    line = np.where((labels > 0) & ~((reach <= radius + 1.5 * zoom) | specks)[labels] & (distance > radius), ink, 0)
    rim = np.argwhere((line > 0) & (distance <= radius + 1.5))[:, ::-1].astype(np.int32)
    mended = np.zeros(ink.shape, np.uint8)
    for seed in seeds:
        ends = rim[np.hypot(*(rim - seed).T) <= radius + 1.5]
        if len(ends):
            cv2.fillConvexPoly(mended, cv2.convexHull(ends), 1)
    if mended.any():
        line = np.maximum(line, np.minimum(ink * mended, np.median(line[line > 0])))
    return line
