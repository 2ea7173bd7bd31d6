"""What the engine asks of a prior."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch

from gensearch.dots.layout import Layout
from gensearch.dots.scene import Scene
from gensearch.dots.search import Search
from gensearch.kernels.outlines.measurement import Measurement
from gensearch.pose.genes import FixedPose
from gensearch.randomness import Draws
from gensearch_core.solution import Tracing
from gensearch_core.spec import SearchSpec


@dataclass(frozen=True)
class Guide:
    """What the cues say of one search, in a prior's own classes. Each prior adds what its warm start needs.

    Attributes:
        opinion: For the belief: the chance of each class, if there is an object. What these lack of 1 is the chance of
            some other object. None if no network knows the classes.
        scores: For the search: log-probabilities, up to a constant, by which to weigh the classes. None if they are
            not weighed.
    """

    opinion: np.ndarray | None
    scores: np.ndarray | None


class WarmStart(NamedTuple):
    """The best of a prior's stored outlines, for each search."""

    latents: torch.Tensor  # (searches, count, genes), with the pose's genes
    comparisons: np.ndarray  # (searches,): how many outlines were compared with the dots, counting each pose


class Labelled(NamedTuple):
    """Candidates with their classes and poses, on the host. Every array is (searches, candidates, ...)."""

    latents: np.ndarray  # the prior's own genes, without the pose's
    images: np.ndarray
    coverage: np.ndarray  # for each dot, in the caller's order and then padding
    fitness: np.ndarray
    labels: np.ndarray
    poses: np.ndarray | None = None


AnyGuide = TypeVar("AnyGuide", bound=Guide)


class BatchedPrior(ABC, Generic[AnyGuide]):
    """A prior for many searches at once. Tensors are (searches, candidates, ...), and stay on the device.

    Attributes:
        class_names: Of the classes, in the order of their labels.
        genes: How many a candidate has, besides those of its pose.
        class_genes: How many of the first genes choose the class. They do not drift. With none, a classifier names
            each image.
        device: Where it works.
        can_change_class: Whether class genes that drift after all, as they do without islands, still mean a class.
        fitness_weight: What a fitness is multiplied by before the classes' bonuses are added.
    """

    class_names: tuple[str, ...]
    genes: int
    class_genes: int
    device: torch.device
    can_change_class = True
    fitness_weight = 1.0

    # Before the first generation.

    @abstractmethod
    def layouts(self, searches: Sequence[Search], spec: SearchSpec) -> list[Layout]:
        """The searches' dots, at the resolution at which this prior measures them."""

    @abstractmethod
    def guides(self, searches: Sequence[Search], scene: Scene) -> list[AnyGuide]:
        """What the cues say of each search."""

    @abstractmethod
    def targets(self, scene: Scene, with_walk: bool) -> Any:
        """What `measure` needs of the dots: a tuple of tensors with a row for each search."""

    @abstractmethod
    def warm_start(
        self, scene: Scene, guides: Sequence[AnyGuide], bonuses: torch.Tensor | None, pose: FixedPose, count: int
    ) -> WarmStart | None:
        """At most `count` latents for each search, given its (searches, classes) bonuses. None if none are stored."""

    @abstractmethod
    def fit_random(self, latents: torch.Tensor, draws: Draws, is_allowed: torch.Tensor | None) -> None:
        """Change standard normal latents, in place, into random candidates of the allowed classes."""

    def rule_out(self, latents: torch.Tensor, is_allowed: torch.Tensor) -> None:
        """Change first latents, in place, so that breeding does not stray into a class that is not allowed."""

    # In every generation.

    @abstractmethod
    def draw_and_measure(
        self, genes: torch.Tensor, poses: torch.Tensor | None, targets: Any, spec: SearchSpec
    ) -> tuple[torch.Tensor, Measurement]:
        """What the genes draw, before any pose, and how its outline in that pose lies among the dots."""

    @abstractmethod
    def labels(self, latents: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        """int64: each candidate's class."""

    def class_chances(self, latents: torch.Tensor, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(searches, candidates, n) each: the classes that a candidate may be of, and its chance of each."""
        labels = self.labels(latents, images)[..., None]
        return labels, torch.ones_like(labels, dtype=torch.float32)

    # For the results.

    def as_shown(self, candidates: Labelled, searches: Sequence[Search]) -> Labelled:
        """The candidates with images of a kind that a result can hold."""
        return candidates

    def tracing(self, search: Search, layout: Layout, genes: np.ndarray, pose: np.ndarray | None) -> Tracing | None:
        """A candidate's outline as polylines, if this prior draws such, with each dot's chance."""
        return None
