"""Which hardware there is, and which of it a search uses."""

import os
import platform
import re
from contextlib import closing
from functools import cache

import cv2
import numba
import numpy as np
import torch

from gensearch.kernels.breeding import breeder_for
from gensearch.kernels.networks.choosing import generator_for
from gensearch.kernels.outlines.choosing import kernels_for
from gensearch.trial_process import TrialProcess, first_line
from gensearch_core.errors import GenSearchError, InputError
from gensearch_models.model import load_model

_OUT_OF_MEMORY = re.compile(r"out.of.memory|alloc_failed|can't allocate memory|not enough memory", re.IGNORECASE)
_faults: dict[str, str | None] = {}  # for each GPU that this process has tried: why it failed, or None


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpu_count() -> int:
    """How many GPUs work, counting from the first. Another process tries them, so this one holds no memory on any."""
    return _survey()[0]


def why_gpus_are_unused() -> str | None:
    """Why `gpu_count` leaves out some of the GPUs that torch finds, or None if it leaves out none."""
    return _survey()[1]


def choose_device(name: str) -> torch.device:
    """Choose the device for a search. A GPU is taken only once the kernels have given right answers on it.

    Args:
        name: "cpu", "cuda", "cuda:N", or "auto" for the first GPU that works and otherwise the CPU.

    Raises:
        InputError: The name is unknown, or it asks for a GPU and none works.
    """
    if name == "cpu":
        return torch.device("cpu")
    gpus = visible_gpus()
    is_known = name in ("auto", "cuda", *gpus)
    lacks_any_gpu = not gpus and str(name).startswith("cuda")  # The last error below explains this case better.
    if not is_known and not lacks_any_gpu:
        raise InputError(f"device: must be one of {', '.join(['auto', 'cpu', 'cuda', *gpus])}, got {name!r:.40}")

    candidates = [name] if name in gpus else gpus
    for gpu in candidates:
        if not _fault(gpu):
            return torch.device(gpu)
    if name == "auto":
        return torch.device("cpu")
    cause = _fault(candidates[0]) if gpus else why_no_gpu_is_visible()
    raise InputError(f"device: {name} was asked for, but {cause}")


def describe(device: torch.device, cores: int) -> str:
    """The device in words for a user, such as "CPU, 2 cores", with the reason if a GPU failed its trial."""
    if device.type == "cuda":
        return f"GPU, {hardware_name(device)}"
    cause = next(filter(None, _faults.values()), None)
    return f"CPU, {cores} core{'s' * (cores > 1)}" + (f" (the GPU is idle: {cause})" if cause else "")


def visible_gpus() -> list[str]:
    """The names of the GPUs that torch finds, whether or not they work."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [f"cuda:{index}" for index in range(count)]


def why_no_gpu_is_visible() -> str:
    """The reason to give a user when `visible_gpus` is empty."""
    build = "" if torch.backends.cuda.is_built() else ", as it was built without CUDA"
    return f"torch finds no GPU{build}"


def try_gpu(device: torch.device) -> None:
    """Raise unless torch's convolutions and our kernels give right answers. torch itself only warns of an old GPU."""
    ones = torch.ones((1, 8, 3, 3), dtype=torch.float16, device=device)
    if torch.conv2d(ones, ones).item() != ones.numel():
        raise GenSearchError("torch gives a wrong convolution")
    kernels_for(device)
    breeder_for(device)
    generator_for(load_model("mnist").generator("conditional"), device)


def is_out_of_memory(error: Exception) -> bool:
    """Whether an error means that the CPU or a GPU ran out of memory.

    Only torch's own allocator has a class for it. CUDA's libraries and the CPU's allocator say so in words.
    """
    is_worded = isinstance(error, RuntimeError) and _OUT_OF_MEMORY.search(str(error))
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(is_worded)


def _fault(gpu: str) -> str | None:
    """Why a GPU does not work, or None if it does. Each is tried once, in this process."""
    if gpu not in _faults:
        try:
            try_gpu(torch.device(gpu))
        except Exception as error:
            _faults[gpu] = _failed(gpu, first_line(error))
        else:
            _faults[gpu] = None
    return _faults[gpu]


@cache
def _survey() -> tuple[int, str | None]:
    """Count the GPUs that work, and say why the next one does not.

    It stops at the first GPU that fails, because Ray hands out GPUs from the first.
    """
    gpus = visible_gpus()
    with closing(TrialProcess()) as process:
        for count, gpu in enumerate(gpus):
            if error := process.run(try_gpu, torch.device(gpu)).error:
                return count, _failed(gpu, error)
    return len(gpus), None


def _failed(gpu: str, error: str) -> str:
    return f"{gpu} failed its trial: {error.rstrip('.')}; run: gensearch doctor"


@cache
def hardware_name(device: torch.device) -> str:
    """The model of a GPU, or that of the processor with its vector instructions."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    name = str(capabilities.get("cpu_name") or platform.machine())
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


def library_versions() -> dict[str, str]:
    """The versions of the libraries that a search computes with, by name."""
    return {library.__name__: str(library.__version__) for library in (torch, numba, np, cv2)}


def use_one_thread() -> None:
    """Stop torch and OpenCV from spreading the calling thread's work over more threads.

    Float convolutions round differently on several threads, and our own threads already fill the cores.
    """
    torch.get_num_threads()  # torch sets up a new thread at its first call, which would undo the next line.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
