"""Safetensors files with a checksum, which also covers what they were made for, so one cannot pass for another."""

import hashlib
from pathlib import Path

import safetensors.torch
import torch

from gensearch_core.checksums import CHECKSUM
from gensearch_core.errors import DamagedFileError
from gensearch_core.storage import write_atomically

Tensors = dict[str, torch.Tensor]


def write_tensors(path: Path, tensors: Tensors, purpose: str) -> None:
    """Write tensors atomically. `purpose` is any text, and must be given again to read them."""
    tensors = {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}
    checksum = torch.tensor(_checksum(tensors, purpose), dtype=torch.uint8)
    write_atomically(path, safetensors.torch.save(tensors | {CHECKSUM: checksum}))


def read_tensors(path: Path, purpose: str, needs_checksum: bool = True) -> Tensors:
    """Read the tensors that `write_tensors` wrote.

    Args:
        path: The file.
        purpose: The text that they were written with.
        needs_checksum: With False, a file that has no checksum is accepted too.

    Raises:
        DamagedFileError: The file is damaged, or was written for another purpose.
    """
    try:
        tensors = safetensors.torch.load(path.read_bytes())
    except (KeyError, RuntimeError, ValueError, safetensors.SafetensorError):
        raise DamagedFileError(f"{path}: is damaged") from None
    stated = tensors.pop(CHECKSUM, None)
    is_sound = not needs_checksum if stated is None else stated.tolist() == _checksum(tensors, purpose)
    if not is_sound:
        raise DamagedFileError(f"{path}: is damaged")
    return tensors


def _checksum(tensors: Tensors, purpose: str) -> list[int]:
    digest = hashlib.sha256(purpose.encode())
    for key, tensor in sorted(tensors.items()):
        digest.update(repr((key, str(tensor.dtype), tuple(tensor.shape))).encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return list(digest.digest())
