"""Noise dots that imitate an object's spacing, for networks to learn from and for benchmarks.

Each function takes the dots that are there already, and gives only the new ones, as int (dots, 2).
"""

import numpy as np

TRIES_FOR_EACH_DOT = 40
BEYOND_LEVEL = (0.6, 1.4)  # pixels: how far past the level thinning leaves a dot from the one before it
MOST_CURVES = 60  # that are begun, since a crowded canvas has no room for more


def chained_noise(
    dots: np.ndarray, count: int, level: int, side: int, random: np.random.Generator, fresh_share: float = 0.03
) -> np.ndarray:
    """Dots that each lie one level from an earlier dot, as an outline's do, but in a random direction.

    Args:
        dots: The object's (x, y) dots. There may be none.
        count: How many to add. Fewer are added if there is no room.
        level: No two dots come closer than this.
        side: Of the square stimulus, in pixels.
        random: The source of random numbers.
        fresh_share: How often a dot starts from a random place, and not from an earlier dot.
    """
    tries = TRIES_FOR_EACH_DOT * count
    angles = random.uniform(0, 2 * np.pi, tries)
    reaches = level + random.uniform(*BEYOND_LEVEL, tries)
    steps = np.stack([reaches * np.cos(angles), reaches * np.sin(angles)], axis=1).tolist()
    fresh_starts = random.integers(side, size=(tries, 2)).tolist()
    is_fresh = (random.random(tries) < fresh_share).tolist()
    choices = random.random(tries).tolist()

    field = _Field(dots, level, side)
    for attempt in range(tries):
        if len(field.dots) == len(dots) + count:
            break
        if is_fresh[attempt] or not field.dots:
            start = fresh_starts[attempt]
        else:
            start = field.dots[int(choices[attempt] * len(field.dots))]
        field.add_if_free(round(start[0] + steps[attempt][0]), round(start[1] + steps[attempt][1]))
    return np.array(field.dots[len(dots) :], int).reshape(-1, 2)


def curved_noise(dots: np.ndarray, count: int, level: int, side: int, random: np.random.Generator) -> np.ndarray:
    """About `count` dots along gentle curves, spaced as an outline's are. A curve ends at an edge or another dot."""
    field = _Field(dots, level, side)
    wobble = random.uniform(0.1, 0.5)  # radians, by which a curve turns at each dot
    for _ in range(MOST_CURVES):
        point = random.uniform(0, side - 1, 2)
        heading = random.uniform(0, 2 * np.pi)
        for _ in range(random.integers(4, 14)):
            x, y = map(round, point.tolist())
            if not field.add_if_free(x, y):
                break
            heading += random.normal(0, wobble)
            step = level + random.uniform(0.9, 1.6)
            point = np.array([x + step * np.cos(heading), y + step * np.sin(heading)])
        if len(field.dots) >= len(dots) + count:
            break
    return np.array(field.dots[len(dots) :], int).reshape(-1, 2)


def even_noise(dots: np.ndarray, tries: int, level: int, side: int, random: np.random.Generator) -> np.ndarray:
    """Of `tries` random places, those that are more than `level` from every dot before them."""
    field = _Field(dots, level, side)
    for x, y in random.integers(side, size=(tries, 2)).tolist():
        field.add_if_free(x, y)
    return np.array(field.dots[len(dots) :], int).reshape(-1, 2)


class _Field:
    """Dots on a square, and the pixels that are too near one of them."""

    def __init__(self, dots: np.ndarray, level: int, side: int) -> None:
        self.dots: list[list[int]] = []
        self._level = level
        self._side = side
        self._is_taken = np.zeros((side + 2 * level,) * 2, bool)
        squares = np.arange(-level, level + 1) ** 2
        self._disc = squares[:, None] + squares <= level**2 + level
        for x, y in np.asarray(dots, int).tolist():
            self._add(x, y)

    def add_if_free(self, x: int, y: int) -> bool:
        is_inside = 0 <= x < self._side and 0 <= y < self._side
        if not is_inside or self._is_taken[y + self._level, x + self._level]:
            return False
        self._add(x, y)
        return True

    def _add(self, x: int, y: int) -> None:
        self.dots.append([x, y])
        self._is_taken[y : y + len(self._disc), x : x + len(self._disc)] |= self._disc
