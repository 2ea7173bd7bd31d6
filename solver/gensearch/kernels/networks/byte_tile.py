"""Sums of products of bytes in x86's vector registers, for several images at once.

Inputs run from 0 to 127 and weights from -127 to 127, so the 16 bits in which `pmaddubsw` adds two products never
saturate. LLVM does not find these instructions in a plain loop, so they are named here.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
IS_SUPPORTED = "+avx2" in _FEATURES
_BITS = 512 if "+avx512bw" in _FEATURES else 256
_HAS_VNNI = ("+avx512vnni" if _BITS == 512 else "+avxvnni") in _FEATURES
_LANES = _BITS // 32
_BYTES = ir.VectorType(ir.IntType(8), _BITS // 8)
_PAIRS = ir.VectorType(ir.IntType(16), _BITS // 16)
_SUMS = ir.VectorType(ir.IntType(32), _LANES)

QUAD = 4  # bytes that are multiplied and added into one sum at a time
# A tile's sums fill half of the vector registers.
IMAGES = _LANES // 2  # in a tile
COLUMNS = 2 * _LANES  # in a tile


@intrinsic
def sum_tile(
    _: Any, inputs: Any, weights: Any, taps: Any, sums: Any, first: Any, end: Any, start: Any, row: Any, column: Any
) -> Any:
    """Fill the IMAGES x COLUMNS of `sums` that start at `row` and `column`, from the same rows of `inputs`.

    A quad of bytes is one int32 here. `weights` is (blocks, quads, COLUMNS). Each of `taps[first:end]` names the first
    quad of an input pixel, and the block, counted from `start`, that multiplies it. Bounds are not checked.
    """
    return types.void(inputs, weights, taps, sums, *[types.intp] * 5), _emit_tile


def _emit_tile(context: Any, builder: Any, signature: Any, values: Any) -> None:
    """Write the LLVM instructions of `sum_tile`. A row of the tile is two vectors, which are called its halves."""
    inputs, weights, taps, sums = (context.make_array(signature.args[n])(context, builder, values[n]) for n in range(4))
    first_tap, end_tap, start, row, column = values[4:]
    index = start.type
    rows = [builder.add(row, index(image)) for image in range(IMAGES)]
    halves = (index(0), index(_LANES))

    def address(array: Any, *indices: Any) -> Any:
        shape, strides = (cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides))
        return cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "C", indices)

    def vector_at(array: Any, *indices: Any) -> Any:
        return builder.bitcast(address(array, *indices), _SUMS.as_pointer())

    # Add up the products of every tap in registers.
    totals = [[cgutils.alloca_once_value(builder, _SUMS(None)) for _ in halves] for _ in rows]
    with cgutils.for_range_slice(builder, first_tap, end_tap, index(1)) as (tap, _):
        pixel, block = (builder.load(address(taps, tap, index(n))) for n in (0, 1))
        with cgutils.for_range(builder, builder.extract_value(weights.shape, 1)) as quad:
            at = builder.add(start, block), quad.index
            factors = [builder.load(vector_at(weights, *at, half), align=4, typ=_SUMS) for half in halves]
            for line, line_totals in zip(rows, totals, strict=True):
                input_quad = builder.load(address(inputs, line, builder.add(pixel, quad.index)))
                repeated = _repeated(builder, input_quad)
                for total, factor in zip(line_totals, factors, strict=True):
                    builder.store(_add_products(builder, builder.load(total), repeated, factor), total)

    # Store the totals.
    for line, line_totals in zip(rows, totals, strict=True):
        for half, total in zip(halves, line_totals, strict=True):
            builder.store(builder.load(total), vector_at(sums, line, builder.add(column, half)), align=4)


def _repeated(builder: Any, quad: Any) -> Any:
    """A vector with this quad in every lane."""
    first = builder.insert_element(_SUMS(None), quad, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _SUMS(None))


def _add_products(builder: Any, total: Any, inputs: Any, weights: Any) -> Any:
    """Add to each lane of `total` the four products of that lane's bytes."""

    def call(name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), arguments)

    if _HAS_VNNI:
        return call(f"avx512.vpdpbusd.{_BITS}", _SUMS, total, inputs, weights)
    bytewise = "avx512.pmaddubs.w.512" if _BITS == 512 else "avx2.pmadd.ub.sw"
    pairwise = "avx512.pmaddw.d.512" if _BITS == 512 else "avx2.pmadd.wd"
    pairs = call(bytewise, _PAIRS, builder.bitcast(inputs, _BYTES), builder.bitcast(weights, _BYTES))
    return builder.add(total, call(pairwise, _SUMS, pairs, _PAIRS([1] * _PAIRS.count)))
