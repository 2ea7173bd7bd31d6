"""Kanizsa figures: notches in discs make people see a shape whose sides are not drawn."""

import math
from dataclasses import replace

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.making import DOT_VALUE
from gensearch_core.outline import SOURCE
from gensearch_core.solution import OPEN
from gensearch_models.datasets import Dataset
from gensearch_study.experiments.design import Choice, Condition, Display, Experiment, Source
from gensearch_study.experiments.regions import display_of, edge_dots

# Which of six discs on a ring are the corners. All six are always shown, so that their places tell nothing.
SHAPES = {
    "triangle": (0, 2, 4),
    "rectangle": (0, 1, 3, 4),
    "trapezoid": (0, 1, 2, 3),
    "pentagon": (0, 1, 2, 3, 4),
    "hexagon": (0, 1, 2, 3, 4, 5),
}
DISCS = 6
RING = 56  # its radius, in pixels
SPACING = 4  # pixels between the dots that GenSearch gets
OPENINGS = (60, 90, 120)  # degrees, for the notch of a disc that is no corner
FINE = 4  # figures are drawn so many times larger, for smooth edges


def shapes(choice: Choice) -> Dataset:
    """As many of each shape. The images are blank, since a figure is made from its label and a random turn."""
    of_each = math.ceil(max(choice.size, 1) / len(SHAPES))
    labels = np.tile(np.arange(len(SHAPES)), of_each)
    images = np.zeros((len(labels), SOURCE, SOURCE), np.uint8)
    return Dataset(images, labels, tuple(SHAPES), {"source": f"{len(SHAPES)} shapes at random turns"})


def kanizsa(source: Source, radius: int, arm: str) -> Display:
    """Six notched discs stand on a ring, and some are the corners of a shape. Their notches are aligned with it, or
    each is turned away by half a turn, or they are aligned and the sides are drawn too. An observer who completes
    contours does nearly as well with aligned notches as with drawn sides, and much worse when they are turned."""
    picture, shape = figure(source, radius, arm)
    # The mask is dropped, because a line around large discs alone would be closed and filled, and pass for the shape.
    return replace(display_of(picture, edge_dots(picture, SPACING), shape), mask=None)


def figure(source: Source, radius: int, arm: str) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and the shape's region."""
    random = source.random()
    corners = list(SHAPES.values())[source.label]
    angles = random.uniform(0, 2 * np.pi) + np.arange(DISCS) * np.pi / 3
    centres = (CANVAS - 1) / 2 + RING * np.stack([np.cos(angles), np.sin(angles)], axis=1)

    picture = np.zeros((CANVAS * FINE, CANVAS * FINE), np.uint8)
    for disc, centre in enumerate(centres):
        # A disc that is no corner has a random notch, which faces away from the ring's centre.
        facing = np.degrees(angles[disc])
        opening = random.choice(OPENINGS)
        if disc in corners:
            facing, opening = _corner_notch(centres[list(corners)], corners.index(disc))
            if arm == "turned":
                facing += 180
        arc_start = facing + opening / 2
        arc_end = facing + 360 - opening / 2
        radii = (radius * FINE, radius * FINE)
        cv2.ellipse(picture, _fine(centre).tolist(), radii, 0, arc_start, arc_end, DOT_VALUE, cv2.FILLED)

    polygon = _fine(centres[list(corners)])
    if arm == "drawn":
        cv2.polylines(picture, [polygon], True, DOT_VALUE, FINE)
    mask = cv2.fillPoly(np.zeros_like(picture), [polygon], 255)
    return _shrunk(picture), _shrunk(mask) > 127


def _corner_notch(polygon: np.ndarray, corner: int) -> tuple[float, float]:
    """The direction in which a polygon opens at this corner, and its angle there, in degrees."""
    sides = polygon[[corner - 1, (corner + 1) % len(polygon)]] - polygon[corner]
    one, other = sides / np.linalg.norm(sides, axis=1, keepdims=True)
    x, y = one + other
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arccos(one @ other))


def _fine(points: np.ndarray) -> np.ndarray:
    """Canvas coordinates as whole pixels of the larger picture."""
    return np.rint((points + 0.5) * FINE - 0.5).astype(np.int32)


def _shrunk(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, (CANVAS, CANVAS), interpolation=cv2.INTER_AREA)


KANIZSA = Experiment(
    kanizsa,
    "Radius of the discs (pixels)",
    (10, 15, 20),
    arms=("aligned", "turned", "drawn"),
    limits=(4, 22),
    lesson=Condition(kanizsa, 15, "drawn"),
    constants=f"The ring's radius is {RING} pixels. GenSearch gets the picture's edges as dots {SPACING} pixels apart.",
    objects=shapes,
    model=OPEN,
)
