"""Banks in memory and on the disk. Only those who want the same bank wait for its drawing."""

import io
import threading
import time
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from filelock import FileLock, Timeout

from gensearch.warm_start.bank import BLOCK, Bank
from gensearch.warm_start.sketches import SKETCH_SIZE, sketch
from gensearch_core.interruptions import holding, wait_until
from gensearch_core.storage import atomic_file, cache_folder

Outlines = Callable[[torch.Tensor], torch.Tensor]  # (1, n, genes) latents to bit planes

VERSION = 2  # of the cached files: raise it when the generator's arithmetic or the sketches change
CACHE_BYTES = 1_500_000_000  # a server's clients choose the settings, and each choice has a bank of its own
BANKS_IN_MEMORY = 4
BUILDING_SECONDS = 120
CHECKSUM_BYTES = 4

_listing = threading.Lock()
_banks: OrderedDict[Hashable, Bank] = OrderedDict()
_builders: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()


class BankRecipe(NamedTuple):
    """All that tells one bank from another."""

    identity: str  # of the prior
    canny: tuple[int, int]
    size: int
    genes: int
    class_genes: int
    is_stored: bool  # whether it may be kept on the disk

    @property
    def path(self) -> Path | None:
        """Every device draws the same images, so all share the file."""
        name = f"bank{VERSION}-{self.identity}-{self.canny[0]}-{self.canny[1]}-{self.size}.npy"
        return cache_folder() / name if self.is_stored else None


def bank_for(recipe: BankRecipe, device: torch.device, latents: Callable[[], torch.Tensor], outlines: Outlines) -> Bank:
    """The bank from memory, or else from its file, or else newly drawn from `latents` by `outlines`."""
    key = (recipe, device)
    with _listing:
        if key in _banks:
            _banks.move_to_end(key)
            return _banks[key]
        builder = _builders.setdefault(key, threading.Lock())
    with holding(builder):
        bank = _banks.get(key) or _built(recipe, device, latents(), outlines)
        with _listing:
            _banks[key] = bank
            for old in [old for old, each in _banks.items() if not each.is_pinned][:-BANKS_IN_MEMORY]:
                del _banks[old]
    return bank


def _built(recipe: BankRecipe, device: torch.device, latents: torch.Tensor, outlines: Outlines) -> Bank:
    path = recipe.path
    with _one_builder(path) if path else nullcontext():
        sketches = _cached(path, recipe.size) if path else None
        if sketches is None:
            sketches = np.empty((SKETCH_SIZE, recipe.size), np.uint8)
            for start in range(0, recipe.size, BLOCK):
                planes = outlines(latents[None, start : start + BLOCK].to(device))
                sketches[:, start : start + BLOCK] = sketch(planes[0].cpu().numpy()).T
            if path:
                _store(path, sketches)
    return Bank(latents, sketches, recipe.class_genes, device)


@contextmanager
def _one_builder(path: Path) -> Iterator[None]:
    """Workers that start together wait for one of them to draw a bank, unless it takes so long that it may be stuck."""
    lock = FileLock(path.with_suffix(".lock"), timeout=0)
    give_up_at = time.monotonic() + BUILDING_SECONDS

    def is_our_turn() -> bool:
        try:
            return bool(lock.acquire())
        except Timeout:
            return time.monotonic() > give_up_at

    try:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            wait_until(is_our_turn)
        yield
    finally:
        lock.release()


def _cached(path: Path, size: int) -> np.ndarray | None:
    """Read and not mapped, so that damage after the check cannot reach a search."""
    header = _header(size)
    sketches = np.empty((SKETCH_SIZE, size), np.uint8)
    with suppress(OSError), path.open("rb") as file:
        is_whole = file.read(len(header)) == header and file.readinto(sketches.data) == sketches.nbytes
        if is_whole and file.read(CHECKSUM_BYTES) == _checksum(path, sketches):
            return sketches
    return None


def _store(path: Path, sketches: np.ndarray) -> None:
    """A .npy file, and after it a checksum. A cache that cannot be written costs only time."""
    with suppress(OSError), FileLock(path.with_name("banks.lock"), timeout=5):
        _make_room(path.parent, sketches.nbytes)
        with atomic_file(path) as file:
            file.writelines([_header(sketches.shape[1]), sketches.data, _checksum(path, sketches)])


def _header(size: int) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (SKETCH_SIZE, size)})
    return file.getvalue()


def _checksum(path: Path, sketches: np.ndarray) -> bytes:
    """With the name, so that one bank cannot pass for another."""
    return zlib.crc32(sketches.data, zlib.crc32(path.name.encode())).to_bytes(CHECKSUM_BYTES)


def _make_room(folder: Path, needed: int) -> None:
    """The oldest banks go first."""
    for path in sorted(folder.glob("bank*.npy"), key=lambda each: each.stat().st_mtime_ns, reverse=True):
        needed += path.stat().st_size
        if needed > CACHE_BYTES:
            path.unlink()
            path.with_suffix(".lock").unlink(missing_ok=True)
