"""Compiles the CUDA C files beside this one with NVRTC, and launches their kernels through `cuda.core`.

A kernel sees only addresses, and one stray access spoils the CUDA context for the rest of the process. So a launch
takes each tensor together with the type and shape that the kernel assumes, and refuses any other.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

SOURCE_FOLDER = Path(__file__).parent
KERNELS = {  # each kernel, and the file that it is in
    "trace": "trace.cu",
    "move": "move.cu",
    "measure": "measure.cu",
    "walk": "walk.cu",
    "drift": "breeding.cu",
    "crossover": "breeding.cu",
    "mutate": "breeding.cu",
}
WARPS = 4  # in a block, as in planes.cuh
THREADS = 32 * WARPS
ALIGNMENT = 16  # bytes: the most that a kernel reads at once


class Input(NamedTuple):
    """A tensor that a kernel reads. It is copied if its layout in memory does not suit the kernel."""

    tensor: torch.Tensor
    dtype: torch.dtype
    shape: tuple[int, ...]


class Output(Input):
    """A tensor that a kernel writes, and which therefore must already have the right layout."""


def launch(kernel: str, warps: int, **arguments: Input | int) -> None:
    """Queue a kernel on torch's current stream, where a CUDA graph can capture it.

    Args:
        kernel: One of KERNELS.
        warps: How many outlines or children it works on, since each gets one warp.
        arguments: The kernel's parameters, in its order. Their names are for error messages.

    Raises:
        ValueError: A tensor has another type, shape or layout than the kernel assumes, or they are on several devices.
        OverflowError: A number does not fit 32 bits.
    """
    values: list[torch.Tensor | np.int32] = []
    for name, argument in arguments.items():
        if isinstance(argument, Input):
            values.append(_checked(argument, f"{kernel}: {name}"))
        else:
            values.append(np.int32(int(argument)))
    devices = {value.device for value in values if isinstance(value, torch.Tensor)}
    if len(devices) != 1:
        raise ValueError(f"{kernel}: the tensors must be on one device, got {sorted(map(str, devices))}")
    if warps:
        addresses = [value.data_ptr() if isinstance(value, torch.Tensor) else value for value in values]
        blocks = math.ceil(warps / WARPS)
        queue_on_gpu(kernel, devices.pop(), blocks, addresses)


def queue_on_gpu(kernel: str, device: torch.device, blocks: int, parameters: list[int | np.int32]) -> None:
    """The launch itself. `cuda.core` passes a Python integer as an address, and a NumPy one at its own width."""
    if device.type != "cuda":
        raise ValueError(f"{kernel}: the tensors must be on a GPU, got {device}")
    from cuda import core

    with torch.cuda.device(device):
        core.Device(device.index).set_current()  # a new thread has no context
        stream = core.Stream.from_handle(torch.cuda.current_stream(device).cuda_stream)
        core.launch(stream, core.LaunchConfig(grid=blocks, block=THREADS), _loaded(kernel, device), *parameters)


@cache
def compiled(capability: tuple[int, int]) -> Any:
    """Compile all the kernels, which needs no GPU.

    Args:
        capability: The GPU's compute capability, such as (9, 0) for an H100.

    Returns:
        A `cuda.core.ObjectCode`.
    """
    from cuda import core

    major, minor = capability
    source = "".join(f'#include "{file}"\n' for file in sorted(set(KERNELS.values())))
    options = core.ProgramOptions(arch=f"sm_{major}{minor}", std="c++17", include_path=str(SOURCE_FOLDER))
    return core.Program(source, "c++", options).compile("cubin")


@cache
def _loaded(kernel: str, device: torch.device) -> Any:
    return compiled(torch.cuda.get_device_capability(device)).get_kernel(kernel)


def _checked(argument: Input, title: str) -> torch.Tensor:
    tensor = argument.tensor
    if tensor.dtype != argument.dtype or tensor.shape != argument.shape:
        wanted = f"{argument.dtype} {argument.shape}"
        raise ValueError(f"{title} must be {wanted}, got {tensor.dtype} {tuple(tensor.shape)}")
    if tensor.is_contiguous() and tensor.data_ptr() % ALIGNMENT == 0:
        return tensor
    if isinstance(argument, Output):
        raise ValueError(f"{title} must be contiguous, and aligned to {ALIGNMENT} bytes")
    return tensor.clone(memory_format=torch.contiguous_format)
