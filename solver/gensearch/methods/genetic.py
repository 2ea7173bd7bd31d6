"""The genetic search, vectorised over a cohort."""

from gensearch.arena import Arena, Population
from gensearch.methods.operators import drift, island_order, mixed_share, uniform_crossover, uniform_mutation


class Genetic:
    _living: Population

    def __init__(self, arena: Arena) -> None:
        self.arena, self.evaluations = arena, [0] * len(arena.keys)

    def step(self, generation: int) -> Population:
        spec = self.arena.spec
        if generation == 0:
            born = living = self.arena.score(self.arena.first_latents(spec.population))
        else:
            survivors, born = self._breed(generation)
            living = survivors.joined(born)
        self.evaluations = [count + born.fitness.shape[1] for count in self.evaluations]
        self._living = living.ranked()
        return self._living

    def keep(self, rows: list[int]) -> None:
        self.arena, self._living = self.arena.of_searches(rows), self._living.of_searches(rows)
        self.evaluations = [self.evaluations[row] for row in rows]

    def _breed(self, generation: int) -> tuple[Population, Population]:
        """Those who survive, and the children."""
        spec, draws = self.arena.spec, self.arena.draws(generation)
        class_genes = self.arena.backend.generator.classes if spec.islands else 0
        if class_genes:
            labels = self._living.latents[..., :class_genes].argmax(2)
            parents = self._living.taking(island_order(labels, -(-spec.parents // spec.islands))[:, : spec.parents])
        else:
            parents = self._living.first(spec.parents)
        if spec.operators == "paper":
            children = uniform_crossover(parents.latents, spec.population - 1, mixed_share(spec), draws)
            return parents.first(1), self.arena.score(uniform_mutation(children, spec, draws))
        rate = spec.drift_start + (spec.drift_end - spec.drift_start) * (generation - 1) / max(spec.generations - 1, 1)
        return parents, self.arena.score(drift(parents.latents, spec.population, rate, class_genes, draws))
