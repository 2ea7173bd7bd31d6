"""The outline measurement alone, in each twin and in Kornia."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from benchmarks.speed.baselines import kornia_outlines
from benchmarks.speed.timing import Row, Task, side_by_side
from benchmarks.speed.workload import CPU, UNIT, constellations, images, unit_task
from gensearch.dots.scene import Scene
from gensearch.dots.search import Search, find_cues
from gensearch.kernels.outlines import cpu, opencv
from gensearch.kernels.outlines.measurement import OutlineKernels
from gensearch.priors.images import outline_targets
from gensearch_core.outline import CANNY, outline_of
from gensearch_core.spec import SearchSpec


def measuring(twin: OutlineKernels, device: torch.device, count: int, model: str) -> Task:
    """A task that outlines `count` of a model's images, and measures them against one constellation."""
    search = Search(None, constellations(1)[0].dots, seed=0)
    find_cues([search], SearchSpec(), CPU)
    targets = outline_targets(Scene([search.cues.layout], SearchSpec(), device, len(search.dots)), with_walk=False)
    placed = images(1_000, model).repeat(math.ceil(count / 1_000), 1, 1)[None, :count].to(device)
    return lambda: twin.measure(twin.trace(placed, CANNY), targets).distances.shape[1]


def kernel_rows(rounds: int, gpu: torch.device | None) -> Iterator[Row]:
    """The rate of each way to find outlines, and how far Kornia's agree with OpenCV's."""
    for model in ("mnist", "fashion"):
        few = images(1_000, model)[:64]
        tasks = {
            UNIT: partial(unit_task, model=model),
            "Kornia's Canny on the CPU, outline alone": lambda few=few: len(kornia_outlines(few, 16)),
            "OpenCV twin": measuring(opencv, CPU, 500, model),
            "CPU kernel": measuring(cpu, CPU, 2_000, model),
        }
        if gpu:
            from gensearch.kernels.outlines import cuda

            many = images(1_000, model).repeat(8, 1, 1).to(gpu)
            tasks["Kornia's Canny on the GPU, outline alone"] = lambda many=many: len(kornia_outlines(many, 1_000))
            tasks["CUDA kernel"] = measuring(cuda, gpu, 100_000, model)
        timings = side_by_side(tasks, rounds)
        yield from (timings.rate_row(name, UNIT, f"{model}: {name}") for name in tasks)
        yield f"{model}: CPU kernel against the OpenCV twin", timings.speed_up("CPU kernel", "OpenCV twin")

        by_opencv = np.array([outline_of(image) for image in few.numpy()])
        by_kornia = kornia_outlines(few, 16).numpy()
        shared = (by_opencv & by_kornia).sum() / (by_opencv | by_kornia).sum()
        yield f"{model}: outline pixels that Kornia shares with OpenCV", f"{shared:.0%}"
