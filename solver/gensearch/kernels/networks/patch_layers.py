"""The integer generator's layers as matrix products, which is the form in which a GPU runs them.

The first layer has one input pixel, so it is a product already. A later one is a transposed convolution with stride 2.
There, each 2 x 2 patch of the input gives one 2 x 2 patch of the output, which no other patch adds to. The patch at
place (y, x) reads the input's rows y and y - 1, and writes the output's rows 2y - 1 and 2y; and likewise its columns.
"""

from typing import NamedTuple

import numpy as np

from gensearch.kernels.networks.integer_layers import TANH_LIMIT, TANH_STEPS, IntegerLayer, integer_layers
from gensearch_models.networks import Generator

PATCH_PIXELS = 4
KERNEL_SIDE = 4  # a smaller kernel is padded with zeros


class FirstLayer(NamedTuple):
    """The layer that takes the genes, as one matrix."""

    weights: np.ndarray  # int8 (pixels * channels, genes)
    steps: np.ndarray  # float32 (pixels * channels,): what one unit of a weight is worth
    bias: np.ndarray


class PatchLayer(NamedTuple):
    """A layer that enlarges its input, as the matrix that turns an input patch into an output patch."""

    weights: np.ndarray  # int8 (the input patch's 4 pixels, the output patch's 4 pixels * outputs, inputs)
    steps: np.ndarray  # float32 (outputs,). In the last layer, this and the bias count entries of GREYS
    bias: np.ndarray
    side: int  # of its input
    grown: int  # the side of its output

    @property
    def inputs(self) -> int:
        """How many channels it takes."""
        return self.weights.shape[2]

    @property
    def outputs(self) -> int:
        """How many channels it gives."""
        return len(self.steps)

    @property
    def places(self) -> int:
        """How many patches lie along a side."""
        return self.grown // 2 + 1


def patch_layers(generator: Generator) -> tuple[FirstLayer, list[PatchLayer]]:
    """The generator's first layer, and the layers that enlarge its output."""
    first, *hidden, last = integer_layers(generator)
    pixels = first.grown**2
    matrix = np.ascontiguousarray(first.weights.reshape(generator.genes, -1).T)
    first_layer = FirstLayer(matrix, np.tile(first.steps, pixels), np.tile(first.bias, pixels))
    middle_entry = (last.bias.astype(np.float64) + TANH_LIMIT) * TANH_STEPS
    last = last._replace(steps=last.steps * TANH_STEPS, bias=middle_entry.astype(np.float32))
    return first_layer, [_by_patch(layer) for layer in (*hidden, last)]


def _by_patch(layer: IntegerLayer) -> PatchLayer:
    inputs, kernel, _, outputs = layer.weights.shape
    missing = KERNEL_SIDE - kernel
    weights = np.pad(layer.weights, ((0, 0), (0, missing), (0, missing), (0, 0)))
    # Along each axis, a place in the kernel is twice how far back the input lies, plus the pixel of the output patch.
    weights = weights.reshape(inputs, 2, 2, 2, 2, outputs).transpose(1, 3, 2, 4, 5, 0)
    weights = np.ascontiguousarray(weights.reshape(PATCH_PIXELS, PATCH_PIXELS * outputs, inputs))
    return PatchLayer(weights, layer.steps, layer.bias, layer.side, layer.grown)
