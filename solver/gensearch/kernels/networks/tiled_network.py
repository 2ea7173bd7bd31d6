"""The generator's layers on x86 processors, in one kernel.

Each output pixel gathers only the inputs that reach it, for several images at once. So no product falls on a border
that is cropped, no patches are stored, and the images stay in the processor's cache from the first layer to the last.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch

from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.networks.byte_tile import COLUMNS, IMAGES, QUAD, sum_tile
from gensearch.kernels.networks.integer_layers import PATCH, IntegerLayer, activate, paint
from gensearch_core.outline import SOURCE


class _Layer(NamedTuple):
    """A layer as `sum_tile` reads it. Its outputs are padded to whole tiles with channels that are always zero.

    A tap is one input pixel that reaches an output pixel, together with the place in the kernel that joins them.
    """

    weights: np.ndarray  # int32 (panels * kernel * kernel, quads, COLUMNS), each a quad of bytes
    taps: np.ndarray  # (taps, 2), as `sum_tile` takes them
    first_taps: np.ndarray  # of each output pixel, and then their number
    panels: int  # tiles that one output pixel takes
    steps: np.ndarray  # repeated for a row of pixels
    bias: np.ndarray


class TiledNetwork:
    """Turns int8 (n, genes) latents and their scales into uint8 (n, 28, 28) images."""

    def __init__(self, layers: list[IntegerLayer]) -> None:
        first, *hidden, last = layers
        # The last layer gives each input pixel's patch as 16 channels, which `paint` then overlaps.
        patches = last._replace(weights=last.weights.reshape(-1, 1, 1, PATCH**2), stride=1, padding=0)
        later_layers = [_tiled(layer, COLUMNS) for layer in (*hidden, patches)]
        self._layers = (_tiled(first, QUAD), *later_layers)

    def __call__(self, values: np.ndarray, scales: np.ndarray) -> np.ndarray:
        return _draw(values, scales, self._layers)


def _tiled(layer: IntegerLayer, input_multiple: int) -> _Layer:
    """Lay a layer out for `sum_tile`, with its input channels padded to a multiple of `input_multiple`."""
    inputs, kernel, _, outputs = layer.weights.shape
    padded = np.pad(layer.weights, ((0, -inputs % input_multiple), (0, 0), (0, 0), (0, -outputs % COLUMNS)))
    quads = len(padded) // QUAD
    panels = padded.shape[3] // COLUMNS
    in_order = np.ascontiguousarray(padded.reshape(quads, QUAD, kernel**2, panels, COLUMNS).transpose(3, 2, 0, 4, 1))
    weights = torch.tensor(in_order.view(np.int32).reshape(-1, quads, COLUMNS)).numpy()  # torch aligns its memory.

    # List the taps of each output pixel, in raster order.
    sources = [_sources(layer, place) for place in range(layer.grown)]
    taps = [
        [((y * layer.side + x) * quads, line * kernel + column) for (y, line), (x, column) in product(down, across)]
        for down, across in product(sources, sources)
    ]
    first_taps = np.cumsum([0, *map(len, taps)])

    def for_a_row(by_channel: np.ndarray) -> np.ndarray:
        return np.tile(np.pad(by_channel, (0, panels * COLUMNS - len(by_channel))), layer.grown)

    steps = for_a_row(layer.steps)
    bias = for_a_row(layer.bias)
    return _Layer(weights, np.concatenate(taps), first_taps, panels, steps, bias)


def _sources(layer: IntegerLayer, place: int) -> list[tuple[int, int]]:
    """Along one axis: the inputs that reach an output, each with its place in the kernel."""
    offsets = ((source, place + layer.padding - source * layer.stride) for source in range(layer.side))
    return [(source, offset) for source, offset in offsets if 0 <= offset < layer.weights.shape[1]]


@cpu_kernel
def _draw(latents: np.ndarray, scales: np.ndarray, layers: tuple[_Layer, ...]) -> np.ndarray:
    """Take IMAGES images at a time through all the layers."""
    images = np.empty((len(latents), SOURCE, SOURCE), np.uint8)
    first = layers[0]
    last = layers[-1]

    # Set aside memory for the largest layer. The first has two rows of sums for each image.
    room = 2 * _size(first)
    for layer in layers:
        room = max(room, _size(layer))
    memory = np.empty(IMAGES * room + COLUMNS, np.int32)
    memory = memory[-np.int64(memory.ctypes.data) // QUAD % COLUMNS :]  # It now starts on a whole vector.
    values = np.zeros((IMAGES, room), np.int8)
    signed = np.zeros((2 * IMAGES, QUAD * first.weights.shape[1]), np.int8)
    for start in range(0, len(latents), IMAGES):
        count = min(IMAGES, len(latents) - start)
        # A tile takes no negative input, so what lies below zero is multiplied apart, and subtracted.
        for n in range(count):
            for at in range(latents.shape[1]):
                signed[n, at] = max(latents[start + n, at], 0)
                signed[IMAGES + n, at] = max(-latents[start + n, at], 0)
        sums = _convolve(signed, first, memory)
        for n in range(count):
            _subtract(sums[n], sums[IMAGES + n])

        # Run the later layers.
        own_scales = scales[start : start + count].copy()
        for depth in range(len(layers) - 1):
            for n in range(count):
                own_scales[n] = activate(sums[n], own_scales[n], layers[depth].steps, layers[depth].bias, values[n])
            sums = _convolve(values, layers[depth + 1], memory)

        # Turn the last sums into grey levels.
        for n in range(count):
            patches = sums[n].reshape(-1, last.panels * COLUMNS)
            paint(patches, own_scales[n] * last.steps[0], last.bias[0], images[start + n])
    return images


@cpu_kernel
def _size(layer: _Layer) -> int:
    """How many sums a layer gives for one image."""
    return (len(layer.first_taps) - 1) * layer.panels * COLUMNS


@cpu_kernel
def _subtract(target: np.ndarray, other: np.ndarray) -> None:
    for at in range(len(target)):
        target[at] -= other[at]


@cpu_kernel
def _convolve(values: np.ndarray, layer: _Layer, memory: np.ndarray) -> np.ndarray:
    """The (images, pixels * channels) sums, which lie in `memory`."""
    sums = memory[: len(values) * _size(layer)].reshape(len(values), -1)
    weights = layer.weights
    taps = layer.taps
    first_taps = layer.first_taps
    panels = layer.panels
    quads = values.view(np.int32)
    blocks = len(weights) // panels
    for panel in range(panels):
        for pixel in range(len(first_taps) - 1):
            first = first_taps[pixel]
            end = first_taps[pixel + 1]
            column = (pixel * panels + panel) * COLUMNS
            for row in range(0, len(values), IMAGES):
                sum_tile(quads, weights, taps, sums, first, end, panel * blocks, row, column)
    return sums
