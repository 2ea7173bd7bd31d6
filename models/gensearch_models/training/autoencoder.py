"""A conditional generator learns to redraw each training image from a few genes, and then remembers those genes.

Its loss dwells on the steps between neighbouring pixels, since those are what Canny turns into an outline.
"""

from operator import attrgetter

import numpy as np
import torch
from torch import nn
from torch.nn.functional import one_hot
from torch.nn.utils.parametrize import register_parametrization

from gensearch_core.outline import SOURCE
from gensearch_models.datasets import Dataset
from gensearch_models.networks import EXAMPLE_STEPS, SPREAD_STEPS, Generator, as_input
from gensearch_models.training.recipes import FULL_SIZE, AutoencoderRecipe
from gensearch_models.training.trainer import ImageTrainer, muon_and_adam, rising_and_falling

ENCODER_WIDTH = 512
ENCODER_RATE_SHARE = 0.2  # of the generator's learning rate
EDGE_STEP = 0.6  # A step of this size between pixels is about to start an edge. Larger ones count little more.
EDGE_WEIGHT = 0.5  # in the loss
LARGEST_PACKED = 127  # An example's genes are stored as int8.
LEAST_VARIANCE = 0.001
CHOSEN_CLASS = 2  # the value of an example's own class gene


class AsMatrix(nn.Module):
    """Holds a transposed convolution's weights as a matrix, which is all that Muon takes."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, matrix: torch.Tensor) -> torch.Tensor:
        """The weights that a matrix stands for."""
        inputs, outputs, height, width = self.shape
        return matrix.view(inputs, height, width, outputs).permute(0, 3, 1, 2)

    def right_inverse(self, weights: torch.Tensor) -> torch.Tensor:
        """The matrix that stands for these weights."""
        return weights.permute(0, 2, 3, 1).flatten(1).clone()


class AutoencoderTrainer(ImageTrainer):
    """Trains a generator as the decoder of a conditional variational autoencoder."""

    def __init__(self, recipe: AutoencoderRecipe, dataset: Dataset, seed: int, device: torch.device, bfloat16: bool):
        super().__init__(dataset.rows(~dataset.is_reserved), seed, device, bfloat16)
        self.recipe = recipe
        self.classes = len(dataset.class_names)
        shape = {"genes": self.classes + recipe.free_genes, "width": recipe.width, "classes": self.classes}
        self.shape = shape | {"examples": min(len(self.dataset), FULL_SIZE)}
        self.generator = Generator(**shape)
        convolutions = [layer for layer in self.generator if isinstance(layer, nn.ConvTranspose2d)]
        for layer in convolutions[:-1]:
            register_parametrization(layer, "weight", AsMatrix(layer.weight.shape))
        self.encoder = nn.Sequential(
            nn.Linear(SOURCE**2 + self.classes, ENCODER_WIDTH),
            nn.SiLU(),
            nn.Linear(ENCODER_WIDTH, 2 * recipe.free_genes),
        )
        self.networks = nn.ModuleDict({"generator": self.generator, "encoder": self.encoder}).to(device)
        self.optimisers = muon_and_adam(self.generator)
        self.optimisers["adam"].add_param_group({"params": self.encoder.parameters(), "rate_share": ENCODER_RATE_SHARE})

    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        images, labels = self._batch(random, self.recipe.batch)
        chosen, means, log_spreads = self._encoded(images, labels)
        noise = torch.from_numpy(random.standard_normal(means.shape, np.float32)).to(self.device)
        with self._precision():
            drawn = self.generator(torch.cat([chosen, means + log_spreads.exp() * noise], 1)).float()
        misfit = (drawn - images).square().sum() + EDGE_WEIGHT * (_edges(drawn) - _edges(images)).abs().sum()
        divergence = ((means.square() + (2 * log_spreads).exp() - 1) / 2 - log_spreads).sum()
        loss = (misfit + self.recipe.regularity * divergence) / len(images)
        self._descend_all(loss, self.recipe.rate * rising_and_falling(self.steps_done, self.recipe.steps))
        return loss.detach()

    @torch.no_grad()
    def finished_network(self) -> nn.Module:
        """The generator, with its examples, and with each class's genes made standard normal."""
        labels = self.dataset.labels
        finished = Generator(**self.shape)

        # The classes take turns among the examples, so that a smaller bank has them all.
        class_starts = np.cumsum(self._class_sizes) - self._class_sizes
        place_in_class = np.argsort(np.argsort(labels, kind="stable")) - class_starts[labels]
        rows = np.argsort(place_in_class, kind="stable")[: self.shape["examples"]]

        # Find the examples' genes.
        images = as_input(self.dataset.images[rows]).to(self.device)
        chosen, codes, log_spreads = self._encoded(images, torch.from_numpy(labels[rows]).to(self.device))
        means, spreads, genes = _standardised(codes.cpu(), log_spreads.cpu(), chosen.cpu().bool())
        examples = torch.cat([CHOSEN_CLASS * chosen.cpu(), genes], 1) * EXAMPLE_STEPS
        packed_examples = examples.round().clamp(-LARGEST_PACKED, LARGEST_PACKED)

        # Fill in the finished network. Its other tensors are the trained generator's.
        fitted = {"0.means": means, "0.spreads": spreads, "packed_examples": packed_examples}
        for name, tensor in finished.state_dict().items():
            tensor.copy_(fitted[name] if name in fitted else attrgetter(name)(self.generator))
        return finished

    def _encoded(self, images: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The one-hot classes, and the means and the log standard deviations of the images' codes."""
        chosen = one_hot(labels, self.classes).float()
        means, log_spreads = self.encoder(torch.cat([images.flatten(1) / 2 + 0.25, chosen], 1)).chunk(2, 1)
        return chosen, means, log_spreads - 1


def _standardised(codes: torch.Tensor, log_spreads: torch.Tensor, chosen: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Each class's mean and spread, in whole numbers, and the standard normal genes that they turn into the codes."""
    means = []
    spreads = []
    genes = torch.empty_like(codes)
    for members in chosen.T:
        own = codes[members]
        doubt = (2 * log_spreads[members]).exp().mean(0)
        covariance = own.T.cov(correction=0) + (doubt + LEAST_VARIANCE).diag()
        means.append((own.mean(0) * SPREAD_STEPS).round())
        spreads.append((torch.linalg.cholesky(covariance, upper=True) * SPREAD_STEPS).round())
        genes[members] = torch.linalg.solve(spreads[-1], own * SPREAD_STEPS - means[-1], left=False)
    return torch.stack(means), torch.stack(spreads, 1), genes


def _edges(images: torch.Tensor) -> torch.Tensor:
    """The steps between neighbouring pixels, squashed so that all clear edges count alike."""
    return (torch.cat([images.diff(dim=2).flatten(1), images.diff(dim=3).flatten(1)], 1) / EDGE_STEP).tanh()
