"""A generator's layers in 8-bit integers, and the steps between them, which are the same however the sums are made.

Every image has a scale of its own, which says what one unit of its values is worth.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.networks.folding import folded_layers
from gensearch_core.outline import SOURCE
from gensearch_models.networks import Generator

LARGEST = 127  # of a rounded value or weight
LEAST_PEAK = 1e-12  # so that values that are all zero still have a scale
PATCH = 4  # the side of the last layer's kernel
_HALF = SOURCE // 2
TANH_STEPS = 512  # entries of the table for each unit of tanh's argument
TANH_LIMIT = 8  # The table runs from minus this to this. Beyond, tanh no longer changes the grey level.
_ARGUMENTS = (np.arange(2 * TANH_LIMIT * TANH_STEPS) + 0.5) / TANH_STEPS - TANH_LIMIT
GREYS = ((np.tanh(_ARGUMENTS) + 1) * 127.5).astype(np.uint8)  # the table of tanh, as grey levels
_ALL_BUT_SIGN = 0x7FFFFFFF  # of a float32's bits
_ROUNDER = 2**23  # Adding it rounds a float32 to a whole number, and leaves that in the lowest bits.


class IntegerLayer(NamedTuple):
    """A transposed convolution, with batch norm folded in."""

    weights: np.ndarray  # int8 (inputs, kernel, kernel, outputs)
    steps: np.ndarray  # float32 (outputs,): what one unit of a weight is worth
    bias: np.ndarray
    stride: int
    padding: int
    side: int  # of its input

    @property
    def grown(self) -> int:
        """The side of its output."""
        return (self.side - 1) * self.stride + self.weights.shape[1] - 2 * self.padding


def integer_layers(generator: Generator) -> list[IntegerLayer]:
    """A generator's layers with their weights rounded to int8."""
    layers: list[IntegerLayer] = []
    for layer in folded_layers(generator):
        side = layers[-1].grown if layers else 1
        layers.append(_rounded(layer, side))
    return layers


def _rounded(layer: nn.ConvTranspose2d, side: int) -> IntegerLayer:
    assert layer.bias is not None
    weights = layer.weight.detach().permute(0, 2, 3, 1)
    steps = weights.abs().amax((0, 1, 2)).clamp_min(LEAST_PEAK) / LARGEST
    rounded = (weights / steps).round().to(torch.int8).contiguous()
    arrays = rounded.numpy(), steps.numpy(), layer.bias.detach().numpy()
    return IntegerLayer(*arrays, layer.stride[0], int(layer.padding[0]), side)


@cpu_kernel
def round_latents(latents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spread each row over the range of int8. Returns the values and their scales."""
    values = np.empty(latents.shape, np.int8)
    scales = np.empty(len(latents), np.float32)
    for n in range(len(latents)):
        scales[n] = _scale_of(latents[n])
        inverse = np.float32(1) / scales[n]
        for at in range(latents.shape[1]):
            values[n, at] = np.int32(np.rint(latents[n, at] * inverse))
    return values, scales


@cpu_kernel
def _scale_of(values: np.ndarray) -> np.float32:
    """What one unit must be worth for the largest of these float32 values to round to LARGEST."""
    bits = values.view(np.int32)
    largest = np.int32(0)
    for at in range(len(bits)):  # Floats of one sign sort as their bits do, and integer maxima are vectorised.
        largest = np.int32(max(largest, np.int32(bits[at] & _ALL_BUT_SIGN)))
    return max(np.int32(largest).view(np.float32), np.float32(LEAST_PEAK)) / np.float32(LARGEST)


@cpu_kernel
def activate(
    sums: np.ndarray, scale: np.float32, steps: np.ndarray, bias: np.ndarray, values: np.ndarray
) -> np.float32:
    """Apply bias and ReLU to one image's flat sums, round them into `values`, and return their new scale.

    `steps` and `bias` are repeated for a whole row of pixels, which makes the loops long enough to vectorise.
    """
    row = np.uint64(len(steps))
    zero = np.float32(0)

    # Find the largest activation. It grows with its sum, so only each column's highest sum need be tried.
    highest = sums[:row].copy()
    for y in range(1, len(sums) // len(steps)):
        start = np.uint64(y) * row
        for at in range(row):
            highest[at] = max(highest[at], sums[start + at])
    peaks = highest.view(np.float32)
    for at in range(row):
        value = np.float32(highest[at]) * steps[at] * scale + bias[at]
        peaks[at] = value if value > 0 else zero
    new_scale = _scale_of(peaks)

    # Work out every activation, and round it.
    inverse = np.float32(1) / new_scale
    for y in range(len(sums) // len(steps)):
        start = np.uint64(y) * row
        for at in range(row):
            value = np.float32(sums[start + at]) * steps[at] * scale + bias[at]
            activation = value if value > 0 else zero
            values[start + at] = np.float32(activation * inverse + np.float32(_ROUNDER)).view(np.int32)
    return new_scale


@cpu_kernel
def paint(patches: np.ndarray, scale: np.float32, bias: np.float32, image: np.ndarray) -> None:
    """Finish the last layer for one image.

    Args:
        patches: (pixels, at least 16): the sums of the 4 x 4 patch that each input pixel gives.
        scale: What one unit of a sum is worth.
        bias: The layer's bias.
        image: uint8 (28, 28), which is written.
    """
    # Add the patches up where they overlap. The right half of each is carried over to the left half of the next.
    blocks = np.zeros((_HALF + 1, 2, _HALF + 1, 2), np.int32)  # the image, with a margin of one pixel
    for y in range(_HALF):
        for line in range(PATCH):
            row = y + line // 2
            half = line % 2
            carried_left = 0
            carried_right = 0
            for x in range(_HALF):
                pixel = y * _HALF + x
                at = PATCH * line
                blocks[row, half, x, 0] += patches[pixel, at] + carried_left
                blocks[row, half, x, 1] += patches[pixel, at + 1] + carried_right
                carried_left = patches[pixel, at + 2]
                carried_right = patches[pixel, at + 3]
            blocks[row, half, _HALF, 0] += carried_left

    # Turn each sum into its place in the table of tanh.
    flat = blocks.ravel()
    offset = np.float32((bias + TANH_LIMIT) * TANH_STEPS)
    scale = np.float32(scale * TANH_STEPS)
    for at in range(len(flat)):
        entry = np.float32(flat[at]) * scale + offset
        entry = entry if entry > 0 else np.float32(0)
        flat[at] = np.int32(entry if entry < np.float32(len(GREYS) - 1) else np.float32(len(GREYS) - 1))

    # Look up the grey levels, without the margin.
    for y in range(SOURCE):
        for x in range(SOURCE):
            image[y, x] = GREYS[np.uint32(flat[(y + 1) * (SOURCE + 2) + x + 1])]
