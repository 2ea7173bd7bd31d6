"""Exact products of 8-bit matrices, by the BLAS in torch's wheel, which is Accelerate on a Mac."""

from collections.abc import Callable

import numpy as np
import torch

from gensearch.kernels.networks.integer_layers import LARGEST

Product = Callable[[np.ndarray], np.ndarray]  # int8 rows, times a fixed int8 matrix, as whole numbers of any type


def exact_type(depth: int) -> torch.dtype:
    """A type in which sums of this many 8-bit products are exact in any order.

    float32 holds every whole number up to 2 ** 24, which is enough to a depth of 1,040.
    """
    return torch.float32 if depth * LARGEST**2 <= 2**24 else torch.float64


def fastest_product(matrix: np.ndarray) -> Product:
    """Make a function that multiplies int8 rows by this int8 (depth, columns) matrix, exactly."""
    dtype = exact_type(len(matrix))
    right = torch.from_numpy(matrix).to(dtype)
    return lambda left: (torch.from_numpy(left).to(dtype) @ right).numpy()
