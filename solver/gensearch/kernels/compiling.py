"""How the CPU kernels are compiled."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from gensearch.kernels.kernel_cache import KernelFiles

Function = TypeVar("Function", bound=Callable[..., Any])
# No kernel is called through a C pointer, so the wrapper for that would only slow the first run.
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def cpu_kernel(function: Function) -> Function:
    """Decorate a function so that numba compiles it at its first call, and keeps the result on the disk.

    A kernel runs on one thread and releases the GIL, so that our own threads can fill the cores. numba's parallel mode
    is not used, because its threading layer aborts when two threads enter it.
    """
    kernel = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so every process compiles for itself.
        kernel._cache = _CheckedCache(function)
    return kernel


def on_first_compilation(notify: Callable[[], None]) -> AbstractContextManager[object]:
    """Watch for a kernel that is not on the disk yet, in any thread, for the length of a `with` block.

    Args:
        notify: Called at most once, just before the first such kernel is compiled.
    """
    watching: AbstractContextManager[object] = event.install_listener("numba:compile", _FirstCompilation(notify))
    return watching


class _FirstCompilation(event.Listener):
    """numba compiles under a global lock, so two threads cannot both be the first."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify
        self._has_notified = False

    def on_start(self, compilation: object) -> None:
        if not self._has_notified:
            self._has_notified = True
            self._notify()

    def on_end(self, compilation: object) -> None:
        """numba requires this method."""


class _CheckedCache(FunctionCache):
    """numba's cache of a function, with our files in place of its own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = KernelFiles(function, OPTIONS)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk must not fail a search.
            super().save_overload(signature, compiled)
