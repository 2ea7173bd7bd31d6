"""Trained networks, kept on the disk. One that is missing is trained, and one that was interrupted carries on."""

import hashlib
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from gensearch.devices import choose_device
from gensearch_core.errors import InputError
from gensearch_core.storage import cache_folder, locked, write_atomically
from gensearch_models.datasets import Dataset
from gensearch_models.training.run import CHECKPOINT_SECONDS, train_network
from gensearch_study.baselines.training import RECIPES, TRAINERS, Recipe
from gensearch_study.experiments.design import Basis, Condition, draw_sources

FORMAT = "gensearch-baseline"
VERSION = 1
EXAMPLES_IN_PLAN = 8
Progress = Callable[[str, int], AbstractContextManager[Any]]  # a title and a total, to something with update(done)


@dataclass(frozen=True)
class Trained:
    """A network whose training is finished."""

    network: nn.Module  # in eval mode
    recipe: Recipe
    identity: str  # the name of its folder, which depends on all that it was trained with
    seconds: float  # of the processor, spent on training

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def budget(self) -> str:
        """Its size and the cost of its training, in words."""
        recipe = self.recipe
        size = f"width {recipe.width}, input {recipe.side} x {recipe.side}"
        return f"{size}, {recipe.steps * recipe.batch:,} training stimuli, {self.seconds:.0f} core-seconds"


@dataclass(frozen=True)
class NetworkStore:
    """Where ResNet and Pix2pix get their networks.

    Attributes:
        data: The training split of a data set.
        basis: The dots' spacing, the noise and the line width, wherever a lesson does not set them.
        size: "small" trains in minutes on one core. "full" has the published widths, and needs a GPU.
        steps: Of training, in place of the size's own.
        seed: Of the first weights and the training stimuli.
        device: "auto", "cpu" or a GPU's name.
        folder: Where the networks are kept. The default is in the user's cache folder.
        progress: Takes a title and a number of steps, and gives a context whose value is None or has `update(done)`.

    Raises:
        InputError: If `steps` is below 1.
    """

    data: Dataset
    basis: Basis = field(default_factory=Basis)
    size: str = "small"
    steps: int | None = None
    seed: int = 0
    device: str = "auto"
    folder: Path = field(default_factory=lambda: cache_folder() / "baselines")
    progress: Progress = lambda *_: nullcontext()

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise InputError(f"steps: must be at least 1, got {self.steps}")

    def trained(self, kind: str, lesson: Condition) -> Trained:
        """Load a network, after training it or finishing its training if need be.

        Args:
            kind: "resnet" or "pix2pix".
            lesson: The condition whose stimuli it learns from.

        Returns:
            The network, with its recipe and the time that its training took.
        """
        recipe = RECIPES[kind][self.size]
        recipe = replace(recipe, steps=self.steps or recipe.steps)
        device = choose_device(self.device)
        plan = self._plan(kind, lesson, recipe)
        digest = hashlib.sha256(json.dumps(plan).encode()).hexdigest()[:10]
        identity = f"{kind}-{lesson.name}-{digest}"

        trainer = TRAINERS[kind](recipe, lesson, self.basis, self.data, self.seed, device)
        folder = self.folder / identity
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder), self.progress(f"Training {kind} on {lesson.title}", recipe.steps) as bar:
            _describe(folder / "network.json", plan)
            train_network(
                trainer,
                kind,
                recipe.steps,
                folder / "checkpoint.safetensors",
                CHECKPOINT_SECONDS,
                lambda _, done, __: bar and bar.update(done),
                identity,
            )
        seconds = float(trainer.networks.get_buffer("seconds"))
        return Trained(trainer.finished_network().eval(), recipe, identity, seconds)

    def _plan(self, kind: str, lesson: Condition, recipe: Recipe) -> dict[str, Any]:
        """All that the weights depend on. A few example stimuli stand for the code that makes them."""
        sources = draw_sources(self.data, EXAMPLES_IN_PLAN, 0, self.basis)
        examples = b"".join(lesson(source).shown().tobytes() for source in sources)
        return {
            "kind": kind,
            "lesson": lesson.title,
            "recipe": asdict(recipe),
            "seed": self.seed,
            "data": self.data.sha256(),
            "examples": hashlib.sha256(examples).hexdigest(),
        }


def _describe(path: Path, plan: dict[str, Any]) -> None:
    """Write the plan for people to read. The folder's name and the checkpoint's checksum are what the code trusts."""
    content = (json.dumps({"format": FORMAT, "version": VERSION, **plan}, indent=2) + "\n").encode()
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
