"""A model's generator and classifier as a prior, in their fastest form for one device."""

import sys
from functools import cached_property

import torch
from torch import nn

from gensearch.kernels.networks.choosing import generator_for
from gensearch.kernels.networks.chunked import FloatClassifier, prepared
from gensearch.priors.prior import Prior
from gensearch_models.model import Model

GPU_CLASSIFIER_CHUNK = 128  # a search alone classifies a few dozen images at a time, and pays for a whole chunk
CPU_CLASSIFIER_CHUNK = 6


class NetworkPrior(Prior):
    """The prior of a model of images. `Prior` explains its attributes.

    Args:
        model: Has the networks.
        kind: Which of its generators draws: "conditional" or "plain".
        device: Where the networks run.
    """

    device: torch.device
    bank_size = sys.maxsize  # Drawing is cheap, so this prior sets no limit of its own on the warm start's bank.

    def __init__(self, model: Model, kind: str, device: torch.device) -> None:
        self._model = model
        self._generator = model.generator(kind)
        self.device = device
        self.name = model.name
        self.class_names = model.class_names
        self.examples = self._generator.examples
        self.identity = f"{model.card.networks[kind].sha256[:24]}-{kind}"
        self.genes = self._generator.genes
        self.class_genes = self._generator.classes
        self._draw = generator_for(self._generator, device)

    def draw(self, latents: torch.Tensor) -> torch.Tensor:
        """Draw uint8 (n, 28, 28) images from (n, genes) latents, with the integer generator."""
        return self._draw(latents)

    def classify(self, images: torch.Tensor) -> torch.Tensor:
        """Give the (n, classes) probabilities of uint8 (n, 28, 28) images."""
        return self._classifier(images)

    def draw_smoothly(self, latents: torch.Tensor) -> torch.Tensor:
        """Draw (n, 28, 28) images from -1 to 1 with the float generator, which has gradients."""
        return self._float_generator(latents)[:, 0]

    @cached_property
    def _classifier(self) -> FloatClassifier:
        chunk = CPU_CLASSIFIER_CHUNK if self.device.type == "cpu" else GPU_CLASSIFIER_CHUNK
        return FloatClassifier(self._model.classifier, self.device, chunk)

    @cached_property
    def _float_generator(self) -> nn.Sequential:
        return prepared(self._generator, self.device, torch.float32)
