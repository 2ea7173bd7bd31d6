"""The integer generator on a GPU's tensor cores: its weights there, and the launches of `triton_kernels`."""

from typing import NamedTuple

import numpy as np
import torch
import triton

from gensearch.kernels.networks import triton_kernels
from gensearch.kernels.networks.integer_layers import GREYS
from gensearch.kernels.networks.patch_layers import FirstLayer, PatchLayer, patch_layers
from gensearch.kernels.networks.torch_generator import FirstInputs
from gensearch_core.outline import SOURCE
from gensearch_models.networks import Generator

LEAST_DEPTH = 32  # of a product of 8-bit matrices
LEAST_COLUMNS = 16


class Block(NamedTuple):
    """How much one program of a kernel takes on."""

    images: int
    warps: int


# Each was the fastest of three settings on an H100.
FIRST_BLOCK = Block(images=128, warps=8)
BLOCKS_BY_SIDE = {4: Block(images=8, warps=8), 7: Block(images=2, warps=8), 14: Block(images=1, warps=4)}
FIRST_STAGES = 2  # of its pipeline. Triton's usual 3 need more shared memory than a GeForce has


class TritonGenerator:
    """Draws the CPU's images, pixel for pixel, in any batch. `choosing` says which GPUs and generators it takes."""

    def __init__(self, generator: Generator, device: torch.device) -> None:
        first, enlarging = patch_layers(generator)
        self._first_inputs = FirstInputs(generator, device)
        self._first = _First(first, device)
        self._enlarging = [_Enlarging(layer, layer is enlarging[-1], device) for layer in enlarging]

    def __call__(self, latents: torch.Tensor) -> torch.Tensor:
        """float32 (n, genes) to uint8 (n, 28, 28)."""
        inputs = self._first_inputs(latents)
        with torch.cuda.device_of(inputs):  # Triton launches on the current device.
            values, scales = self._first(inputs)
            for layer in self._enlarging:
                values, scales = layer(values, scales)
        return values.view(len(inputs), SOURCE, SOURCE)


class _First:
    def __init__(self, layer: FirstLayer, device: torch.device) -> None:
        self._size, self._genes = layer.weights.shape
        self._depth = max(triton.next_power_of_2(self._genes), LEAST_DEPTH)
        weights = np.pad(layer.weights, ((0, 0), (0, self._depth - self._genes)))
        self._tables = [torch.tensor(table, device=device) for table in (weights, layer.steps, layer.bias)]

    def __call__(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Gives each image's rounded values, and their scale."""
        count = len(inputs)
        results = inputs.new_empty((count, self._size), dtype=torch.int8)
        result_scales = inputs.new_empty(count)
        programs = triton.cdiv(count, FIRST_BLOCK.images)
        triton_kernels.first_layer[(programs,)](
            inputs,
            *self._tables,
            results,
            result_scales,
            count,
            GENES=self._genes,
            DEPTH=self._depth,
            SIZE=self._size,
            IMAGES=FIRST_BLOCK.images,
            num_warps=FIRST_BLOCK.warps,
            num_stages=FIRST_STAGES,
            enable_fp_fusion=False,
        )
        return results, result_scales


class _Enlarging:
    def __init__(self, layer: PatchLayer, is_last: bool, device: torch.device) -> None:
        self._layer = layer
        self._is_last = is_last
        self._columns = max(layer.weights.shape[1], LEAST_COLUMNS)
        weights = np.pad(layer.weights, ((0, 0), (0, self._columns - layer.weights.shape[1]), (0, 0)))
        self._tables = [torch.tensor(table, device=device) for table in (weights, layer.steps, layer.bias, GREYS)]

    def __call__(self, values: torch.Tensor, scales: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Gives the next values and scales. The last layer's values are the image, and its scales mean nothing."""
        layer = self._layer
        block = BLOCKS_BY_SIDE[layer.side]
        count = len(values)
        dtype = torch.uint8 if self._is_last else torch.int8
        results = values.new_empty((count, layer.grown, layer.grown, layer.outputs), dtype=dtype)
        result_scales = torch.empty_like(scales)
        programs = triton.cdiv(count, block.images)
        triton_kernels.enlarging_layer[(programs,)](
            values,
            scales,
            *self._tables,
            results,
            result_scales,
            count,
            SIDE=layer.side,
            GROWN=layer.grown,
            PLACES=triton.next_power_of_2(layer.places),
            INPUTS=layer.inputs,
            OUTPUTS=layer.outputs,
            COLUMNS=self._columns,
            IMAGES=block.images,
            IS_LAST=self._is_last,
            num_warps=block.warps,
            enable_fp_fusion=False,
        )
        return results, result_scales
