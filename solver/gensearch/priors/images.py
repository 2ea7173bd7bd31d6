"""A generator of pictures as a prior: its images become outlines on the search's device."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from gensearch.batching import side_by_side, take
from gensearch.cues.recognising import Recognition
from gensearch.dots.layout import Layout
from gensearch.dots.scene import Scene, nearest_dots
from gensearch.dots.search import Search
from gensearch.kernels.outlines.choosing import kernels_for, planes_of
from gensearch.kernels.outlines.measurement import Measurement, Targets, joined
from gensearch.pose.finding import PoseSearch
from gensearch.pose.genes import POSE_GENES, FixedPose, MovingPose
from gensearch.priors.batched import BatchedPrior, Guide, WarmStart
from gensearch.priors.prior import Prior
from gensearch.randomness import Draws
from gensearch.warm_start.bank import Bank, bank_latents
from gensearch.warm_start.bank_store import BankRecipe, bank_for
from gensearch.warm_start.sketches import UNITS, sketch_weights
from gensearch_core.interruptions import allow_interruption
from gensearch_core.spec import SearchSpec
from gensearch_models.networks import class_of

Result = TypeVar("Result")

THREAD_SHARE = 64  # candidates that one thread takes at a time
NEVER_LARGEST = -10.0  # a class gene that others fall below only if `start` puts them there
CLASSIFIED_SHARE = 10  # with a cue and no class genes, this many bank entries are classified for each that is wanted

RECOGNISER_WEIGHT = 1.0  # of its log-probabilities
LEAST_CHANCE = 0.002  # that the recogniser is taken to leave any class
SURE_OF_KIND = 0.5  # below this chance of one of the prior's classes, the grid takes the place of proposed poses
SURELY_UNMOVED = 0.1  # below this chance of a move, no pose is sought
PROPOSING_CLASSES = 2
POSE_STEP = 1 / 16  # of a proposed gene; so coarse a step hides how each device rounds the network's last digits
SEEK_POSE_ON_GRID = None
KEEP_USUAL_POSE = np.empty((0, POSE_GENES))
TINY = 1e-9  # keeps a chance that is divided by above 0


@dataclass(frozen=True)
class ImageGuide(Guide):
    """`poses` are the (n, 4) genes around which to seek a pose. Or else SEEK_POSE_ON_GRID or KEEP_USUAL_POSE."""

    poses: np.ndarray | None


class ImagePrior(BatchedPrior[ImageGuide]):
    """Brings a `Prior` into a search.

    Args:
        source: What draws the images.
        device: Where outlines are found and measured.
        threads: Among which to share each batch of candidates, if any.
        is_stored: Whether its banks may be kept on the disk, which takes an identity that can be trusted.
        recognised: Where its classes are among the recogniser's, if they are.
    """

    def __init__(
        self,
        source: Prior,
        device: torch.device,
        threads: Executor | None = None,
        is_stored: bool = False,
        recognised: slice | None = None,
    ) -> None:
        self.source = source
        self.class_names = tuple(source.class_names)
        self.genes = source.genes
        self.class_genes = source.class_genes
        self.device = device
        self.kernels = kernels_for(device)
        self._threads = threads
        self._is_stored = is_stored
        self._recognised = recognised

    def layouts(self, searches: Sequence[Search], spec: SearchSpec) -> list[Layout]:
        return [search.cues.layout for search in searches]

    def guides(self, searches: Sequence[Search], scene: Scene) -> list[ImageGuide]:
        if self._recognised is None:
            return [ImageGuide(opinion=None, scores=None, poses=SEEK_POSE_ON_GRID)] * len(searches)
        return self._recognisers_guides([search.cues.recognition for search in searches], scene.spec)

    def targets(self, scene: Scene, with_walk: bool) -> Targets:
        return outline_targets(scene, with_walk)

    def warm_start(
        self, scene: Scene, guides: Sequence[ImageGuide], bonuses: torch.Tensor | None, pose: FixedPose, count: int
    ) -> WarmStart | None:
        if min(scene.spec.warm_start, self.source.bank_size) <= 0:
            return None
        # Score every stored outline in the usual pose, with its class's bonus where the bank knows its class.
        bank = self.bank(scene.spec)
        sums = bank.sums(sketch_weights(scene), len(bank))
        comparisons = np.full(len(guides), len(bank))
        entry_bonuses = sums.new_zeros(1, 1).expand_as(sums)
        if bonuses is not None and self.class_genes:
            entry_bonuses = bank.entry_bonuses(bonuses)
            sums += entry_bonuses

        # Let each outline try other poses. That raises its sum where it finds a better one.
        pose_genes = sums.new_zeros((len(sums), 1, 0), dtype=torch.float32)
        if isinstance(pose, MovingPose):
            search = PoseSearch(bank, scene, pose, sums, entry_bonuses)
            search.run([guide.poses for guide in guides])
            pose_genes = search.genes
            comparisons += search.comparisons

        # Take the best. Outlines beyond those that were posed share the last row of `pose_genes`, the usual pose.
        count = min(count, len(bank))
        if bonuses is None or self.class_genes:
            chosen = bank.choose(sums, count, scene.spec.islands, entry_bonuses)
        else:
            shortlist = bank.choose(sums, min(CLASSIFIED_SHARE * count, len(bank)), 0, entry_bonuses)
            chosen = self._best_once_classified(bank, shortlist, sums, bonuses)[:, :count]
        own_poses = take(pose_genes, chosen.clamp(max=pose_genes.shape[1] - 1))
        return WarmStart(torch.cat([bank.latents[chosen], own_poses], 2), comparisons)

    def fit_random(self, latents: torch.Tensor, draws: Draws, is_allowed: torch.Tensor | None) -> None:
        """Standard normal genes are random candidates already."""

    def rule_out(self, latents: torch.Tensor, is_allowed: torch.Tensor) -> None:
        if self.class_genes:
            genes = latents[..., : self.class_genes]
            largest = genes.masked_fill(~is_allowed, -torch.inf).amax(2, keepdim=True)
            genes.copy_(torch.where(is_allowed, genes, (largest - 1).clamp(max=NEVER_LARGEST)))

    def draw(self, genes: torch.Tensor) -> torch.Tensor:
        """The source's images."""
        return _over_candidates(self.source.draw, genes)

    def draw_and_measure(
        self, genes: torch.Tensor, poses: torch.Tensor | None, targets: Targets, spec: SearchSpec
    ) -> tuple[torch.Tensor, Measurement]:
        def work(part: slice) -> tuple[torch.Tensor, Measurement]:
            images = self.draw(genes[:, part])
            planes = planes_of(images, spec.canny, self.kernels)
            if poses is not None:
                planes = self.kernels.move(planes, poses[:, part])
            return images, self.kernels.measure(planes, targets)

        images, measurements = zip(*self._in_threads(work, genes.shape[1]), strict=True)
        return side_by_side(images), joined(list(measurements))

    def labels(self, latents: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        if self.class_genes:
            return class_of(latents, self.class_genes)
        return _over_candidates(self.source.classify, images).argmax(2)

    def class_chances(self, latents: torch.Tensor, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if self.class_genes:
            return super().class_chances(latents, images)
        chances = _over_candidates(self.source.classify, images)
        return torch.arange(chances.shape[2], device=chances.device).expand_as(chances), chances

    def bank(self, spec: SearchSpec) -> Bank:
        """The bank that these settings ask for, which is drawn only if it is neither in memory nor on the disk."""
        size = min(spec.warm_start, self.source.bank_size)

        def outlines(latents: torch.Tensor) -> torch.Tensor:
            def work(part: slice) -> torch.Tensor:
                return planes_of(self.draw(latents[:, part]), spec.canny, self.kernels)

            return side_by_side(self._in_threads(work, latents.shape[1]))

        recipe = BankRecipe(self.source.identity, spec.canny, size, self.genes, self.class_genes, self._is_stored)
        return bank_for(
            recipe,
            self.device,
            lambda: bank_latents(size, self.genes, self.class_genes, self.source.examples),
            outlines,
        )

    def _recognisers_guides(self, recognitions: Sequence[Recognition], spec: SearchSpec) -> list[ImageGuide]:
        chances = np.array([each.chances[self._recognised] for each in recognitions])
        object_chances = 1 + TINY - np.array([each.nothing for each in recognitions])
        opinions = chances / object_chances[:, None].clip(TINY)
        # The recogniser has seen few objects that are upside down, and it reads the tracer's trace.
        if spec.recogniser == "off" or spec.tracer == "off" or spec.pose == "any":
            return [ImageGuide(opinion, scores=None, poses=SEEK_POSE_ON_GRID) for opinion in opinions]

        # What it gives to other kinds of object, or to none, is shared out, so that its doubt leaves the search free.
        kind_chances = chances.sum(axis=1, keepdims=True)
        scores = RECOGNISER_WEIGHT * np.log(chances + (1 - kind_chances).clip(0) / chances.shape[1] + LEAST_CHANCE)
        weighs_classes = self.class_genes > 0 and spec.fitness == "likelihood"  # the one that shares its scale

        guides = []
        for row, recognition in enumerate(recognitions):
            if kind_chances[row, 0] < SURE_OF_KIND:
                poses = SEEK_POSE_ON_GRID
            elif recognition.moved < SURELY_UNMOVED:
                poses = KEEP_USUAL_POSE
            else:
                likeliest = np.argsort(-chances[row], kind="stable")[:PROPOSING_CLASSES]
                poses = POSE_STEP * np.rint(recognition.poses[self._recognised][likeliest] / POSE_STEP)
            guides.append(ImageGuide(opinions[row], scores[row] if weighs_classes else None, poses))
        return guides

    def _best_once_classified(
        self, bank: Bank, entries: torch.Tensor, sums: torch.Tensor, bonuses: torch.Tensor
    ) -> torch.Tensor:
        """Order (searches, n) entries of a bank that does not know their classes, by their sums with their bonuses."""
        latents = bank.latents[entries]
        labels = self.labels(latents, self.draw(latents))
        totals = sums.gather(1, entries) + (UNITS * bonuses).long().gather(1, labels)
        return entries.gather(1, totals.argsort(dim=1, descending=True, stable=True))

    def _in_threads(self, work: Callable[[slice], Result], candidates: int) -> list[Result]:
        if self._threads is None:
            return [work(slice(None))]
        parts = [slice(start, start + THREAD_SHARE) for start in range(0, candidates, THREAD_SHARE)]
        return list(self._threads.map(work, parts))


def outline_targets(scene: Scene, with_walk: bool) -> Targets:
    """What the outline kernels measure against. `with_walk` also lets them walk the contours."""
    reach = scene.spec.chain_reach
    nearest = scene.tensor(lambda layout: nearest_dots(layout.dots, reach)) if with_walk else None
    return Targets(scene.dots, scene.on_device(scene.bare), nearest)


def _over_candidates(function: Callable[[torch.Tensor], torch.Tensor], candidates: torch.Tensor) -> torch.Tensor:
    """Call a function that takes one axis of candidates, on a tensor that has an axis of searches before it."""
    allow_interruption()
    with torch.no_grad():  # which holds for one thread only
        return function(candidates.flatten(0, 1).contiguous()).unflatten(0, candidates.shape[:2])
