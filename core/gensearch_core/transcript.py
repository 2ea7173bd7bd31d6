"""Joins a search's events with what the search was never told: the name, the truth and the reference drawing."""

from dataclasses import dataclass, field, replace

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.iou import overlap
from gensearch_core.solution import Answer, Generation, Solution
from gensearch_core.spec import SearchSpec


@dataclass
class Transcript:
    """Collects the events of one search, and makes its Solution from them.

    Attributes:
        constellation: What is being solved.
        spec: The settings of the search.
        seed: Its seed.
        reference: The indices of the dots that a reference drawing covers. With None, the true dots stand in.
        history: The generations so far.
    """

    constellation: Constellation
    spec: SearchSpec
    seed: int
    reference: np.ndarray | None = None
    history: list[Generation] = field(default_factory=list)

    def record(self, event: Generation | Answer) -> Generation | Solution:
        """Take the search's next event, and give what the user sees of it.

        Returns:
            For a generation, the same with its overlap with the reference, if there is one. For the answer, the
            whole Solution.
        """
        if isinstance(event, Answer):
            return Solution(self.constellation, self.spec, self.seed, tuple(self.history), event)
        truth = self.constellation.true_dots
        reference = truth if self.reference is None else self.reference
        if reference is not None:
            covered_by_best = np.flatnonzero(event.coverage[0])
            event = replace(event, overlap=overlap(covered_by_best, reference, truth))
        self.history.append(event)
        return event
