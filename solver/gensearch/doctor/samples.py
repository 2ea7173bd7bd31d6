"""What the doctor checks and times with: the generators' own images, so that it needs no data set."""

from functools import cache

import numpy as np
import torch

from gensearch_core.constellation import Constellation
from gensearch_core.making import make_constellation
from gensearch_models.model import load_model

BLOCK = 32  # constellations are made this many at a time, so a larger sample starts with a smaller one


def constellations(count: int) -> list[Constellation]:
    """`count` different constellations of generated digits, at level 11."""
    made: list[Constellation] = []
    while len(made) < count:
        made += _block(len(made))
    return made[:count]


@torch.no_grad()
def drawn_plainly(model: str, kind: str, count: int, seed: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    """Draw random images with a float network, on the CPU.

    Args:
        model: The name of a shipped model.
        kind: "plain" or "conditional".
        count: How many images to draw.
        seed: Chooses the latents.

    Returns:
        The (count, genes) latents, and their uint8 (count, side, side) images.
    """
    network = load_model(model).generator(kind)
    latents = torch.from_numpy(np.random.default_rng(seed).standard_normal((count, network.genes), np.float32))
    images = (network(latents)[:, 0] + 1) * 127.5
    return latents, images.to(torch.uint8)


@cache
def _block(first_row: int) -> list[Constellation]:
    _, images = drawn_plainly("mnist", "conditional", BLOCK, seed=first_row)
    rows = enumerate(images.numpy(), first_row)
    return [make_constellation(image, rng=row, name=f"sample_{row}") for row, image in rows]
