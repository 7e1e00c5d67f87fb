"""The matrix product, and the other parts that the kernels are made of."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparring.nn.kernels.compiling import compiled
from sparring.nn.kernels.vectors import FLOATS, WIDTH, llvm_call, spread

SECONDS_PER_MULTIPLY = 3e-11

ADD, SET, GATE, BIAS, RELU = range(5)
"""What `product` makes of P = A B. In turn: C + P; P; P where `extra`, which lies as C does, is
positive; P plus a number of `extra` for each row; and the same through a ReLU."""

_HEIGHTS = (6, 4, 1)
"""Rows in a block. Six rows of sums, with their two factors, fill the sixteen registers of AVX2."""
_WORD, _ZEROS = ir.IntType(64), FLOATS(None)


@intrinsic
def product(_: Any, c: Any, a: Any, b: Any, extra: Any, shape: Any, steps: Any, mode: Any) -> Any:
    """For flat arrays. `shape` is (rows, depth, columns), and columns go up to a whole WIDTH.

    `steps` are those from row to row of A, from column to column of A, and from row to row of both
    B and C.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = zip(signature.args[:4], arguments, strict=False)
        starts = [context.make_array(kind)(context, builder, x).data for kind, x in arrays]
        sizes = [size for three in arguments[4:6] for size in cgutils.unpack_tuple(builder, three)]
        builder.call(_product_in(builder.module), [*starts, *sizes, arguments[6]])

    three = types.UniTuple(types.intp, 3)
    return types.void(c, a, b, extra, three, three, types.intp), generate


def _product_in(module: Any) -> Any:
    """Written as LLVM's own code, which compiles in a fraction of the time that Python would."""
    kind = ir.FunctionType(ir.VoidType(), [ir.FloatType().as_pointer()] * 4 + [_WORD] * 7)
    function = cgutils.get_or_insert_function(module, kind, "sparring_product")
    if not function.is_declaration:
        return function
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    rows, columns = function.args[4], function.args[6]
    with cgutils.for_range_slice(builder, _WORD(0), columns, _WORD(WIDTH)) as (column, _):
        done = _WORD(0)
        for height in _HEIGHTS:
            left = builder.sub(rows, done)
            end = builder.sub(rows, builder.urem(left, _WORD(height)))
            with cgutils.for_range_slice(builder, done, end, _WORD(height)) as (row, _):
                _block(builder, [builder.add(row, _WORD(i)) for i in range(height)], column)
            done = end
    builder.ret_void()
    return function


def _block(builder: Any, rows: list[Any], column: Any) -> None:
    """Some rows of WIDTH columns of C, whose sums stay in registers."""
    c, a, b, extra, _, depth, _, a_row, a_column, stride, mode = builder.function.args

    def vector(array: Any, row: Any) -> Any:
        place = builder.gep(array, [builder.add(builder.mul(row, stride), column)])
        return builder.bitcast(place, FLOATS.as_pointer())

    def number(array: Any, index: Any) -> Any:
        return spread(builder, builder.load(builder.gep(array, [index])))

    def when(sign: str, kind: int) -> Any:
        return builder.if_then(builder.icmp_signed(sign, mode, _WORD(kind)))

    sums = [(row, cgutils.alloca_once_value(builder, _ZEROS)) for row in rows]
    with when("==", ADD):
        for row, total in sums:
            builder.store(builder.load(vector(c, row), align=4), total)
    with when(">=", BIAS):
        for row, total in sums:
            builder.store(number(extra, row), total)
    firsts = [_in_register(builder, builder.gep(a, [builder.mul(row, a_row)])) for row in rows]
    with cgutils.for_range(builder, depth) as loop:
        right, along = (
            builder.load(vector(b, loop.index), align=4),
            builder.mul(loop.index, a_column),
        )
        for first, (_, total) in zip(firsts, sums, strict=True):
            factors = number(first, along), right
            builder.store(llvm_call(builder, "fmuladd", *factors, builder.load(total)), total)
    with when("==", RELU):
        for _, total in sums:
            value = builder.load(total)  # A NaN stays.
            builder.store(
                builder.select(builder.fcmp_ordered("<", value, _ZEROS), _ZEROS, value), total
            )
    with when("==", GATE):
        for row, total in sums:
            is_open = builder.fcmp_ordered(">", builder.load(vector(extra, row), align=4), _ZEROS)
            builder.store(builder.select(is_open, builder.load(total), _ZEROS), total)
    for row, total in sums:
        builder.store(builder.load(total), vector(c, row), align=4)


def _in_register(builder: Any, pointer: Any) -> Any:
    """Hides where it came from. Otherwise LLVM finds each row from the last, anew at every step."""
    return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0", [pointer], False)


@compiled
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, to nine terms. It is within 1e-5, and it vectorises."""
    f, limit = np.float32, np.float32(6.3)
    x = limit if x > limit else -limit if x < -limit else x
    s = x * x
    above = f(34459425) + s * (f(4729725) + s * (f(135135) + s * (f(990) + s)))
    below = f(34459425) + s * (f(16216200) + s * (f(945945) + s * (f(13860) + s * f(45))))
    return x * above / below
