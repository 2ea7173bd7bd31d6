"""The recogniser: a small network that says what traced dots show, and where a digit or a garment lies."""

from functools import cache

import safetensors.torch
import torch
from torch import nn

from gensearch_models.shipped_files import SHIPPED_FOLDER, read_shipped

WEIGHTS = SHIPPED_FOLDER / "recogniser.safetensors"

# What it chooses among: the classes of two data sets, which go by the `source` in a model's card, and two more.
KNOWN_CLASSES = {"MNIST": slice(0, 10), "Fashion-MNIST": slice(10, 20)}
CLASS_COUNT = 20
OTHER_OBJECT = 20
NO_OBJECT = 21
OUTCOMES = 22
POSE_NUMBERS = 4

# What it sees: two grids, each with several directions of line and the dots themselves, and some further numbers.
GRID_CELLS = 11  # on a side
DIRECTIONS = 6
GRID_FEATURES = GRID_CELLS**2 * (DIRECTIONS + 1)
FURTHER_FEATURES = 48
FEATURES = 2 * GRID_FEATURES + FURTHER_FEATURES


class RecogniserNetwork(nn.Sequential):
    """From (n, FEATURES) to rows that `split_outputs` takes apart."""

    def __init__(self) -> None:
        super().__init__(
            nn.Dropout(0.1),
            nn.Linear(FEATURES, 384),
            nn.ReLU(),
            nn.Dropout(0.15),
            nn.Linear(384, 256),
            nn.ReLU(),
            nn.Linear(256, OUTCOMES + 1 + CLASS_COUNT * POSE_NUMBERS),
        )


def split_outputs(outputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Take the network's rows apart.

    Returns:
        The (n, OUTCOMES) logits; the (n,) log-odds that the object has moved from its usual pose; and for each class,
        the (n, CLASS_COUNT, 4) genes of the pose that the object has if it is of that class and has moved.
    """
    poses = outputs[:, OUTCOMES + 1 :].unflatten(1, (CLASS_COUNT, POSE_NUMBERS))
    return outputs[:, :OUTCOMES], outputs[:, OUTCOMES], poses


@cache
def shipped_recogniser(device: torch.device) -> RecogniserNetwork:
    """With its trained weights, ready to use on a device."""
    with torch.device("meta"):  # leaves the global random state alone
        network = RecogniserNetwork()
    network.load_state_dict(safetensors.torch.load(read_shipped(WEIGHTS)), assign=True)
    return network.to(device, torch.float32).eval().requires_grad_(False)
