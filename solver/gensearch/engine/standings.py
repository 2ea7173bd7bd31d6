"""What is kept of a generation: its leaders and its pool. They are found on the device, and read on the host."""

from typing import Any, NamedTuple

import numpy as np
import torch

from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch.priors.batched import Labelled
from gensearch.transfer import Packed, pack
from gensearch_core.outline import COVER_RADIUS


class Standings(NamedTuple):
    """One generation of a batch, on the host. Every array has one row for each search."""

    leader_counts: np.ndarray  # how many of a row's leaders are real; the rest are padding
    best_distances: np.ndarray  # (searches, dots): from the best candidate's outline, with the dots in raster order
    best_lengths: np.ndarray
    voter_fitness: np.ndarray  # (searches, voters)
    voter_labels: np.ndarray  # (searches, voters, n): the classes that each voter may be of
    voter_chances: np.ndarray  # (searches, voters, n): and its chance of each
    class_shares: np.ndarray  # (searches, classes): of the pool
    class_fitness: np.ndarray  # (searches, classes): of its best candidate, or of the least fit if it has none
    leaders: Labelled  # the best candidate of each class, fittest first

    @classmethod
    def read(cls, packed: Packed) -> "Standings":
        """Bring to the host what `find_standings` gave."""
        arrays = packed.to_host()
        own_count = len(cls._fields) - 1
        return cls._make([*arrays[:own_count], Labelled(*arrays[own_count:])])

    def of_searches(self, is_chosen: np.ndarray) -> "Standings":
        """The rows that a mask chooses."""
        own: list[Any] = [array[is_chosen] for array in self[:-1]]
        leaders = Labelled._make(None if array is None else array[is_chosen] for array in self.leaders)
        return Standings._make([*own, leaders])


def find_standings(space: SearchSpace, ranked: Population) -> tuple[Packed, torch.Tensor]:
    """Sum up a generation on its device, without waiting for the host.

    Args:
        space: The searches.
        ranked: Their living candidates, fittest first.

    Returns:
        The tensors for `Standings.read`, and the (searches, leaders) places of the leaders among the living.
    """
    spec = space.spec
    prior = space.prior
    pool = ranked.first(spec.pool)
    class_count = len(prior.class_names)
    pool_labels, pool_chances = prior.class_chances(pool.latents, pool.images)
    # Where genes name each candidate's class, all count. Otherwise only the pool is worth classifying.
    labels = prior.labels(ranked.latents, ranked.images) if prior.class_genes else pool_chances.argmax(2)
    labelled_count = labels.shape[1]

    first_of_class = _first_places(labels, class_count)
    class_fitness = ranked.fitness.gather(1, first_of_class.clamp(max=labelled_count - 1))

    # The leaders are the first of each class. A class that is absent sorts last, and only pads its row.
    places = first_of_class.sort(1).values[:, : 1 + spec.alternatives]
    leader_counts = (places < labelled_count).sum(1)
    places = places.clamp(max=labelled_count - 1)
    leader_labels = labels.gather(1, places)
    if space.is_allowed is not None:  # classes that are ruled out rank last, and are no alternatives
        is_allowed = space.is_allowed[leader_labels]
        leader_counts = torch.minimum(leader_counts, is_allowed.cummin(1).values.sum(1)).clamp(min=1)

    packed = pack(
        leader_counts,
        ranked.distances[:, 0],
        ranked.lengths[:, 0],
        pool.fitness[:, : spec.voters],
        pool_labels[:, : spec.voters].int(),
        pool_chances[:, : spec.voters],
        _shares(labels[:, : spec.pool], class_count),
        class_fitness,
        *_labelled_tensors(space, ranked.taking(places), leader_labels),
    )
    return packed, places


def label_all(space: SearchSpace, living: Population) -> Labelled:
    """Every living candidate with its class, on the host."""
    labels = space.prior.labels(living.latents, living.images)
    return Labelled(*pack(*_labelled_tensors(space, living, labels)).to_host())


def _labelled_tensors(space: SearchSpace, scored: Population, labels: torch.Tensor) -> list[torch.Tensor]:
    """The fields of `Labelled`, in order."""
    distances = scored.distances.gather(2, space.dot_places[:, None].expand_as(scored.distances))
    coverage = distances < COVER_RADIUS**2
    tensors = [space.shape_genes(scored.latents), scored.images, coverage, scored.fitness, labels.int()]
    poses = space.pose.poses(scored.latents)
    return tensors if poses is None else [*tensors, poses]


def _first_places(labels: torch.Tensor, class_count: int) -> torch.Tensor:
    """(searches, classes): where each class first appears, or the number of labels if it never does."""
    search_count, label_count = labels.shape
    places = torch.arange(label_count, device=labels.device).expand_as(labels)
    nowhere = labels.new_full((search_count, class_count), label_count)
    return nowhere.scatter_reduce_(1, labels, places, "amin")


def _shares(labels: torch.Tensor, class_count: int) -> torch.Tensor:
    """(searches, classes): each class's share of the labels."""
    members = labels.new_zeros((len(labels), class_count), dtype=torch.float32)
    members.scatter_add_(1, labels, torch.ones_like(labels, dtype=torch.float32))
    # A GPU would turn division by a plain number into a product, which rounds differently.
    return members / torch.full_like(members, labels.shape[1])
