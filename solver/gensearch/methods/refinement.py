"""What follows any method once an answer has settled: a small population goes on drawing that class alone."""

import math

import torch

from gensearch.methods.genetic import REFINED_PARENTS_SHARE, drift_rate, drifted_children
from gensearch.methods.method import BatchedMethod
from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch.randomness import Draws, keys_at
from gensearch_core.spec import SearchSpec

CHILDREN_SHARE = 1 / 5  # of the population
GENERATIONS_SHARE = 0.7  # of the spec's generations


def last_refinement(spec: SearchSpec) -> int:
    """The generation at which a settled search ends. One that settles later has been refined enough on the way."""
    return math.ceil(GENERATIONS_SHARE * spec.generations)


class Refinement(BatchedMethod):
    """Improves the drawing of each settled search, without changing its class. It starts with no searches.

    The leading candidates that a search arrives with stay alive, so that they can be reported as alternatives.
    """

    def __init__(self, space: SearchSpace) -> None:
        self._space = space
        self._parent_count = math.ceil(REFINED_PARENTS_SHARE * space.spec.population)
        self._kept: Population | None = None  # the parents, and then those leaders

    def admit(self, space: SearchSpace, ranked: Population, leaders: torch.Tensor, labels: torch.Tensor) -> None:
        """Take on searches that have just settled.

        Args:
            space: Holds the searches that are being refined already, and then the new ones.
            ranked: The new searches' candidates, fittest first.
            leaders: (searches, n): the places in `ranked` of the candidates to keep as alternatives.
            labels: (searches,): the class on which each has settled.
        """
        prior = space.prior
        order = torch.arange(ranked.fitness.shape[1], device=space.device).repeat(len(labels), 1)
        if prior.class_genes:
            is_other_class = prior.labels(ranked.latents, ranked.images) != labels[:, None]
            order = is_other_class.int().argsort(dim=1, stable=True)

        # Candidates repeat if there are fewer of them than parents.
        turns = torch.arange(self._parent_count, device=space.device) % order.shape[1]
        kept = ranked.taking(torch.cat([order[:, turns], leaders], 1))
        self._space = space
        self._kept = kept if self._kept is None else self._kept.followed_by(kept)

    def step(self, generation: int) -> Population:
        """Breed one generation, and give the parents, their children and the alternatives, fittest first."""
        space = self._space
        factors = space.drift_factors(drift_rate(space.spec, generation, last_refinement(space.spec)))
        self._kept, living = space.run(_refined, self._kept, keys_at(space.keys, generation), factors)
        return living

    def keep(self, space: SearchSpace, rows: list[int]) -> None:
        """As `BatchedMethod.keep`."""
        assert self._kept is not None
        self._space = space
        self._kept = self._kept.of_searches(rows)


def _refined(
    space: SearchSpace, kept: Population, keys: torch.Tensor, factors: torch.Tensor
) -> tuple[Population, Population]:
    """One generation. Gives the candidates to keep for the next, and all the living ones."""
    parent_count = math.ceil(REFINED_PARENTS_SHARE * space.spec.population)
    child_count = math.ceil(CHILDREN_SHARE * space.spec.population)
    parents = kept.first(parent_count)
    leaders = Population(*(tensor[:, parent_count:] for tensor in kept))
    children = drifted_children(space, parents, child_count, space.prior.class_genes, Draws(keys), factors)
    family = parents.joined(children).ranked()
    return family.first(parent_count).joined(leaders), family.joined(leaders).ranked()
