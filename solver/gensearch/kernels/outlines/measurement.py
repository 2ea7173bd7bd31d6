"""The contract of the three twins. Every array starts with one row for each search."""

from typing import NamedTuple, Protocol

import torch

from gensearch_core.pose import FRACTION_BITS

UNVISITED = 2**31 - 1  # the visit of a dot that no contour touches, which sorts last
LONGEST_CONTOUR = 2**17  # more steps than any contour takes, and few enough that a visit fits 32 bits
MOST_CONTOURS = 2**14 - 1


class Targets(NamedTuple):
    """What outlines are measured against."""

    dots: torch.Tensor  # int32 (searches, dots, 2) as x, y; padded with -1
    bare: torch.Tensor  # int32 (searches, 160, 5) bit planes: the pixels that are far from every dot
    nearest: torch.Tensor | None  # int16 (searches, 160, 160): the dot that a pixel touches or -1; None walks nothing


class Measurement(NamedTuple):
    """How each candidate's outline lies among the dots. It is what a `Fitness` is given, and has nothing to override.

    Attributes:
        distances: uint8 (searches, candidates, dots): the squared distance from each dot to the outline, in pixels.
            It is exact up to 49, and is 50 for every dot that is farther than 7 pixels.
        lengths: int32 (searches, candidates, 2): how many pixels the outline has, and how many of those are far from
            every dot.
        visits: int32 (searches, candidates, dots). Sorting a candidate's visits gives the dots in the order in which
            a walk along OpenCV's contours first touches them. A dot that is never touched has 2 ** 31 - 1. It is None
            unless the fitness sets `needs_walk`.
        contours: int32 (searches, candidates): how many contours the outline has. It is None whenever `visits` is.
    """

    distances: torch.Tensor
    lengths: torch.Tensor
    visits: torch.Tensor | None = None
    contours: torch.Tensor | None = None


class OutlineKernels(Protocol):
    """What each of the modules `opencv`, `cpu` and `cuda` provides."""

    def trace(self, images: torch.Tensor, canny: tuple[int, int]) -> torch.Tensor:
        """Trace uint8 (searches, candidates, 28, 28) images into int32 (searches, candidates, 160, 5) bit planes."""

    def move(self, planes: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
        """Move each plane into its pose. Poses are float32 (searches, candidates, 4): x, y, scale and turn."""

    def measure(self, planes: torch.Tensor, targets: Targets) -> Measurement:
        """Measure each plane against the targets of its search."""


def whole_matrices(poses: torch.Tensor) -> torch.Tensor:
    """Poses as the int32 (..., 4) that `gensearch_core.pose.moved` works in: cosine, sine, x and y."""
    x, y, scale, turn = poses.double().unbind(-1)
    terms = torch.stack([scale * turn.deg2rad().cos(), scale * turn.deg2rad().sin(), x, y], -1)
    return terms.mul_(2**FRACTION_BITS).round_().int()


def blank_measurement(planes: torch.Tensor, targets: Targets) -> Measurement:
    """A Measurement of the right shapes and on the planes' device, for a twin to fill in."""
    shape = planes.shape[:2]
    dots = targets.dots.shape[1]
    distances = planes.new_empty((*shape, dots), dtype=torch.uint8)
    lengths = planes.new_zeros((*shape, 2))
    if targets.nearest is None:
        return Measurement(distances, lengths)
    visits = planes.new_full((*shape, dots), UNVISITED)
    contours = planes.new_empty(shape)
    return Measurement(distances, lengths, visits, contours)


def joined(parts: list[Measurement]) -> Measurement:
    """The measurements of several groups of candidates, side by side."""
    if len(parts) == 1:
        return parts[0]
    return Measurement(*(torch.cat(arrays, 1) for arrays in zip(*parts, strict=True) if arrays[0] is not None))
