"""Scores of one observer's trials, each with its 95% interval."""

import numpy as np
import pandas as pd

from gensearch_core.iou import overlap
from gensearch_core.statistics import wilson_interval
from gensearch_study.statistics.bootstrap import Sample, estimate, ratio
from gensearch_study.statistics.detection import roc, two_alternatives, yes_or_no
from gensearch_study.stimuli import Stimuli
from gensearch_study.study import Study

RESAMPLES = 1000
Score = dict[str, float]  # value, low and high
Scores = dict[str, Score]  # by measure


def accuracy(trials: pd.DataFrame) -> Score:
    """One observer's trials are independent, so Wilson's interval fits. People are resampled along with the stimuli."""
    correct = trials.correct.fillna(0)
    if trials.observer.nunique() > 1:
        return _mean(trials, correct.to_numpy())
    low, high = wilson_interval(int(correct.sum()), len(correct))
    return {"value": correct.mean(), "low": low, "high": high}


def naming(trials: pd.DataFrame, stimuli: Stimuli) -> Scores:
    """Accuracy; and for an observer who draws, IOU(dots) with the true dots."""
    scores, ious = {"accuracy": accuracy(trials)}, np.full(len(trials), np.nan)
    for row, (name, covered) in enumerate(zip(trials.stimulus, trials.covered, strict=True)):
        if covered is not None and (true_dots := stimuli.constellations[name].true_dots) is not None:
            ious[row] = overlap(covered, true_dots).iou_dots
    return scores if np.isnan(ious).all() else scores | {"iou_dots": _mean(trials, ious)}


def detecting(trials: pd.DataFrame, classes: tuple[str, ...]) -> Scores:
    """`classes` are the noise and the signal. No answer counts as a no."""
    is_signal, said_yes, weights = (
        (trials.truth == classes[1]).to_numpy(),
        (trials.answer == classes[1]).to_numpy(),
        _weights(trials),
    )
    hits, signals, alarms, noises = (
        weights @ kind for kind in (said_yes & is_signal, is_signal, said_yes & ~is_signal, ~is_signal)
    )
    d_prime, criterion = np.where((signals > 0) & (noises > 0), yes_or_no(hits, signals, alarms, noises), np.nan)
    false_alarm_rates, hit_rates = roc(_ratings(trials, classes), is_signal, weights)
    draws = {"hits": ratio(hits, signals), "false_alarms": ratio(alarms, noises), "d_prime": d_prime}
    draws |= {"criterion": criterion, "roc_area": np.trapezoid(hit_rates, false_alarm_rates)}
    return {measure: _score(values) for measure, values in draws.items()}


def choosing(trials: pd.DataFrame) -> Scores:
    """For trials with two alternatives."""
    weights = _weights(trials)
    d_prime = two_alternatives(weights @ trials.correct.fillna(0).to_numpy(), weights.sum(axis=1))
    return {"accuracy": accuracy(trials), "d_prime": _score(d_prime)}


def roc_curve(trials: pd.DataFrame, classes: tuple[str, ...]) -> pd.DataFrame:
    rates = roc(_ratings(trials, classes), (trials.truth == classes[1]).to_numpy(), np.ones((1, len(trials))))
    return pd.DataFrame({"false_alarms": rates[0][0], "hits": rates[1][0]})


def _ratings(trials: pd.DataFrame, classes: tuple[str, ...]) -> np.ndarray:
    """From a sure no to a sure yes: a model's `presence`, or else the answer times the confidence in it."""
    if trials.presence.notna().all():
        return np.asarray(trials.presence, float)
    sureness = 1 + (trials.confidence - trials.confidence.min()).fillna(0)
    return np.asarray(np.where(trials.answer == classes[1], sureness, -sureness))


def _weights(trials: pd.DataFrame) -> np.ndarray:
    """(draws, trials): how often each trial is in each resample of observers and stimuli."""
    sample = Sample(Study(trials, trials, ()), RESAMPLES, seed=0)
    observers, stimuli = pd.factorize(trials.observer, sort=True)[0], sample.stimuli.index.get_indexer(trials.stimulus)
    return np.asarray(sample.person_weights[:, observers] * sample.stimulus_weights[:, stimuli])


def _mean(trials: pd.DataFrame, values: np.ndarray) -> Score:
    weights = _weights(trials)
    return _score(ratio(weights @ np.nan_to_num(values), weights @ ~np.isnan(values)))


def _score(draws: np.ndarray) -> Score:
    figures = estimate(draws)
    return {key: figures[key] for key in ("value", "low", "high")}
