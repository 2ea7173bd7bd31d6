"""Representational similarity: whether the stimuli that look alike to people look alike to the model."""

from collections.abc import Callable

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from gensearch_core.constellation import CANVAS
from gensearch_study.statistics.bootstrap import Sample, Unsupported, pearson, ratio
from gensearch_study.statistics.confusion import class_numbers
from gensearch_study.statistics.findings import NEEDS_TWO, Findings
from gensearch_study.trials import NO_ANSWER, OTHER, line_of

MOST_STIMULI, MOST_RESAMPLES = 300, 200  # the work grows with the square of the stimuli
CELL = 4  # canvas pixels; thin lines never overlap, so outlines are compared by the cells that they come near

Pooling = Callable[[np.ndarray], np.ndarray]  # from observers' weights to the dissimilarity of each pair of stimuli


def rsa_answers(sample: Sample, findings: Findings) -> None:
    """Dissimilarity is the total variation distance of two stimuli's answer distributions."""
    options = [*sample.study.classes, OTHER, NO_ANSWER]

    def pooling(grid: np.ndarray) -> Pooling:
        numbers = class_numbers(grid, options)
        marks = (numbers[..., None] == np.unique(numbers[numbers >= 0])).astype(np.float32)

        def pooled(weights: np.ndarray) -> np.ndarray:
            counts = np.tensordot(weights, marks, 1)
            return pdist(ratio(counts, counts.sum(axis=1, keepdims=True)), "cityblock") / 2

        return pooled

    _rsa("answers", "answer", pooling, sample, findings)


def rsa_outlines(sample: Sample, findings: Findings) -> None:
    """Dissimilarity is 1 - IOU of one observer's outlines for two stimuli, averaged over the observers."""

    def pooling(grid: np.ndarray) -> Pooling:
        each = np.array([_outline_dissimilarities(row) for row in grid])
        values, known = np.nan_to_num(each), (~np.isnan(each)).astype(float)
        return lambda weights: ratio(weights @ values, weights @ known)

    _rsa("outlines", "drawing", pooling, sample, findings)


def _rsa(kind: str, column: str, pooling: Callable[[np.ndarray], Pooling], sample: Sample, findings: Findings) -> None:
    for side, table in (("people's", sample.study.people), ("model's", sample.study.model)):
        if table[column].isna().all():
            raise Unsupported(f"the {side} data has no {column}s")
    if len(sample.stimuli) < 3:
        raise Unsupported("needs three stimuli")
    chosen = np.random.default_rng(sample.seed).permutation(len(sample.stimuli))[:MOST_STIMULI]
    chosen = np.array(sorted(chosen, key=lambda place: (str(sample.stimuli.truth.iloc[place]), place)))
    first, second = (chosen[side] for side in np.triu_indices(len(chosen), 1))
    people, model = pooling(sample.people(column)[:, chosen]), pooling(sample.model(column)[:, chosen])
    persons, stimuli = sample.person_weights[: MOST_RESAMPLES + 1], sample.stimulus_weights[: MOST_RESAMPLES + 1]
    pairs = stimuli[:, first] * stimuli[:, second]  # a stimulus that is drawn twice is not paired with itself

    runs = [model(run) for run in np.eye(sample.study.model.observer.nunique())]
    draws = np.empty((len(runs), len(persons)))
    for draw, weights in enumerate(persons):
        pooled = people(weights)
        draws[:, draw] = [_spearman(run, pooled, pairs[draw]) for run in runs]
    findings.add(f"rsa_{kind}", f"RSA of {kind}, model to people", draws, "the dissimilarities do not vary")

    each = np.array([_fixed_rank_spearman(people(one), people(1 - one), pairs) for one in np.eye(persons.shape[1])])
    ceiling = ratio((np.nan_to_num(each) * persons.T).sum(axis=0), (~np.isnan(each) * persons.T).sum(axis=0))
    findings.add(f"human_rsa_{kind}", f"RSA of {kind}, person to the others (ceiling)", ceiling, NEEDS_TWO)
    names, together = sample.stimuli.index, model(np.ones(len(runs)))
    findings.tables[f"rsa_{kind}"] = pd.DataFrame(
        {"stimulus_a": names[first], "stimulus_b": names[second], "people": people(persons[0]), "model": together}
    )


def _outline_dissimilarities(drawings: np.ndarray) -> np.ndarray:
    side = CANVAS // CELL
    cells = np.zeros((len(drawings), side * side), np.float32)
    for place, drawing in enumerate(drawings):
        if drawing is not None:
            band = cv2.dilate(line_of(drawing).view(np.uint8), np.ones((7, 7), np.uint8))
            cells[place] = band[CELL // 2 :: CELL, CELL // 2 :: CELL].ravel()
    first, second = np.triu_indices(len(drawings), 1)
    both, sizes = (cells @ cells.T)[first, second].astype(float), cells.sum(axis=1)
    return 1 - ratio(both, (sizes[first] + sizes[second] - both) * (sizes[first] * sizes[second] > 0))


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ranks that the values would have if each were repeated as its weight says."""
    groups = np.unique(values.round(9), return_inverse=True)[1]  # or rounding errors would break ties
    sizes = np.bincount(groups, weights)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups]


def _spearman(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    used = ~np.isnan(x + y) & (weights > 0)
    x, y, weights = x[used], y[used], weights[used]
    return float(pearson(_ranks(x, weights), _ranks(y, weights), weights)) if used.any() else np.nan


def _fixed_rank_spearman(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(draws,). Ranking afresh for every person in every draw would take minutes, so the ranks are the data's."""
    used = ~np.isnan(x + y)
    a, b = ((rankdata(np.where(used, values.round(9), np.inf)) - (used.sum() + 1) / 2) * used for values in (x, y))
    n, sa, sb, saa, sbb, sab = np.array([used, a, b, a * a, b * b, a * b]) @ weights.T
    return ratio(n * sab - sa * sb, np.sqrt(abs((n * saa - sa**2) * (n * sbb - sb**2))) * (n > 2))
