"""An outline in 2,000 bytes, of which a weighted sum is a rough likelihood.

A sketch is how near the outline comes to each cell of a fine grid, then how many of its pixels lie in each cell of a
coarse one. Sketches and weights are small whole numbers, so the sums are exact.
"""

import numpy as np
import torch

from gensearch.dots.scene import Scene
from gensearch.fitness.likelihood import FULL, SQUARES, hit_ratios, nearness, weights_for, whole_chances
from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.outlines.cpu import squared_distance
from gensearch.kernels.outlines.geometry import NEAREST_BIT
from gensearch.kernels.outlines.simd import count_bits
from gensearch_core.constellation import CANVAS
from gensearch_models.tracer.spacing import LINK_WIDTH

FINE = 4  # pixels on the side of a fine cell
COARSE = 8  # pixels on the side of a coarse cell
FINE_CELLS = CANVAS // FINE  # in one row
COARSE_CELLS = CANVAS // COARSE  # in one row
SKETCH_SIZE = FINE_CELLS**2 + COARSE_CELLS**2
UNITS = 2_048  # of a weighted sum, for each unit of likelihood
LINKED_SHARE = 0.5  # how much of a link's worth a dot gets for having a partner, which may or may not be near
_UNROLLED = 4  # cells that are added in one pass, so that the sums are read and written less often
_AT_ONCE = 4_096  # sketches, so that their sums stay in the processor's cache
_NEARNESS = nearness(SQUARES).astype(np.uint8)


@cpu_kernel
def sketch(planes: np.ndarray) -> np.ndarray:
    """Turn (n, 160, 5) bit planes into uint8 (n, SKETCH_SIZE) sketches."""
    sketches = np.zeros((len(planes), SKETCH_SIZE), np.uint8)
    busy = np.empty((COARSE_CELLS + 2, COARSE_CELLS + 2), np.bool_)
    for n in range(len(planes)):
        plane = planes[n]
        counts = sketches[n, FINE_CELLS**2 :].reshape(COARSE_CELLS, COARSE_CELLS)

        # Count the outline's pixels in each coarse cell.
        cells = plane.view(np.uint8)  # A byte of a bit plane is one row of a coarse cell.
        for y in range(CANVAS):
            for column in range(COARSE_CELLS):
                counts[y // COARSE, column] += count_bits(cells[y, column])

        # Mark the coarse cells that the outline touches, and their neighbours. `busy` has a margin of one cell.
        busy[:] = False
        for row in range(COARSE_CELLS):
            for column in range(COARSE_CELLS):
                if counts[row, column]:
                    busy[row : row + 3, column : column + 3] = True

        # Measure from the middle of each fine cell to the outline. In unmarked cells, it is out of reach.
        for y in range(FINE // 2, CANVAS, FINE):
            for x in range(FINE // 2, CANVAS, FINE):
                if busy[y // COARSE + 1, x // COARSE + 1]:
                    square = squared_distance(plane, x, y, NEAREST_BIT)
                    sketches[n, y // FINE * FINE_CELLS + x // FINE] = _NEARNESS[square]
    return sketches


def middle_of(sketches: np.ndarray) -> np.ndarray:
    """The mean (x, y) of all the outlines' pixels, for (SKETCH_SIZE, n) sketches."""
    counts = sketches[FINE_CELLS**2 :].sum(axis=1).reshape(COARSE_CELLS, COARSE_CELLS) + 1e-9
    middles = np.arange(COARSE_CELLS) * COARSE + (COARSE - 1) / 2
    return np.array([np.average(middles, weights=counts.sum(axis=axis)) for axis in (0, 1)])


def sketch_weights(scene: Scene) -> torch.Tensor:
    """The weights that turn a sketch into a rough likelihood, as whole numbers in float32 (searches, SKETCH_SIZE)."""
    # An outline gains by coming near the fine cells that hold dots.
    gains = _shared_out(scene.host_dots, dot_worth(scene)) / FULL

    # It pays for each pixel in a coarse cell, and more where much of the cell is far from every dot.
    bare_by_row = np.bitwise_count(scene.bare.view(np.uint8)).reshape(-1, COARSE_CELLS, COARSE, COARSE_CELLS)
    bare_shares = bare_by_row.sum(2, np.uint8).reshape(len(bare_by_row), -1) / COARSE**2
    for_bare, for_any = pixel_costs(scene)
    costs = for_bare[:, None] * bare_shares + for_any[:, None]
    return scene.on_device(np.concatenate([gains, -costs], 1)).mul_(UNITS).round_().float()


def dot_worth(scene: Scene) -> np.ndarray:
    """What each dot adds to the likelihood of an outline that runs through it. Padding adds nothing."""
    weights = weights_for(scene)
    partners = _partners(scene.host_dots, scene.radii)
    worth = (weights.hits * hit_ratios(scene)[:, 2] + weights.links * LINKED_SHARE * partners.T).T
    worth = worth + (weights.chances * whole_chances(scene).T).T / FULL
    is_real = scene.host_dots[..., 0] >= 0
    return worth * is_real


def pixel_costs(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """What a pixel of outline takes from the likelihood.

    Returns:
        The extra cost of a pixel that is far from every dot, and the cost of any pixel.
    """
    weights = weights_for(scene)
    return np.asarray(weights.bare), (weights.length + weights.clashes) * scene.dots_per_pixel


@cpu_kernel
def _partners(dots: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each dot: 1 if it is linked to an earlier one, and 1 more if to a later one."""
    sides = np.zeros((2, len(dots), dots.shape[1]), np.int8)
    for search in range(len(dots)):
        least = radii[search] ** 2
        most = (radii[search] + LINK_WIDTH) ** 2
        for one in range(dots.shape[1]):
            for other in range(one + 1, dots.shape[1]):
                across = dots[search, other, 0] - dots[search, one, 0]
                down = dots[search, other, 1] - dots[search, one, 1]
                if dots[search, other, 0] < 0 or down * down > most:
                    break
                if least <= across * across + down * down <= most:
                    sides[0, search, other] = sides[1, search, one] = 1
    return sides[0] + sides[1]


@cpu_kernel
def _shared_out(dots: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Share each dot's worth among the four fine cells around it, which interpolates the sketch at the dot."""
    gains = np.zeros((len(dots), FINE_CELLS**2))
    for search in range(len(dots)):
        for dot in range(dots.shape[1]):
            cell_x = min(max((dots[search, dot, 0] - FINE // 2) / FINE, 0), FINE_CELLS - 1)
            cell_y = min(max((dots[search, dot, 1] - FINE // 2) / FINE, 0), FINE_CELLS - 1)
            for row in range(int(cell_y), min(int(cell_y) + 2, FINE_CELLS)):
                for column in range(int(cell_x), min(int(cell_x) + 2, FINE_CELLS)):
                    row_share = 1 - abs(cell_y - row)
                    column_share = 1 - abs(cell_x - column)
                    gains[search, row * FINE_CELLS + column] += row_share * worth[search, dot] * column_share
    return gains


@cpu_kernel
def weighted_sums(weights: np.ndarray, sketches: np.ndarray, is_used: np.ndarray, count: int) -> np.ndarray:
    """`weights @ sketches[:, :count]`, exact in float32. It skips zero weights, and cells that no sketch uses.

    Args:
        weights: float32 (searches, SKETCH_SIZE), from `sketch_weights`.
        sketches: uint8 (SKETCH_SIZE, n).
        is_used: (SKETCH_SIZE,): whether any sketch has more than 0 in a cell.
        count: How many of the sketches to sum.
    """
    sums = np.zeros((len(weights), count), np.float32)
    cells = np.zeros(SKETCH_SIZE + _UNROLLED, np.int64)
    factors = np.zeros(SKETCH_SIZE + _UNROLLED, np.float32)
    for start in range(0, count, _AT_ONCE):
        end = min(start + _AT_ONCE, count)
        for search in range(len(weights)):
            # List the cells that matter. One that does not is overwritten by the next, which avoids a branch.
            used = 0
            for cell in range(SKETCH_SIZE):
                cells[used] = cell
                factors[used] = weights[search, cell]
                used += weights[search, cell] != 0 and is_used[cell]
            factors[used : used + _UNROLLED] = 0

            # Add those cells up, four in each pass.
            total = sums[search, start:end]
            for at in range(0, used, _UNROLLED):
                row_0 = sketches[cells[at], start:end]
                row_1 = sketches[cells[at + 1], start:end]
                row_2 = sketches[cells[at + 2], start:end]
                row_3 = sketches[cells[at + 3], start:end]
                factor_0 = factors[at]
                factor_1 = factors[at + 1]
                factor_2 = factors[at + 2]
                factor_3 = factors[at + 3]
                for n in range(len(total)):
                    first_pair = factor_0 * np.float32(row_0[n]) + factor_1 * np.float32(row_1[n])
                    second_pair = factor_2 * np.float32(row_2[n]) + factor_3 * np.float32(row_3[n])
                    total[n] += first_pair + second_pair
    return sums
