"""What a method searches in: a cohort's dots, its fitness and its random numbers."""

from dataclasses import replace
from typing import NamedTuple

import torch

from gensearch.backend import Backend
from gensearch.bank import bank_for
from gensearch.fitness import FITNESSES, Scene
from gensearch.randomness import Draws


class Population(NamedTuple):
    """Scored candidates. Every tensor is (searches, candidates, ...)."""

    latents: torch.Tensor
    images: torch.Tensor
    distances: torch.Tensor
    lengths: torch.Tensor
    fitness: torch.Tensor

    def taking(self, candidates: torch.Tensor) -> "Population":
        """From (searches, n) indices."""
        return Population(*(take(tensor, candidates) for tensor in self))

    def first(self, count: int) -> "Population":
        return Population(*(tensor[:, :count] for tensor in self))

    def of_searches(self, rows: list[int]) -> "Population":
        return Population(*(tensor[rows] for tensor in self))

    def joined(self, others: "Population") -> "Population":
        return Population(*(torch.cat(pair, 1) for pair in zip(self, others, strict=True)))

    def ranked(self) -> "Population":
        """Fittest first; equals keep their order."""
        return self.taking(self.fitness.argsort(dim=1, descending=True, stable=True))


def take(tensor: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
    rows = candidates + tensor.shape[1] * torch.arange(len(tensor), device=tensor.device)[:, None]
    return tensor.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, candidates.shape)


class Arena:
    def __init__(self, backend: Backend, scene: Scene, keys: torch.Tensor) -> None:
        self.backend, self.scene, self.keys, self.spec = backend, scene, keys, scene.spec
        self._fitness = FITNESSES[self.spec.fitness](scene)

    def of_searches(self, rows: list[int]) -> "Arena":
        scene = replace(self.scene, layouts=[self.scene.layouts[row] for row in rows])
        return Arena(self.backend, scene, self.keys[rows])

    def draws(self, generation: int) -> Draws:
        return Draws(self.keys, generation)

    def first_latents(self, count: int) -> torch.Tensor:
        """The bank's most promising for these dots, and random ones if it has too few."""
        banked = min(count, self.spec.warm_start)
        random = self.draws(0).normal(count - banked, self.backend.generator.genes) if banked < count else None
        if not banked:
            assert random is not None
            return random
        best = bank_for(self.backend, self.spec.canny, self.spec.warm_start).best(self.scene, banked)
        return best if random is None else torch.cat([best, random], 1)

    def score(self, latents: torch.Tensor) -> Population:
        images = self.backend.draw(latents)
        measured = self.backend.measure(images, self.scene.targets, self.spec.canny)
        return Population(latents, images, measured.distances, measured.lengths[..., 0], self._fitness(measured))
