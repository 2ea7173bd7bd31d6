"""What a search asks of a fitness. docs/plugins.md shows how to write one."""

from typing import Any, Protocol

import torch

from gensearch.dots.scene import Scene
from gensearch.kernels.outlines.measurement import Measurement


class Fitness(Protocol):
    """Says how well each candidate's outline fits the dots. The search keeps the candidates that score highest.

    To write your own, define `__call__`, and `__init__` to take the scene. Pass the class itself, as in
    `solver.solve(stimulus, fitness=MyFitness)`, and the solver makes one instance for each search.

    Attributes:
        needs_walk: Set it to True to have `visits` and `contours` measured too, which takes longer.
    """

    needs_walk: bool = False

    def __init__(self, scene: Scene) -> None:
        """Work out whatever depends on the dots alone.

        Args:
            scene: The dots and the settings of the search.
        """

    def __call__(self, measured: Measurement) -> torch.Tensor:
        """Score one batch of candidates.

        Args:
            measured: How each candidate's outline lies among the dots.

        Returns:
            Finite numbers of shape (searches, candidates). Higher is better, and one more dot should be worth about 1.
        """


class BatchedFitness(Fitness, Protocol):
    """A built-in fitness, which scores many searches at once. Subclasses define `__init__` and `score`.

    Attributes:
        tables: A tuple of tensors with a row for each search. It must hold all that the fitness knows of a search,
            because the engine drops a search's rows when that search leaves the batch.
    """

    tables: Any = ()

    def score(self, measured: Measurement, tables: Any) -> torch.Tensor:
        """Give float32 (searches, candidates), from the rows of `tables` that belong to the measured searches."""

    def __call__(self, measured: Measurement) -> torch.Tensor:
        return self.score(measured, self.tables)
