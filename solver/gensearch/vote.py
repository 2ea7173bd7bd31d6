"""From the pools to an answer."""

import numpy as np

from gensearch.standings import Standings
from gensearch_core.spec import SearchSpec
from gensearch_models.card import CLASSIFIER
from gensearch_models.model import Model

TEMPERATURE = 2.0
# Fitted for the likelihood with a warm start, on constellations made from the training splits.
CONFIDENCE_SHIFT, CONFIDENCE_SLOPE, CONFUSION_WEIGHT = 0.1, 1.37, 56


def vote(standings: Standings, spec: SearchSpec) -> np.ndarray:
    """(searches, classes) shares: the fittest `voters` give their class probabilities, weighted by their fitness."""
    fitness = standings.pool_fitness[:, : spec.voters].astype(np.float64)
    weights = np.exp((fitness - fitness[:, :1]) / TEMPERATURE)
    votes = (weights[:, :, None] * standings.pool_classes[:, : spec.voters]).sum(axis=1)
    return votes / votes.sum(axis=1, keepdims=True)


def confidence(share: float, model: Model) -> float:
    """A clear vote means less from a model whose classes look alike even in plain images."""
    confusion = 1 - (model.card.networks[CLASSIFIER].quality.get("training_accuracy") or 1)
    slope = CONFIDENCE_SLOPE / (1 + CONFUSION_WEIGHT * confusion)
    odds = np.exp(CONFIDENCE_SHIFT) * (share / max(1 - share, 1e-3)) ** slope
    return float(odds / (1 + odds))


def converged_at(answers: list[int]) -> int:
    """The first generation from which the answer no longer changes."""
    return max((generation + 1 for generation, label in enumerate(answers) if label != answers[-1]), default=0)
