"""The generator on the CPU, in 8-bit integers.

Integer sums do not round, so an image does not depend on its batch, its thread, or the way in which a processor sums.
"""

from collections.abc import Callable

import numpy as np
import torch

from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.networks import byte_tile
from gensearch.kernels.networks.integer_layers import IntegerLayer, integer_layers, round_latents
from gensearch.kernels.networks.product_network import ProductNetwork
from gensearch.kernels.networks.tiled_network import TiledNetwork
from gensearch_core.errors import InputError
from gensearch_models.networks import CHOSEN_CLASS, GENE_STEPS, SPREAD_STEPS, Generator, SpreadGenes

Network = Callable[[np.ndarray, np.ndarray], np.ndarray]  # rounded latents and their scales, to images


def fastest_network(layers: list[IntegerLayer]) -> Network:
    """The form of these layers that is fastest on this processor."""
    return TiledNetwork(layers) if byte_tile.IS_SUPPORTED else ProductNetwork(layers)


class IntegerGenerator:
    """Draws a generator's images on the CPU.

    Args:
        generator: The trained float network.
        network: Makes the form that runs its rounded layers. All forms give the same images.
    """

    def __init__(
        self, generator: Generator, network: Callable[[list[IntegerLayer]], Network] = fastest_network
    ) -> None:
        self._genes = generator.genes
        self._classes = generator.classes
        self._network = network(integer_layers(generator))
        self._spread = None
        first_module = generator[0]
        if isinstance(first_module, SpreadGenes):
            means = first_module.means.float().numpy()
            spreads = first_module.spreads.transpose(0, 1).float().contiguous().numpy()
            self._spread = (means, spreads)

    def __call__(self, latents: torch.Tensor) -> torch.Tensor:
        """float32 (n, genes) to uint8 (n, 28, 28)."""
        values, scales = round_latents(self.inputs(latents))
        return torch.from_numpy(self._network(values, scales))

    def inputs(self, latents: torch.Tensor) -> np.ndarray:
        """What the generator's first module gives, without the many small steps in which torch would give it.

        Raises:
            InputError: The latents are not (n, genes).
        """
        if latents.shape[1:] != (self._genes,):  # The kernels check no bounds.
            raise InputError(f"latents: expected rows of {self._genes} genes, got {tuple(latents.shape)}")
        inputs = latents.numpy().astype(np.float32, order="C")
        if self._spread:
            _spread_genes(inputs, *self._spread)
        if self._classes:
            _choose_classes(inputs, self._classes)
        return inputs


@cpu_kernel
def _choose_classes(latents: np.ndarray, classes: int) -> None:
    """Do the work of `ClassGenes`, in place."""
    for row in latents:
        label = row[:classes].argmax()
        row[:classes] = 0
        row[label] = CHOSEN_CLASS


@cpu_kernel
def _spread_genes(latents: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> None:
    """Do the work that `SpreadGenes` adds to `ClassGenes`, in place."""
    classes, free = means.shape
    own = np.empty(free, np.float32)
    for n in range(len(latents)):
        label = latents[n, :classes].argmax()
        own[:] = 0
        for gene in range(free):
            whole = np.rint(latents[n, classes + gene] * np.float32(GENE_STEPS))
            for at in range(free):
                own[at] += whole * spreads[label, gene, at]
        for at in range(free):
            latents[n, classes + at] = (own[at] / np.float32(GENE_STEPS) + means[label, at]) / np.float32(SPREAD_STEPS)
