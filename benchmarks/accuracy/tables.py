"""Figures with their intervals, and Markdown tables of them."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import stats

from benchmarks.accuracy.trials import Outcomes
from gensearch_core.statistics import wilson_interval


def interval(outcomes: Outcomes) -> tuple[float, float]:
    return wilson_interval(int(outcomes.correct.sum()), len(outcomes))


def accuracy(outcomes: Outcomes) -> str:
    low, high = interval(outcomes)
    return f"{outcomes.correct.mean():.{int(len(outcomes) >= 500)}%} ({100 * low:.0f} to {100 * high:.0f})"


def sized(outcomes: Outcomes) -> str:
    return f"{accuracy(outcomes)}, n = {len(outcomes)}"


def mean(values: np.ndarray, digits: int = 1) -> str:
    """With half the width of its 95% interval."""
    return f"{values.mean():z.{digits}f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.{digits}f}"


def calibration_error(outcomes: Outcomes, bins: int = 10) -> float:
    """The expected calibration error, in bins of equal width."""
    places = np.minimum(outcomes["confidence"] * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, outcomes["confidence"] - outcomes.correct)).sum() / len(outcomes))


def area_under_roc(signal: np.ndarray, noise: np.ndarray) -> float:
    return float(stats.mannwhitneyu(signal, noise).statistic / (len(signal) * len(noise)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
