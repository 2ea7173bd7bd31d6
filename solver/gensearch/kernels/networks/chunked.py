"""Float networks, run so that an image's result does not depend on what else is in its batch."""

from collections.abc import Callable
from functools import cache

import torch
from torch import nn

from gensearch.kernels.networks.folding import folded
from gensearch_core.interruptions import allow_interruption


def in_fixed_chunks(function: Callable[[torch.Tensor], torch.Tensor], rows: torch.Tensor, size: int) -> torch.Tensor:
    """Apply a function to `size` rows at a time, and join the results.

    Convolutions round differently at another batch size, so the last chunk is padded to the size of the others.
    """
    padded = torch.cat([rows, rows.new_zeros((-len(rows) % size, *rows.shape[1:]))])
    if rows.is_cuda:
        _make_cudnn_repeatable()
    results = []
    for chunk in padded.split(size):
        allow_interruption()
        results.append(function(chunk))
    return torch.cat(results)[: len(rows)]


@cache
def _make_cudnn_repeatable() -> None:
    """The flags belong to the whole process, so they are never set back: another thread may be relying on them."""
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False  # TF32's 10 bits could give a doubtful image another class than a CPU.


def prepared(network: nn.Sequential, device: torch.device, dtype: torch.dtype) -> nn.Sequential:
    """A copy of a network for inference on a device, with batch norm folded in, in the fastest memory layout."""
    return folded(network).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


class FloatClassifier:
    """Runs a classifier on `chunk` images at a time."""

    def __init__(self, classifier: nn.Sequential, device: torch.device, chunk: int) -> None:
        self._network = prepared(classifier, device, torch.float32)
        self._chunk = chunk

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        """Give the (n, classes) probabilities of uint8 (n, 28, 28) images."""
        return in_fixed_chunks(self._classify, images, self._chunk)

    def _classify(self, images: torch.Tensor) -> torch.Tensor:
        inputs = images[:, None] / 127.5 - 1  # The network takes one channel, from -1 to 1.
        return self._network(inputs).softmax(1)
