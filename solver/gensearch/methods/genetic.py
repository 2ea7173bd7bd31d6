"""The genetic search, vectorised over a cohort."""

import math

import torch

from gensearch.kernels.breeding import breeder_for
from gensearch.kernels.breeding.plain import DriftRates
from gensearch.methods.method import BatchedMethod
from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch.randomness import Draws, keys_at
from gensearch_core.spec import SearchSpec

REFINED_PARENTS_SHARE = 1 / 60  # of the population: those that breed on once an answer has settled


class Genetic(BatchedMethod):
    """Selects parents, breeds children and scores them, as one step that a GPU can replay."""

    _living: Population

    def __init__(self, space: SearchSpace) -> None:
        self._space = space

    def step(self, generation: int) -> Population:
        space = self._space
        if generation == 0:
            self._living = space.run(_first_generation, space.first_latents(space.spec.population))
        else:
            factors = space.drift_factors(drift_rate(space.spec, generation, space.spec.generations))
            self._living = space.run(_next_generation, self._living, keys_at(space.keys, generation), factors)
        return self._living

    def keep(self, space: SearchSpace, rows: list[int]) -> None:
        self._space = space
        self._living = self._living.of_searches(rows)


def drifted_children(
    space: SearchSpace, parents: Population, count: int, fixed_genes: int, draws: Draws, factors: torch.Tensor
) -> Population:
    """`count` scored children, each a small step from a parent. The first `fixed_genes` genes do not change."""
    rates = DriftRates(factors, space.pose.drift_kinds(parents.latents, count))
    return space.score(breeder_for(space.device).drift(parents.latents, rates, fixed_genes, draws))


def drift_rate(spec: SearchSpec, generation: int, last: int) -> float:
    """The size of a child's step, which changes evenly from generation 1 to the `last`."""
    rate = spec.drift_start + (spec.drift_end - spec.drift_start) * (generation - 1) / max(last - 1, 1)
    return min(rate, 1.0)  # rounding can carry it past


def mixed_share(spec: SearchSpec) -> float:
    """PyGAD offers each parent to a child with `crossover_probability`, and crosses over only if two come forward."""
    chance = spec.crossover_probability
    return 1 - (1 - chance) ** spec.parents - spec.parents * chance * (1 - chance) ** (spec.parents - 1)


def island_order(labels: torch.Tensor, room: int) -> torch.Tensor:
    """For ranked candidates: the order that puts those beyond the first `room` of their class behind all the rest."""
    sorted_labels, order = labels.sort(dim=1, stable=True)
    class_starts = torch.searchsorted(sorted_labels, sorted_labels)
    ranks_in_class = torch.arange(labels.shape[1], device=labels.device) - class_starts
    # The scatter undoes the sort, so that each candidate has its own mark.
    is_crowded_out = torch.empty_like(ranks_in_class).scatter_(1, order, (ranks_in_class >= room).long())
    return is_crowded_out.argsort(dim=1, stable=True)


def _first_generation(space: SearchSpace, latents: torch.Tensor) -> Population:
    return _ranked(space, space.score(latents))


def _next_generation(space: SearchSpace, living: Population, keys: torch.Tensor, factors: torch.Tensor) -> Population:
    """Those who survive and the children, ranked."""
    spec = space.spec
    draws = Draws(keys)
    has_islands = spec.islands > 0 and space.prior.class_genes > 0
    parents = _island_parents(space, living) if has_islands else living.first(spec.parents)
    if spec.operators == "drift":
        survivors = parents
        fixed_genes = space.prior.class_genes if has_islands or not space.prior.can_change_class else 0
        children = drifted_children(space, parents, spec.population, fixed_genes, draws, factors)
    else:
        survivors = parents.first(1)
        children = _crossed_children(space, parents, draws)
    return _ranked(space, survivors.joined(children))


def _island_parents(space: SearchSpace, living: Population) -> Population:
    """The fittest, except that no class takes more than its island's share while others wait."""
    spec = space.spec
    labels = space.prior.labels(living.latents, living.images)
    order = island_order(labels, math.ceil(spec.parents / spec.islands))
    return living.taking(order[:, : spec.parents])


def _crossed_children(space: SearchSpace, parents: Population, draws: Draws) -> Population:
    """By the paper's uniform crossover and mutation."""
    spec = space.spec
    breeder = breeder_for(space.device)
    children = breeder.crossover(parents.latents, spec.population - 1, mixed_share(spec), draws)
    mutants = breeder.mutate(children, spec.mutation_probability, spec.mutation_range, draws)
    return space.score(space.pose.mutated(children, mutants))


def _ranked(space: SearchSpace, candidates: Population) -> Population:
    """Fittest first, without those that nothing will read, so that their genes and images are not copied again."""
    spec = space.spec
    if space.prior.class_genes or spec.populations:  # any candidate may lead its class, or be reported
        return candidates.ranked()
    refined_parents = math.ceil(REFINED_PARENTS_SHARE * spec.population)
    return candidates.ranked(max(spec.parents, spec.pool, refined_parents))
