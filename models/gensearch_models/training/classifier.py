"""The classifier learns to name an image."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, pad
from torch.optim.swa_utils import update_bn

from gensearch_core.outline import SOURCE
from gensearch_models.datasets import Dataset
from gensearch_models.networks import Classifier
from gensearch_models.training.recipes import Recipe
from gensearch_models.training.trainer import FAST_LAYOUT, ImageTrainer

WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.05
CALIBRATION_BATCHES = 4  # from which batch norm's statistics are measured at the end
RISING_SHARE = 0.3  # of the steps, after which the rate falls


class ClassifierTrainer(ImageTrainer):
    """Trains a classifier on images that are shifted by up to a pixel."""

    def __init__(self, recipe: Recipe, dataset: Dataset, seed: int, device: torch.device, bfloat16: bool) -> None:
        super().__init__(dataset, seed, device, bfloat16)
        self.recipe = recipe
        self.shape = {"classes": len(dataset.class_names)}
        self.classifier = Classifier(**self.shape)
        self.networks = nn.ModuleDict({"classifier": self.classifier})
        self.networks.to(device, memory_format=FAST_LAYOUT)  # type: ignore[call-overload]
        self.optimisers = {"classifier": torch.optim.AdamW(self.classifier.parameters(), weight_decay=WEIGHT_DECAY)}

    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        images, labels = self._batch(random, self.recipe.batch)
        top, left = random.integers(3, size=2)
        shifted = pad(images, (1, 1, 1, 1), value=-1)[:, :, top : top + SOURCE, left : left + SOURCE]
        with self._precision():
            logits = self.classifier(shifted)
        loss = cross_entropy(logits.float(), labels, label_smoothing=LABEL_SMOOTHING)
        self._descend("classifier", loss, self.recipe.rate * one_cycle((self.steps_done + 0.5) / self.recipe.steps))
        return loss.detach()

    def finished_network(self) -> nn.Module:
        """The classifier, with its batch norm measured afresh on images that are not shifted."""
        random = np.random.default_rng(self.seed)
        batches = (self._batch(random, self.recipe.batch)[0] for _ in range(CALIBRATION_BATCHES))
        update_bn(batches, self.classifier)
        return self.classifier


def one_cycle(progress: float) -> float:
    """From 0 up to 1 and down again, as `progress` goes from 0 to 1."""
    height = min(progress / RISING_SHARE, (1 - progress) / (1 - RISING_SHARE))
    return (1 - math.cos(math.pi * height)) / 2
