"""A generator learns against a discriminator. What is kept is a moving average of its weights."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus
from torch.nn.utils.parametrizations import spectral_norm
from torch.optim.swa_utils import update_bn

from gensearch_core.errors import InputError
from gensearch_models.datasets import Dataset
from gensearch_models.networks import Generator, class_of
from gensearch_models.training.recipes import GeneratorRecipe
from gensearch_models.training.trainer import FAST_LAYOUT, ImageTrainer

REAL = 0.9  # a smoothed label
BETAS = (0.5, 0.999)  # of Adam
AVERAGING_RATE = 0.001  # how far the average moves towards the generator at each step
CLASS_LOSS = 0.5  # the weight of the discriminator's loss as a classifier
CALIBRATION_BATCHES = 8  # from which batch norm's statistics are measured at the end
CALIBRATION_BATCH = 256


class Discriminator(nn.Module):
    """With `classes`, an image's score is a shared output plus the output of its class."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, kernel in ((1, width, 4), (width, 2 * width, 4), (2 * width, 4 * width, 3)):
            layers += [spectral_norm(nn.Conv2d(inputs, outputs, kernel, stride=2, padding=1)), nn.LeakyReLU(0.2)]
        self.outputs = nn.Sequential(*layers, nn.Flatten(), nn.Linear(4 * width * 4 * 4, 1 + classes))

    def forward(self, images: torch.Tensor, labels: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        """Give each image's (n,) score as real, and the (n, classes) output of every class."""
        outputs = self.outputs(images).float()
        shared = outputs[:, 0]
        by_class = outputs[:, 1:]
        if labels is None:
            return shared, by_class
        return shared + by_class.gather(1, labels[:, None])[:, 0], by_class


class GanTrainer(ImageTrainer):
    """Trains a generator and a discriminator in turn, one step each."""

    def __init__(self, recipe: GeneratorRecipe, dataset: Dataset, seed: int, device: torch.device, bfloat16: bool):
        super().__init__(dataset, seed, device, bfloat16)
        self.recipe = recipe
        classes = len(dataset.class_names) if recipe.conditional else 0
        self.shape = {"genes": classes + recipe.free_genes, "width": recipe.width, "classes": classes}
        self.generator = Generator(**self.shape)
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        self.discriminator = Discriminator(recipe.discriminator_width, classes)
        learners = {"generator": self.generator, "discriminator": self.discriminator}
        self.networks = nn.ModuleDict({**learners, "average": self.average})
        self.networks.to(device, memory_format=FAST_LAYOUT)  # type: ignore[call-overload]
        self.optimisers = {name: torch.optim.Adam(net.parameters(), betas=BETAS) for name, net in learners.items()}

    def start_from(self, generator: Generator) -> None:
        """Start from a trained generator's weights.

        Raises:
            InputError: It has another shape.
        """
        if (generator.genes, generator.width, generator.classes) != tuple(self.shape.values()):
            raise InputError("--start-from: that model has another number of classes than the data set")
        for network in (self.generator, self.average):
            # Its examples are left behind, because training would make them stale.
            network.load_state_dict(generator.state_dict(), strict=False)

    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        recipe = self.recipe
        rate = recipe.rate * (1 - self.steps_done / recipe.steps if recipe.falling_rate else 1)
        real, real_labels = self._batch(random, recipe.batch)
        latents = self._latents(random, recipe.batch)
        fake_labels = class_of(latents, self.generator.classes) if recipe.conditional else None
        labels = None if fake_labels is None else torch.cat([real_labels, fake_labels])

        # Teach the discriminator to tell real images from fakes.
        with self._precision():
            fake = self.generator(latents).float()
            scores, by_class = self.discriminator(torch.cat([real, fake.detach()]), labels)
        real_scores, fake_scores = scores.chunk(2)
        loss = binary_cross_entropy_with_logits(real_scores, torch.full_like(real_scores, REAL))
        loss = loss + softplus(fake_scores).mean()
        if recipe.conditional:  # A discriminator that can tell the classes apart keeps the generator's apart too.
            loss = loss + CLASS_LOSS * cross_entropy(by_class[: recipe.batch], real_labels)
        self._descend("discriminator", loss, rate)

        # Teach the generator to fool it.
        with self._precision():
            loss = softplus(-self.discriminator(fake, fake_labels)[0]).mean()
        self._descend("generator", loss, rate)

        # Update the average. It moves quickly at first, or a short run would keep little but the untrained weights.
        share = max(AVERAGING_RATE, 9 / (10 + self.steps_done))
        for averaged, current in zip(self.average.parameters(), self.generator.parameters(), strict=True):
            averaged.lerp_(current.detach(), share)
        return loss.detach()

    def finished_network(self) -> nn.Module:
        """The averaged generator, with its batch norm measured for the averaged weights."""
        random = np.random.default_rng(self.seed)
        batches = (self._latents(random, CALIBRATION_BATCH) for _ in range(CALIBRATION_BATCHES))
        update_bn(batches, self.average)
        return self.average

    def _latents(self, random: np.random.Generator, count: int) -> torch.Tensor:
        return torch.from_numpy(random.standard_normal((count, self.generator.genes), np.float32)).to(self.device)
