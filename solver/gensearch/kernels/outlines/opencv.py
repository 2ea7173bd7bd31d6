"""The plain twin: one OpenCV call after another, for one candidate at a time."""

import cv2
import numpy as np
import torch

from gensearch.kernels.outlines.geometry import FAR, REACH, pack, unpack
from gensearch.kernels.outlines.measurement import (
    LONGEST_CONTOUR,
    MOST_CONTOURS,
    Measurement,
    Targets,
    blank_measurement,
)
from gensearch_core.outline import outline_of, squared_distances
from gensearch_core.pose import moved


def trace(images: torch.Tensor, canny: tuple[int, int]) -> torch.Tensor:
    """As `OutlineKernels.trace`."""
    return torch.from_numpy(np.array([[pack(outline_of(image, canny)) for image in row] for row in images.numpy()]))


def move(planes: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
    """As `OutlineKernels.move`."""
    pairs = zip(unpack(planes.flatten(0, 1).numpy()), poses.flatten(0, 1).numpy(), strict=True)
    return torch.from_numpy(np.array([pack(moved(*pair)) for pair in pairs])).view(planes.shape)


def measure(planes: torch.Tensor, targets: Targets) -> Measurement:
    """As `OutlineKernels.measure`."""
    result = blank_measurement(planes, targets)
    distances = result.distances.numpy()
    lengths = result.lengths.numpy()
    distances[:] = FAR
    for search, candidates in enumerate(planes.numpy()):
        dots = targets.dots[search].numpy()
        bare = unpack(targets.bare[search].numpy())
        dots = dots[dots[:, 0] >= 0]
        for candidate, plane in enumerate(candidates):
            outline = unpack(plane)
            at = (search, candidate)
            distances[at][: len(dots)] = squared_distances(outline, dots, REACH).clip(max=FAR)
            lengths[at] = np.count_nonzero(outline), np.count_nonzero(outline & bare)
            if targets.nearest is not None and result.visits is not None and result.contours is not None:
                result.contours[at] = _walk(outline, targets.nearest[search].numpy(), result.visits[at].numpy())
    return result


def _walk(outline: np.ndarray, nearest: np.ndarray, visits: np.ndarray) -> int:
    """Fill in `visits`, and count the contours."""
    contours, _ = cv2.findContours(outline.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for place, contour in enumerate(contours, MOST_CONTOURS - len(contours)):
        x, y = contour[:, 0].astype(int).T
        touched = nearest[y, x]
        steps = np.flatnonzero(touched >= 0)
        np.minimum.at(visits, touched[steps], place * LONGEST_CONTOUR + steps)
    return len(contours)
