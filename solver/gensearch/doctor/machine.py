"""What the report says of the software and the hardware."""

import os
import platform
import re
import subprocess
from importlib.metadata import distributions
from typing import Any

import torch

from gensearch.devices import hardware_name, library_versions, usable_cores, visible_gpus, why_no_gpu_is_visible
from gensearch.doctor.privacy import anonymous
from gensearch_core import __version__

LIBRARIES = re.compile(r"(cuda-|nvidia-|numba|opencv-).*|grpcio|llvmlite|pygad|ray|scipy|transformers")
VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "CUDA_MODULE_LOADING",
    "NUMBA_CPU_NAME",
    "OMP_NUM_THREADS",
    "PYTORCH_CUDA_ALLOC_CONF",
)
DRIVER_SECONDS = 60  # how long nvidia-smi may take to answer
GPU_FACTS = "name", "driver_version", "compute_cap", "memory.total", "memory.used", "compute_mode"


def described_machine() -> dict[str, Any]:
    """The report's `machine`: versions, processor, GPUs and the variables that affect them, as plain JSON values."""
    names = ((str(each.name).lower().replace("_", "-"), each.version) for each in distributions())
    libraries = {name: version for name, version in sorted(names, key=str) if LIBRARIES.fullmatch(name)}
    return {
        "versions": {"gensearch": __version__, "python": platform.python_version(), **libraries, **library_versions()},
        "system": platform.platform(),
        "processor": hardware_name(torch.device("cpu")),
        "cores": usable_cores(),
        "gpus": _gpus_by_the_driver(),
        "torch_cuda": {"version": torch.version.cuda, "architectures": torch.cuda.get_arch_list()},
        "environment": {name: os.environ[name] for name in VARIABLES if name in os.environ},
        "why_no_gpu": None if visible_gpus() else why_no_gpu_is_visible(),
    }


def _gpus_by_the_driver() -> list[dict[str, str]]:
    """Ask the driver for its GPUs, since it also knows of those that torch cannot see."""
    command = ["nvidia-smi", f"--query-gpu={','.join(GPU_FACTS)}", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=DRIVER_SECONDS)
    except FileNotFoundError:
        return []
    except (OSError, subprocess.TimeoutExpired) as error:
        return [{"error": anonymous(str(error))}]
    if done.returncode:
        return [{"error": anonymous((done.stdout + done.stderr).strip())}]
    return [dict(zip(GPU_FACTS, line.split(", "), strict=False)) for line in done.stdout.splitlines()]
