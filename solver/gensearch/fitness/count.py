"""The fitness of the paper's text: how many dots the outline covers."""

import torch

from gensearch.dots.scene import Scene
from gensearch.fitness.fitness import BatchedFitness
from gensearch.kernels.outlines.measurement import Measurement
from gensearch_core.outline import COVER_RADIUS


class Count(BatchedFitness):
    """Counts the dots that lie within COVER_RADIUS of the outline."""

    def __init__(self, scene: Scene) -> None:
        pass

    def score(self, measured: Measurement, tables: tuple[()]) -> torch.Tensor:
        """As `BatchedFitness.score`."""
        return (measured.distances < COVER_RADIUS**2).sum(2, dtype=torch.float32)
