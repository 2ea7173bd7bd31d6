"""The integer generator in plain torch operations, for any device. It is the plain twin of the Triton generator.

Whole numbers are held in floats, where their sums are exact in any order. Every other step is one operation that
IEEE 754 defines, in the CPU generator's order. Nothing waits for the host, so a CUDA graph can capture a call.
"""

import copy

import numpy as np
import torch
from torch.nn.functional import pad

from gensearch.kernels.networks.integer_layers import GREYS, LARGEST, LEAST_PEAK
from gensearch.kernels.networks.integer_product import exact_type
from gensearch.kernels.networks.patch_layers import PatchLayer, patch_layers
from gensearch_core.errors import InputError
from gensearch_core.interruptions import allow_interruption
from gensearch_models.networks import Generator

CHUNK = 512  # images at a time, which bounds the memory


class FirstInputs:
    """What a generator's first layer is given: the latents, with their class chosen and their genes spread."""

    def __init__(self, generator: Generator, device: torch.device) -> None:
        self._module = copy.deepcopy(generator[0]).to(device)
        self._genes = generator.genes

    def __call__(self, latents: torch.Tensor) -> torch.Tensor:
        """Gives contiguous float32 (n, genes), and raises InputError for latents of another shape."""
        if latents.shape[1:] != (self._genes,):  # Triton's kernels check no bounds.
            raise InputError(f"latents: expected rows of {self._genes} genes, got {tuple(latents.shape)}")
        return self._module(latents.detach().float()).flatten(1).contiguous()


class TorchGenerator:
    """Draws the CPU's images, pixel for pixel, in any batch."""

    def __init__(self, generator: Generator, device: torch.device) -> None:
        first, enlarging = patch_layers(generator)
        self._first_inputs = FirstInputs(generator, device)
        self._first = _Product(first.weights.T, first.steps, first.bias, device)
        self._enlarging = [_Enlarging(layer, device) for layer in enlarging]
        self._greys = torch.tensor(GREYS, device=device)
        # On a GPU, torch divides by a plain number by multiplying with its inverse, which rounds differently.
        self._largest = torch.tensor([LARGEST], dtype=torch.float32, device=device)

    def __call__(self, latents: torch.Tensor) -> torch.Tensor:
        """float32 (n, genes) to uint8 (n, 28, 28)."""
        return torch.cat([self._draw(chunk) for chunk in self._first_inputs(latents).split(CHUNK)])

    def _draw(self, inputs: torch.Tensor) -> torch.Tensor:
        allow_interruption()
        *hidden, last = self._enlarging
        values, scales = self._rounded(inputs[:, None, None, :])
        for layer in (self._first, *hidden):
            activations = layer.sums(values).mul_(layer.steps).mul_(scales).add_(layer.bias).relu_()
            values, scales = self._rounded(activations)
        entries = last.sums(values).mul_(scales * last.steps).add_(last.bias)
        entries = entries.nan_to_num_().clamp_(0, len(GREYS) - 1).long()
        return self._greys[entries[..., 0]]

    def _rounded(self, activations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Spreads each image's (side, side, channels) activations over the range of int8. Also gives their scales."""
        peaks = activations.abs().amax((1, 2, 3), keepdim=True)
        scales = peaks.clamp_(min=LEAST_PEAK) / self._largest
        return (activations * scales.reciprocal()).round_(), scales


class _Product:
    """A layer that is one (depth, columns) matrix."""

    def __init__(self, matrix: np.ndarray, steps: np.ndarray, bias: np.ndarray, device: torch.device) -> None:
        self._matrix = torch.tensor(matrix).to(device, exact_type(len(matrix)))
        self.steps = torch.tensor(steps, device=device)
        self.bias = torch.tensor(bias, device=device)

    def sums(self, values: torch.Tensor) -> torch.Tensor:
        """The layer's exact sums as float32, before any scale or bias."""
        return (values.to(self._matrix.dtype) @ self._matrix).float()


class _Enlarging(_Product):
    def __init__(self, layer: PatchLayer, device: torch.device) -> None:
        matrix = layer.weights.transpose(0, 2, 1).reshape(-1, layer.weights.shape[1])
        super().__init__(matrix, layer.steps, layer.bias, device)
        self._layer = layer

    def sums(self, values: torch.Tensor) -> torch.Tensor:
        """An image's values, in any shape, to (n, grown, grown, outputs)."""
        layer = self._layer
        count = len(values)
        padded = pad(values.reshape(count, layer.side, layer.side, layer.inputs), (0, 0, 1, 1, 1, 1))
        here = slice(1, layer.places + 1)
        before = slice(0, layer.places)
        patches = torch.cat([padded[:, rows, columns] for rows in (here, before) for columns in (here, before)], 3)
        sums = super().sums(patches).view(count, layer.places, layer.places, 2, 2, layer.outputs)
        tiled = sums.transpose(2, 3).reshape(count, 2 * layer.places, 2 * layer.places, layer.outputs)
        return tiled[:, 1 : layer.grown + 1, 1 : layer.grown + 1]
