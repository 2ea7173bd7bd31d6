"""What the recogniser sees of a trace: where its lines run which way, and how its dots are spaced."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gensearch.cues.tracing import TracedDots
from gensearch.kernels.compiling import cpu_kernel
from gensearch_core.constellation import CANVAS
from gensearch_models.recogniser import DIRECTIONS, FEATURES, GRID_CELLS, GRID_FEATURES

CENTRE = (CANVAS - 1) / 2
GRID_REACH = 2.1  # of the grid that follows the object, in the object's own standard deviations
STRAY_BEYOND = 2.4  # standard deviations: a dot that lies so far out is no part of the object's frame
LEAST_SPREAD = 4.0  # pixels
LEAST_JOIN = 0.02
BINS = 10  # of each of four histograms


class Traces(NamedTuple):
    """Several traces, one after another. The first four arrays have a row for each dot, and the rest for each trace."""

    places: np.ndarray  # float32 (dots, 2), on the canvas
    chances: np.ndarray
    neighbours: np.ndarray  # int16, counted within a trace
    joins: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    spacings: np.ndarray  # the levels, in canvas pixels
    zooms: np.ndarray

    @classmethod
    def of(cls, traces: Sequence[TracedDots]) -> "Traces":
        """Join single traces."""
        counts = np.array([len(each.places) for each in traces])
        return cls(
            places=np.concatenate([each.places for each in traces], dtype=np.float32),
            chances=np.concatenate([each.found.chances for each in traces]),
            neighbours=np.concatenate([each.found.neighbours for each in traces], dtype=np.int16),
            joins=np.concatenate([each.found.joins for each in traces]),
            starts=counts.cumsum() - counts,
            counts=counts,
            spacings=np.array([each.spacing for each in traces], float),
            zooms=np.array([each.zoom for each in traces], float),
        )

    def features(self) -> np.ndarray:
        """float32 (traces, FEATURES)."""
        return describe(*self)


@cpu_kernel
def describe(
    places: np.ndarray,
    chances: np.ndarray,
    neighbours: np.ndarray,
    joins: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    spacings: np.ndarray,
    zooms: np.ndarray,
) -> np.ndarray:
    """`Traces.features`. The first grid follows the object's place and size, and the second covers the canvas."""
    features = np.zeros((len(starts), FEATURES), np.float32)
    for trace in range(len(starts)):
        start = starts[trace]
        end = start + counts[trace]
        dots = places[start:end]
        row = features[trace]
        x, y, across, down = _frame(dots, chances[start:end])

        own_frame = (x, y, GRID_REACH * across, GRID_REACH * down)
        canvas_frame = (CENTRE, CENTRE, CENTRE, CENTRE)
        for grid, frame in enumerate((own_frame, canvas_frame)):
            cells = row[grid * GRID_FEATURES :]
            _fill_grid(cells, frame, dots, chances[start:end], neighbours[start:end], joins[start:end], spacings[trace])
        further = row[2 * GRID_FEATURES :]
        _fill_histograms(further, dots, chances[start:end], neighbours[start:end], joins[start:end], spacings[trace])
        for at in range(FEATURES):  # a root keeps a crowded cell from outweighing the rest
            row[at] = np.sqrt(row[at])

        # These are scaled to vary by a few units, as the others do.
        further[4 * BINS] = (x - CENTRE) / 8
        further[4 * BINS + 1] = (y - CENTRE) / 8
        further[4 * BINS + 2] = 5 * np.log(across / 30)
        further[4 * BINS + 3] = 5 * np.log(down / 30)
        further[4 * BINS + 4] = 4 * np.log(spacings[trace] / 11)
        further[4 * BINS + 5] = 3 * np.log(min(zooms[trace], 2.0))
        further[4 * BINS + 6] = 2 * np.log(counts[trace] / 100)
    return features


@cpu_kernel
def _frame(dots: np.ndarray, chances: np.ndarray) -> tuple[float, float, float, float]:
    """The middle of the likely dots, and a size for each axis that keeps half of their proportions."""
    x = y = CENTRE
    spread = across = down = float(CANVAS)
    for _ in range(3):  # each round leaves out the strays that the one before it shows
        total = sum_x = sum_y = sum_xx = sum_yy = 0.0
        for dot in range(len(dots)):
            dot_x = float(dots[dot, 0])
            dot_y = float(dots[dot, 1])
            is_stray = (dot_x - x) ** 2 + (dot_y - y) ** 2 > (STRAY_BEYOND * spread) ** 2
            weight = 1e-9 if is_stray else float(chances[dot]) ** 3 + 1e-9
            total += weight
            sum_x += weight * dot_x
            sum_y += weight * dot_y
            sum_xx += weight * dot_x * dot_x
            sum_yy += weight * dot_y * dot_y
        x = sum_x / total
        y = sum_y / total
        across = np.sqrt(max(sum_xx / total - x * x, LEAST_SPREAD**2))
        down = np.sqrt(max(sum_yy / total - y * y, LEAST_SPREAD**2))
        spread = np.sqrt((across * across + down * down) / 2)
    return x, y, np.sqrt(across * spread), np.sqrt(down * spread)


@cpu_kernel
def _fill_grid(
    cells: np.ndarray,
    frame: tuple[float, float, float, float],
    dots: np.ndarray,
    chances: np.ndarray,
    neighbours: np.ndarray,
    joins: np.ndarray,
    spacing: float,
) -> None:
    """Add each dot, and the nearer half of each of its joins. The frame is a middle, and a reach along each axis."""
    x, y, reach_x, reach_y = frame
    cells_per_reach = (GRID_CELLS - 1) / 2
    stretch_x = cells_per_reach / reach_x
    stretch_y = cells_per_reach / reach_y
    dot_length = spacing * np.sqrt(stretch_x * stretch_y)  # of the line that one dot stands for
    for dot in range(len(dots)):
        u = (dots[dot, 0] - x) * stretch_x + cells_per_reach
        v = (dots[dot, 1] - y) * stretch_y + cells_per_reach
        _add_to_cells(cells, u, v, DIRECTIONS, dot_length * chances[dot])
        for place in range(neighbours.shape[1]):
            if joins[dot, place] < LEAST_JOIN:
                continue
            other = neighbours[dot, place]
            step_u = (dots[other, 0] - dots[dot, 0]) * stretch_x
            step_v = (dots[other, 1] - dots[dot, 1]) * stretch_y
            length = joins[dot, place] * np.sqrt(step_u * step_u + step_v * step_v)
            direction = (np.arctan2(step_v, step_u) / np.pi + 1) * DIRECTIONS
            first = int(direction)
            share = direction - first
            _add_to_cells(cells, u + step_u / 4, v + step_v / 4, first % DIRECTIONS, length * (1 - share))
            _add_to_cells(cells, u + step_u / 4, v + step_v / 4, (first + 1) % DIRECTIONS, length * share)


@cpu_kernel
def _add_to_cells(cells: np.ndarray, u: float, v: float, channel: int, amount: float) -> None:
    """Share an amount among the four cells around (u, v), in so far as they are on the grid."""
    left = int(np.floor(u))
    top = int(np.floor(v))
    for row in range(max(top, 0), min(top + 2, GRID_CELLS)):
        for column in range(max(left, 0), min(left + 2, GRID_CELLS)):
            share = (1 - abs(u - column)) * (1 - abs(v - row))
            cells[(channel * GRID_CELLS + row) * GRID_CELLS + column] += amount * share


@cpu_kernel
def _fill_histograms(
    bins: np.ndarray, dots: np.ndarray, chances: np.ndarray, neighbours: np.ndarray, joins: np.ndarray, spacing: float
) -> None:
    """Count the dots by their chance, by their joins, and by the distance to their nearest and fourth neighbours."""
    weight = 0.2
    for dot in range(len(dots)):
        degree = 0.0
        for place in range(joins.shape[1]):
            degree += joins[dot, place]
        bins[min(int(BINS * chances[dot]), BINS - 1)] += weight
        bins[BINS + min(int(3 * degree), BINS - 1)] += weight
        for histogram, place, bins_per_level in ((2, 0, 5), (3, 3, 3)):
            other = neighbours[dot, place]
            gap = np.hypot(dots[other, 0] - dots[dot, 0], dots[other, 1] - dots[dot, 1]) / spacing
            bins[histogram * BINS + min(int(bins_per_level * gap), BINS - 1)] += weight
