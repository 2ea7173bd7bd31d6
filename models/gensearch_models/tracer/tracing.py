"""The shipped tracer, and what it finds."""

from functools import cache
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch

from gensearch_models.shipped_files import SHIPPED_FOLDER, read_shipped
from gensearch_models.tracer.network import TracerNetwork

WEIGHTS = SHIPPED_FOLDER / "tracer.safetensors"


class Traced(NamedTuple):
    """What the tracer finds in one constellation."""

    level: int
    chances: np.ndarray  # float32 (dots,): that each is the object's
    neighbours: np.ndarray  # (dots, 10)
    joins: np.ndarray  # float32 (dots, 10): the chance that the outline runs from a dot to each neighbour
    clarity: float  # near 1 if every dot is surely the object's or surely noise, and near 0 if none stands out


@cache
def shipped_tracer(device: torch.device) -> TracerNetwork:
    """The shipped network, ready for inference on a device."""
    with torch.device("meta"):  # No first weights are drawn, so the global random state is left alone.
        network = TracerNetwork()
    network.load_state_dict(safetensors.torch.load(read_shipped(WEIGHTS)), assign=True)
    return network.to(device, torch.float32).eval().requires_grad_(False)
