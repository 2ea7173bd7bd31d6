"""The CUDA twin of the outline kernels, with the contract of `gensearch.kernels.outlines.measurement.OutlineKernels`.

The kernels are the CUDA C files in this folder. They work in torch's memory, and never make the host wait.
"""

from functools import cache

import torch

from gensearch.kernels.outlines.cuda.launching import Input, Output, launch
from gensearch.kernels.outlines.geometry import TAPS, WORDS
from gensearch.kernels.outlines.measurement import Measurement, Targets, blank_measurement, whole_matrices
from gensearch_core.constellation import CANVAS
from gensearch_core.outline import SOURCE


def trace(images: torch.Tensor, canny: tuple[int, int]) -> torch.Tensor:
    """The outlines of uint8 (searches, candidates, 28, 28) images, as bit planes."""
    searches, candidates = images.shape[:2]
    count = searches * candidates
    low, high = canny
    planes = images.new_empty((searches, candidates, CANVAS, WORDS), dtype=torch.int32)
    launch(
        "trace",
        count,
        images=Input(images, torch.uint8, (searches, candidates, SOURCE, SOURCE)),
        taps=Input(_taps(images.device), torch.int32, (CANVAS, 4)),
        low=low,
        high=high,
        count=count,
        planes=Output(planes, torch.int32, (searches, candidates, CANVAS, WORDS)),
    )
    return planes


def move(planes: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
    """The bit planes in float32 (searches, candidates, 4) poses."""
    searches, candidates = planes.shape[:2]
    count = searches * candidates
    moved = planes.new_empty(planes.shape)
    launch(
        "move",
        count,
        planes=Input(planes, torch.int32, (searches, candidates, CANVAS, WORDS)),
        matrices=Input(whole_matrices(poses), torch.int32, (searches, candidates, 4)),
        count=count,
        moved=Output(moved, torch.int32, (searches, candidates, CANVAS, WORDS)),
    )
    return moved


def measure(planes: torch.Tensor, targets: Targets) -> Measurement:
    """Each outline against its search's dots. Its contours are walked too, if the targets have `nearest`."""
    searches, candidates = planes.shape[:2]
    count = searches * candidates
    width = targets.dots.shape[1]
    outlines = Input(planes, torch.int32, (searches, candidates, CANVAS, WORDS))
    result = blank_measurement(planes, targets)
    launch(
        "measure",
        count,
        planes=outlines,
        dots=Input(targets.dots, torch.int32, (searches, width, 2)),
        bare=Input(targets.bare, torch.int32, (searches, CANVAS, WORDS)),
        count=count,
        candidates=candidates,
        width=width,
        distances=Output(result.distances, torch.uint8, (searches, candidates, width)),
        lengths=Output(result.lengths, torch.int32, (searches, candidates, 2)),
    )
    if targets.nearest is not None and result.visits is not None and result.contours is not None:
        launch(
            "walk",
            count,
            planes=outlines,
            nearest=Input(targets.nearest, torch.int16, (searches, CANVAS, CANVAS)),
            count=count,
            candidates=candidates,
            width=width,
            visits=Output(result.visits, torch.int32, (searches, candidates, width)),
            contours=Output(result.contours, torch.int32, (searches, candidates)),
        )
    return result


@cache
def _taps(device: torch.device) -> torch.Tensor:
    return torch.from_numpy(TAPS).contiguous().to(device)
