"""What is timed: a GAN's images and constellations of them, so that the benchmark needs no data set."""

from functools import cache

import numpy as np
import torch

from gensearch import Constellation, Failure, make_constellation
from gensearch.priors.networks import NetworkPrior
from gensearch_core.api import SolverApi
from gensearch_core.outline import outline_of
from gensearch_models.model import load_model

CPU = torch.device("cpu")
UNIT = "OpenCV's resize, blur and Canny alone: the unit"


@cache
def images(count: int, model: str = "mnist") -> torch.Tensor:
    """The same uint8 (count, 28, 28) images at every call, drawn by the model's GAN."""
    latents = torch.randn(count, 64, generator=torch.Generator().manual_seed(0))
    return NetworkPrior(load_model(f"{model}-gan"), "conditional", CPU).draw(latents)


@cache
def constellations(count: int) -> list[Constellation]:
    """A constellation of each of the first `images` of digits."""
    random = np.random.default_rng(0)
    return [make_constellation(image, rng=random, name=str(row)) for row, image in enumerate(images(count).numpy())]


def unit_task(count: int = 1_000, model: str = "mnist") -> int:
    """Outline so many images with OpenCV, each of which is one unit. Returns their number."""
    for image in images(count, model).numpy():
        outline_of(image)
    return count


def solve_all(solver: SolverApi, count: int, model: str = "mnist", **options: object) -> int:
    """Solve so many constellations of digits. Returns the candidates scored."""
    evaluations = 0
    for solution in solver.solve_set(constellations(count), model, **options):
        if isinstance(solution, Failure):
            raise SystemExit(solution.error)
        evaluations += solution.evaluations
    return evaluations
