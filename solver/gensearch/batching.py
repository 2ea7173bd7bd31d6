"""Work on many searches at once: how much of it suits each kind of device, and indexing search by search."""

from collections.abc import Sequence
from typing import NamedTuple

import torch


class Batching(NamedTuple):
    """Sizes for one kind of device."""

    searches: int  # in a cohort
    shape_searches: int  # likewise, of a library of shapes. Their cues take long, and are found one search at a time
    candidates: int  # in a cohort
    scored: int  # candidates between two chances to stop, if there are few dots; with 0, all of them
    dot_step: int  # a cohort's dots are padded to a multiple of this, so that a few CUDA graphs serve all cohorts
    traced_dots: int  # in one block of the tracer; with 0, each constellation is a block
    recognised: int  # constellations in one block of the recogniser
    posed_searches: int  # whose poses are sought together


BATCHING = {
    "cpu": Batching(
        searches=4,
        shape_searches=1,
        candidates=2_000,
        scored=512,
        dot_step=1,
        traced_dots=0,
        recognised=1,
        posed_searches=1,
    ),
    "cuda": Batching(
        searches=256,
        shape_searches=16,
        candidates=131_072,
        scored=0,
        dot_step=32,
        traced_dots=16_384,
        recognised=256,
        posed_searches=256,
    ),
}


def batching_for(device: torch.device) -> Batching:
    """Any device but the CPU counts as a GPU."""
    return BATCHING["cpu" if device.type == "cpu" else "cuda"]


def take(tensor: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """From each search's row of a (searches, n, ...) tensor, those at its (searches, m) places."""
    rows = places + tensor.shape[1] * torch.arange(len(tensor), device=tensor.device)[:, None]
    return tensor.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, places.shape)


def side_by_side(parts: Sequence[torch.Tensor]) -> torch.Tensor:
    """Join groups of candidates. A single group is not copied."""
    return parts[0] if len(parts) == 1 else torch.cat(list(parts), 1)
