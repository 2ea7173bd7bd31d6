"""Constellations whose truth is known, of ordinary and awkward kinds, to learn from, calibrate on and measure with.

Every function takes its randomness from `random`, and gives a constellation without a class, which the caller knows.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS, Constellation
from gensearch_core.making import NOISE, combine, constellation_from_outline, noise_dots, thin
from gensearch_core.outline import CANNY, SOURCE, outline_of
from gensearch_core.pose import USUAL_POSE, Pose
from gensearch_models.distractors import chained_noise, curved_noise, even_noise

Lines = Sequence[np.ndarray]  # polylines, in any units

PUBLISHED_SIDE = 320  # pixels, of the published stimuli of everyday objects
CORNER_SCALE = 0.6
CORNER_SHIFT = 42
ONE_DOT = np.array([[CANVAS // 2, CANVAS // 2]])  # in place of an outline that has left the canvas
# A drawing of one of these is a garment, so it cannot stand for another kind of object.
GARMENT_WORDS = frozenset(
    [
        "backpack",
        "bag",
        "blazer",
        "blouse",
        "boot",
        "briefcase",
        "cardigan",
        "coat",
        "dress",
        "flip",
        "handbag",
        "hoodie",
        "jacket",
        "jeans",
        "jersey",
        "kimono",
        "leggings",
        "pants",
        "purse",
        "robe",
        "sandal",
        "shirt",
        "shoe",
        "shorts",
        "slipper",
        "suitcase",
        "sweater",
        "sweatshirt",
        "undershirt",
        "vest",
    ]
)


def is_garment(name: str) -> bool:
    """Whether an object of this name may be of a class of Fashion-MNIST."""
    return not GARMENT_WORDS.isdisjoint(name.lower().replace("-", " ").split())


def image_outline(image: np.ndarray, pose: Pose = USUAL_POSE, side: int = CANVAS) -> np.ndarray:
    """The outline of a data set's image, which is moved before its edges are found, as a boolean square."""
    if pose == USUAL_POSE and side == CANVAS:
        return outline_of(image)
    zoom = side / CANVAS
    large = cv2.blur(cv2.resize(image, (side, side)), (3, 3))
    matrix = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, -pose.turn, pose.scale).astype(float)
    matrix[:, 2] += (zoom * pose.x, zoom * pose.y)
    low, high = (threshold / zoom for threshold in CANNY)
    return cv2.Canny(cv2.warpAffine(large, matrix, (side, side)), low, high) > 0


def corner_pose(random: np.random.Generator) -> Pose:
    """Small, and in one of the four corners."""
    x, y = random.choice([-CORNER_SHIFT, CORNER_SHIFT], 2).tolist()
    return Pose(x, y, CORNER_SCALE)


def overturned_pose(random: np.random.Generator) -> Pose:
    """On its side or upside down."""
    return Pose(turn=random.uniform(80, 280))


def pair_outline(one: np.ndarray, other: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Two images at once: side by side, or less often on top of each other."""
    if random.random() < 1 / 4:
        return image_outline(one) | image_outline(other)
    scale = random.uniform(0.55, 0.8)
    shift = random.uniform(30, 44)
    return image_outline(one, Pose(-shift, 0, scale)) | image_outline(other, Pose(shift, 0, scale))


def placed_lines(lines: Lines, side: int, random: np.random.Generator, turn: float = 0) -> list[np.ndarray]:
    """Polylines in whole pixels, turned by so many degrees. They fill 60% to 95% of a square, near its middle."""
    angle = np.radians(turn)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turned = [line @ rotation for line in lines]
    points = np.concatenate(turned)
    extent = np.ptp(points, axis=0)
    scale = (side - 1) * random.uniform(0.6, 0.95) / max(extent.max(), 1)
    corner = random.beta(3, 3, 2) * (side - 1 - extent * scale) - points.min(axis=0) * scale
    return [np.rint(line * scale + corner).astype(np.int32) for line in turned]


def drawn_outline(lines: Lines, side: int, random: np.random.Generator, turn: float = 0) -> np.ndarray:
    """A drawing, one pixel wide, on a boolean square."""
    return cv2.polylines(np.zeros((side, side), np.uint8), placed_lines(lines, side, random, turn), False, 1) > 0


def silhouette_image(loops: Lines, random: np.random.Generator, turn: float = 0) -> np.ndarray:
    """Closed lines, filled in and reduced to an image like those of the data sets."""
    filled = np.zeros((CANVAS, CANVAS), np.uint8)
    for loop in placed_lines(loops, CANVAS, random, turn):
        cv2.fillPoly(filled, [loop], 255)
    return cv2.resize(filled, (SOURCE, SOURCE), interpolation=cv2.INTER_AREA)


def among_noise(outline: np.ndarray, level: int, random: np.random.Generator, noise: float = NOISE) -> Constellation:
    """By the paper's recipe, on a boolean square of any size."""
    if len(outline) != CANVAS and outline.any():
        return constellation_from_outline(outline, level, noise, random, "example")
    return combine(_dots_of(outline, level), noise_dots(noise, random), "example")


def among_spaced_noise(outline: np.ndarray, level: int, random: np.random.Generator, count: int = 50) -> Constellation:
    """With `count` noise dots that keep the object's own spacing."""
    dots = _dots_of(outline, level)
    return combine(dots, chained_noise(dots, count, level, CANVAS, random), "example")


def among_curves(outline: np.ndarray, level: int, random: np.random.Generator, count: int = 50) -> Constellation:
    """With about `count` noise dots that keep the object's spacing, and also run in curves as its own dots do."""
    dots = _dots_of(outline, level)
    return combine(dots, curved_noise(dots, count, level, CANVAS, random), "example")


def jittered(item: Constellation, pixels: float, random: np.random.Generator) -> Constellation:
    """With every dot moved by a normal step, whose standard deviation along each axis is given."""
    dots = np.clip(item.dots + random.normal(0, pixels, item.dots.shape), 0, CANVAS - 1)
    is_true = np.isin(np.arange(len(dots)), item.true_dots if item.true_dots is not None else [])
    return combine(dots[is_true], dots[~is_true], item.name)


def random_dots(count: int, random: np.random.Generator, side: int = CANVAS) -> Constellation:
    """About `count` dots and no object."""
    one_pixel = np.zeros((side, side), bool)
    one_pixel[random.integers(side), random.integers(side)] = True
    return constellation_from_outline(one_pixel, 3, count / side**2, random, "example")


def chained_dots(count: int, level: int, random: np.random.Generator) -> Constellation:
    """No object, but dots that are spaced as an outline's are."""
    return Constellation("example", chained_noise(np.empty((0, 2)), count, level, CANVAS, random))


def even_dots(tries: int, level: int, random: np.random.Generator) -> Constellation:
    """No object, and no two dots within `level` of each other."""
    return Constellation("example", even_noise(np.empty((0, 2)), tries, level, CANVAS, random))


def lattice_dots(spacing: float, random: np.random.Generator) -> Constellation:
    """No object, but a square or a triangular lattice, which may be turned, shaken or thinned out."""
    steps = np.arange(-CANVAS, CANVAS, spacing)
    x, y = np.meshgrid(steps, steps)
    if random.random() < 0.3:
        x = x + np.arange(len(steps))[:, None] % 2 * spacing / 2
        y = y * np.sqrt(3) / 2
    points = (x + 1j * y).ravel() * np.exp(1j * random.choice([0, 0, random.uniform(0, np.pi)]))
    dots = np.column_stack([points.real, points.imag]) + CANVAS / 2 + random.uniform(0, spacing, 2)
    dots += random.normal(0, random.choice([0, 0, 0.5, 1.5]), dots.shape)
    margin = random.uniform(0, spacing)
    is_kept = ((dots >= margin) & (dots <= CANVAS - 1 - margin)).all(axis=1)
    is_kept &= random.random(len(dots)) < random.choice([1, 1, 0.8])
    return Constellation("example", dots[is_kept])


def any_dots_without_object(level: int, random: np.random.Generator) -> Constellation:
    """One of the four kinds above."""
    kind = random.random()
    if kind < 0.3:
        return random_dots(int(random.integers(5, 220)), random)
    if kind < 0.4:
        return random_dots(int(random.integers(100, 450)), random, PUBLISHED_SIDE)
    if kind < 0.65:
        return chained_dots(int(random.integers(40, 130)), level, random)
    if kind < 0.88:
        return even_dots(int(random.integers(40, 400)), level, random)
    return lattice_dots(float(random.choice([float(random.integers(9, 24)), random.uniform(9, 24)])), random)


def _dots_of(outline: np.ndarray, level: int) -> np.ndarray:
    return thin(outline, level) if outline.any() else ONE_DOT
