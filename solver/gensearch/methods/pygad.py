"""The paper's search with PyGAD's own operators, over our batched fitness. It is slow, and is there to compare with."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from gensearch.methods.method import BatchedMethod, Method
from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch_core.spec import SearchSpec

# PyGAD's operators take about this long for a population of 1,000. Some of them grow with its square.
SECONDS_AT_1000 = 6
TOURNAMENT_SIZE = 3
WHEELS = {"rws": "roulette_wheel_selection", "sus": "stochastic_universal_selection"}

_QUIET = logging.getLogger("gensearch.pygad")  # PyGAD's own logger prints a traceback for what it also raises
_QUIET.addHandler(logging.NullHandler())


class PyGad(BatchedMethod):
    """Runs one `pygad.GA` for each search."""

    is_foreign = True

    def __init__(self, space: SearchSpace) -> None:
        self._searches = [_Search(space.of_searches([row])) for row in range(len(space))]

    @staticmethod
    def step_seconds(spec: SearchSpec) -> float:
        """The time to score the candidates, plus that of PyGAD's operators."""
        thousands = spec.population / 1_000
        return Method.step_seconds(spec) + SECONDS_AT_1000 * max(thousands, thousands**2)

    def step(self, generation: int) -> Population:
        """As `Method.step`, for one search after another."""
        living = [search.step(generation) for search in self._searches]
        return Population(*map(torch.cat, zip(*living, strict=True))).ranked()

    def keep(self, space: SearchSpace, rows: list[int]) -> None:
        """As `BatchedMethod.keep`."""
        self._searches = [self._searches[row] for row in rows]


def make_ga(space: SearchSpace, first_latents: np.ndarray, fitness: object) -> Any:
    """Set up a `pygad.GA` with the spec's operators. Each `run()` takes it one generation on.

    Args:
        space: Holds one search.
        first_latents: (candidates, genes): the first population.
        fitness: PyGAD's `fitness_func`, which is given a batch of candidates.
    """
    import pygad  # slow to import, and not on every GPU machine

    spec = space.spec
    return pygad.GA(
        num_generations=1,
        initial_population=first_latents,
        gene_type=np.float32,
        fitness_func=fitness,
        fitness_batch_size=spec.population,
        num_parents_mating=spec.parents,
        keep_elitism=1,
        parent_selection_type=_selection(spec.pygad_selection),
        K_tournament=min(TOURNAMENT_SIZE, spec.population),
        crossover_type=None if spec.pygad_crossover == "none" else spec.pygad_crossover,
        crossover_probability=spec.crossover_probability,
        mutation_type=None if spec.pygad_mutation == "none" else spec.pygad_mutation,
        mutation_probability=_mutation_probability(spec.pygad_mutation, spec.mutation_probability),
        random_mutation_min_val=-spec.mutation_range,
        random_mutation_max_val=spec.mutation_range,
        random_seed=int(space.keys[0]) % 2**32,
        suppress_warnings=True,
        logger=_QUIET,
    )


def _selection(name: str) -> str | Callable[..., Any]:
    """PyGAD's wheels divide by the total fitness. If that is 0, every candidate gets the same chance."""

    def spin(fitness: np.ndarray, count: int, ga: Any) -> Any:
        return getattr(ga, WHEELS[name])(fitness if fitness.any() else np.ones_like(fitness), count)

    return spin if name in WHEELS else name


def _mutation_probability(mutation: str, probability: float) -> float | list[float]:
    """Adaptive mutation takes one for candidates below the mean fitness, and one for those above."""
    return [probability, probability / 2] if mutation == "adaptive" else probability


class _Search:
    """PyGAD asks for the fitness of its whole population at the start of every run, so scores are remembered."""

    def __init__(self, space: SearchSpace) -> None:
        self._space = space
        self._known = space.score(space.first_latents(space.spec.population))
        self._ga = make_ga(space, self._known.latents[0].cpu().numpy(), lambda _, latents, __: self._fitness(latents))

    def step(self, generation: int) -> Population:
        if generation > 0:
            self._ga.run()
        self._known = self._scored(self._ga.population)
        return self._known

    def _fitness(self, latents: np.ndarray) -> list[float]:
        return self._scored(latents).fitness[0].tolist()

    def _scored(self, latents: np.ndarray) -> Population:
        """These candidates in this order. Only those that are not known yet are scored."""
        latents = np.array(latents, np.float32)
        device = self._space.device
        known_latents = self._known.latents[0].cpu().numpy()
        places = {latent.tobytes(): place for place, latent in enumerate(known_latents)}

        new = [latent for latent in latents if latent.tobytes() not in places]
        if new:
            places |= {latent.tobytes(): place for place, latent in enumerate(new, len(known_latents))}
            new_latents = torch.from_numpy(np.array(new))[None].to(device)
            self._known = self._known.joined(self._space.score(new_latents))

        wanted = [places[latent.tobytes()] for latent in latents]
        return self._known.taking(torch.tensor([wanted], device=device))
