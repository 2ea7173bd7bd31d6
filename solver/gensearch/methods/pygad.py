"""The paper's search with PyGAD's own operators, over our batched fitness. It is slow, and is there to compare with."""

import logging

import numpy as np
import pygad
import torch

from gensearch.arena import Arena, Population

_QUIET = logging.getLogger("gensearch.pygad")  # PyGAD's own logger prints a traceback for what it also raises
_QUIET.addHandler(logging.NullHandler())


class PyGad:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self._searches = [_Search(arena.of_searches([row])) for row in range(len(arena.keys))]
        self.evaluations = [0] * len(self._searches)

    def step(self, generation: int) -> Population:
        living = [search.step(generation) for search in self._searches]
        self.evaluations = [search.evaluations for search in self._searches]
        return Population(*map(torch.cat, zip(*living, strict=True))).ranked()

    def keep(self, rows: list[int]) -> None:
        self.arena, self._searches = self.arena.of_searches(rows), [self._searches[row] for row in rows]


def make_ga(arena: Arena, first_latents: np.ndarray, fitness: object) -> pygad.GA:
    """Each `run()` takes it one generation on."""
    spec = arena.spec
    return pygad.GA(
        num_generations=1,
        initial_population=first_latents,
        gene_type=np.float32,
        fitness_func=fitness,
        fitness_batch_size=spec.population,
        num_parents_mating=spec.parents,
        keep_elitism=1,
        parent_selection_type=spec.pygad_selection,
        K_tournament=min(3, spec.population),
        crossover_type=None if spec.pygad_crossover == "none" else spec.pygad_crossover,
        crossover_probability=spec.crossover_probability,
        mutation_type=None if spec.pygad_mutation == "none" else spec.pygad_mutation,
        mutation_probability=_mutation_probability(spec.pygad_mutation, spec.mutation_probability),
        random_mutation_min_val=-spec.mutation_range,
        random_mutation_max_val=spec.mutation_range,
        random_seed=int(arena.keys[0]) % 2**32,
        suppress_warnings=True,
        logger=_QUIET,
    )


def _mutation_probability(mutation: str, probability: float) -> float | list[float]:
    """Adaptive mutation takes one for candidates below the mean fitness, and one for those above."""
    return [probability, probability / 2] if mutation == "adaptive" else probability


class _Search:
    """PyGAD asks for the fitness of its whole population at the start of every run, so scores are remembered."""

    def __init__(self, arena: Arena) -> None:
        self._arena, self.evaluations = arena, 0
        self._known = arena.score(arena.first_latents(arena.spec.population))
        self.evaluations = arena.spec.population
        self._ga = make_ga(arena, self._known.latents[0].cpu().numpy(), lambda _, latents, __: self._fitness(latents))

    def step(self, generation: int) -> Population:
        if generation > 0:
            self._ga.run()
        self._known = self._scored(self._ga.population)
        return self._known

    def _fitness(self, latents: np.ndarray) -> list[float]:
        return self._scored(latents).fitness[0].tolist()

    def _scored(self, latents: np.ndarray) -> Population:
        latents, device = np.array(latents, np.float32), self._arena.backend.device
        places = {latent.tobytes(): at for at, latent in enumerate(self._known.latents[0].cpu().numpy())}
        if new := [latent for latent in latents if latent.tobytes() not in places]:
            places |= {latent.tobytes(): at for at, latent in enumerate(new, self._known.fitness.shape[1])}
            self._known = self._known.joined(self._arena.score(torch.from_numpy(np.array(new))[None].to(device)))
            self.evaluations += len(new)
        return self._known.taking(torch.tensor([[places[latent.tobytes()] for latent in latents]], device=device))
