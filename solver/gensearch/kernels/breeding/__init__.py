"""How parents' genes become children's. `plain.py` says it in torch operations, and `cuda.py` launches its kernels."""

from functools import cache
from typing import Protocol

import torch

from gensearch.kernels.breeding import cuda, plain
from gensearch.kernels.breeding.plain import DriftRates
from gensearch.randomness import Draws
from gensearch_core.errors import GenSearchError


class Breeder(Protocol):
    """The contract of the two twins, which give the same genes to the last bit. `plain.py` explains each."""

    def drift(self, parents: torch.Tensor, rates: DriftRates, fixed_genes: int, draws: Draws) -> torch.Tensor:
        """Breed children that each lie a random step from one parent."""

    def crossover(self, parents: torch.Tensor, count: int, share: float, draws: Draws) -> torch.Tensor:
        """Breed children that mix the genes of two parents."""

    def mutate(self, children: torch.Tensor, probability: float, reach: float, draws: Draws) -> torch.Tensor:
        """Copy children, with some of their genes changed."""


@cache
def breeder_for(device: torch.device) -> Breeder:
    """The twin for a device. On a GPU, it first proves that it breeds as the CPU does.

    Raises:
        GenSearchError: It does not.
    """
    if device.type != "cuda":
        return plain
    compare_breeding(cuda, device)
    return cuda


def compare_breeding(twin: Breeder, device: torch.device) -> None:
    """Raise GenSearchError unless a twin, on this device, gives the genes that the plain one gives on the CPU."""
    expected = _bred_sample(plain, torch.device("cpu"))
    for name, genes in _bred_sample(twin, device).items():
        if not torch.equal(genes.cpu(), expected[name]):
            raise GenSearchError(f"the {name} kernel gives other genes than the CPU")


def _bred_sample(twin: Breeder, device: torch.device) -> dict[str, torch.Tensor]:
    """The sizes are odd, so that children start in the middle of a word of random bits."""
    parent_count = 3
    child_count = 7
    genes = 37
    fixed_genes = 4
    keys = torch.tensor([5, -6])
    setting = Draws(keys, generation=1)
    parents = setting.normal(parent_count, genes).to(device)
    rates = DriftRates(setting.uniform(2, 2, genes).to(device), setting.below(2, child_count).to(device))
    draws = Draws(keys.to(device))
    return {
        "drift": twin.drift(parents, rates, fixed_genes, draws),
        "crossover": twin.crossover(parents, child_count, 0.6, draws),
        "mutate": twin.mutate(parents, 0.5, 0.7, draws),
    }
