"""Compiles the Triton generator for a GPU that is not there, by Triton's own launch path up to the launch."""

from types import SimpleNamespace

import torch
from triton.backends.compiler import GPUTarget
from triton.runtime import driver

from gensearch.kernels.networks import triton_generator, triton_kernels
from tests.solver.cases import CPU


class Compiling:
    """Stands where a kernel does."""

    def __init__(self, kernel, compiled):
        self.kernel = kernel
        self.compiled = compiled

    def __getitem__(self, grid):
        return lambda *arguments, **options: self.compiled.append(self.kernel.warmup(*arguments, grid=grid, **options))


def compiled_kernels(generator, capability, monkeypatch):
    """One for each layer."""
    major, minor = capability
    absent_gpu = SimpleNamespace(
        get_current_device=lambda: capability,  # Triton keeps its kernels under this key
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 10 * major + minor, 32),
    )
    compiled = []
    with monkeypatch.context() as patch:
        patch.setattr(driver, "_active", absent_gpu)
        for name in "first_layer", "enlarging_layer":
            patch.setattr(triton_kernels, name, Compiling(getattr(triton_kernels, name), compiled))
        triton_generator.TritonGenerator(generator, CPU)(torch.zeros((2, generator.genes)))
    return compiled
