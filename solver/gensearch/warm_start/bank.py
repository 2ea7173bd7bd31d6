"""Many of a generator's outlines, drawn once and sketched, to pick a first population from."""

import numpy as np
import torch

from gensearch.cues.classes import RULED_OUT
from gensearch.randomness import Draws
from gensearch.warm_start.sketches import UNITS, middle_of, weighted_sums
from gensearch_models.networks import class_of

BLOCK = 1_000  # outlines drawn at a time, and the start of a larger bank is a smaller one
VARIATION = 0.25  # of each gene of an example, once the examples have run out
ISLAND_SHARE = 2  # one class may fill this many islands' share of the first population
ADMITTED = 2**60  # added to a rank, this puts it above all that lack it


class Bank:
    """Sums of its sketches are whole numbers, in UNITS of likelihood, and the same on every device.

    Args:
        latents: (entries, genes), on the host.
        sketches: uint8 (SKETCH_SIZE, entries).
        class_genes: How many of the first genes choose the class, which may be none.
        device: Where the sums are made.
    """

    def __init__(self, latents: torch.Tensor, sketches: np.ndarray, class_genes: int, device: torch.device) -> None:
        self.latents = latents.to(device)
        self.middle = middle_of(sketches[:, :BLOCK])
        self.is_pinned = False  # in memory, however many other banks are asked for
        self._sketches = sketches if device.type == "cpu" else torch.tensor(sketches).to(device).float()
        self._first_sketches = torch.as_tensor(self._sketches)[:, :BLOCK].float()
        self._is_cell_used = sketches.max(axis=1) > 0
        labels = class_of(latents, class_genes) if class_genes else torch.zeros(len(latents), dtype=torch.int64)
        self._labels = labels.to(device)
        self._members = [(labels == label).nonzero()[:, 0].to(device) for label in labels.unique()]

    def __len__(self) -> int:
        return len(self.latents)

    def sums(self, weights: torch.Tensor, count: int) -> torch.Tensor:
        """int64 (..., count), for a few rows of weights and the first `count` sketches."""
        count = min(count, len(self))
        if not isinstance(self._sketches, np.ndarray):
            return (weights @ self._sketches[:, :count]).long()
        sums = weighted_sums(weights.flatten(0, -2).numpy(), self._sketches, self._is_cell_used, count)
        return torch.from_numpy(sums).long().view(*weights.shape[:-1], count)

    def sums_of_first(self, weights: torch.Tensor, count: int) -> torch.Tensor:
        """The same for many rows, and at most BLOCK sketches."""
        return (weights @ self._first_sketches[:, :count]).long()

    def sums_of(self, weights: torch.Tensor, entries: torch.Tensor) -> torch.Tensor:
        """The same for (searches, rows, SKETCH_SIZE) weights, and each search's few chosen sketches."""
        chosen = torch.as_tensor(self._sketches).index_select(1, entries.flatten()).unflatten(1, entries.shape)
        return (weights @ chosen.transpose(0, 1).float()).long()

    def entry_bonuses(self, class_bonuses: torch.Tensor) -> torch.Tensor:
        """From (searches, classes) of fitness, to int64 (searches, entries) in the units of the sums."""
        return (UNITS * class_bonuses).long().index_select(1, self._labels)

    def choose(self, sums: torch.Tensor, count: int, islands: int, bonuses: torch.Tensor) -> torch.Tensor:
        """The (searches, count) entries with the highest sums, which include their `bonuses`.

        With islands, no class takes every place, but a class that is ruled out gets none for that reason.
        """
        ranks = sums * len(self) - torch.arange(len(self), device=sums.device)  # all different, so ties cannot vary
        if islands:
            room = -(-count * ISLAND_SHARE // islands)
            for members in self._members:
                admitted = members[ranks[:, members].topk(min(room, len(members)), sorted=False).indices]
                is_allowed = bonuses.gather(1, admitted) > UNITS * RULED_OUT
                ranks.scatter_add_(1, admitted, ADMITTED * is_allowed)
        return ranks.topk(count).indices


def bank_latents(size: int, genes: int, class_genes: int, examples: torch.Tensor | None) -> torch.Tensor:
    """Random latents. Or else a prior's examples, and after them variations of each in turn."""
    key = torch.zeros(1, dtype=torch.int64)
    blocks = [Draws(key, block).normal(BLOCK, genes)[0] for block in range(-(-size // BLOCK))]
    latents = torch.cat(blocks)[:size]
    if examples is None:
        return latents
    latents[: len(examples)] = 0
    latents[:, :class_genes] = 0
    return examples.cpu()[torch.arange(size) % len(examples)] + VARIATION * latents
