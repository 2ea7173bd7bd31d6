"""Compile a tile for the processor that numba's environment names, and print its assembly. `run` checks it too."""

import sys

import numba
import numpy as np

from gensearch.kernels.networks.byte_tile import COLUMNS, IMAGES, QUAD, sum_tile

random = np.random.default_rng(0)
quads = 5
inputs = random.choice(np.int8([0, 3, 127]), (IMAGES, quads * QUAD))
weights = random.choice(np.int8([-127, 5, 127]), (quads, COLUMNS, QUAD))
sums = np.zeros((IMAGES, COLUMNS), np.int32)
arguments = inputs.view(np.int32), weights.view(np.int32).reshape(1, quads, COLUMNS), np.zeros((1, 2), np.int64), sums


@numba.njit(tuple(map(numba.typeof, arguments)))
def tile(inputs, weights, taps, sums):
    sum_tile(inputs, weights, taps, sums, 0, 1, 0, 0, 0)


print(tile.inspect_asm(tile.signatures[0]))
if "run" in sys.argv:
    tile(*arguments)
    np.testing.assert_array_equal(sums, inputs.astype(int) @ weights.transpose(0, 2, 1).reshape(-1, COLUMNS))
