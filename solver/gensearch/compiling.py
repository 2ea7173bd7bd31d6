"""How the CPU kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def cpu_kernel(function: Function) -> Function:
    """Serial and free of the GIL: numba's own threading layer aborts when two threads use it, and ours does not."""
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, so every process compiles for itself
        kernel.enable_caching()
    return kernel
