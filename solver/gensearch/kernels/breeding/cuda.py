"""The CUDA twin of `plain.py`. A kernel makes its own random numbers, so it reads and writes each gene only once."""

import torch

from gensearch.kernels.breeding.plain import DriftRates
from gensearch.kernels.outlines.cuda.launching import Input, Output, launch
from gensearch.randomness import LEVELS, Draws, chance_threshold, normal_quantiles, words_for


def drift(parents: torch.Tensor, rates: DriftRates, fixed_genes: int, draws: Draws) -> torch.Tensor:
    """As `plain.drift`."""
    searches, parent_count, genes = parents.shape
    child_count = rates.kinds.shape[1]
    kind_count = rates.factors.shape[2]
    kept, spread = rates.factors.unbind(1)
    children = parents.new_empty((searches, child_count, genes))
    keys = draws.reserve(words_for(child_count * (genes - fixed_genes)))
    launch(
        "drift",
        searches * child_count,
        parents=Input(parents, torch.float32, (searches, parent_count, genes)),
        kinds=Input(rates.kinds, torch.int64, (searches, child_count)),
        kept=Input(kept, torch.float32, (searches, kind_count, genes)),
        spread=Input(spread, torch.float32, (searches, kind_count, genes)),
        keys=Input(keys, torch.int64, (searches,)),
        quantiles=Input(normal_quantiles(parents.device), torch.float32, (LEVELS,)),
        searches=searches,
        parent_count=parent_count,
        child_count=child_count,
        kind_count=kind_count,
        genes=genes,
        fixed_genes=fixed_genes,
        children=Output(children, torch.float32, (searches, child_count, genes)),
    )
    return children


def crossover(parents: torch.Tensor, count: int, share: float, draws: Draws) -> torch.Tensor:
    """As `plain.crossover`."""
    searches, parent_count, genes = parents.shape
    children = parents.new_empty((searches, count, genes))
    keys = draws.reserve(2 * count + words_for(count) + words_for(count * genes))
    launch(
        "crossover",
        searches * count,
        parents=Input(parents, torch.float32, (searches, parent_count, genes)),
        keys=Input(keys, torch.int64, (searches,)),
        mixing_threshold=chance_threshold(share),
        searches=searches,
        parent_count=parent_count,
        child_count=count,
        genes=genes,
        children=Output(children, torch.float32, (searches, count, genes)),
    )
    return children


def mutate(children: torch.Tensor, probability: float, reach: float, draws: Draws) -> torch.Tensor:
    """As `plain.mutate`."""
    searches, count, genes = children.shape
    mutants = children.new_empty(children.shape)
    keys = draws.reserve(2 * words_for(count * genes))
    launch(
        "mutate",
        searches * count,
        children=Input(children, torch.float32, (searches, count, genes)),
        keys=Input(keys, torch.int64, (searches,)),
        step_range=Input(children.new_full((1,), 2 * reach), torch.float32, (1,)),
        threshold=chance_threshold(probability),
        searches=searches,
        child_count=count,
        genes=genes,
        mutants=Output(mutants, torch.float32, (searches, count, genes)),
    )
    return mutants
