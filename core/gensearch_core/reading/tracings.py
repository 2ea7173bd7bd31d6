"""Finds the line in a picture of a drawing. It may have been traced over the stimulus, whose dots are no part of it.

The work is done on an enlarged canvas, with `zoom` pixels for each of the canvas's, so that a thin line survives.
"""

import math

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS, Frame
from gensearch_core.errors import InputError
from gensearch_core.imaging import find_marks, fitted, rescaled, square
from gensearch_core.reading.ink import pale_lines, refuse_countless_marks
from gensearch_core.reading.registering import canvas_ink

_GROUND = 0.25  # of the strongest ink; less is ground, unless it forms a line
_MOST_INKED = 0.45  # of the picture
_LARGEST_ZOOM = 8
_NEARLY_ALL_DOTS = 0.9  # Hardly any line touches so many, so then the picture shows the stimulus.
_FAINTEST_LINE = 0.08  # of the dots' ink
_LINE_EDGE = 0.4  # of the line's ink
# These are in canvas pixels.
_CROSS_RADIUS = 1.2
_LARGEST_DOT_RADIUS = 6
_SHORTEST_PIECE = 4
_STRENGTH_SAMPLE = 8  # The line's ink is judged on its strongest stretch of this length.


def line_in_picture(pixels: np.ndarray, dots: np.ndarray, *, is_exact: bool = False) -> np.ndarray:
    """Read a picture of a drawing.

    Args:
        pixels: A picture of the whole canvas, or a screenshot that shows the stimulus.
        dots: The stimulus's, on the canvas.
        is_exact: Whether the pixels were rendered, and so have no noise. Then a thin line keeps only its middle
            pixels, and covers what the same polyline would.

    Returns:
        A boolean canvas of the drawn line.

    Raises:
        InputError: It is no drawing, or the canvas cannot be found in it.
    """
    refuse_countless_marks(pixels)
    ink = canvas_ink(pixels, dots)
    if not ink.any():
        return np.zeros((CANVAS, CANVAS), bool)
    ink /= ink.max()
    if (ink > _GROUND).mean() > _MOST_INKED:
        raise InputError("is not a drawing: it shows a photograph or a margin, not lines on a plain ground")

    zoom = min(math.ceil(max(ink.shape) / CANVAS), _LARGEST_ZOOM)
    side = zoom * CANVAS
    centres = Frame(side, side).to_file(dots)
    line = fitted(ink * (ink > _GROUND), side)
    ink_near_dots = _values_at(centres, cv2.dilate(line, square(2 * zoom + 1)))
    if (ink_near_dots > 0).mean() > _NEARLY_ALL_DOTS:
        line = _without_dots(fitted(ink, side), centres, zoom)
    else:
        line = np.maximum(line, fitted(ink * pale_lines(ink), side))

    # A pixel is on the line if it has half the ink of its best neighbour. So a thin line stays, and a soft one thins.
    line = rescaled(line, 1 / zoom)
    on_line = (line > 0) & (line >= cv2.dilate(line, square(3)) / 2)
    if is_exact:
        is_best_in_row = line >= cv2.dilate(line, np.ones((1, 3), np.uint8))
        is_best_in_column = line >= cv2.dilate(line, np.ones((3, 1), np.uint8))
        on_line &= is_best_in_row | is_best_in_column
    return on_line


def _without_dots(ink: np.ndarray, centres: np.ndarray, zoom: int) -> np.ndarray:
    """Erase every dot, and then mend the line where it ran through one."""
    # Measure the dots and the line.
    to_dot = _distances_to(centres, ink.shape)
    dot_ink = float(np.median(ink[to_dot < 1]))
    radius = _dot_radius(ink > dot_ink / 3, centres, to_dot, zoom)
    line_ink = _line_ink(ink * (to_dot > radius + 2 * zoom), dot_ink, zoom)
    inked = ink > _LINE_EDGE * line_ink
    capped = np.minimum(ink, line_ink)

    # Erase the dots, with the marks that stay close to one and the crumbs that JPEG leaves.
    labels, reaches = _reaches_from_dots(inked, to_dot)
    is_stray = (reaches <= radius + 1.5 * zoom) | (np.bincount(labels.ravel()) < _SHORTEST_PIECE * zoom)
    line = np.where(~is_stray[labels] & (to_dot > radius), capped, 0)

    # Across each dot, put back the ink that lies between the ends of the line.
    rim_radius = radius + 1.5
    ends = np.argwhere((line > 0) & (to_dot <= rim_radius))[:, ::-1].astype(np.int32)
    between_ends = np.zeros(ink.shape, np.uint8)
    for centre in centres:
        own_ends = ends[np.hypot(*(ends - centre).T) <= rim_radius]
        if len(own_ends):
            cv2.fillConvexPoly(between_ends, cv2.convexHull(own_ends), 1)
    return np.maximum(line, capped * (between_ends & inked))


def _line_ink(away_from_dots: np.ndarray, dot_ink: float, zoom: int) -> float:
    """How strong the line is. If only faint crumbs show, which are JPEG's ringing, it is taken to be as the dots."""
    sample_size = _STRENGTH_SAMPLE * zoom
    inks = np.sort(away_from_dots[away_from_dots > _FAINTEST_LINE * dot_ink])
    if len(inks) < sample_size:
        return dot_ink
    strength = inks[-sample_size]
    lengths = find_marks(away_from_dots > 0.6 * strength).boxes.length
    usual_length = np.median(np.repeat(lengths, lengths))  # Each piece counts by its length.
    is_line = strength > _LINE_EDGE * dot_ink or usual_length > _SHORTEST_PIECE * zoom
    return float(strength) if is_line else dot_ink


def _dot_radius(inked: np.ndarray, centres: np.ndarray, to_dot: np.ndarray, zoom: int) -> float:
    """Measured on the dots that the line leaves alone. Without any, it is a standard cross's."""
    labels, reaches = _reaches_from_dots(inked, to_dot)
    radii = reaches[_values_at(centres, labels)]
    radii = radii[radii < _LARGEST_DOT_RADIUS * zoom]
    if not len(radii):
        return _CROSS_RADIUS * zoom
    allowance = 0.51 if zoom > 1 else 0.01  # for rounding, and for the soft rim of a resized dot
    return float(np.median(radii)) + allowance


def _distances_to(centres: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From each pixel to the nearest centre. At an even zoom, a centre is the four pixels around it."""
    elsewhere = np.ones(shape, np.uint8)
    for round_x in (np.floor, np.ceil):
        for round_y in (np.floor, np.ceil):
            elsewhere[round_y(centres[:, 1]).astype(int), round_x(centres[:, 0]).astype(int)] = 0
    return cv2.distanceTransform(elsewhere, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _reaches_from_dots(inked: np.ndarray, to_dot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's mark, and how far each mark gets from the dots. Mark 0 is the ground, whose reach is 0."""
    labels, boxes = find_marks(inked)
    reaches = np.zeros(boxes.number + 1, np.float32)
    np.maximum.at(reaches, labels[inked], to_dot[inked])
    return labels, reaches


def _values_at(places: np.ndarray, image: np.ndarray) -> np.ndarray:
    x, y = np.rint(places).astype(int).T
    return image[y, x]
