"""The kernels for a device, and outlines from whatever a prior draws."""

from functools import lru_cache

import torch

from gensearch.kernels.outlines import cpu, opencv
from gensearch.kernels.outlines.agreement import COMPARISONS, Sample, noise_images
from gensearch.kernels.outlines.geometry import pack
from gensearch.kernels.outlines.measurement import OutlineKernels
from gensearch_core.outline import SOURCE


@lru_cache
def kernels_for(device: torch.device) -> OutlineKernels:
    """The outline kernels for a device. On a GPU, each first proves that it agrees with OpenCV, since CI has no GPU.

    That also compiles and loads them all, which must not happen while a CUDA graph is being captured.

    Raises:
        Disagreement: A kernel gives wrong results on this GPU.
    """
    twin = twin_for(device)
    if twin is not cpu:
        sample = Sample.of(noise_images(4))
        for compare in COMPARISONS:
            compare(twin, device, sample)
    return twin


def twin_for(device: torch.device) -> OutlineKernels:
    """The outline kernels for a device, without the proof that `kernels_for` asks of them."""
    if device.type != "cuda":
        return cpu
    from gensearch.kernels.outlines import cuda

    return cuda


def planes_of(images: torch.Tensor, canny: tuple[int, int], kernels: OutlineKernels) -> torch.Tensor:
    """Turn what a prior drew into bit planes.

    Args:
        images: (searches, candidates, height, width): uint8 images, or boolean outlines on the whole canvas.
        canny: The low and the high threshold of edge detection.
        kernels: They trace only 28 x 28 images. OpenCV traces those of other sizes.
    """
    if images.dtype == torch.bool:
        return torch.from_numpy(pack(images.cpu().numpy())).to(images.device)
    if images.shape[2:] == (SOURCE, SOURCE):
        return kernels.trace(images, canny)
    return opencv.trace(images.cpu(), canny).to(images.device)
