"""The bootstrap over stimuli and people.

A resample is held as weights: how often it contains each stimulus and each person. So one array calculation gives a
measure for the data and for all its resamples. Such an array has an axis of "draws", where draw 0 is the data itself
and the others are the resamples. NaN always means that a value is missing or undefined.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gensearch_study.study import Study

# Each use of random numbers has a stream of its own, so that adding one does not change the others.
STIMULUS_STREAM = 0
PERSON_STREAM = 1
PSEUDO_COUNT_STREAM = 2
LEAST_CORRELATED_POINTS = 3


@dataclass(frozen=True, eq=False)
class Sample:
    """A study as grids of observers by stimuli, and its resamples. Both axes are in order of name."""

    study: Study
    resamples: int
    seed: int

    @cached_property
    def stimuli(self) -> pd.DataFrame:
        """The `truth` and `level` of each stimulus that people saw, indexed by its name."""
        first_trials = self.study.people.drop_duplicates("stimulus")
        return first_trials.set_index("stimulus").sort_index()[["truth", "level"]]

    def people(self, column: str) -> np.ndarray:
        """(people, stimuli): a column of the people's trial table."""
        return self._grid(self.study.people, column)

    def model(self, column: str) -> np.ndarray:
        """(runs, stimuli): a column of the model's trial table."""
        return self._grid(self.study.model, column)

    @cached_property
    def picks(self) -> np.ndarray:
        """(draws, stimuli): the places of the stimuli that each draw contains."""
        return self._picks(len(self.stimuli), STIMULUS_STREAM)

    @cached_property
    def stimulus_weights(self) -> np.ndarray:
        """(draws, stimuli): how often each draw contains each stimulus."""
        return _counts(self.picks)

    @cached_property
    def person_weights(self) -> np.ndarray:
        """(draws, people): how often each draw contains each person."""
        return _counts(self._picks(self.study.people.observer.nunique(), PERSON_STREAM))

    def pseudo_counts(self, cells: int, mean: float) -> np.ndarray:
        """(cells, draws): a random part of a trial to add to each cell of a table of counts. Draw 0 gets none.

        An outcome that the data happens to lack is missing from every resample too, which would make it look
        impossible. These parts leave it a chance, as Jeffreys' prior does.
        """
        random = np.random.default_rng([self.seed, PSEUDO_COUNT_STREAM])
        counts = random.gamma(mean, size=(cells, 1 + self.resamples))
        counts[:, 0] = 0
        return counts

    def by_stimulus(self, values: np.ndarray) -> np.ndarray:
        """(draws, stimuli): each stimulus's mean over the people, from a grid of people by stimuli."""
        totals = self.person_weights @ np.nan_to_num(values)
        counts = self.person_weights @ ~np.isnan(values)
        return ratio(totals, counts)

    def people_mean(self, values: np.ndarray) -> np.ndarray:
        """(draws,): the mean over all trials, from a grid of people by stimuli."""
        is_used = ~np.isnan(values).all(axis=0)
        values = values[:, is_used]
        stimulus_weights = self.stimulus_weights[:, is_used]
        totals = self.person_weights @ np.nan_to_num(values) * stimulus_weights
        counts = self.person_weights @ ~np.isnan(values) * stimulus_weights
        return ratio(totals.sum(axis=1), counts.sum(axis=1))

    def row_means(self, values: np.ndarray) -> np.ndarray:
        """(rows, draws): each row's mean over the stimuli, from a grid of any rows by stimuli."""
        totals = np.nan_to_num(values) @ self.stimulus_weights.T
        counts = ~np.isnan(values) @ self.stimulus_weights.T
        return ratio(totals, counts)

    def over_people(self, values: np.ndarray) -> np.ndarray:
        """(draws,): the mean over the people of (people, draws) values, which may stop short of the last draw."""
        return weighted_mean(values, self.person_weights[: values.shape[1]].T)

    def over_pairs(self, with_later_people: Callable[[int], np.ndarray]) -> np.ndarray:
        """(draws,): the mean over pairs of different people.

        Args:
            with_later_people: Takes a person's place, and gives (later people, draws) values of the pairs that this
                person forms with everyone after them.
        """
        weights = self.person_weights.T
        total = np.zeros(weights.shape[1])
        count = np.zeros(weights.shape[1])
        for person in range(len(weights) - 1):
            values = with_later_people(person)
            pair_weights = weights[person] * weights[person + 1 :] * ~np.isnan(values)
            total += (np.nan_to_num(values) * pair_weights).sum(axis=0)
            count += pair_weights.sum(axis=0)
        return ratio(total, count)

    def correlation(self, fixed: np.ndarray, drawn: np.ndarray, ranks: bool = False) -> np.ndarray:
        """(draws,): a correlation over the stimuli.

        Args:
            fixed: (stimuli,) values that are the same in every draw, such as a model's.
            drawn: (draws, stimuli) values, such as the means of each draw's people.
            ranks: Whether to give Spearman's correlation in place of Pearson's.
        """
        x = fixed[self.picks]
        y = np.take_along_axis(drawn, self.picks, axis=1)
        has_both = ~np.isnan(x + y)
        if ranks:
            # Missing values are ranked last, where they change no other rank.
            x = rankdata(np.where(has_both, x, np.inf), axis=1)
            y = rankdata(np.where(has_both, y, np.inf), axis=1)
        return pearson(np.nan_to_num(x), np.nan_to_num(y), has_both)

    def _grid(self, table: pd.DataFrame, column: str) -> np.ndarray:
        rows, observers = pd.factorize(table.observer, sort=True)
        places = self.stimuli.index.get_indexer(table.stimulus)
        was_seen = places >= 0
        values = table[column].to_numpy()
        missing = np.nan if values.dtype == float else None
        grid = np.full((len(observers), len(self.stimuli)), missing)
        grid[rows[was_seen], places[was_seen]] = values[was_seen]
        return grid

    def _picks(self, count: int, stream: int) -> np.ndarray:
        random = np.random.default_rng([self.seed, stream])
        return np.vstack([np.arange(count), random.integers(count, size=(self.resamples, count))])


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top` divided by `bottom`, and NaN where `bottom` is 0."""
    return top / np.where(bottom > 1e-12, bottom, np.nan)


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean over the first axis, without the NaNs."""
    total = (np.nan_to_num(values) * weights).sum(axis=0)
    count = (~np.isnan(values) * weights).sum(axis=0)
    return ratio(total, count)


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """The mean over the first axis, without the NaNs. Unlike `np.nanmean`, it does not warn where all are NaN."""
    return weighted_mean(values, np.ones_like(values))


def stimuli_with_values(values: np.ndarray) -> int:
    """How many stimuli have any value, in an array whose last axis is the stimuli."""
    is_known = ~np.isnan(values).reshape(-1, values.shape[-1])
    return int(is_known.any(axis=0).sum())


def pearson(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted correlation over the last axis. It is NaN if either does not vary, or with too few points."""
    points = weights.sum(axis=-1, keepdims=True)
    x = x - ratio((x * weights).sum(axis=-1, keepdims=True), points)
    y = y - ratio((y * weights).sum(axis=-1, keepdims=True), points)
    spread = np.sqrt((weights * x * x).sum(axis=-1) * (weights * y * y).sum(axis=-1))
    is_defined = (points[..., 0] >= LEAST_CORRELATED_POINTS) & (spread > 1e-9)
    return ratio((weights * x * y).sum(axis=-1), spread * is_defined)


def _counts(picks: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(row, minlength=len(row)) for row in picks], float)
