"""The fitness of the paper's code: how many dots follow closely on the dot before them, along the contours."""

from typing import NamedTuple

import torch

from gensearch.dots.scene import Scene, squared_gaps
from gensearch.fitness.fitness import BatchedFitness
from gensearch.kernels.outlines.measurement import UNVISITED, Measurement


class ChainTables(NamedTuple):
    """What `Chain` knows of each search."""

    is_close: torch.Tensor  # (searches, dots * dots): whether two dots are near enough to be chained


class Chain(BatchedFitness):
    """Counts the dots that lie close to the dot before them on a contour, less a penalty for many contours."""

    needs_walk = True

    def __init__(self, scene: Scene) -> None:
        self._spec = scene.spec
        self._width = scene.width
        self.tables = ChainTables((squared_gaps(scene.dots) < scene.spec.chain_gap**2).flatten(1))

    def score(self, measured: Measurement, tables: ChainTables) -> torch.Tensor:
        """As `BatchedFitness.score`."""
        assert measured.visits is not None and measured.contours is not None
        visits, dots_in_order = measured.visits.sort(2)
        pairs = dots_in_order[..., :-1] * self._width + dots_in_order[..., 1:]
        is_close = tables.is_close.gather(1, pairs.flatten(1)).view(pairs.shape)
        is_chained = is_close & (visits[..., 1:] != UNVISITED)
        penalty = self._spec.contour_penalty * (measured.contours > self._spec.contour_limit)
        return is_chained.sum(2, dtype=torch.float32) - penalty
