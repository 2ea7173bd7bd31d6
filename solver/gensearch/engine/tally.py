"""What a cohort's searches have concluded so far: their votes, and the race between their classes."""

import numpy as np

from gensearch.cues.classes import TEMPERATURE
from gensearch.engine.standings import Standings
from gensearch_core.spec import SearchSpec


class Race:
    """Each generation adds to every class the fitness of its best candidate, until one leads by `threshold`.

    Every array has one row for each search.
    """

    def __init__(self, searches: int, classes: int, threshold: float) -> None:
        self._threshold = threshold
        self._totals = np.zeros((searches, classes))
        self._leads = np.zeros(searches)
        self._times = np.zeros(searches)
        self._is_won = np.zeros(searches, bool)
        self._has_had_lead = np.zeros(searches, bool)

    def advance(self, rows: np.ndarray, class_fitness: np.ndarray) -> np.ndarray:
        """Add one generation for these searches. Gives each one's class that now leads by enough, or -1."""
        totals = self._totals[rows] + class_fitness
        ranked = np.sort(totals, axis=1)
        leads = ranked[:, -1] - ranked[:, -min(2, totals.shape[1])]
        is_enough = leads >= self._threshold

        # The lead is taken to grow evenly within a generation, so the winning one counts only in part.
        earlier_leads = self._leads[rows]
        is_open = ~self._is_won[rows]
        parts = np.ones(len(rows))
        np.divide(self._threshold - earlier_leads, leads - earlier_leads, out=parts, where=is_enough & is_open)

        self._totals[rows] = totals
        self._leads[rows] = leads
        self._times[rows] += parts * is_open
        self._is_won[rows] |= is_enough
        self._has_had_lead[rows] |= leads > 0
        return np.where(is_enough, totals.argmax(1), -1)

    def results(self, rows: np.ndarray) -> list[tuple[float | None, bool | None]]:
        """How long each race lasted, and whether it was won. There was no race if no two classes ever differed."""
        columns = (self._times[rows].tolist(), self._is_won[rows].tolist(), self._has_had_lead[rows].tolist())
        return [(time, is_won) if has_lead else (None, None) for time, is_won, has_lead in zip(*columns, strict=True)]


class Tally:
    """The votes so far. Every array has one row for each search.

    Args:
        searches: How many there are.
        classes: Likewise.
        spec: The settings.
        biases: For each class, the logarithm of what its votes are multiplied by. It may be empty.
        is_allowed: For each class, whether the user's cue allows it. None without a cue.
    """

    def __init__(
        self, searches: int, classes: int, spec: SearchSpec, biases: tuple[float, ...], is_allowed: np.ndarray | None
    ) -> None:
        self.race = Race(searches, classes, spec.decision_threshold)
        self.labels = np.zeros(searches, int)
        self.converged_at = np.zeros(searches, int)
        self._memory = spec.vote_memory
        self._class_weights = np.exp(biases or 0)
        self._is_allowed = is_allowed
        self._votes = np.zeros((searches, classes))

    def add_generation(self, rows: np.ndarray, standings: Standings, generation: int) -> np.ndarray:
        """Count its vote. Gives whether each answer is decided: the class that wins the vote has won the race."""
        # A class that fits at once is likelier than one that fits only after much search, so earlier votes count too.
        self._votes[rows] = self._memory * self._votes[rows] + self._vote(standings)
        labels = self.shares(rows).argmax(1)
        self.converged_at[rows[labels != self.labels[rows]]] = generation
        self.labels[rows] = labels
        return self.race.advance(rows, standings.class_fitness) == labels

    def shares(self, rows: np.ndarray) -> np.ndarray:
        """(searches, classes): each class's share of all the votes so far."""
        votes = self._votes[rows] * self._class_weights
        return votes / votes.sum(1, keepdims=True)

    def _vote(self, standings: Standings) -> np.ndarray:
        """One generation's shares: the voters give their chances of each class, weighted by their fitness."""
        fitness = standings.voter_fitness.astype(np.float64)
        voter_weights = np.exp((fitness - fitness[:, :1]) / TEMPERATURE)  # The first voter is the fittest.
        weights = voter_weights[..., None] * standings.voter_chances

        # One `bincount` adds up the votes of all searches, with a cell for each search and class.
        searches = len(fitness)
        classes = self._votes.shape[1]
        cells = standings.voter_labels + classes * np.arange(searches)[:, None, None]
        votes = np.bincount(cells.ravel(), weights.ravel(), searches * classes).reshape(searches, classes)
        if self._is_allowed is not None:  # if every voter is of a class that is ruled out, the others share alike
            votes = (votes + np.finfo(float).tiny) * self._is_allowed
        return votes / votes.sum(axis=1, keepdims=True)
