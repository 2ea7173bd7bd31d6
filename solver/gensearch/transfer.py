"""Brings several tensors to the host in one copy, since the host waits for the GPU at every copy."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch


class Packed(NamedTuple):
    """Tensors that have a row for each search, side by side as bytes."""

    rows: torch.Tensor  # uint8 (searches, bytes)
    layout: np.dtype  # of one row: a record with a field for each tensor

    def to_host(self) -> list[np.ndarray]:
        """The tensors as arrays, in the order in which they were packed."""
        records = self.rows.cpu().numpy().view(self.layout)[:, 0]
        return [np.array(records[name]) for name in self.layout.names or ()]


def pack(*tensors: torch.Tensor) -> Packed:
    """Join tensors of any types, whose first axes are equally long, on their device."""
    layout = np.dtype([("", _numpy_type(tensor.dtype), tuple(tensor.shape[1:])) for tensor in tensors])
    # `view` needs a stride of 1 even on an axis of one number, where `contiguous` does not promise it.
    flat = (tensor.clone(memory_format=torch.contiguous_format).view(-1) for tensor in tensors)
    rows = [numbers.view(torch.uint8).view(len(tensors[0]), -1) for numbers in flat]
    return Packed(torch.cat(rows, 1), layout)


@cache
def _numpy_type(dtype: torch.dtype) -> np.dtype:
    return np.dtype(str(dtype).removeprefix("torch."))
