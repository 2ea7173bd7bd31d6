"""Signal detection: d', the criterion and the ROC curve. Counts may be arrays, one for each resample."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm


def z(count: ArrayLike, trials: ArrayLike) -> np.ndarray:
    """Of a rate, with half a trial added to each side so that 0% and 100% stay finite."""
    return np.asarray(norm.ppf(np.add(count, 0.5) / np.add(trials, 1)))


def yes_or_no(
    hits: ArrayLike, signals: ArrayLike, false_alarms: ArrayLike, noises: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """d' and the criterion, which is below 0 for an observer who leans to yes."""
    hit, false_alarm = z(hits, signals), z(false_alarms, noises)
    return hit - false_alarm, -(hit + false_alarm) / 2


def two_alternatives(correct: ArrayLike, trials: ArrayLike) -> np.ndarray:
    """d' when each trial shows both a signal and a noise."""
    return np.sqrt(2) * z(correct, trials)


def roc(ratings: np.ndarray, is_signal: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rates of false alarms and of hits, each (draws, thresholds), from (draws, trials) weights."""
    order = np.argsort(-ratings, kind="stable")
    last_of_a_rating = np.append(np.diff(ratings[order]) != 0, True)

    def rates(kind: np.ndarray) -> np.ndarray:
        counts = np.pad((weights * kind)[:, order].cumsum(axis=1)[:, last_of_a_rating], ((0, 0), (1, 0)))
        return np.asarray(counts / np.where(counts[:, -1:] > 0, counts[:, -1:], np.nan))

    return rates(~is_signal), rates(is_signal)
