"""The generator's layers on any processor: each is one matrix product, whose patches are added where they overlap."""

from collections.abc import Callable

import numpy as np

from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.networks.integer_layers import IntegerLayer, activate, paint
from gensearch.kernels.networks.integer_product import Product, fastest_product
from gensearch_core.outline import SOURCE

CHUNK = 64  # images; more overflow the processor's cache, and fewer make threads wait for the GIL


class ProductNetwork:
    """Turns int8 (n, genes) latents and their scales into uint8 (n, 28, 28) images.

    Args:
        layers: The generator's layers.
        product: Makes the function that multiplies by one layer's weights.
    """

    def __init__(self, layers: list[IntegerLayer], product: Callable[[np.ndarray], Product] = fastest_product) -> None:
        self._layers = layers
        self._products = [product(layer.weights.reshape(len(layer.weights), -1)) for layer in layers]

    def __call__(self, values: np.ndarray, scales: np.ndarray) -> np.ndarray:
        images = np.empty((len(values), SOURCE, SOURCE), np.uint8)
        for start in range(0, len(values), CHUNK):
            part = slice(start, start + CHUNK)
            self._draw(values[part], scales[part].copy(), images[part])
        return images

    def _draw(self, values: np.ndarray, scales: np.ndarray, images: np.ndarray) -> None:
        *hidden, last = self._layers
        for layer, product in zip(hidden, self._products, strict=False):
            steps = np.tile(layer.steps, layer.grown)
            bias = np.tile(layer.bias, layer.grown)
            values = _overlap_and_activate(product(values).ravel(), scales, layer, steps, bias)
        patches = self._products[-1](values).reshape(len(images), last.side**2, -1).astype(np.int32, copy=False)
        _paint_all(patches, scales * last.steps[0], last.bias[0], images)


@cpu_kernel
def _overlap_and_activate(
    patches: np.ndarray, scales: np.ndarray, layer: IntegerLayer, steps: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    """Returns (images * pixels, channels) values, and brings `scales` up to date."""
    _, kernel, _, channels = layer.weights.shape
    row = len(steps)
    grown = len(steps) // channels
    values = np.empty((len(scales), grown * row), np.int8)
    sums = np.empty(grown * row, np.int32)
    for n in range(len(scales)):
        sums[:] = 0
        for y in range(layer.side):
            top = y * layer.stride - layer.padding
            for x in range(layer.side):
                left = x * layer.stride - layer.padding
                patch = (n * layer.side + y) * layer.side + x
                # Only the part of the patch that lies inside the output is added.
                first = max(-left, 0)
                end = min(kernel, grown - left)
                for line in range(max(-top, 0), min(kernel, grown - top)):
                    source = np.uint64(((patch * kernel + line) * kernel + first) * channels)
                    target = np.uint64((top + line) * row + (left + first) * channels)
                    for at in range(np.uint64((end - first) * channels)):
                        sums[target + at] += np.int32(patches[source + at])
        scales[n] = activate(sums, scales[n], steps, bias, values[n])
    return values.reshape(-1, channels)


@cpu_kernel
def _paint_all(patches: np.ndarray, scales: np.ndarray, bias: np.float32, images: np.ndarray) -> None:
    for n in range(len(images)):
        paint(patches[n], scales[n], bias, images[n])
