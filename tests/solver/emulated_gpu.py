"""The GPU's real kernels on a CPU: the CUDA C sources behind the real checks of a launch, and Triton's interpreter."""

import ctypes
import subprocess
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from gensearch import Solver, batching
from gensearch.kernels.breeding import cuda as cuda_breeding
from gensearch.kernels.outlines import cuda
from gensearch.kernels.outlines.cuda import launching
from gensearch.methods import genetic
from gensearch.priors import images, networks
from gensearch_models.model import load_model
from tests.solver.cases import CPU

EMULATOR = Path(__file__).with_name("emulated_warps.cpp")
ADDRESS_BYTES = 8


@cache
def _library():
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "emulated_warps.so")
        options = ["-O1", "-std=c++17", "-ffp-contract=off", "-shared", "-fPIC", f"-I{launching.SOURCE_FOLDER}"]
        subprocess.run(["c++", *options, EMULATOR, "-o", built], check=True)
        return ctypes.PyDLL(built)  # it holds the GIL, since the emulator runs one warp at a time


def queue_on_emulator(kernel, device, blocks, parameters):
    """Stands in for `launching.queue_on_gpu`."""
    count = len(parameters)
    sizes = [each.nbytes if isinstance(each, np.generic) else ADDRESS_BYTES for each in parameters]
    launcher = getattr(_library(), f"launch_{kernel}")
    launcher.restype = ctypes.c_char_p
    values = (ctypes.c_longlong * count)(*parameters)
    fault = launcher(blocks, launching.THREADS, count, values, (ctypes.c_int * count)(*sizes))
    assert fault is None, f"{kernel}: {fault.decode()}"


# The rest needs a process that was started with TRITON_INTERPRET=1.


def interpreted_images(model, kind, latents):
    from gensearch.kernels.networks.triton_generator import TritonGenerator

    return TritonGenerator(load_model(model).generator(kind), CPU)(latents).numpy()


def emulated_searches(items, settings):
    """The solutions, and how often each kernel and the Triton generator were launched for them."""
    from gensearch.kernels.networks.triton_generator import TritonGenerator

    launches = Counter()

    def queue(kernel, *rest):
        launches[kernel] += 1
        queue_on_emulator(kernel, *rest)

    class CountedGenerator(TritonGenerator):
        def __call__(self, latents):
            launches["generator"] += 1
            return super().__call__(latents)

    # The tracer and the recogniser are float networks, which round differently in a GPU's blocks.
    gpu_batching = batching.BATCHING["cuda"]._replace(traced_dots=0, recognised=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launching, "queue_on_gpu", queue)
        patch.setattr(images, "kernels_for", lambda device: cuda)
        patch.setattr(genetic, "breeder_for", lambda device: cuda_breeding)
        patch.setattr(networks, "generator_for", CountedGenerator)
        patch.setitem(batching.BATCHING, "cpu", gpu_batching)
        return list(Solver("cpu", cores=1).solve_set(items, **settings)), launches
