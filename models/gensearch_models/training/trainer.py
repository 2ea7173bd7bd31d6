"""What the training of every network shares: batches, precision and checkpoints."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import torch
from torch import nn

from gensearch_core.errors import DamagedFileError
from gensearch_models.datasets import Dataset
from gensearch_models.networks import as_input
from gensearch_models.tensor_files import Tensors, read_tensors, write_tensors

FAST_LAYOUT = torch.channels_last
RISING_SHARE = 0.03  # of the steps
WEIGHT_DECAY = 0.05
MOMENTS = ("step", "exp_avg", "exp_avg_sq", "momentum_buffer")  # what our optimisers keep for a parameter


class Trainer(ABC):
    """Trains some networks a step at a time. A subclass sets the attributes, and defines the abstract methods.

    A step's random numbers depend only on the seed and the step's number, so a checkpoint need not keep them.

    Attributes:
        networks: Everything that learns, by name.
        optimisers: Their optimisers, by name.
        shape: The arguments of the kept network's constructor.
        steps_done: How many steps it has taken.
    """

    networks: nn.ModuleDict
    optimisers: dict[str, torch.optim.Optimizer]
    shape: dict[str, int]

    def __init__(self, seed: int, device: torch.device, bfloat16: bool) -> None:
        self.seed = seed
        self.device = device
        self.bfloat16 = bfloat16
        self.steps_done = 0

    def step(self) -> float:
        """Learn from one batch, and return its loss."""
        loss = self._learn(np.random.default_rng([self.seed, self.steps_done]))
        self.steps_done += 1
        return float(loss)

    @abstractmethod
    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        """Take one step of descent, and give its loss."""

    @abstractmethod
    def finished_network(self) -> nn.Module:
        """The network to keep."""

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def _descend(self, name: str, loss: torch.Tensor, rate: float) -> None:
        """Step one optimiser, and leave the other networks' gradients alone."""
        optimiser = self.optimisers[name]
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()

    def _descend_all(self, loss: torch.Tensor, rate: float) -> None:
        """Step every optimiser. A group of parameters may have a `rate_share` of the learning rate."""
        self.networks.zero_grad()
        loss.backward()
        for optimiser in self.optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = rate * group.get("rate_share", 1)
            optimiser.step()

    def save(self, path: Path, plan: str = "") -> None:
        """Write a checkpoint. `plan` is any text that tells this training from others."""
        tensors = {"steps_done": torch.tensor(self.steps_done), **self.networks.state_dict()}
        for name, optimiser in self.optimisers.items():
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"{name}/{index}/{key}": tensor for key, tensor in moments.items()}
        write_tensors(path, tensors, plan)

    def restore(self, path: Path, plan: str = "") -> None:
        """Carry on from a checkpoint.

        Raises:
            DamagedFileError: It is damaged, or is of another plan. Nothing has been changed then.
        """
        tensors = read_tensors(path, plan, needs_checksum=False)  # The checkpoints of release 0.1.0 have none.
        if not self._fits(tensors):
            raise DamagedFileError(f"{path}: is damaged")
        self.steps_done = int(tensors.pop("steps_done"))
        self.networks.load_state_dict({key: tensor for key, tensor in tensors.items() if "/" not in key})

        # The other keys are "optimiser/parameter/moment".
        states = {name: optimiser.state_dict() for name, optimiser in self.optimisers.items()}
        for full_key in filter(lambda key: "/" in key, tensors):
            name, index, key = full_key.split("/")
            tensor = tensors[full_key]
            laid_out = tensor.clone(memory_format=FAST_LAYOUT) if tensor.ndim == 4 else tensor.clone()
            states[name]["state"].setdefault(int(index), {})[key] = laid_out
        for name, optimiser in self.optimisers.items():
            optimiser.load_state_dict(states[name])

    def _fits(self, tensors: Tensors) -> bool:
        """Whether a checkpoint has every tensor that is needed, and only such as are known, in the right shapes."""
        needed_shapes: dict[str, tuple[int, ...]] = {"steps_done": ()}
        for key, tensor in self.networks.state_dict().items():
            needed_shapes[key] = tensor.shape

        # Which moments an optimiser has depends on its kind and on whether it has taken a step, so none is needed.
        allowed_shapes = dict(needed_shapes)
        for name, optimiser in self.optimisers.items():
            parameters = (each for group in optimiser.param_groups for each in group["params"])
            for index, parameter in enumerate(parameters):
                for moment in MOMENTS:
                    allowed_shapes[f"{name}/{index}/{moment}"] = () if moment == "step" else parameter.shape

        is_complete = needed_shapes.keys() <= tensors.keys()
        return is_complete and all(allowed_shapes.get(key) == tensor.shape for key, tensor in tensors.items())


class ImageTrainer(Trainer):
    """A trainer that learns from a data set's images."""

    def __init__(self, dataset: Dataset, seed: int, device: torch.device, bfloat16: bool) -> None:
        super().__init__(seed, device, bfloat16)
        self.dataset = dataset
        self._rows_by_class = np.argsort(dataset.labels, kind="stable")
        self._class_sizes = np.bincount(dataset.labels)

    def _batch(self, random: np.random.Generator, size: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Images and labels, with every class equally likely: the search has no reason to favour a common one."""
        labels = random.integers(len(self._class_sizes), size=size)
        starts = np.cumsum(self._class_sizes) - self._class_sizes
        rows = self._rows_by_class[starts[labels] + random.integers(self._class_sizes[labels])]
        return as_input(self.dataset.images[rows]).to(self.device), torch.from_numpy(labels).to(self.device)


def muon_and_adam(network: nn.Module) -> dict[str, torch.optim.Optimizer]:
    """Make a network's optimisers: Muon for its matrices, which it learns in far fewer steps, and Adam for the rest."""
    matrices = [each for each in network.parameters() if each.ndim == 2 and min(each.shape) > 1]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    return {
        "muon": torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        "adam": torch.optim.Adam(others, betas=(0.9, 0.99), fused=True),
    }


def rising_and_falling(done: int, steps: int) -> float:
    """The share of the highest rate: it rises quickly, and falls to 0 in a straight line."""
    progress = (done + 0.5) / steps
    return min(progress / RISING_SHARE, (1 - progress) / (1 - RISING_SHARE))
