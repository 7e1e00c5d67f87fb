"""A vector of float32 for Numba, so that a kernel can keep its sums in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from sparring.engine.target import target_has

WIDTH = 32 if target_has("avx512f") else 16
"""Two of an x86 processor's widest registers, or four of ARM's."""

BLOCK = 8

_IR = ir.VectorType(ir.FloatType(), WIDTH)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{WIDTH}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _IR)


_VECTOR = _Vector()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + WIDTH] of a flat array. Nothing checks the bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _IR.as_pointer()), align=4)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _IR.as_pointer()), align=4)

    return types.void(array, types.intp, _VECTOR), generate


@intrinsic
def multiply_add(_: Any, array: Any, index: Any, vector: Any, total: Any) -> Any:
    """total + array[index] * vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = builder.load(_address(context, builder, signature, arguments))
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
        first = builder.insert_element(ir.Constant(_IR, None), number, ir.IntType(32)(0))
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_IR, [_IR] * 3), f"llvm.fmuladd.v{WIDTH}f32"
        )
        return builder.call(function, [builder.shuffle_vector(first, first, lanes), *arguments[2:]])

    return _VECTOR(array, types.intp, _VECTOR, _VECTOR), generate


@intrinsic
def turn_block(
    _: Any, source: Any, start: Any, stride: Any, target: Any, at: Any, step: Any
) -> Any:
    """Transposes BLOCK rows of BLOCK numbers, which lie `stride` apart, into rows `step` apart."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = ir.VectorType(ir.FloatType(), BLOCK).as_pointer()

        def rows_of(place: int) -> list[Any]:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            first, apart = arguments[place + 1 : place + 3]
            starts = [builder.add(first, builder.mul(apart, apart.type(i))) for i in range(BLOCK)]
            return [builder.bitcast(builder.gep(array.data, [start]), row) for start in starts]

        half, lanes = BLOCK // 2, ir.VectorType(ir.IntType(32), BLOCK)
        zips = [lanes([at + i // 2 + i % 2 * BLOCK for i in range(BLOCK)]) for at in (0, half)]
        rows = [builder.load(address, align=4) for address in rows_of(0)]
        for _ in range(half.bit_length()):  # A perfect shuffle, log2(BLOCK) times, is a transpose.
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, picks) for a, b in pairs for picks in zips]
        for address, turned in zip(rows_of(3), rows, strict=True):
            builder.store(turned, address, align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate
