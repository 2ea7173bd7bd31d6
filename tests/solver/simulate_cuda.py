"""Runs the CUDA kernels in numba's simulator, which must be chosen before numba is imported."""

import torch

from gensearch.outlines import cuda
from tests.solver.cases import assert_twin_agrees, awkward_images, generated

assert cuda.SIMULATED
measured = assert_twin_agrees(cuda, torch.stack([generated("fashion", 1)[0], awkward_images()[2]]))
print("outline pixels:", *measured.lengths[..., 0].flatten().tolist())
