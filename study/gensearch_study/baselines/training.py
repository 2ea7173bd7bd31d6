"""Training on stimuli that are made afresh for every batch, from the training split."""

import time
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as logistic_loss
from torch.nn.functional import cross_entropy, l1_loss

from gensearch_core.making import CROSS
from gensearch_models.datasets import Dataset
from gensearch_models.training.trainer import FAST_LAYOUT, ImageTrainer
from gensearch_study.baselines.networks import PatchCritic, Pix2pix, ResNet18, as_batch
from gensearch_study.experiments.design import Basis, Condition, Source, draw_sources

PIXEL_WEIGHT = 100  # of the loss on the pixels against the critic's, as in pix2pix
WARM_UP = 0.05  # the share of the steps in which the learning rate rises, before it falls to 0


@dataclass(frozen=True)
class Recipe:
    """A network's size, and how it is trained."""

    width: int  # channels of the first layer
    side: int  # of the input, in pixels
    steps: int
    batch: int
    rate: float  # the highest learning rate
    l1: bool = True  # pix2pix's own loss on the pixels, or else cross-entropy, which learns thin lines much sooner


RECIPES = {
    "resnet": {
        "small": Recipe(width=16, side=80, steps=2_500, batch=32, rate=0.005),
        "full": Recipe(width=64, side=160, steps=20_000, batch=128, rate=0.001),
    },
    "pix2pix": {
        "small": Recipe(width=16, side=64, steps=2_400, batch=16, rate=0.003, l1=False),
        "full": Recipe(width=64, side=256, steps=50_000, batch=16, rate=0.0002),
    },
}


class LessonTrainer(ImageTrainer):
    """Trains a ResNet on one condition's stimuli. The network named "kept" is the one that outlives the training."""

    BETAS = (0.9, 0.99)

    def __init__(
        self, recipe: Recipe, lesson: Condition, basis: Basis, dataset: Dataset, seed: int, device: torch.device
    ) -> None:
        super().__init__(dataset, seed, device, bfloat16=False)
        self.recipe = recipe
        self.lesson = lesson
        self.basis = basis
        with torch.random.fork_rng(devices=[]):  # layers draw their first weights from the global state
            torch.default_generator.manual_seed(seed)
            self.networks = nn.ModuleDict(self._build(len(dataset.class_names)))
        self.networks.register_buffer("seconds", torch.zeros(()))  # so that a checkpoint keeps the time spent
        self.networks.to(device, memory_format=FAST_LAYOUT)  # type: ignore[call-overload]
        self.optimisers = {
            name: torch.optim.AdamW(network.parameters(), betas=self.BETAS, fused=True)
            for name, network in self.networks.items()
        }

    def step(self) -> float:
        started = time.process_time()
        loss = super().step()
        self.networks.get_buffer("seconds").add_(time.process_time() - started)
        return loss

    def _build(self, classes: int) -> dict[str, nn.Module]:
        return {"kept": ResNet18(classes, self.recipe.width)}

    def finished_network(self) -> nn.Module:
        return self.networks["kept"]

    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        _, pictures, labels = self._examples(random)
        loss = cross_entropy(self.networks["kept"](pictures), labels)
        self._descend("kept", loss, self._rate)
        return loss.detach()

    @property
    def _rate(self) -> float:
        progress = (self.steps_done + 0.5) / self.recipe.steps
        rising = progress / WARM_UP
        falling = (1 - progress) / (1 - WARM_UP)
        return self.recipe.rate * min(rising, falling)

    def _examples(self, random: np.random.Generator) -> tuple[list[Source], torch.Tensor, torch.Tensor]:
        """A fresh batch: its objects, their stimuli and their labels."""
        sources = draw_sources(self.dataset, self.recipe.batch, int(random.integers(2**63)), self.basis)
        pictures = as_batch([self.lesson(source).shown() for source in sources], self.recipe.side)
        labels = torch.tensor([source.label for source in sources], device=self.device)
        return sources, pictures.to(self.device), labels


class Pix2pixTrainer(LessonTrainer):
    """Trains the U-Net against a critic, and at the same time the network that names its drawings."""

    BETAS = (0.5, 0.999)

    def _build(self, classes: int) -> dict[str, nn.Module]:
        return {"kept": Pix2pix(classes, self.recipe.side, self.recipe.width), "critic": PatchCritic(self.recipe.width)}

    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        sources, pictures, labels = self._examples(random)
        lines = [cv2.dilate(source.outline * np.uint8(255), CROSS) for source in sources]
        outlines = as_batch(lines, self.recipe.side).to(self.device)
        network = self.networks["kept"]
        logits = network.get_submodule("artist")(pictures)
        drawn = logits.sigmoid()

        def critic_loss(outline: torch.Tensor, real: bool) -> torch.Tensor:
            verdicts = self.networks["critic"](torch.cat([pictures, outline], 1))
            return logistic_loss(verdicts, torch.full_like(verdicts, real))

        # The critic learns to tell real outlines from drawn ones.
        telling_loss = (critic_loss(outlines, real=True) + critic_loss(drawn.detach(), real=False)) / 2
        self._descend("critic", telling_loss, self._rate)

        # The U-Net learns to match the outline and to pass for real. Naming its drawing does not change the drawing.
        pixel_loss = l1_loss(drawn, outlines) if self.recipe.l1 else logistic_loss(logits, outlines)
        naming_loss = cross_entropy(network.get_submodule("reader")(drawn.detach()), labels)
        self._descend("kept", PIXEL_WEIGHT * pixel_loss + critic_loss(drawn, real=True) + naming_loss, self._rate)
        return pixel_loss.detach()


TRAINERS = {"resnet": LessonTrainer, "pix2pix": Pix2pixTrainer}
