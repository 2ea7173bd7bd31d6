"""From the pools to an answer."""

import numpy as np

from gensearch.standings import Standings
from gensearch_core.spec import SearchSpec
from gensearch_models.card import CLASSIFIER
from gensearch_models.model import Model

TEMPERATURE = 2.0
# Chosen on constellations made from the training splits.
CONFIDENCE_SLOPE, CONFIDENCE_SHIFT, CEILING_POWER = 1.1, 0.4, 3


def vote(standings: Standings, spec: SearchSpec) -> np.ndarray:
    """(searches, classes) shares: the fittest `voters` give their class probabilities, weighted by their fitness."""
    fitness = standings.pool_fitness[:, : spec.voters].astype(np.float64)
    weights = np.exp((fitness - fitness[:, :1]) / TEMPERATURE)
    votes = (weights[:, :, None] * standings.pool_classes[:, : spec.voters]).sum(axis=1)
    return votes / votes.sum(axis=1, keepdims=True)


def confidence(share: float, model: Model) -> float:
    """However clear the vote, a model whose classes look alike even in plain images is less often right."""
    ceiling = (model.card.networks[CLASSIFIER].quality.get("training_accuracy") or 1) ** CEILING_POWER
    odds = np.exp(CONFIDENCE_SHIFT) * (share / max(1 - share, 1e-3)) ** CONFIDENCE_SLOPE
    return float(max(ceiling * odds / (1 + odds), 1 / len(model.class_names)))


def converged_at(answers: list[int]) -> int:
    """The first generation from which the answer no longer changes."""
    return max((generation + 1 for generation, label in enumerate(answers) if label != answers[-1]), default=0)
