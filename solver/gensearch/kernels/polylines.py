"""Measures polylines against dots that lie between pixels. All is in whole numbers, so every device agrees."""

from typing import NamedTuple

import numpy as np
import torch

from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.outlines.geometry import FAR
from gensearch.kernels.outlines.measurement import Measurement, whole_matrices
from gensearch_core.constellation import CANVAS
from gensearch_core.pose import FRACTION_BITS

STEP_BITS = 3
STEPS = 2**STEP_BITS  # in a pixel. Points and dots are whole numbers of these
CENTRE = (CANVAS - 1) * STEPS // 2
NO_DOT = -4_000  # in place of both coordinates: out of every point's reach
POINTS_AT_ONCE = 8


class LineTargets(NamedTuple):
    """What polylines are measured against."""

    dots: torch.Tensor  # int32 (searches, dots, 2), in STEPS
    is_bare: torch.Tensor  # bool (searches, 162, 162): the pixels that are far from the dots, and a margin of such


def placed(points: torch.Tensor, poses: torch.Tensor | None) -> torch.Tensor:
    """From (..., n, 2) points around the canvas's centre and their (..., 4) poses, to int32 points on the canvas."""
    points = points.int()
    if poses is None:
        return points + CENTRE
    cosine, sine, right, down = whole_matrices(poses)[..., None].unbind(-2)
    x, y = points.unbind(-1)
    moved = torch.stack([cosine * x - sine * y + STEPS * right, sine * x + cosine * y + STEPS * down], -1)
    return (moved + 2 ** (FRACTION_BITS - 1) >> FRACTION_BITS) + CENTRE


def measure_lines(points: torch.Tensor, continues: torch.Tensor, targets: LineTargets) -> Measurement:
    """Measure polylines as the outline kernels measure bit planes.

    Args:
        points: int32 (searches, candidates, n, 2), on the canvas, in STEPS.
        continues: bool (searches, candidates, n - 1): whether the line runs on to the next point.
        targets: The dots.
    """
    starts = points[:, :, :-1]
    steps = (points[:, :, 1:] - starts) * continues[..., None]
    middles = starts + (steps >> 1)

    # Points are a few pixels apart, so the nearest of them and of the middles between them stands for the line.
    samples = torch.cat([points, middles], 2)
    find_nearest = _nearest_on_cpu if points.device.type == "cpu" else nearest_by_torch
    squares = find_nearest(samples, targets.dots) + STEPS**2 // 2 >> 2 * STEP_BITS

    lengths = steps.square().sum(3).double().sqrt().round().long()
    x, y = ((middles + STEPS // 2 >> STEP_BITS) + 1).clamp_(0, CANVAS + 1).long().unbind(3)
    is_bare = targets.is_bare.flatten(1).gather(1, (y * (CANVAS + 2) + x).flatten(1)).view(lengths.shape)
    totals = torch.stack([lengths.sum(2), (lengths * is_bare).sum(2)], 2) >> STEP_BITS
    return Measurement(squares.clamp_(max=FAR).to(torch.uint8), totals.int())


def nearest_by_torch(samples: torch.Tensor, dots: torch.Tensor) -> torch.Tensor:
    """int32 (searches, candidates, dots): the least squared distance to a sample. It is the CPU kernel's twin."""
    least = None
    for part in samples.split(POINTS_AT_ONCE, 2):
        across = part[:, :, :, None, 0] - dots[:, None, None, :, 0]
        down = part[:, :, :, None, 1] - dots[:, None, None, :, 1]
        squares = across.square_().add_(down.square_()).amin(2)
        least = squares if least is None else torch.minimum(least, squares)
    assert least is not None
    return least


def _nearest_on_cpu(samples: torch.Tensor, dots: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(_nearest(samples.numpy(), dots.transpose(1, 2).contiguous().numpy()))


@cpu_kernel
def _nearest(samples: np.ndarray, dots: np.ndarray) -> np.ndarray:
    """The dots are (searches, 2, dots), so that the innermost loop runs over several of them at once."""
    least = np.full((samples.shape[0], samples.shape[1], dots.shape[2]), np.iinfo(np.int32).max, np.int32)
    for search in range(samples.shape[0]):
        dots_x = dots[search, 0]
        dots_y = dots[search, 1]
        for candidate in range(samples.shape[1]):
            squares = least[search, candidate]
            for sample in range(samples.shape[2]):
                x = samples[search, candidate, sample, 0]
                y = samples[search, candidate, sample, 1]
                for dot in range(len(squares)):
                    across = np.int32(dots_x[dot] - x)
                    down = np.int32(dots_y[dot] - y)
                    squares[dot] = min(squares[dot], np.int32(across * across + down * down))
    return least
