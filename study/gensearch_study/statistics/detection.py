"""Signal detection: d', the criterion and the ROC curve. Counts may be arrays, with one for each resample."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from gensearch_study.statistics.bootstrap import ratio


def z_of_rate(count: ArrayLike, trials: ArrayLike) -> np.ndarray:
    """The z score of a rate, with half a trial added to each outcome so that 0% and 100% stay finite."""
    rate = np.add(count, 0.5) / np.add(trials, 1)
    return np.asarray(norm.ppf(rate))


def yes_or_no(
    hits: ArrayLike, signals: ArrayLike, false_alarms: ArrayLike, noises: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """d' and the criterion, which is below 0 for an observer who leans to yes.

    Args:
        hits: How often the observer said yes to a signal.
        signals: How many trials had a signal.
        false_alarms: How often the observer said yes to noise.
        noises: How many trials had only noise.
    """
    z_hits = z_of_rate(hits, signals)
    z_false_alarms = z_of_rate(false_alarms, noises)
    d_prime = z_hits - z_false_alarms
    criterion = -(z_hits + z_false_alarms) / 2
    return d_prime, criterion


def two_alternatives(correct: ArrayLike, trials: ArrayLike) -> np.ndarray:
    """d' when each trial shows both a signal and a noise."""
    return np.sqrt(2) * z_of_rate(correct, trials)


def roc(ratings: np.ndarray, is_signal: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ROC curve: the rates of false alarms and of hits, each as (draws, thresholds).

    Args:
        ratings: (trials,), higher where the observer was surer of a signal.
        is_signal: bool (trials,).
        weights: (draws, trials): how often each draw contains each trial.
    """
    order = np.argsort(-ratings, kind="stable")
    is_last_of_its_rating = np.append(np.diff(ratings[order]) != 0, True)

    def rates(is_counted: np.ndarray) -> np.ndarray:
        running_counts = (weights * is_counted)[:, order].cumsum(axis=1)
        counts = np.pad(running_counts[:, is_last_of_its_rating], ((0, 0), (1, 0)))  # the curve starts at 0
        return ratio(counts, counts[:, -1:])

    return rates(~is_signal), rates(is_signal)
