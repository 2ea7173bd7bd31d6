"""Where the families of measures put what they find."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from gensearch_study.statistics.intervals import correlation_of_draws, difference, estimate, spread_over_runs
from gensearch_study.statistics.measures import MEASURES, Gap, Measure

NEEDS_TWO = "needs two participants who share enough stimuli"
SUMMARY_COLUMNS = ("measure", "title", "value", "low", "high", "seed_sd", "seed_min", "seed_max", "definition")


class Unsupported(Exception):
    """The data cannot give a whole family of measures. The message says why."""


class Result(NamedTuple):
    """What was found for one measure."""

    estimate: dict[str, float]  # its value, low and high
    draws: np.ndarray
    stimuli: int  # how many it rests on


@dataclass
class Findings:
    """The results by their measure's key, the tables by name, and the reason for each title that is left out."""

    results: dict[str, Result] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def add(self, measure: Measure, draws: np.ndarray, stimuli: int, if_undefined: str) -> None:
        """Record a measure, or why it has no value.

        Args:
            measure: Its description.
            draws: (draws,), or (runs, draws) if it depends on the model.
            stimuli: How many stimuli it rests on.
            if_undefined: The reason to give if it has no value.
        """
        found = estimate(draws, measure.rule, stimuli)
        if math.isnan(found["value"]):
            self.left_out[measure.title] = if_undefined
        else:
            self.results[measure.key] = Result(found, draws, stimuli)

    def add_gap(self, gap: Gap) -> None:
        """Record how far the model is from the people, if both sides have been found."""
        model = self.results.get(gap.model.key)
        people = self.results.get(gap.people.key)
        if model is None or people is None:
            return
        stimuli = min(model.stimuli, people.stimuli)
        correlation = correlation_of_draws(model.draws, people.draws, stimuli)
        found = difference(model.estimate, people.estimate, correlation)
        self.results[gap.key] = Result(found, model.draws - people.draws, stimuli)

    def summary(self) -> pd.DataFrame:
        """A row for each measure that was found, indexed by its key."""
        rows = []
        for key, measure in MEASURES.items():
            if result := self.results.get(key):
                words = {"measure": key, "title": measure.title, "definition": measure.definition}
                rows.append(words | result.estimate | spread_over_runs(result.draws))
        return pd.DataFrame(rows, columns=SUMMARY_COLUMNS).set_index("measure")
