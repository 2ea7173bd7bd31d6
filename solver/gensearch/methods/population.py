"""Scored candidates, for every search of a cohort."""

from typing import NamedTuple

import torch

from gensearch.batching import take


class Population(NamedTuple):
    """Candidates with their scores, as `space.score` gives them and a method's `step` returns them.

    There is nothing to override. Its methods select and combine candidates without scoring them again, and each gives
    a new Population. A user's method has one search, so its first axis has length 1.

    Attributes:
        latents: float32 (searches, candidates, genes). The last four genes are the pose, unless that is fixed.
        images: (searches, candidates, height, width): what the prior drew, before any pose.
        distances: (searches, candidates, dots): the squared distance from each dot to the outline, in pixels.
        lengths: (searches, candidates): the number of pixels in each outline.
        fitness: float32 (searches, candidates). Higher is better.
    """

    latents: torch.Tensor
    images: torch.Tensor
    distances: torch.Tensor
    lengths: torch.Tensor
    fitness: torch.Tensor

    def taking(self, candidates: torch.Tensor) -> "Population":
        """Select candidates by their places.

        Args:
            candidates: int64 (searches, n) indices, which may repeat.

        Returns:
            Those candidates, in that order.
        """
        return Population(*(take(tensor, candidates) for tensor in self))

    def first(self, count: int) -> "Population":
        """Select the first candidates of each search.

        Args:
            count: How many to select.

        Returns:
            Those candidates.
        """
        return Population(*(tensor[:, :count] for tensor in self))

    def of_searches(self, rows: list[int]) -> "Population":
        """Select all the candidates of the searches in `rows`."""
        chosen = torch.tensor(rows).to(self.fitness.device)
        return Population(*(tensor[chosen] for tensor in self))

    def joined(self, others: "Population") -> "Population":
        """Put two groups of candidates together.

        Args:
            others: Further candidates of the same searches.

        Returns:
            These candidates, and then the others.
        """
        return Population(*(torch.cat(pair, 1) for pair in zip(self, others, strict=True)))

    def followed_by(self, others: "Population") -> "Population":
        """Put the searches of `others`, which has as many candidates, after these."""
        return Population(*map(torch.cat, zip(self, others, strict=True)))

    def ranked(self, count: int | None = None) -> "Population":
        """Sort the candidates by their fitness.

        Args:
            count: How many of the fittest to keep. By default all are kept.

        Returns:
            The candidates, fittest first. Equals keep their order.
        """
        order = self.fitness.argsort(dim=1, descending=True, stable=True)
        return self.taking(order[:, :count])
