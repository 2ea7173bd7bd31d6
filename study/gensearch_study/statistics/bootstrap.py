"""The bootstrap over stimuli and people, as weights, so that a measure and all its resamples are one calculation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gensearch_study.study import Study


class Unsupported(Exception):
    """The data cannot give a measure. The message says why."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A study as observers x stimuli grids, and its resamples. Draw 0 is the data itself."""

    study: Study
    resamples: int
    seed: int

    @cached_property
    def stimuli(self) -> pd.DataFrame:
        """Each one's truth and level, by name."""
        return self.study.people.drop_duplicates("stimulus").set_index("stimulus").sort_index()[["truth", "level"]]

    def people(self, column: str) -> np.ndarray:
        return self._grid(self.study.people, column)

    def model(self, column: str) -> np.ndarray:
        return self._grid(self.study.model, column)

    @cached_property
    def picks(self) -> np.ndarray:
        """(draws, stimuli): the stimuli of each draw."""
        return self._picks(len(self.stimuli), 0)

    @cached_property
    def stimulus_weights(self) -> np.ndarray:
        return _counts(self.picks)

    @cached_property
    def person_weights(self) -> np.ndarray:
        return _counts(self._picks(self.study.people.observer.nunique(), 1))

    def by_stimulus(self, values: np.ndarray) -> np.ndarray:
        """(draws, stimuli): the mean over people of a people x stimuli grid. NaN is missing."""
        return ratio(self.person_weights @ np.nan_to_num(values), self.person_weights @ ~np.isnan(values))

    def people_mean(self, values: np.ndarray) -> np.ndarray:
        """(draws,): the mean over the trials of a people x stimuli grid."""
        used = ~np.isnan(values).all(axis=0)
        parts = (np.nan_to_num(values[:, used]), ~np.isnan(values[:, used]))
        total, count = ((self.person_weights @ part * self.stimulus_weights[:, used]).sum(axis=1) for part in parts)
        return ratio(total, count)

    def row_means(self, values: np.ndarray) -> np.ndarray:
        """(rows, draws): each row's mean over the stimuli."""
        return ratio(np.nan_to_num(values) @ self.stimulus_weights.T, ~np.isnan(values) @ self.stimulus_weights.T)

    def over_people(self, values: np.ndarray) -> np.ndarray:
        """(draws,): the mean of (people, draws) values."""
        return weighted_mean(values, self.person_weights.T)

    def over_pairs(self, with_later: Callable[[int], np.ndarray]) -> np.ndarray:
        """(draws,): the mean over pairs of different people, from each one's values with those after them."""
        weights = self.person_weights.T
        total, count = np.zeros((2, weights.shape[1]))
        for person in range(len(weights) - 1):
            values = with_later(person)
            pairs = weights[person] * weights[person + 1 :] * ~np.isnan(values)
            total += (np.nan_to_num(values) * pairs).sum(axis=0)
            count += pairs.sum(axis=0)
        return ratio(total, count)

    def correlation(self, x: np.ndarray, y: np.ndarray, ranks: bool = False) -> np.ndarray:
        """(draws,): over the stimuli, of a value for each and a (draws, stimuli) array."""
        x, y = x[self.picks], np.take_along_axis(y, self.picks, axis=1)
        both = ~np.isnan(x + y)
        if ranks:  # the missing go last, where they change no other rank
            x, y = (rankdata(np.where(both, values, np.inf), axis=1) for values in (x, y))
        return pearson(np.nan_to_num(x), np.nan_to_num(y), both)

    def _grid(self, table: pd.DataFrame, column: str) -> np.ndarray:
        rows, observers = pd.factorize(table.observer, sort=True)
        values = table[column].to_numpy()
        grid = np.full((len(observers), len(self.stimuli)), np.nan if values.dtype == float else None)
        places = self.stimuli.index.get_indexer(table.stimulus)
        grid[rows[places >= 0], places[places >= 0]] = values[places >= 0]
        return grid

    def _picks(self, count: int, stream: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, stream])
        return np.vstack([np.arange(count), rng.integers(count, size=(self.resamples, count))])


def estimate(draws: np.ndarray) -> dict[str, float]:
    """A value and its 95% percentile interval, from (draws,) or (runs, draws). Runs are averaged."""
    runs = np.atleast_2d(draws)
    mean = weighted_mean(runs, np.ones_like(runs))
    resampled, seeds = mean[1:][~np.isnan(mean[1:])], runs[:, 0][~np.isnan(runs[:, 0])]
    # If most resamples have no value, the few that do are near copies of the data, and would feign precision.
    low, high = np.percentile(resampled, [2.5, 97.5]) if 2 * len(resampled) > len(mean) - 1 else (np.nan, np.nan)
    spread = (seeds.std(ddof=1), seeds.min(), seeds.max()) if len(seeds) > 1 else (np.nan,) * 3
    names = ("value", "low", "high", "seed_sd", "seed_min", "seed_max")
    return dict(zip(names, map(float, (mean[0], low, high, *spread)), strict=True))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the bottom is 0."""
    return top / np.where(bottom > 1e-12, bottom, np.nan)


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the first axis, without the NaNs."""
    return ratio((np.nan_to_num(values) * weights).sum(axis=0), (~np.isnan(values) * weights).sum(axis=0))


def pearson(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the last axis. NaN if either does not vary, or with fewer than three points."""
    total = weights.sum(axis=-1, keepdims=True)
    x, y = (values - ratio((values * weights).sum(axis=-1, keepdims=True), total) for values in (x, y))
    spread = np.sqrt((weights * x * x).sum(axis=-1) * (weights * y * y).sum(axis=-1))
    return np.where(total[..., 0] > 2, ratio((weights * x * y).sum(axis=-1), spread * (spread > 1e-9)), np.nan)


def _counts(picks: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(row, minlength=len(row)) for row in picks], float)
