"""A user's prior, with the protocol's defaults filled in and everything that it gives checked."""

import hashlib
from functools import partial
from numbers import Integral
from typing import Any

import torch

from gensearch.plugins import Plugin
from gensearch.priors.prior import Prior
from gensearch_core.constellation import CANVAS

LARGEST_IMAGE = 1_024  # pixels on a side; every living candidate holds one
CPU = torch.device("cpu")


class CheckedPrior(Prior):
    """It takes tensors on any device, and gives them back there. Whatever goes wrong is a PluginError."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        for name in ("name", "identity", "genes", "draw"):
            if not plugin.call(hasattr, plugin.value, name):
                raise plugin.error(f"has no `{name}`, which a prior needs")
        self.name = str(self._attribute("name"))
        self.identity = str(self._attribute("identity"))
        self.class_names = plugin.call(_as_names, self._attribute("class_names"))
        self.genes = self._attribute("genes")
        self.class_genes = self._attribute("class_genes")
        self.bank_size = self._attribute("bank_size")
        self.device = plugin.call(torch.device, self._attribute("device"))
        self.has_gradients = self._has_own("draw_smoothly")

        self._first_drawn: tuple[torch.dtype, torch.Size] | None = None

        if not all(isinstance(number, Integral) for number in (self.genes, self.class_genes, self.bank_size)):
            raise plugin.error("needs whole numbers as `genes`, `class_genes` and `bank_size`")
        has_enough_genes = self.genes >= max(self.class_genes, 1)
        if has_enough_genes and not self.class_names:
            self.class_names = self._numbered_classes()
        if self.class_genes not in (0, len(self.class_names)) or not has_enough_genes:
            raise plugin.error("needs `class_genes` to be 0 or its number of classes, and at least as many `genes`")

        examples = self._attribute("examples")
        if examples is not None:
            shape = (max(plugin.call(len, examples), 1), int(self.genes))
            self.examples = plugin.numbers("examples", examples, shape, CPU)
            self.identity += " " + hashlib.sha256(self.examples.numpy().tobytes()).hexdigest()

    def draw(self, latents: torch.Tensor) -> torch.Tensor:
        images = self._plugin.tensor("images", self._call("draw", latents))
        count = len(latents)
        is_image = images.dtype == torch.uint8 and all(0 < side <= LARGEST_IMAGE for side in images.shape[1:])
        is_outline = images.dtype == torch.bool and images.shape[1:] == (CANVAS, CANVAS)
        if images.ndim != 3 or len(images) != count or not (is_image or is_outline):
            kind = str(images.dtype).removeprefix("torch.")
            raise self._plugin.error(
                f"drew {kind} of shape {tuple(images.shape)}, where uint8 ({count}, height, width) of at most "
                f"{LARGEST_IMAGE} pixels a side, or bool ({count}, {CANVAS}, {CANVAS}), is needed"
            )
        self._first_drawn = self._first_drawn or (images.dtype, images.shape[1:])
        if self._first_drawn != (images.dtype, images.shape[1:]):
            raise self._plugin.error("drew images of another size or type than before")
        return images.to(latents.device, copy=True).contiguous()

    def classify(self, images: torch.Tensor) -> torch.Tensor:
        shape = (len(images), len(self.class_names))
        chances = self._plugin.numbers("probabilities", self._call("classify", images), shape, images.device)
        if (chances < 0).any() or not chances.sum(1).all():
            raise self._plugin.error("gave probabilities that are negative, or all 0")
        return chances

    def draw_smoothly(self, latents: torch.Tensor) -> torch.Tensor:
        images = self._call("draw_smoothly", latents)
        is_square = torch.is_tensor(images) and images.ndim == 3 and images.shape[:2] == (len(latents), images.shape[2])
        if not (is_square and images.requires_grad):
            raise self._plugin.error("must give (n, side, side) images with gradients from `draw_smoothly`")
        return images.to(latents.device, torch.float32)

    def _numbered_classes(self) -> tuple[str, ...]:
        """Names for a prior that gives none. Its class genes say how many it has, or else what `classify` gives."""
        count = self.class_genes
        if not count and self._has_own("classify"):
            images = self.draw(torch.zeros(1, self.genes))
            count = self._plugin.tensor("probabilities", self._call("classify", images)).numel()
        return tuple(map(str, range(count))) if count > 1 else ("object",)

    def _call(self, method: str, tensor: torch.Tensor) -> Any:
        """The user's method, or else the protocol's, on a copy that it is free to change."""
        function = self._attribute(method) if self._has_own(method) else partial(getattr(Prior, method), self)
        return self._plugin.call(function, tensor.to(self.device, copy=True))

    def _has_own(self, method: str) -> bool:
        """Whether the user's prior has this method, other than by inheriting the protocol's."""
        found = self._attribute(method)
        return getattr(found, "__func__", found) is not getattr(Prior, method)

    def _attribute(self, name: str) -> Any:
        """The user's, or else the protocol's default."""
        return self._plugin.call(getattr, self._plugin.value, name, getattr(Prior, name, None))


def _as_names(given: Any) -> tuple[str, ...]:
    """None is no names, and a lone word is one name."""
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else tuple(map(str, given))
