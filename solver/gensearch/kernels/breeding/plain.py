"""Breeding in torch operations. Genes are float32 (searches, candidates, genes)."""

from typing import NamedTuple

import torch

from gensearch.batching import take
from gensearch.randomness import Draws


class DriftRates(NamedTuple):
    """How far each gene of each child drifts, from 0 to 1. Children come in a few kinds, which share their rates."""

    factors: torch.Tensor  # (searches, 2, kinds, genes): each search's `drift_factors`
    kinds: torch.Tensor  # int64 (searches, children)


def drift_factors(rates: torch.Tensor) -> torch.Tensor:
    """What a parent's gene and a normal number are multiplied by, as float32 (2, kinds, genes).

    The (kinds, genes) rates must be on the host, since torch's square roots there differ from a GPU's in the last bit.
    """
    kept = (1 - rates * rates).sqrt_()
    return torch.stack([kept, rates]).float()


def drift(parents: torch.Tensor, rates: DriftRates, fixed_genes: int, draws: Draws) -> torch.Tensor:
    """Children of the parents in turn, each a random step away that keeps normal latents normal.

    The first `fixed_genes` genes are copied as they are.
    """
    child_count = rates.kinds.shape[1]
    children = parents[:, torch.arange(child_count, device=parents.device) % parents.shape[1]]
    kept_by_kind, spread_by_kind = rates.factors[..., fixed_genes:].unbind(1)
    kept = take(kept_by_kind, rates.kinds)
    spread = take(spread_by_kind, rates.kinds)
    free = children[..., fixed_genes:]
    free.mul_(kept).add_(draws.normal(*free.shape[1:]).mul_(spread))
    return children


def crossover(parents: torch.Tensor, count: int, share: float, draws: Draws) -> torch.Tensor:
    """`count` children. A `share` of them take each gene from one of two parents, and the others copy one parent."""
    parent_count, genes = parents.shape[1:]
    first = draws.below(parent_count, count)
    other = (first + 1 + draws.below(max(parent_count - 1, 1), count)) % parent_count
    second = torch.where(draws.chance(share, count), other, first)
    return torch.where(draws.chance(0.5, count, genes), take(parents, first), take(parents, second))


def mutate(children: torch.Tensor, probability: float, reach: float, draws: Draws) -> torch.Tensor:
    """Copies in which each gene, with this probability, has a uniform number from -reach to reach added."""
    steps = draws.uniform(*children.shape[1:]).sub_(0.5).mul_(2 * reach)
    return children + steps.mul_(draws.chance(probability, *children.shape[1:]))
