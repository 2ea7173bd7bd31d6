"""From a measure's resamples to its 95% interval.

Plain percentiles of the resamples fail in studies of the usual size. They have no width where every answer was right,
and those of a correlation of counts can miss the value itself. So each kind of measure has a rule here, whose
coverage `tests/study/test_coverage.py` checks by simulation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gensearch_core.statistics import wilson_interval
from gensearch_study.statistics.bootstrap import mean_of_known

TAIL = 0.025  # the share of studies whose interval may miss the truth, on each side
LEAST_RESAMPLES = 20  # fewer say too little about a spread
LARGEST_CORRELATION = 0.999  # Fisher's z of 1 is infinite
NO_INTERVAL = (math.nan, math.nan)


@dataclass(frozen=True)
class Rule:
    """One way to make an interval."""

    ends: Callable[[float, np.ndarray, int], tuple[float, float]]  # of a value, its resamples and its stimuli's number
    description: str  # for the methods paragraph
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the values that the measure can take


def estimate(draws: np.ndarray, rule: Rule, stimuli: int) -> dict[str, float]:
    """A measure's `value`, and the `low` and `high` ends of its interval, which are NaN if it has none.

    Args:
        draws: (draws,), or (runs, draws) for a model with several runs, which are averaged.
        rule: How to make the interval.
        stimuli: How many stimuli the value rests on.
    """
    means = mean_of_known(np.atleast_2d(draws))
    value = float(means[0])
    resampled = means[1:][~np.isnan(means[1:])]
    # If most resamples have no value, the few that do are near copies of the data, and would feign precision.
    has_enough = len(resampled) >= max(LEAST_RESAMPLES, len(means) / 2)
    if math.isnan(value) or not has_enough:
        return {"value": value, "low": math.nan, "high": math.nan}
    low, high = np.clip(rule.ends(value, resampled, stimuli), *rule.limits)
    # Rounding must not leave a value at a limit just outside its interval.
    return {"value": value, "low": float(np.minimum(low, value)), "high": float(np.maximum(high, value))}


def spread_over_runs(draws: np.ndarray) -> dict[str, float]:
    """How a value varies between the model's runs, from (runs, draws). With one run, all three are NaN."""
    values = np.atleast_2d(draws)[:, 0]
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return dict.fromkeys(("seed_sd", "seed_min", "seed_max"), math.nan)
    return {"seed_sd": float(values.std(ddof=1)), "seed_min": float(values.min()), "seed_max": float(values.max())}


def difference(first: dict[str, float], second: dict[str, float], correlation: float) -> dict[str, float]:
    """One estimate less another, with an interval that is combined from theirs.

    Resampling the difference itself would fail where their own resamples do, as for a model that was always right.

    Args:
        first: As `estimate` gives it.
        second: Likewise.
        correlation: Of the two, over the resamples.
    """

    def combined(one: float, other: float) -> float:
        return math.sqrt(one**2 + other**2 - 2 * correlation * one * other)

    value = first["value"] - second["value"]
    below = combined(first["value"] - first["low"], second["high"] - second["value"])
    above = combined(first["high"] - first["value"], second["value"] - second["low"])
    return {"value": value, "low": value - below, "high": value + above}


def correlation_of_draws(first: np.ndarray, second: np.ndarray, stimuli: int) -> float:
    """How two measures vary together over the resamples, for `difference`. It is 0 if either does not vary."""
    pairs = np.array([mean_of_known(np.atleast_2d(draws))[1:] for draws in (first, second)])
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if pairs.shape[1] < LEAST_RESAMPLES or _is_constant(pairs[0]) or _is_constant(pairs[1]):
        return 0.0
    # Two sides that agree on a few stimuli may still differ on the next, so two unrelated stimuli are counted in.
    return float(np.corrcoef(pairs)[0, 1]) * stimuli / (stimuli + 2)


def _share_ends(value: float, resampled: np.ndarray, stimuli: int) -> tuple[float, float]:
    """Wilson's interval, for as many independent trials as would vary as much as the resamples do.

    The variance is taken as if there had been two more stimuli, one with a score of 0 and one with a score of 1.
    So a few stimuli that happen to agree count as no more than one trial each.
    """
    padded_stimuli = stimuli + 2
    padded_mean = (stimuli * value + 1) / padded_stimuli
    squares_of_data = stimuli**2 * resampled.var() + stimuli * (value - padded_mean) ** 2
    squares_of_padding = padded_mean**2 + (1 - padded_mean) ** 2
    variance = (squares_of_data + squares_of_padding) / padded_stimuli
    variance_of_one_trial = padded_mean * (1 - padded_mean)
    trials = stimuli * variance_of_one_trial / variance
    return wilson_interval(value * trials, trials, 1 - 2 * TAIL)


def _correlation_ends(value: float, resampled: np.ndarray, stimuli: int) -> tuple[float, float]:
    """Student's interval of Fisher's z.

    A resample adds noise to the data's own, and noise weakens a correlation. So the resamples give only the width,
    and the interval is centred on the value.
    """
    if stimuli < 2 or _is_constant(resampled):
        return NO_INTERVAL
    z = np.arctanh(np.clip(value, -LARGEST_CORRELATION, LARGEST_CORRELATION))
    resampled_z = np.arctanh(np.clip(resampled, -LARGEST_CORRELATION, LARGEST_CORRELATION))
    margin = _margin(resampled_z, stimuli)
    return math.tanh(z - margin), math.tanh(z + margin)


def _general_ends(value: float, resampled: np.ndarray, stimuli: int) -> tuple[float, float]:
    """Student's interval allows for few stimuli, and percentiles allow for skew. Each end is the wider of the two."""
    if stimuli < 2 or _is_constant(resampled):
        return NO_INTERVAL
    margin = _margin(resampled, stimuli)
    low, high = np.quantile(resampled, [TAIL, 1 - TAIL])
    return min(low, value - margin), max(high, value + margin)


def _margin(resampled: np.ndarray, stimuli: int) -> float:
    """Half of Student's interval. The bootstrap's variance is too small by the factor (stimuli - 1) / stimuli."""
    standard_error = resampled.std() * math.sqrt(stimuli / (stimuli - 1))
    return float(stdtrit(stimuli - 1, 1 - TAIL) * standard_error)


def _is_constant(resampled: np.ndarray) -> bool:
    return bool(np.ptp(resampled) < 1e-9)


SHARE = Rule(
    _share_ends,
    "An accuracy or an IOU has Wilson's interval, for the effective number of trials that the resamples' variance "
    "implies once a stimulus with a score of 0 and one with a score of 1 are added.",
    limits=(0, 1),
)
CORRELATION = Rule(
    _correlation_ends,
    "A correlation has Student's interval of Fisher's z, with the resamples' standard deviation.",
    limits=(-1, 1),
)
GENERAL = Rule(
    _general_ends,
    "For a measure that is neither a share nor a correlation, each end is the wider of Student's interval and the "
    "resamples' percentile.",
)
NOT_NEGATIVE = Rule(_general_ends, GENERAL.description, limits=(0, math.inf))
KAPPA = Rule(_general_ends, GENERAL.description, limits=(-1, 1))
DIFFERENCE_DESCRIPTION = (
    "The interval of a difference between the model and the participants combines the two sides' intervals, with "
    "their correlation over the resamples."
)
