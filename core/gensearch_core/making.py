"""From an image to a constellation: outline it, thin the outline to dots, and hide them among noise dots."""

from functools import cache
from numbers import Integral, Real

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from gensearch_core.constellation import CANVAS, Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.imaging import CROSS
from gensearch_core.outline import outline_of
from gensearch_core.pose import USUAL_POSE, Pose, posed

LEVEL = 11  # the spacing of an object's dots, in pixels
NOISE = 0.002  # the chance that a pixel becomes a noise dot
LEVEL_RANGE = (3, 80)
# This gives about 770 dots on the canvas and 3,100 at 320 pixels, which leaves room for the object's below the limit.
MAX_NOISE = 0.03
DOT_VALUE = 250  # of 255: the brightness of a dot
SIZE_RANGE = (CANVAS, 2048)  # pixels on a side of a stimulus that is made from a picture's own edges


def make_constellation(
    image: np.ndarray,
    level: int = LEVEL,
    noise: float = NOISE,
    rng: np.random.Generator | int = 0,
    name: str = "constellation",
    label: int | None = None,
    pose: Pose = USUAL_POSE,
) -> Constellation:
    """Make a constellation from an image, by the paper's recipe.

    Args:
        image: Grey uint8, light on black, as a data set's 28 x 28 images are.
        level: The pixels between the object's dots, from 3 to 80. A higher level is harder.
        noise: The chance that a pixel becomes a noise dot, up to 0.03.
        rng: A seed or a random generator, for the noise.
        name: What results will call the constellation.
        label: The number of the object's class, if it is known.
        pose: Where to put the object.

    Returns:
        The constellation, with its true dots.

    Raises:
        InputError: The image is of another type or has no outline, or the level or noise is out of range.

    Example:
        >>> image = np.zeros((28, 28), np.uint8)
        >>> image[8:20, 8:20] = 255
        >>> square = make_constellation(image, level=15, noise=0)
        >>> len(square.dots) == len(square.true_dots) > 10
        True
    """
    if image.dtype != np.uint8 or image.ndim != 2 or not image.size:
        raise InputError(f"{name}: the image must be grey uint8, got {image.dtype} of shape {image.shape}")
    object_dots = _object_dots(posed(outline_of(image), pose), level, name)
    return combine(object_dots, noise_dots(noise, np.random.default_rng(rng)), name, label)


def constellation_from_outline(
    outline: np.ndarray,
    level: int,
    noise: float,
    rng: np.random.Generator | int,
    name: str,
    label: int | None = None,
) -> Constellation:
    """Make a constellation from an outline of any size.

    Args:
        outline: A boolean square.
        level: The spacing of the object's dots, in that square's pixels.
        noise: The chance that one of that square's pixels becomes a noise dot.
        rng: A seed or a random generator, for the noise.
        name: What results will call the constellation.
        label: The number of the object's class, if it is known.

    Returns:
        The constellation, with its true dots. Its `file_dots` are in the square's pixels.

    Raises:
        InputError: The outline is of another type or is empty, or the level or noise is out of range.
    """
    if outline.dtype != bool or outline.ndim != 2 or outline.shape[0] != outline.shape[1]:
        raise InputError(f"{name}: the outline must be a boolean square, got {outline.dtype} of shape {outline.shape}")
    frame = Frame(*outline.shape)
    object_dots = _object_dots(outline, level, name)
    all_points = np.concatenate([object_dots, noise_dots(noise, np.random.default_rng(rng), frame.width)])
    kept = frame.raster_order(all_points, preferred=len(object_dots))
    points = all_points[kept]
    true_dots = np.flatnonzero(kept < len(object_dots))
    return Constellation(name, frame.canvas_pixels(points), frame, label, true_dots, points=points)


def posed_at_size(outline: np.ndarray, pose: Pose) -> np.ndarray:
    """A boolean square of any size in another pose. Enlarging leaves gaps of a pixel, which thinning does not mind."""
    side = len(outline)
    centre = (side - 1) / 2
    y, x = np.array(np.nonzero(outline)) - centre
    # As complex numbers, points are scaled and turned by one multiplication.
    places = (x + 1j * y) * pose.scale * np.exp(1j * np.radians(pose.turn)) + complex(pose.x, pose.y)
    pixels = np.rint(np.array([places.imag, places.real]) + centre).astype(int)
    rows, columns = pixels[:, ((pixels >= 0) & (pixels < side)).all(axis=0)]
    result = np.zeros_like(outline)
    result[rows, columns] = True
    return result


def check_recipe(level: int = LEVEL, noise: float = NOISE) -> None:
    """Raise an InputError if the level or the noise is out of range."""
    least, most = LEVEL_RANGE
    if not isinstance(level, Integral) or not least <= level <= most:
        raise InputError(f"level: must be a whole number from {least} to {most}, got {level!r:.40}")
    if not isinstance(noise, Real) or not 0 <= noise <= MAX_NOISE:
        raise InputError(f"noise: must be a number from 0 to {MAX_NOISE}, got {noise!r:.40}")


def thin(outline: np.ndarray, level: int = LEVEL) -> np.ndarray:
    """Thin an outline to dots. Row by row, a pixel is kept, and the others within `level` of it are erased.

    Args:
        outline: A boolean picture.
        level: The spacing, in its pixels.

    Returns:
        The dots, as int32 (x, y).

    Raises:
        InputError: The level is out of range.
    """
    check_recipe(level=level)
    # A margin of `level` on every side lets a disc overhang the border.
    erased = np.zeros(np.add(outline.shape, 2 * level), bool)
    kept = []
    for y, x in np.argwhere(outline).tolist():
        if not erased[y + level, x + level]:
            kept.append((x, y))
            erased[y : y + 2 * level + 1, x : x + 2 * level + 1] |= _disc(level)
    return np.array(kept, np.int32).reshape(-1, 2)


def noise_dots(noise: float, rng: np.random.Generator, size: int = CANVAS) -> np.ndarray:
    """Draw noise dots. From one seed, a higher rate keeps the dots of a lower one.

    Args:
        noise: The chance that a pixel becomes a dot.
        rng: The random generator.
        size: The side of the square, in pixels.

    Returns:
        The dots, as (x, y).

    Raises:
        InputError: The noise is out of range.
    """
    check_recipe(noise=noise)
    return np.argwhere(rng.random((size, size)) < noise)[:, ::-1]


def combine(object_dots: ArrayLike, distractors: ArrayLike, name: str, label: int | None = None) -> Constellation:
    """Put an object's dots and noise dots together, row by row, so that their order does not tell them apart.

    Args:
        object_dots: (x, y) on the canvas. There may be none.
        distractors: The noise dots, likewise.
        name: What results will call the constellation.
        label: The number of the object's class, if it is known.

    Returns:
        The constellation, with its true dots.

    Raises:
        InputError: There are no dots or too many, or one is off the canvas.
    """
    true = np.rint(np.reshape(object_dots, (-1, 2)))
    others = np.rint(np.reshape(distractors, (-1, 2)))
    y_and_x, new_indices = np.unique(np.concatenate([true, others])[:, ::-1], axis=0, return_inverse=True)
    return Constellation(name, y_and_x[:, ::-1], true_label=label, true_dots=new_indices.ravel()[: len(true)])


def render(dots: ArrayLike, size: tuple[int, int] = (CANVAS, CANVAS)) -> np.ndarray:
    """Draw a stimulus as people see it, with a five-pixel cross on each dot.

    Args:
        dots: Whole (x, y).
        size: The picture's width and height.

    Returns:
        Grey uint8 pixels, light on black.
    """
    width, height = size
    x, y = np.asarray(dots, int).reshape(-1, 2).T
    picture = np.zeros((height, width), np.uint8)
    picture[y, x] = DOT_VALUE
    return cv2.dilate(picture, CROSS)


def _object_dots(outline: np.ndarray, level: int, name: str) -> np.ndarray:
    dots = thin(outline, level)
    if not len(dots):
        raise InputError(f"{name}: shows no object with an outline")
    return dots


@cache
def _disc(radius: int) -> np.ndarray:
    """Pillow's disc reproduces the reference sets. A bound on the squared distance differs at a few rim pixels."""
    disc = Image.new("1", (2 * radius + 1,) * 2)
    ImageDraw.Draw(disc).ellipse((0, 0, 2 * radius, 2 * radius), fill=1)
    return np.asarray(disc, np.uint8) > 0
