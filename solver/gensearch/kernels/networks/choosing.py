"""The form of the integer generator for a device. All forms draw the same images, so only speed depends on it."""

import logging
from collections.abc import Callable

import torch

from gensearch.kernels.networks.integer_generator import IntegerGenerator
from gensearch.kernels.networks.torch_generator import TorchGenerator
from gensearch.kernels.outlines.agreement import Disagreement
from gensearch.trial_process import first_line
from gensearch_models.networks import Generator

Draw = Callable[[torch.Tensor], torch.Tensor]  # float32 (n, genes) latents to uint8 (n, 28, 28) images

LEAST_TRITON_CAPABILITY = (8, 0)  # Triton multiplies 8-bit matrices from Ampere on
TRITON_WIDTH = 32  # of the generators that its blocks were sized for, which are all that `gensearch train` makes
MOST_TRITON_GENES = 256
TRIAL_IMAGES = 11  # no multiple of a block, so the last one is partly idle

logger = logging.getLogger(__name__)


def generator_for(generator: Generator, device: torch.device) -> Draw:
    """The fastest form that works on this device.

    On a GPU, the form first proves that it draws the CPU's images. That also compiles it, which must not happen while
    a CUDA graph is being captured.

    Raises:
        Disagreement: Even the plain form draws other images on this GPU.
    """
    if device.type == "cpu":
        return IntegerGenerator(generator)
    if device.type != "cuda":
        return TorchGenerator(generator, device)
    return gpu_generator(generator, device, torch.cuda.get_device_capability(device))


def gpu_generator(generator: Generator, device: torch.device, capability: tuple[int, int]) -> Draw:
    """As `generator_for`, on a GPU with this compute capability."""
    if suits_triton(generator, capability):
        try:
            from gensearch.kernels.networks.triton_generator import TritonGenerator

            return _proven(TritonGenerator(generator, device), generator, device)
        except torch.OutOfMemoryError:
            raise  # A lack of memory may pass, and says nothing about Triton.
        except Exception as error:  # Triton has no one class for a missing compiler, header or library.
            logger.warning("%s draws images by a slower path, because Triton failed: %s", device, first_line(error))
    return _proven(TorchGenerator(generator, device), generator, device)


def suits_triton(generator: Generator, capability: tuple[int, int]) -> bool:
    """Whether the Triton kernels take a generator of this size, on a GPU with this compute capability."""
    fits = generator.width == TRITON_WIDTH and generator.genes <= MOST_TRITON_GENES
    return fits and capability >= LEAST_TRITON_CAPABILITY


def _proven(draw: Draw, generator: Generator, device: torch.device) -> Draw:
    """The CPU's images come from the plain form, so that a GPU need not wait for the CPU's kernels to compile."""
    latents = torch.randn((TRIAL_IMAGES, generator.genes), generator=torch.Generator().manual_seed(0))
    expected = TorchGenerator(generator, torch.device("cpu"))(latents)
    if wrong := int((draw(latents.to(device)).cpu() != expected).sum()):
        raise Disagreement(f"the generator differs from the CPU's in {wrong:,} of {expected.numel():,} pixels")
    return draw
