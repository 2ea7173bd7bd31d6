"""Keeps the compiled CPU kernels on the disk.

numba's own cache lacks two things. Its files have no checksum, so damaged machine code would be loaded and run. And it
hashes only the kernel's own source file, so a kernel goes stale when a function or constant from another file changes.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl
from numba.core.serialize import dumps

FORMAT = 1
CHECKSUM_SIZE = hashlib.sha256().digest_size
LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


class KernelFiles:
    """One file for each key of one kernel. A file that is damaged, stale or half written counts as missing.

    It stands in for numba's `IndexDataCacheFile`. A key is numba's, and names the argument types and the processor.
    """

    def __init__(self, function: Callable[..., Any], options: object) -> None:
        self._function = function
        self._options = options
        self._stem: Path | None = None
        with suppress(RuntimeError):  # No folder is writable, so every process compiles for itself.
            place = CompileResultCacheImpl(function)
            self._stem = Path(place.locator.get_cache_path(), place.filename_base)

    def load(self, key: object) -> Any:
        """The compiled kernel that was saved under this key, or None."""
        with suppress(OSError):
            content = self._path(key).read_bytes()
            checksum = content[:CHECKSUM_SIZE]
            payload = content[CHECKSUM_SIZE:]
            if checksum == self._checksum(key, payload):
                return pickle.loads(payload)
        return None

    def save(self, key: object, value: object) -> None:
        """Keep a compiled kernel, if the disk allows."""
        payload = dumps(value)
        with suppress(OSError):
            self._path(key).write_bytes(self._checksum(key, payload) + payload)

    def _path(self, key: object) -> Path:
        if self._stem is None:
            raise FileNotFoundError
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}.nbc")

    def _checksum(self, key: object, payload: bytes) -> bytes:
        return hashlib.sha256(self._recipe + repr(key).encode() + payload).digest()

    @cached_property
    def _recipe(self) -> bytes:
        """A hash of all that the machine code depends on.

        It is not worked out at import, since a kernel may use what its file defines further down.
        """
        parts = FORMAT, numba.__version__, np.__version__, self._options, *_ingredients(self._function, set())
        return hashlib.sha256(repr(parts).encode()).digest()


def _ingredients(value: Any, seen: set[FunctionType]) -> Iterator[object]:
    """What numba compiles in: constants by their values, and our functions with all that they name."""
    if callable(value):
        value = inspect.unwrap(value)  # A kernel or an intrinsic wraps a plain function.
    if isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, Number | np.generic | np.dtype | numba.types.Type | type | str | bytes | None):
        yield value
    elif isinstance(value, tuple | list):
        yield len(value)
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, FunctionType) and _is_ours(value.__module__) and value not in seen:
        seen.add(value)
        with suppress(OSError):  # The whole file counts too, since it may overload operators.
            yield hashlib.sha256(Path(value.__code__.co_filename).read_bytes()).digest()
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        named = list(_named(sorted(_names(value.__code__)), value.__globals__))
        yield from _ingredients((value.__code__, value.__defaults__, cells, named), seen)


def _names(code: CodeType) -> set[str]:
    """The global names and attributes that some code uses, with those of the functions inside it."""
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _named(names: list[str], namespace: dict[str, Any], within: tuple[ModuleType, ...] = ()) -> Iterator[Any]:
    """The values of these names in a namespace, and in any of our modules that they lead to."""
    for value in (namespace[name] for name in names if name in namespace):
        if not isinstance(value, ModuleType):
            yield value
        elif _is_ours(value.__name__) and value not in within:
            yield from _named(names, vars(value), (*within, value))


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] not in LIBRARIES
