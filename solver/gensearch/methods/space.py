"""What a method searches in: a cohort's dots, its prior, its fitness and its random numbers."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from gensearch.batching import batching_for, side_by_side
from gensearch.cues.classes import RULED_OUT, cued_bonuses, proposed_bonuses
from gensearch.dots.scene import Scene
from gensearch.fitness import FoundFitness
from gensearch.kernels.breeding.plain import drift_factors
from gensearch.methods.population import Population
from gensearch.pose.genes import pose_genes_for
from gensearch.priors.batched import BatchedPrior, Guide
from gensearch.randomness import Draws
from gensearch.replaying import Replayer, mapped
from gensearch_core.errors import InputError
from gensearch_core.interruptions import allow_interruption
from gensearch_core.pose import USUAL_POSE

Result = TypeVar("Result")

MANY_DOTS = 1_000  # from which a fitness costs more than drawing does
LEAST_SCORED_AT_ONCE = 8
RULED_OUT_FITNESS_CAP = abs(RULED_OUT) / 2  # so that the fitness stays far below 0 once RULED_OUT is added


class ScoringTables(NamedTuple):
    """All that scoring reads of the searches. Every tensor has a row for each."""

    targets: Any  # what the prior measures its outlines against
    fitness: tuple[torch.Tensor, ...]
    bonuses: torch.Tensor | None  # (searches, classes): what the cues add to the fitness of each class


class SearchSpace:
    """What a method is given. Tensors are (searches, candidates, ...), and a user's method always has one search.

    A method needs `first_latents` to start, `draws` for its random numbers, and `score`.

    Attributes:
        spec: The settings.
        genes: How many numbers a latent has. The last four are its pose, unless `spec.pose` is "fixed".
        device: Where the tensors are.
        scene: The dots.
    """

    def __init__(
        self,
        prior: BatchedPrior,
        fitness: FoundFitness,
        scene: Scene,
        guides: Sequence[Guide],
        keys: torch.Tensor,
        dot_places: torch.Tensor,
        replayer: Replayer | None = None,
    ) -> None:
        self.prior = prior
        self.pose = pose_genes_for(scene.spec.pose)
        self.scene = scene
        self.guides = guides
        self.spec = scene.spec
        self.device = scene.device
        self.genes = prior.genes + self.pose.genes
        self.keys = keys  # from which each search's random numbers come
        self.dot_places = dot_places  # (searches, dots): where each of the caller's dots is in raster order

        cue = cued_bonuses(self.spec, prior.class_names)
        self.is_allowed = None if cue is None else scene.on_device(cue > RULED_OUT)  # (classes,)
        bonuses = _class_bonuses(cue, guides)

        self._replayer = replayer
        self._has_own_fitness = fitness.is_plugin
        self._fitness, fitness_tables = fitness.start(scene)
        self._tables = ScoringTables(
            targets=prior.targets(scene, fitness.needs_walk),
            fitness=fitness_tables,
            bonuses=None if bonuses is None else scene.on_device(bonuses),
        )
        # Every part of this space shares the two counts, and has its own `_rows` in them.
        self._evaluations = np.zeros(len(keys), int)
        self._comparisons = np.zeros(len(keys), int)
        self._rows = np.arange(len(keys))

    def __len__(self) -> int:
        return len(self._tables.targets.dots)

    def first_latents(self, count: int) -> torch.Tensor:
        """Choose where to start.

        Args:
            count: How many latents are wanted.

        Returns:
            (searches, count, genes): those of the setting `start`, in turn. Without it, the warm start's best, and
            random ones if it has too few.
        """
        if self.spec.start:
            latents = self._given_latents()[torch.arange(count) % len(self.spec.start)].repeat(len(self), 1, 1)
        else:
            latents = self._found_latents(count)
        if self.is_allowed is not None:
            self.prior.rule_out(latents, self.is_allowed)
        return latents

    def draws(self, generation: int) -> Draws:
        """Get random numbers that depend only on the search and on the generation.

        Args:
            generation: Its number.

        Returns:
            An object with `normal(*shape)`, `uniform(*shape)` and `below(limit, *shape)`. Each gives a tensor of that
            shape after an axis of searches.
        """
        return Draws(self.keys, generation)

    def score(self, latents: torch.Tensor) -> Population:
        """Draw candidates, and measure their outlines against the dots.

        Args:
            latents: (searches, candidates, genes), as a tensor or an array.

        Returns:
            The candidates with their fitnesses, in the same order.

        Raises:
            InputError: The latents have another shape.
        """
        latents = torch.as_tensor(latents).to(self.device, torch.float32)
        if latents.ndim != 3 or (len(latents), latents.shape[2]) != (len(self), self.genes) or not latents.shape[1]:
            raise InputError(f"score takes ({len(self)}, candidates, {self.genes}), got {tuple(latents.shape)}")
        chunks = [self._score_chunk(chunk) for chunk in latents.split(self._chunk_size(latents), dim=1)]
        images, distances, lengths, fitness = map(side_by_side, zip(*chunks, strict=True))
        fitness = self._with_pose_and_class_bonuses(fitness, latents, images)
        self.count_evaluations(latents.shape[1])
        return Population(latents, images, distances, lengths, fitness)

    @property
    def evaluations(self) -> list[int]:
        """For each search, how many candidates have been scored."""
        return self._evaluations[self._rows].tolist()

    @property
    def comparisons(self) -> list[int]:
        """For each search, how many stored outlines the warm start has compared with its dots."""
        return self._comparisons[self._rows].tolist()

    def count_evaluations(self, count: int) -> None:
        """Add to every search's `evaluations`."""
        self._evaluations[self._rows] += count

    def of_searches(self, rows: list[int]) -> "SearchSpace":
        """A space of only these searches. What is scored there counts here too."""
        chosen = self.scene.on_device(np.array(rows, np.int64))
        part = copy.copy(self)
        part.scene = self.scene.of_searches(rows)
        part.guides = [self.guides[row] for row in rows]
        part.keys = self.keys[chosen]
        part.dot_places = self.dot_places[chosen]
        part._tables = mapped(lambda tensor: tensor[chosen], self._tables)
        part._rows = self._rows[rows]
        return part

    def run(self, step: Callable[..., Result], *tensors: Any, scores: bool = True) -> Result:
        """Call `step(self, *tensors)`. On a GPU the call is captured once, and replayed for any cohort of this kind.

        Args:
            step: A module's own function, which launches the same work whenever the shapes are the same.
            *tensors: All that differs between searches or generations, with a row for each search.
            scores: Whether the step calls `score`. If not, it may read `dot_places`.

        Returns:
            What the step returns: tensors with a row for each search, alone or in tuples.
        """
        if self._replayer is None:
            return step(self, *tensors)

        # A graph is replayed for other searches, so whatever the step reads of these must be one of its inputs. The
        # step is therefore given a copy of this space that reads from those inputs, and that has its own count.
        def replayable(tables: Any, *arguments: Any) -> tuple[Result, int]:
            space = copy.copy(self)
            if scores:
                space._tables = tables
            else:
                space.dot_places = tables
            space._evaluations = np.zeros(1, int)
            space._rows = np.zeros(1, int)
            return step(space, *arguments), space.evaluations[0]

        key = (step, id(self.prior), self.spec)
        own_tables = self._tables if scores else self.dot_places
        result, evaluations = self._replayer.run(key, replayable, own_tables, *tensors)
        self.count_evaluations(evaluations)
        return result

    def drift_factors(self, rate: float) -> torch.Tensor:
        """The `factors` of `DriftRates`, for children who drift at this rate."""
        factors = drift_factors(self.pose.drift_rates(rate, self.genes)).to(self.device, non_blocking=True)
        return factors.expand(len(self), *factors.shape)

    def shape_genes(self, latents: torch.Tensor) -> torch.Tensor:
        """The prior's own genes, without the pose's."""
        return latents[..., : self.prior.genes]

    def _given_latents(self) -> torch.Tensor:
        rows = torch.tensor(self.spec.start).to(self.device)
        has_poses = rows.shape[1] > self.prior.genes
        poses = rows[:, self.prior.genes :] if has_poses else rows.new_tensor([USUAL_POSE] * len(rows))
        return self.pose.join_genes(self.shape_genes(rows), poses)

    def _found_latents(self, count: int) -> torch.Tensor:
        parts = []
        warm = self.prior.warm_start(self.scene, self.guides, self._tables.bonuses, self.pose, count)
        if warm is not None:
            self._comparisons[self._rows] += warm.comparisons
            parts.append(warm.latents)
            count -= warm.latents.shape[1]
        if count:
            draws = self.draws(0)
            latents = draws.normal(count, self.genes)
            self.prior.fit_random(latents, draws, self.is_allowed)
            self.pose.fit_random(latents, draws)
            parts.append(latents)
        return side_by_side(parts)

    def _chunk_size(self, latents: torch.Tensor) -> int:
        """How many candidates to score at once. A user's fitness gets them all, since it may compare them."""
        most = batching_for(self.device).scored
        if self._has_own_fitness or not most:
            return latents.shape[1]
        slowdown = 1 + (self.scene.width // MANY_DOTS) ** 2
        return max(most // len(self) // slowdown, LEAST_SCORED_AT_ONCE)

    def _score_chunk(self, latents: torch.Tensor) -> tuple[torch.Tensor, ...]:
        allow_interruption()
        images, measured = self.prior.draw_and_measure(
            self.shape_genes(latents), self.pose.poses(latents), self._tables.targets, self.spec
        )
        return images, measured.distances, measured.lengths[..., 0], self._fitness(measured, self._tables.fitness)

    def _with_pose_and_class_bonuses(
        self, fitness: torch.Tensor, latents: torch.Tensor, images: torch.Tensor
    ) -> torch.Tensor:
        """Add how plausible each candidate's pose is, and its class's bonus."""
        plausibility = self.pose.plausibility(latents)
        if plausibility is not None:
            fitness = fitness + plausibility
        if self.prior.fitness_weight != 1:
            fitness = fitness * self.prior.fitness_weight
        if self._tables.bonuses is None:
            return fitness
        bonuses = self._tables.bonuses.gather(1, self.prior.labels(latents, images))
        # However well it fits, a class that is ruled out must rank below those that are not.
        return torch.where(bonuses > RULED_OUT, fitness, fitness.clamp(max=RULED_OUT_FITNESS_CAP)) + bonuses


def _class_bonuses(cue: np.ndarray | None, guides: Sequence[Guide]) -> np.ndarray | None:
    """(searches, classes): the user's cue and the networks' proposals together."""
    if guides[0].scores is None:
        return None if cue is None else np.tile(cue, (len(guides), 1))
    bonuses = proposed_bonuses(np.array([guide.scores for guide in guides]))
    return bonuses if cue is None else np.where(cue > RULED_OUT, (bonuses + cue).clip(RULED_OUT + 1), cue)
