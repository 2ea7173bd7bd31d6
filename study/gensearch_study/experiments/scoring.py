"""Scores of one observer's trials in an experiment, each with its 95% interval.

Several people count as one observer here: their trials are pooled, and both they and the stimuli are resampled.
"""

import numpy as np
import pandas as pd

from gensearch_core.iou import overlap
from gensearch_core.statistics import wilson_interval
from gensearch_study.statistics.bootstrap import Sample, ratio
from gensearch_study.statistics.detection import roc, two_alternatives, yes_or_no
from gensearch_study.statistics.intervals import GENERAL, SHARE, estimate
from gensearch_study.stimuli import Stimuli
from gensearch_study.study import Study

RESAMPLES = 1000
INTERVALS_DESCRIPTION = (
    f"The 95% intervals come from {RESAMPLES:,} resamples of the stimuli and the participants, whose trials are "
    f"pooled. {SHARE.description} So do Dice, the area under the ROC curve, and the rates of hits and false alarms; "
    f"for one observer's share of trials, it is Wilson's interval of those trials. {GENERAL.description}"
)
Score = dict[str, float]  # its value, low and high
Scores = dict[str, Score]  # by the measure's name


def accuracy(trials: pd.DataFrame) -> Score:
    """The share of right answers. A trial without an answer counts as wrong."""
    return _share_of_trials(trials, trials.correct.fillna(0).to_numpy())


def naming(trials: pd.DataFrame, stimuli: Stimuli) -> Scores:
    """The scores of a task in which the object is named or drawn.

    Returns:
        `accuracy`, if the observer names. If it draws, `iou_dots` with the true dots, and where the stimuli have
        masks, `iou_mask` and `dice_mask`.
    """
    scores = {}
    if trials.answer.notna().any():
        scores["accuracy"] = accuracy(trials)

    dot_ious = np.full(len(trials), np.nan)
    for row, (name, covered) in enumerate(zip(trials.stimulus, trials.covered, strict=True)):
        true_dots = stimuli.constellations[name].true_dots
        if covered is not None and true_dots is not None:
            dot_ious[row] = overlap(covered, true_dots).iou_dots
    mask_ious = trials.iou_mask.to_numpy() if "iou_mask" in trials else np.full(len(trials), np.nan)
    mask_dice = 2 * mask_ious / (1 + mask_ious)
    for name, values in (("iou_dots", dot_ious), ("iou_mask", mask_ious), ("dice_mask", mask_dice)):
        if not np.isnan(values).all():
            scores[name] = _mean_score(trials, values)
    return scores


def detecting(trials: pd.DataFrame, classes: tuple[str, ...]) -> Scores:
    """The scores of a yes-or-no task. A trial without an answer counts as a no.

    Args:
        trials: One observer's trial table.
        classes: The answer for noise, and the answer for a signal.

    Returns:
        `hits`, `false_alarms`, `d_prime`, `criterion` and `roc_area`.
    """
    signal = classes[1]
    is_signal = (trials.truth == signal).to_numpy()
    said_yes = (trials.answer == signal).to_numpy()
    weights = _trial_weights(trials)
    random = np.random.default_rng(0)

    hits, signals = _resampled_counts(weights * is_signal, said_yes, random)
    false_alarms, noises = _resampled_counts(weights * ~is_signal, said_yes, random)
    has_both_kinds = (weights @ is_signal > 0) & (weights @ ~is_signal > 0)
    d_prime, criterion = np.where(has_both_kinds, yes_or_no(hits, signals, false_alarms, noises), np.nan)

    false_alarm_rates, hit_rates = roc(_ratings(trials, classes), is_signal, weights)
    roc_area = np.trapezoid(hit_rates, false_alarm_rates).clip(0, 1)
    stimuli = trials.stimulus.nunique()
    stimuli_of_rarer_kind = min(trials.stimulus[is_signal].nunique(), trials.stimulus[~is_signal].nunique())
    return {
        "hits": _share_of_trials(trials, np.where(is_signal, said_yes, np.nan)),
        "false_alarms": _share_of_trials(trials, np.where(is_signal, np.nan, said_yes)),
        "d_prime": estimate(d_prime, GENERAL, stimuli),
        "criterion": estimate(criterion, GENERAL, stimuli),
        "roc_area": estimate(roc_area, SHARE, stimuli_of_rarer_kind),
    }


def choosing(trials: pd.DataFrame) -> Scores:
    """The `accuracy` and `d_prime` of a task with two alternatives in each trial."""
    is_right = trials.correct.fillna(0).to_numpy()
    right, total = _resampled_counts(_trial_weights(trials), is_right, np.random.default_rng(0))
    d_prime = estimate(two_alternatives(right, total), GENERAL, trials.stimulus.nunique())
    return {"accuracy": accuracy(trials), "d_prime": d_prime}


def roc_curve(trials: pd.DataFrame, classes: tuple[str, ...]) -> pd.DataFrame:
    """The rates of `false_alarms` and `hits` at each threshold. The arguments are those of `detecting`."""
    is_signal = (trials.truth == classes[1]).to_numpy()
    false_alarms, hits = roc(_ratings(trials, classes), is_signal, np.ones((1, len(trials))))
    return pd.DataFrame({"false_alarms": false_alarms[0], "hits": hits[0]})


def _ratings(trials: pd.DataFrame, classes: tuple[str, ...]) -> np.ndarray:
    """From a sure no to a sure yes: a model's `presence`, or else the confidence, signed by the answer."""
    if trials.presence.notna().all():
        return np.asarray(trials.presence, float)
    sureness = 1 + (trials.confidence - trials.confidence.min()).fillna(0)
    return np.asarray(np.where(trials.answer == classes[1], sureness, -sureness))


def _trial_weights(trials: pd.DataFrame) -> np.ndarray:
    """(draws, trials): how often each resample of people and stimuli contains each trial."""
    sample = Sample(Study(trials, trials, ()), RESAMPLES, seed=0)
    people = pd.factorize(trials.observer, sort=True)[0]
    stimuli = sample.stimuli.index.get_indexer(trials.stimulus)
    return np.asarray(sample.person_weights[:, people] * sample.stimulus_weights[:, stimuli])


def _resampled_counts(
    weights: np.ndarray, is_counted: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """How many trials are counted, and how many there are, each as (draws,).

    A z score adds half a trial to each outcome. Those halves vary between resamples too, as in Jeffreys' interval.
    Otherwise a rate of 0 or 1 would be the same in every resample.
    """
    deviations = random.gamma(0.5, size=(2, RESAMPLES)) - 0.5
    of_counted, of_others = np.pad(deviations, ((0, 0), (1, 0)))  # draw 0 is the data, and gets none
    return weights @ is_counted + of_counted, weights.sum(axis=1) + of_counted + of_others


def _share_of_trials(trials: pd.DataFrame, marks: np.ndarray) -> Score:
    """The share of ones among the marks, which are 1, 0, or NaN for a trial that does not count."""
    known = marks[~np.isnan(marks)]
    if not len(known):
        return dict.fromkeys(("value", "low", "high"), np.nan)
    if trials.observer.nunique() > 1:
        return _mean_score(trials, marks)
    # One observer's trials are independent, so their effective number needs no estimate.
    low, high = wilson_interval(known.sum(), len(known))
    return {"value": known.mean(), "low": low, "high": high}


def _mean_score(trials: pd.DataFrame, values: np.ndarray) -> Score:
    """The mean of a value from 0 to 1 for each trial, without the NaNs."""
    weights = _trial_weights(trials)
    is_known = ~np.isnan(values)
    draws = ratio(weights @ np.nan_to_num(values), weights @ is_known)
    return estimate(draws, SHARE, trials.stimulus[is_known].nunique())
