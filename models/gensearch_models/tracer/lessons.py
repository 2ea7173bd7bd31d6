"""Constellations for the tracer to learn from, made afresh from drawings and from data sets' training images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch

from gensearch_core.constellation import CANVAS
from gensearch_core.making import thin
from gensearch_core.outline import CANNY
from gensearch_models.distractors import chained_noise, even_noise
from gensearch_models.drawings.reading import Strokes
from gensearch_models.tracer.network import Graph
from gensearch_models.tracer.spacing import Peaks, place_of

# One of each of these is chosen at random, so a value that repeats is likelier.
SIDES = (160, 240, 320)  # of the canvas, in pixels
LEVELS = (4, 5, 6, 7, 8, 9, 9, 10, 11, 11, 11, 12, 13, 13, 14, 15, 15, 16, 17, 17, 17, 19, 22)
JITTERS = (0,) * 14 + (0.15, 0.15, 0.3, 0.5, 1, 2)  # pixels

NOISE = (0.0012, 0.0038)  # the usual range of noise dots for each pixel
MOST_ODD_NOISE = 0.009
LIKELY_LEVELS = 3  # how many of the levels that the spacing suggests the network may be told

# Each of these is a share of the lessons.
IMAGE_SHARE = 0.55  # The others come from drawings.
NOISE_ONLY_SHARE = 0.05
ODD_NOISE_SHARE = 0.08  # Their amount of noise may lie outside the usual range.
WRONG_LEVEL_SHARE = 0.04
CHAINED_NOISE_SHARE = 0.2
EVEN_NOISE_SHARE = 0.04
ROUNDED_SHARE = 0.3  # Their dots are put back on whole pixels after the jitter.

PAPER_OUTLINE_SHARE = 0.5  # of the images
THICK_LINE_SHARE = 0.25  # of the drawings
DRAWING_SIDE_SHARES = (0.15, 0.35, 0.5)  # of the drawings, for each of SIDES

JOIN_REACH = 2.2  # levels: the longest join
# A join may stray from the outline by this many pixels, plus this share of the level.
JOIN_SLACK_PIXELS = 0.8
JOIN_SLACK_SHARE = 0.17
_ALONG = np.linspace(0.15, 0.85, 5)[:, None, None, None]  # the places along a join at which that is checked


class Lesson(NamedTuple):
    """One constellation as the network's input, with the right answers as 0 or 1."""

    graph: Graph
    is_true: torch.Tensor  # (dots,)
    is_joined: torch.Tensor  # (dots, neighbours)


@dataclass(frozen=True)
class Lessons:
    """An endless supply of lessons, made from these drawings and images."""

    drawings: Sequence[Strokes]
    images: np.ndarray  # uint8 (n, 28, 28); there may be none

    def draw(self, random: np.random.Generator) -> Lesson:
        """Make one lesson."""
        # Thin an outline to dots, add noise, and jitter them all.
        outline = self.outline(random)
        level = int(random.choice(LEVELS))
        has_object = random.random() > NOISE_ONLY_SHARE
        true = thin(outline & has_object, level)
        unjittered = np.vstack([true, _noise(true, level, len(outline), random)])
        dots = unjittered + random.normal(size=unjittered.shape) * random.choice(JITTERS)
        if random.random() < ROUNDED_SHARE:
            dots = dots.round()

        # In use, the level is guessed from the spacing, so the network must learn to live with a wrong one.
        peaks = Peaks.of(dots)
        likeliest = peaks.likeliest(LIKELY_LEVELS)
        if random.random() < WRONG_LEVEL_SHARE:
            told_level = int(random.choice(likeliest))
        else:
            told_level = level if level in likeliest else likeliest[0]

        graph = Graph.of(dots, told_level, peaks.ratios[place_of(told_level)])
        is_true = np.arange(len(dots)) < len(true)
        is_joined = _joins(outline, unjittered, is_true, graph.neighbours.numpy(), level)
        return Lesson(graph, torch.from_numpy(is_true).float(), torch.from_numpy(is_joined).float())

    def outline(self, random: np.random.Generator) -> np.ndarray:
        """The outline of a random image or drawing, as a square boolean canvas."""
        if len(self.images) and random.random() < IMAGE_SHARE:
            return _image_outline(self.images[random.integers(len(self.images))], random)
        return _drawing_outline(self.drawings[int(random.integers(len(self.drawings)))], random)


def _noise(true: np.ndarray, level: int, side: int, random: np.random.Generator) -> np.ndarray:
    """At least one dot. Most noise is uniform, and some keeps the object's own spacing."""
    rate = MOST_ODD_NOISE * random.random() ** 2 if random.random() < ODD_NOISE_SHARE else random.uniform(*NOISE)
    count = random.binomial(side**2, rate)
    kind = random.random()
    if kind < CHAINED_NOISE_SHARE:
        noise = chained_noise(true, min(count, len(true) * 2 or count), level, side, random, random.uniform(0, 0.1))
    elif kind < CHAINED_NOISE_SHARE + EVEN_NOISE_SHARE:
        noise = even_noise(true, 2 * count, level, side, random)
    else:
        noise = random.integers(side, size=(count, 2))
    return np.vstack([noise, random.integers(side, size=(1, 2))])


def _image_outline(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Half are as the paper outlines them. The others are larger or turned, and stand for photographs."""
    if random.random() < PAPER_OUTLINE_SHARE:
        return cv2.Canny(cv2.blur(cv2.resize(image, (CANVAS, CANVAS)), (3, 3)), *CANNY) > 0
    side = int(random.choice(SIDES))
    zoom = side / len(image) * random.uniform(0.7, 1.1)
    matrix = cv2.getRotationMatrix2D((len(image) / 2,) * 2, random.normal(0, 25), zoom).astype(float)
    matrix[:, 2] += (side - len(image)) / 2 + random.uniform(-0.1, 0.1, 2) * side
    large = cv2.blur(cv2.warpAffine(image, matrix, (side, side), flags=cv2.INTER_CUBIC), (3, 3))
    low, high = (threshold * CANVAS / len(image) / zoom for threshold in CANNY)
    return cv2.Canny(large, low, high) > 0


def _drawing_outline(strokes: Strokes, random: np.random.Generator) -> np.ndarray:
    """Draw the strokes at a random angle, size and place. Half of the drawings stay nearly upright."""
    side = int(random.choice(SIDES, p=DRAWING_SIDE_SHARES))
    angle = random.normal(0, random.choice([0.03, 1]))
    turned = [stroke @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]] for stroke in strokes]
    points = np.concatenate(turned)
    extent = np.ptp(points, axis=0)
    scale = (side - 1) * random.uniform(0.6, 1) / max(extent.max(), 1)
    corner = random.random(2) * (side - 1 - extent * scale) - points.min(axis=0) * scale
    lines = [np.rint(stroke * scale + corner).astype(np.int32) for stroke in turned]
    canvas = cv2.polylines(np.zeros((side, side), np.uint8), lines, False, 1)
    if random.random() < THICK_LINE_SHARE:
        canvas = cv2.dilate(canvas, np.ones((2, 2), np.uint8))
    return canvas > 0


def _joins(outline: np.ndarray, dots: np.ndarray, is_true: np.ndarray, near: np.ndarray, level: int) -> np.ndarray:
    """Two true dots are joined if the straight line between them stays beside the outline."""
    clearance = cv2.distanceTransform((~outline).view(np.uint8), cv2.DIST_L2, 3)
    steps = dots[near] - dots[:, None]
    x, y = np.moveaxis(np.rint(dots[:, None] + _ALONG * steps).astype(int), 3, 0)
    is_short = np.square(steps).sum(axis=2) < (JOIN_REACH * level) ** 2
    is_beside_outline = clearance[y, x].max(axis=0) < JOIN_SLACK_PIXELS + JOIN_SLACK_SHARE * level
    return is_true[:, None] & is_true[near] & is_short & is_beside_outline
