"""Representational similarity analysis: whether the stimuli that look alike to people look alike to the model.

Dissimilarities are vectors with one value for each pair of stimuli, in the order of `np.triu_indices`.
"""

from collections.abc import Callable

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from gensearch_core.constellation import CANVAS
from gensearch_study.statistics import measures
from gensearch_study.statistics.bootstrap import LEAST_CORRELATED_POINTS, Sample, pearson, ratio
from gensearch_study.statistics.confusion import class_numbers
from gensearch_study.statistics.findings import NEEDS_TWO, Findings, Unsupported
from gensearch_study.statistics.measures import RSA_MOST_RESAMPLES, RSA_MOST_STIMULI, Measure
from gensearch_study.trials import NO_ANSWER, OTHER, line_of

# Thin lines hardly ever overlap, so outlines are widened, and then compared on a coarser grid.
LINE_WIDTH = 7  # canvas pixels
CELL = 4  # canvas pixels
TIE_DECIMALS = 9  # values are rounded before ranking, or rounding errors would break their ties

Pooled = Callable[[np.ndarray], np.ndarray]  # from a weight for each observer to their joint dissimilarities


def rsa_answers(sample: Sample, findings: Findings) -> None:
    """Find whether the same stimuli get the same answers on both sides."""
    options = [*sample.study.classes, OTHER, NO_ANSWER]

    def pool(answers: np.ndarray) -> Pooled:
        numbers = class_numbers(answers, options)
        given_options = np.unique(numbers[numbers >= 0])
        marks = (numbers[..., None] == given_options).astype(np.float32)  # (observers, stimuli, given options)

        def dissimilarities(weights: np.ndarray) -> np.ndarray:
            counts = np.tensordot(weights, marks, 1)
            shares = ratio(counts, counts.sum(axis=1, keepdims=True))
            return pdist(shares, "cityblock") / 2

        return dissimilarities

    _rsa(measures.RSA_ANSWERS, measures.RSA_ANSWERS_CEILING, "answer", pool, sample, findings)


def rsa_outlines(sample: Sample, findings: Findings) -> None:
    """Find whether the same stimuli get similar drawings on both sides."""

    def pool(drawings: np.ndarray) -> Pooled:
        by_observer = np.array([_outline_dissimilarities(row) for row in drawings])
        values = np.nan_to_num(by_observer)
        is_known = (~np.isnan(by_observer)).astype(float)
        return lambda weights: ratio(weights @ values, weights @ is_known)

    _rsa(measures.RSA_OUTLINES, measures.RSA_OUTLINES_CEILING, "drawing", pool, sample, findings)


def _rsa(
    measure: Measure,
    ceiling: Measure,
    column: str,
    pool: Callable[[np.ndarray], Pooled],
    sample: Sample,
    findings: Findings,
) -> None:
    """`pool` takes a grid of the trial tables' `column`, and gives the function that pools those observers."""
    for side, trials in (("people's", sample.study.people), ("model's", sample.study.model)):
        if trials[column].isna().all():
            raise Unsupported(f"the {side} data has no {column}s")
    if len(sample.stimuli) < LEAST_CORRELATED_POINTS:
        raise Unsupported("needs three stimuli")

    chosen = _chosen_stimuli(sample)
    first, second = chosen[np.array(np.triu_indices(len(chosen), 1))]
    people = pool(sample.people(column)[:, chosen])
    model = pool(sample.model(column)[:, chosen])
    person_weights = sample.person_weights[: RSA_MOST_RESAMPLES + 1]
    stimulus_weights = sample.stimulus_weights[: RSA_MOST_RESAMPLES + 1]
    # A stimulus that a resample holds twice is not paired with itself.
    pair_weights = stimulus_weights[:, first] * stimulus_weights[:, second]

    runs = [model(only_one) for only_one in np.eye(sample.study.model.observer.nunique())]
    draws = np.empty((len(runs), len(person_weights)))
    for draw, weights in enumerate(person_weights):
        pooled = people(weights)
        draws[:, draw] = [_spearman(run, pooled, pair_weights[draw]) for run in runs]
    findings.add(measure, draws, len(chosen), "the dissimilarities do not vary")

    against_the_rest = [
        _fixed_rank_spearman(people(only_one), people(1 - only_one), pair_weights)
        for only_one in np.eye(person_weights.shape[1])
    ]
    findings.add(ceiling, sample.over_people(np.array(against_the_rest)), len(chosen), NEEDS_TWO)

    names = sample.stimuli.index
    findings.tables[measure.key] = pd.DataFrame(
        {
            "stimulus_a": names[first],
            "stimulus_b": names[second],
            "people": people(person_weights[0]),
            "model": model(np.ones(len(runs))),
        }
    )


def _chosen_stimuli(sample: Sample) -> np.ndarray:
    """The places of all stimuli, or of a seeded sample if there are too many, in order of their true class."""
    chosen = np.random.default_rng(sample.seed).permutation(len(sample.stimuli))[:RSA_MOST_STIMULI]
    return np.array(sorted(chosen, key=lambda place: (str(sample.stimuli.truth.iloc[place]), place)))


def _outline_dissimilarities(drawings: np.ndarray) -> np.ndarray:
    """1 - IOU for each pair of one observer's drawings. It is NaN where either is missing or empty."""
    cells = np.zeros((len(drawings), (CANVAS // CELL) ** 2), np.float32)
    for place, drawing in enumerate(drawings):
        if drawing is not None:
            widened = cv2.dilate(line_of(drawing).view(np.uint8), np.ones((LINE_WIDTH, LINE_WIDTH), np.uint8))
            cells[place] = widened[CELL // 2 :: CELL, CELL // 2 :: CELL].ravel()
    first, second = np.triu_indices(len(drawings), 1)
    sizes = cells.sum(axis=1)
    intersection = (cells @ cells.T)[first, second].astype(float)
    union = sizes[first] + sizes[second] - intersection
    both_drawn = (sizes[first] > 0) & (sizes[second] > 0)
    return 1 - ratio(intersection, union * both_drawn)


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ranks that the values would have if each were repeated as its weight says."""
    tie_groups = np.unique(values.round(TIE_DECIMALS), return_inverse=True)[1]
    group_sizes = np.bincount(tie_groups, weights)
    mean_ranks = np.cumsum(group_sizes) - (group_sizes - 1) / 2
    return mean_ranks[tie_groups]


def _spearman(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    is_used = ~np.isnan(x + y) & (weights > 0)
    if not is_used.any():
        return np.nan
    weights = weights[is_used]
    return float(pearson(_ranks(x[is_used], weights), _ranks(y[is_used], weights), weights))


def _fixed_rank_spearman(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(draws,): Spearman's correlation under (draws, pairs) weights, with the data's ranks in every draw.

    Ranking afresh for every person in every draw would take minutes.
    """
    is_used = ~np.isnan(x + y)

    def centred_ranks(values: np.ndarray) -> np.ndarray:
        ranks = rankdata(np.where(is_used, values.round(TIE_DECIMALS), np.inf))
        return (ranks - (is_used.sum() + 1) / 2) * is_used

    x = centred_ranks(x)
    y = centred_ranks(y)
    count, sum_x, sum_y, sum_xx, sum_yy, sum_xy = np.array([is_used, x, y, x * x, y * y, x * y]) @ weights.T
    covariance = count * sum_xy - sum_x * sum_y
    spread = np.sqrt(abs((count * sum_xx - sum_x**2) * (count * sum_yy - sum_y**2)))
    return ratio(covariance, spread * (count >= LEAST_CORRELATED_POINTS))
