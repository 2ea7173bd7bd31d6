"""A numba type for 32 int16 values that are worked on at once.

numba widens scalar arithmetic to 64 bits, which defeats LLVM's vectoriser. These lanes are LLVM's own vectors, so they
become whatever the processor has (AVX-512, AVX2, NEON). A comparison gives a 32-bit mask, lane 0 the lowest bit.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 32
_VECTOR = ir.VectorType(ir.IntType(16), WIDTH)
_DOUBLED = ir.VectorType(ir.IntType(32), WIDTH)


class LanesType(types.Type):
    """The numba type of WIDTH int16 values in one vector."""

    def __init__(self) -> None:
        super().__init__(name="lanes")


lanes = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Leave lanes as they are, and repeat an integer in every lane."""
    if kind == lanes:
        return value
    empty = ir.Constant(_VECTOR, None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, types.int16), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_DOUBLED, None))


def _binary(emit: Callable[[Any, Any, Any], Any], result: Any = lanes) -> Any:
    """An operation on two lanes, either of which may be an integer that stands for itself in every lane."""

    def typer(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            operands = [_as_lanes(context, builder, value, kind) for value, kind in pairs]
            return emit(builder, *operands)

        return result(left, right), generate

    return intrinsic(typer)


def _define(symbol: Any, operation: Any) -> None:
    """Make an operator, such as `operator.add`, mean this operation when either side is lanes."""

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants the two signatures identical.
        return (lambda left, right: operation(left, right)) if lanes in (left, right) else None

    overload(symbol)(choose)


def _high_product(builder: Any, left: Any, right: Any) -> Any:
    product = builder.mul(builder.zext(left, _DOUBLED), builder.zext(right, _DOUBLED))
    return builder.trunc(builder.lshr(product, ir.Constant(_DOUBLED, [16] * WIDTH)), _VECTOR)


def _distance(builder: Any, left: Any, right: Any) -> Any:
    difference = builder.sub(left, right)
    negative = builder.icmp_signed("<", difference, ir.Constant(_VECTOR, None))
    return builder.select(negative, builder.sub(right, left), difference)


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.bitcast(builder.icmp_signed(">", left, right), ir.IntType(WIDTH))


_define(operator.add, _binary(ir.IRBuilder.add))
_define(operator.sub, _binary(ir.IRBuilder.sub))
_define(operator.mul, _binary(ir.IRBuilder.mul))
_define(operator.xor, _binary(ir.IRBuilder.xor))
_define(operator.rshift, _binary(ir.IRBuilder.ashr))
_define(operator.gt, _binary(_greater, types.uint32))
high_product = _binary(_high_product)  # (left * right) >> 16, of values that are not negative
distance = _binary(_distance)  # abs(left - right)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The lanes that start at `offset` in a flat int16 array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=2, typ=_VECTOR)

    return lanes(array, offset), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write lanes from `offset` on in a flat int16 array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_lanes(context, builder, values[2], signature.args[2])
        builder.store(vector, _address(context, builder, signature, values), align=2)

    return types.void(array, offset, value), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """How many bits of an integer are set."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])
