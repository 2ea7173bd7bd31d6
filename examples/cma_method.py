"""A method of your own: CMA-ES from the `cmaes` library, which starts around the best of the first population."""

import numpy as np
import torch
from cmaes import CMA

from gensearch import Method, Population, SearchSpace

FIRST_STEP = 0.15


class CmaEs(Method):
    name = "cma"

    def __init__(self, space: SearchSpace) -> None:
        self.space = space
        self.size = max(space.spec.population, 4)

    def step(self, generation: int) -> Population:
        if generation == 0:
            living = self.space.score(self.space.first_latents(self.size)).ranked()
            mean = living.latents[0, 0].cpu().double().numpy()
            seed = self.space.draws(0).below(2**32, 1).item()
            self.optimiser = CMA(mean, FIRST_STEP, seed=seed, population_size=self.size)
        else:
            asked = np.array([self.optimiser.ask() for _ in range(self.size)])
            born = self.space.score(torch.from_numpy(asked)[None])
            self.optimiser.tell(list(zip(asked, (-born.fitness[0]).tolist(), strict=True)))
            living = self.best.joined(born).ranked()
        self.best = living.first(1)
        return living
