"""One belief about each answer, from which its confidence and its verdict both follow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gensearch.fitness import FITNESSES
from gensearch.methods import METHODS
from gensearch_core.solution import FOUND, NOISE, UNKNOWN
from gensearch_core.spec import SearchSpec
from gensearch_models.calibrations import Calibration

RIGHT, OTHER_CLASS, OTHER_OBJECT, NOTHING = range(4)  # the outcomes, in the order of a calibration's weights


class Belief(NamedTuple):
    """Chances about one answer. What they lack of 1 is the chance of another of the model's classes."""

    confidence: float | None = None
    something_else: float | None = None
    nothing: float | None = None

    @property
    def verdict(self) -> str | None:
        """What is likelier than not, if anything is: that the answer is right, or that there is no object."""
        if self.confidence is None or self.nothing is None:
            return None
        if self.confidence > 0.5:
            return FOUND
        return NOISE if self.nothing > 0.5 else UNKNOWN


def beliefs(indicators: np.ndarray, weights: np.ndarray | None) -> list[Belief]:
    """One for each row of indicators, by multinomial logistic regression. Without weights, nothing is believed."""
    if weights is None:
        return [Belief()] * len(indicators)
    logits = (indicators[:, None] * weights).sum(axis=2)  # a matrix product would round by the size of the batch
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return list(map(Belief._make, chances[:, [RIGHT, OTHER_OBJECT, NOTHING]].tolist()))


def exact_calibration(calibrations: Sequence[Calibration], spec: SearchSpec) -> Calibration | None:
    """The one that was fitted with these very settings. Only its class biases apply."""
    return next((each for each in calibrations if each.settings.items() <= vars(spec).items()), None)


def noise_evidence(calibrations: Sequence[Calibration], spec: SearchSpec) -> float | None:
    """From a calibration with these settings. Its recogniser may differ, since that hardly guides a search of noise."""
    for recogniser in (spec.recogniser, "on", "off"):
        if calibration := exact_calibration(calibrations, replace(spec, recogniser=recogniser)):
            return calibration.noise_evidence
    return None


def belief_weights(calibrations: Sequence[Calibration], spec: SearchSpec) -> np.ndarray | None:
    """Weights are fitted on searches of many kinds, so they serve any settings that name the same plug-ins, if any."""
    fitted = [each for each in calibrations if each.weights and _plugins(each.settings) == _plugins(vars(spec))]
    chosen = exact_calibration(fitted, spec) or next(iter(fitted), None)
    return None if chosen is None else np.array(chosen.weights)


def _plugins(settings: dict[str, object]) -> set[object]:
    return {settings.get("fitness"), settings.get("method")} - {None, *FITNESSES, *METHODS}
