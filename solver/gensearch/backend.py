"""One generator and its classifier on one device: latents to images, and images to measurements and classes."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import cached_property, lru_cache
from typing import TypeVar

import torch

from gensearch.networks.chunked import FloatClassifier, FloatGenerator
from gensearch.networks.integer_generator import IntegerGenerator
from gensearch.outlines import cpu
from gensearch.outlines.measurement import Measurement, Targets, Twin, joined
from gensearch_core.errors import GenSearchError
from gensearch_models.model import Model

Result = TypeVar("Result")

GPU_GENERATOR_CHUNK, GPU_CLASSIFIER_CHUNK, CPU_CLASSIFIER_CHUNK = 2_048, 512, 6
THREAD_SHARE = 64  # candidates that one thread takes at a time


class Backend:
    """Tensors are (searches, candidates, ...) and stay on the device."""

    def __init__(self, model: Model, kind: str, device: torch.device, threads: Executor | None = None) -> None:
        self.model, self.kind, self.device, self._threads = model, kind, device, threads
        self.generator = model.generator(kind)
        self.twin: Twin = cpu
        self._draw: Callable[[torch.Tensor], torch.Tensor]
        if device.type == "cpu":
            self._draw = IntegerGenerator(self.generator)
        else:
            self._draw = FloatGenerator(self.generator, device, GPU_GENERATOR_CHUNK)
        if device.type == "cuda":
            self.twin = _checked_cuda_twin(device)

    def draw(self, latents: torch.Tensor) -> torch.Tensor:
        return torch.cat(self._spread(lambda part: _over_candidates(self._draw, part), latents), 1)

    def measure(self, images: torch.Tensor, targets: Targets, canny: tuple[int, int]) -> Measurement:
        return joined(self._spread(lambda part: self.twin.measure(self.twin.trace(part, canny), targets), images))

    def classify(self, images: torch.Tensor) -> torch.Tensor:
        return _over_candidates(self._classifier, images)

    @cached_property
    def _classifier(self) -> FloatClassifier:
        chunk = CPU_CLASSIFIER_CHUNK if self.device.type == "cpu" else GPU_CLASSIFIER_CHUNK
        return FloatClassifier(self.model.classifier, self.device, chunk)

    def _spread(self, work: Callable[[torch.Tensor], Result], candidates: torch.Tensor) -> list[Result]:
        if self._threads is None:
            return [work(candidates)]
        return list(self._threads.map(work, candidates.split(THREAD_SHARE, dim=1)))


def _over_candidates(function: Callable[[torch.Tensor], torch.Tensor], candidates: torch.Tensor) -> torch.Tensor:
    return function(candidates.flatten(0, 1).contiguous()).unflatten(0, candidates.shape[:2])


@lru_cache
def _checked_cuda_twin(device: torch.device) -> Twin:
    """CI has no GPU, so the kernels prove on each one that they draw the CPU's outlines before they are trusted."""
    from gensearch.outlines import cuda

    images = torch.randint(256, (1, 4, 28, 28), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    if not torch.equal(cuda.trace(images.to(device), (40, 120)).cpu(), cpu.trace(images, (40, 120))):
        raise GenSearchError(f"device: the CUDA kernels give wrong outlines on {device}; use the CPU, and report this")
    return cuda
