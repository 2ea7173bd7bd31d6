"""What a search asks of a method. docs/plugins.md shows how to write one."""

from typing import Protocol

from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch_core.spec import SearchSpec

CANDIDATE_SECONDS = 1e-4  # roughly what one core takes to draw and score a candidate


class Method(Protocol):
    """Chooses the candidates to try next, from the fitnesses of those that it has tried.

    To write your own, define `__init__` and `step`. Override `step_seconds` too if a step can take minutes. Pass the
    class itself, as in `solver.solve(stimulus, method=MyMethod)`, and the solver makes one instance for each search.

    Attributes:
        needs_gradients: Set it to True if the method differentiates the prior. A prior that cannot be differentiated
            is then refused before the search starts.
    """

    needs_gradients: bool = False

    def __init__(self, space: SearchSpace) -> None:
        """Start a search.

        Args:
            space: Gives the first candidates, scores candidates, and has the random numbers. Take all random numbers
                from `space.draws`, because a server repeats a search after a crash.
        """

    def step(self, generation: int) -> Population:
        """Advance the search by one generation.

        Args:
            generation: Counts up from 0, which is the first population.

        Returns:
            The living candidates as `space.score` gave them, in any order.
        """

    @staticmethod
    def step_seconds(spec: SearchSpec) -> float:
        """Guess how long a step takes, so that a server does not mistake a slow step for a hang.

        Args:
            spec: The settings of the search.

        Returns:
            Seconds on one core.
        """
        return spec.population * CANDIDATE_SECONDS


class BatchedMethod(Method, Protocol):
    """A built-in method, which advances many searches at once, and gives its candidates fittest first.

    Attributes:
        is_foreign: Whether it spends long in another library's code.
    """

    is_foreign: bool = False

    def keep(self, space: SearchSpace, rows: list[int]) -> None:
        """Go on with only the searches in `rows`. `space` is the new space, which holds just those."""
