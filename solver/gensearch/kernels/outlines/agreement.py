"""Compares each kernel of a twin with OpenCV, on inputs of its own, so that one wrong kernel fails no other."""

from typing import NamedTuple, Self

import numpy as np
import torch

from gensearch.kernels.outlines import opencv
from gensearch.kernels.outlines.geometry import pack
from gensearch.kernels.outlines.measurement import OutlineKernels, Targets
from gensearch_core.constellation import CANVAS
from gensearch_core.errors import GenSearchError
from gensearch_core.outline import CANNY, SOURCE

DOTS = 150  # more than a block has threads to measure them
LOWEST_POSE = (-30, -30, 0.6, -45)  # x, y, scale and turn
HIGHEST_POSE = (30, 30, 1.4, 45)
UNMOVED = (0, 0, 1, 0)
# These dots lie at the borders of the canvas, and on both sides of a border between words.
EDGE_DOTS = [[0, 0], [159, 159], [0, 159], [159, 0], [31, 80], [32, 80], [7, 3], [153, 70]]


class Disagreement(GenSearchError):
    """A fast path does not give what its plain twin gives."""


class Sample(NamedTuple):
    """Two searches on the CPU, of which the second has fewer dots."""

    images: torch.Tensor
    planes: torch.Tensor
    poses: torch.Tensor
    targets: Targets

    @classmethod
    def of(cls, images: torch.Tensor) -> Self:
        """Make a sample from an even number of uint8 (28, 28) images, with seeded poses and dots."""
        images = images.unflatten(0, (2, -1))
        random = np.random.default_rng(0)
        poses = random.uniform(LOWEST_POSE, HIGHEST_POSE, (*images.shape[:2], 4)).astype(np.float32)
        poses[0, 0] = UNMOVED

        dots = random.integers(0, CANVAS, (2, DOTS, 2), np.int32)
        dots[:, : len(EDGE_DOTS)] = EDGE_DOTS
        dots[1, DOTS // 2 :] = -1
        bare = pack(random.random((2, CANVAS, CANVAS)) < 0.5)
        nearest = random.integers(-DOTS, DOTS // 2, (2, CANVAS, CANVAS), np.int16).clip(min=-1)
        targets = Targets(torch.from_numpy(dots), torch.from_numpy(bare), torch.from_numpy(nearest))
        return cls(images, opencv.trace(images, CANNY), torch.from_numpy(poses), targets)


def noise_images(count: int) -> torch.Tensor:
    """Seeded images of random pixels, whose edges are of every strength and direction, and run into every border."""
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, (count, SOURCE, SOURCE), np.uint8))


def compare_trace(twin: OutlineKernels, device: torch.device, sample: Sample) -> None:
    """Raise Disagreement unless the twin traces the sample's outlines."""
    _require_equal("trace", twin.trace(sample.images.to(device), CANNY), sample.planes)


def compare_move(twin: OutlineKernels, device: torch.device, sample: Sample) -> None:
    """Raise Disagreement unless the twin moves outlines as the plain twin does."""
    moved = twin.move(sample.planes.to(device), sample.poses.to(device))
    _require_equal("move", moved, opencv.move(sample.planes, sample.poses))


def compare_measure(twin: OutlineKernels, device: torch.device, sample: Sample) -> None:
    """Raise Disagreement unless the twin measures the plain twin's distances and lengths."""
    _compare_fields("measure", twin, device, sample.planes, sample.targets._replace(nearest=None), slice(2))


def compare_walk(twin: OutlineKernels, device: torch.device, sample: Sample) -> None:
    """Raise Disagreement unless the twin finds OpenCV's visits and contours."""
    _compare_fields("walk", twin, device, sample.planes, sample.targets, slice(2, None))


COMPARISONS = compare_trace, compare_move, compare_measure, compare_walk


def _compare_fields(
    kernel: str, twin: OutlineKernels, device: torch.device, planes: torch.Tensor, targets: Targets, fields: slice
) -> None:
    there = Targets._make(None if array is None else array.to(device) for array in targets)
    measured = twin.measure(planes.to(device), there)
    expected = opencv.measure(planes, targets)
    for got, wanted in list(zip(measured, expected, strict=True))[fields]:
        assert got is not None and wanted is not None
        _require_equal(kernel, got, wanted)


def _require_equal(kernel: str, got: torch.Tensor, wanted: torch.Tensor) -> None:
    if wrong := int((got.cpu() != wanted).sum()):
        raise Disagreement(f"the {kernel} kernel differs from OpenCV in {wrong:,} of {wanted.numel():,} values")
