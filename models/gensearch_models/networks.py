"""The networks. Images are 28 x 28, with one channel that runs from -1 to 1."""

import numpy as np
import torch
from torch import nn

# Some values are held as whole numbers. Each of these is the number that stands for 1.
EXAMPLE_STEPS = 16  # in the genes of a generator's examples
GENE_STEPS = 64  # in the genes that `SpreadGenes` multiplies
SPREAD_STEPS = 256  # in its means and spreads
CHOSEN_CLASS = 3  # what the first layer is given for the chosen class; the others get 0


def as_input(images: np.ndarray) -> torch.Tensor:
    """uint8 (n, 28, 28) images as the networks take them."""
    return torch.from_numpy(images)[:, None] / 127.5 - 1


def class_of(latents: torch.Tensor, classes: int) -> torch.Tensor:
    """The class that each latent asks for, which is the place of the largest of its first `classes` genes."""
    return latents[..., :classes].argmax(-1)


class ClassGenes(nn.Module):
    """Puts the chosen class in place of the class genes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes

    def forward(self, latents: torch.Tensor) -> torch.Tensor:
        """Turn (n, genes) latents into the (n, genes, 1, 1) input of the first convolution."""
        if not self.classes:
            return latents[:, :, None, None]
        is_chosen = class_of(latents, self.classes)[:, None] == torch.arange(self.classes, device=latents.device)
        class_inputs = CHOSEN_CLASS * is_chosen.to(latents.dtype)
        return torch.cat([class_inputs, latents[:, self.classes :]], 1)[:, :, None, None]


class SpreadGenes(ClassGenes):
    """Also gives the other genes the mean and the covariance that they have in that class's training images.

    It multiplies whole numbers, whose sums are exact, so the result does not depend on the batch.
    """

    means: torch.Tensor
    spreads: torch.Tensor

    def __init__(self, classes: int, free_genes: int) -> None:
        super().__init__(classes)
        self.register_buffer("means", torch.zeros((classes, free_genes), dtype=torch.int16))
        self.register_buffer("spreads", torch.zeros((free_genes, classes, free_genes), dtype=torch.int16))

    def forward(self, latents: torch.Tensor) -> torch.Tensor:
        """As `ClassGenes.forward`, for latents whose other genes are standard normal."""
        labels = class_of(latents, self.classes)
        free = latents[:, self.classes :] * GENE_STEPS
        if not free.requires_grad:  # Rounding has no gradient.
            free = free.round()

        # Spread the genes as every class would, in one product, and keep the result of each latent's own class.
        by_class = (free @ self.spreads.flatten(1).to(free.dtype)).unflatten(1, (self.classes, -1))
        own = by_class[torch.arange(len(free), device=free.device), labels]
        shaped = (own / GENE_STEPS + self.means[labels]) / SPREAD_STEPS
        return super().forward(torch.cat([latents[:, : self.classes], shaped], 1))


class Generator(nn.Sequential):
    """A DCGAN generator: (n, genes) latents to (n, 1, 28, 28) images.

    Args:
        genes: The length of a latent, with its class genes.
        width: The channels of the last hidden layer. Each layer before it has twice as many.
        classes: How many of the first genes choose the class. With 0, it is unconditional.
        examples: How many training images' genes it remembers. Only one that learnt as an autoencoder has any.
    """

    packed_examples: torch.Tensor

    def __init__(self, genes: int, width: int, classes: int = 0, examples: int = 0) -> None:
        super().__init__(
            SpreadGenes(classes, genes - classes) if examples else ClassGenes(classes),
            *_enlarging(genes, 4 * width, kernel=4, stride=1, padding=0),
            *_enlarging(4 * width, 2 * width, kernel=3, stride=2, padding=1),
            *_enlarging(2 * width, width, kernel=4, stride=2, padding=1),
            nn.ConvTranspose2d(width, 1, 4, 2, 1),
            nn.Tanh(),
        )
        self.genes = genes
        self.width = width
        self.classes = classes
        if examples:
            self.register_buffer("packed_examples", torch.zeros((examples, genes), dtype=torch.int8))

    @property
    def examples(self) -> torch.Tensor | None:
        """The (examples, genes) latents that redraw training images, or None if it remembers none."""
        return self.packed_examples / EXAMPLE_STEPS if hasattr(self, "packed_examples") else None


class Classifier(nn.Sequential):
    """(n, 1, 28, 28) images to (n, classes) logits."""

    def __init__(self, classes: int) -> None:
        super().__init__(
            *_convolving(1, 32),
            *_convolving(32, 32),
            nn.MaxPool2d(2),
            *_convolving(32, 64),
            *_convolving(64, 64),
            nn.MaxPool2d(2),
            *_convolving(64, 128),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(128, classes),
        )


def _enlarging(inputs: int, outputs: int, kernel: int, stride: int, padding: int) -> list[nn.Module]:
    convolution = nn.ConvTranspose2d(inputs, outputs, kernel, stride, padding, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]


def _convolving(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
