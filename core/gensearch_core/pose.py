"""Where an object lies on the canvas, and moving an outline there."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gensearch_core.constellation import CANVAS

FRACTION_BITS = 12  # Outlines are moved in fixed-point numbers, so that every device moves them alike.
LARGEST_SCALE = 1.4  # Up to here, one pixel fills any gap that opens between two neighbours.
ONWARD = ((1, 0), (-1, 1), (0, 1), (1, 1))  # the (x, y) steps to a pixel's neighbours that come after it, row by row


class Pose(NamedTuple):
    """An object's place. It is scaled and turned about the centre of the canvas, and then shifted.

    Attributes:
        x: The shift to the right, in pixels.
        y: The shift downwards.
        scale: The size, where 1 is the usual.
        turn: The clockwise turn, in degrees.

    Example:
        >>> Pose(x=10, scale=0.8).in_words()
        'shifted by (10, 0), scaled by 0.80, turned 0 degrees'
    """

    x: float = 0.0
    y: float = 0.0
    scale: float = 1.0
    turn: float = 0.0

    def in_words(self) -> str:
        """A description for people, which is empty for the usual pose."""
        if self == USUAL_POSE:
            return ""
        return f"shifted by ({self.x:.0f}, {self.y:.0f}), scaled by {self.scale:.2f}, turned {self.turn:.0f} degrees"


USUAL_POSE = Pose()


def random_pose(rng: np.random.Generator, shift: float, scales: tuple[float, float], turn: float) -> Pose:
    """Draw a pose whose four numbers are each uniform within their limits.

    Args:
        rng: The random generator.
        shift: The most pixels along each axis, either way.
        scales: The least and the most scale.
        turn: The most degrees, either way.
    """
    least = [-shift, -shift, scales[0], -turn]
    most = [shift, shift, scales[1], turn]
    return Pose(*rng.uniform(least, most).tolist())


def posed(outline: np.ndarray, pose: Pose) -> np.ndarray:
    """As `moved`, but the usual pose gives the same array back at no cost."""
    return outline if pose == USUAL_POSE else moved(outline, pose)


def moved(outline: np.ndarray, pose: ArrayLike) -> np.ndarray:
    """Put an outline in another pose. Neighbouring pixels stay joined, and what leaves the canvas is lost.

    Args:
        outline: A boolean canvas.
        pose: The four numbers of a Pose.

    Returns:
        A new boolean canvas.
    """
    y, x = np.nonzero(outline)
    new_places = _moved_pixels(x, y, pose)

    # Where two neighbours have come apart, add the pixel between them.
    padded = np.pad(outline, 1)
    pixels = [new_places]
    for step_x, step_y in ONWARD:
        has_neighbour = padded[y + step_y + 1, x + step_x + 1]
        neighbours_places = _moved_pixels(x + step_x, y + step_y, pose)
        have_parted = abs(neighbours_places - new_places).max(axis=0) > 1
        midpoints = (new_places + neighbours_places) >> 1
        pixels.append(midpoints[:, has_neighbour & have_parted])

    points = np.hstack(pixels)
    x, y = points[:, ((points >= 0) & (points < CANVAS)).all(axis=0)]
    result = np.zeros_like(outline)
    result[y, x] = True
    return result


def _moved_pixels(x: np.ndarray, y: np.ndarray, pose: ArrayLike) -> np.ndarray:
    """Where pixels land, as whole numbers in an array of (2, pixels)."""
    right, down, scale, turn = np.asarray(pose, float)
    terms = np.array([scale * np.cos(np.radians(turn)), scale * np.sin(np.radians(turn)), right, down])
    cosine, sine, right, down = np.rint(terms * 2**FRACTION_BITS).astype(int)
    # The canvas's centre lies between pixels, so distances from it are counted in half pixels.
    half_x = 2 * x - (CANVAS - 1)
    half_y = 2 * y - (CANVAS - 1)
    from_centre = np.array([cosine * half_x - sine * half_y + 2 * right, sine * half_x + cosine * half_y + 2 * down])
    from_corner = from_centre + (CANVAS << FRACTION_BITS)
    return from_corner >> (FRACTION_BITS + 1)
