"""From a pool to an answer."""

import numpy as np

from gensearch.standings import Standings
from gensearch_core.spec import SearchSpec

TEMPERATURE = 2.0


def vote(standings: Standings, spec: SearchSpec) -> np.ndarray:
    """(searches, classes) shares: the fittest `voters` give their class probabilities, weighted by their fitness."""
    fitness = standings.pool_fitness[:, : spec.voters].astype(np.float64)
    weights = np.exp((fitness - fitness[:, :1]) / TEMPERATURE)
    votes = (weights[:, :, None] * standings.pool_classes[:, : spec.voters]).sum(axis=1)
    return votes / votes.sum(axis=1, keepdims=True)


def converged_at(answers: list[int]) -> int:
    """The first generation from which the answer no longer changes."""
    return max((generation + 1 for generation, label in enumerate(answers) if label != answers[-1]), default=0)
