"""The CPU twin of the outline kernels."""

import numpy as np
import torch

from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.outlines import bit_planes, moving
from gensearch.kernels.outlines.cpu_canny import trace_outlines
from gensearch.kernels.outlines.geometry import FAR, NEAREST_BIT, WORDS
from gensearch.kernels.outlines.measurement import Measurement, Targets, blank_measurement, whole_matrices
from gensearch.kernels.outlines.simd import count_bits
from gensearch_core.constellation import CANVAS
from gensearch_core.pose import FRACTION_BITS

squared_distance = cpu_kernel(bit_planes.squared_distance)
_walk_contours = cpu_kernel(bit_planes.walk_contours)
_move_plane = cpu_kernel(moving.move_plane)


def trace(images: torch.Tensor, canny: tuple[int, int]) -> torch.Tensor:
    """As `OutlineKernels.trace`."""
    planes = trace_outlines(images.flatten(0, 1).contiguous().numpy(), *canny)
    return torch.from_numpy(planes).unflatten(0, images.shape[:2])


def move(planes: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
    """As `OutlineKernels.move`."""
    flat = _move(planes.flatten(0, 1).numpy(), whole_matrices(poses).flatten(0, 1).numpy())
    return torch.from_numpy(flat.view(np.int32)).view(planes.shape)


def measure(planes: torch.Tensor, targets: Targets) -> Measurement:
    """As `OutlineKernels.measure`."""
    result = blank_measurement(planes, targets)
    arrays = planes, targets.dots, targets.bare, result.distances, result.lengths
    _measure(*(array.numpy() for array in arrays))
    if targets.nearest is not None and result.visits is not None and result.contours is not None:
        _walk(planes.numpy(), targets.nearest.numpy(), result.visits.numpy(), result.contours.numpy())
    return result


@cpu_kernel
def _move(planes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    moved = np.zeros(planes.shape, np.uint32)
    for n in range(len(planes)):
        cosine, sine, x, y = matrices[n]
        is_unmoved = cosine == 2**FRACTION_BITS and sine == x == y == 0
        if is_unmoved:
            moved[n] = planes[n].view(np.uint32)
        else:
            _move_plane(planes[n], matrices[n], moved[n])
    return moved


@cpu_kernel
def _measure(
    planes: np.ndarray, dots: np.ndarray, bare: np.ndarray, distances: np.ndarray, lengths: np.ndarray
) -> None:
    for search in range(planes.shape[0]):
        bare_words = bare[search].ravel()
        for candidate in range(planes.shape[1]):
            plane = planes[search, candidate]
            for dot in range(dots.shape[1]):
                x = dots[search, dot, 0]
                y = dots[search, dot, 1]
                distances[search, candidate, dot] = FAR if x < 0 else squared_distance(plane, x, y, NEAREST_BIT)

            words = plane.ravel()
            length = 0
            bare_length = 0
            for at in range(CANVAS * WORDS):
                length += count_bits(words[at])
                bare_length += count_bits(np.int32(words[at] & bare_words[at]))
            lengths[search, candidate, 0] = length
            lengths[search, candidate, 1] = bare_length


@cpu_kernel
def _walk(planes: np.ndarray, nearest: np.ndarray, visits: np.ndarray, contours: np.ndarray) -> None:
    marks = np.empty((2, CANVAS, WORDS), np.uint32)
    for search in range(planes.shape[0]):
        for n in range(planes.shape[1]):
            marks[:] = 0
            contours[search, n] = _walk_contours(planes[search, n], marks, nearest[search], visits[search, n])
