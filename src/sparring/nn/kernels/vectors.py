"""A vector of float32 for Numba, so that a kernel says outright what runs in parallel lanes.

Vectors mix with numbers in arithmetic and in comparisons, and a comparison gives ones and zeros.
Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sparring.engine.target import target_has

WIDTH = 32 if target_has("avx512f") else 16
"""Two of an x86 processor's widest registers, or four of ARM's."""

BLOCK = WIDTH // 2
EXPONENT_LIMIT = 60.0
"""`exp` is exactly 0 below minus this, far above the subnormal numbers that slow a processor."""

FLOATS, _INTEGERS = (ir.VectorType(kind, WIDTH) for kind in (ir.FloatType(), ir.IntType(32)))


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{WIDTH}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, FLOATS)


_VECTOR = _Vector()


def spread(builder: Any, number: Any) -> Any:
    """The same float32 in every lane."""
    first = builder.insert_element(FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def llvm_call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(FLOATS, [FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, vectors)


def _lanes(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    return [
        value if kind == _VECTOR else spread(builder, context.cast(builder, value, kind, _FLOAT))
        for kind, value in zip(kinds, values, strict=True)
    ]


_FLOAT = types.float32


def _all(number: float, kind: Any = FLOATS) -> Any:
    return kind([number] * WIDTH)


def _overload(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    """Lets a function of two take a vector for either."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *_lanes(context, builder, signature.args, arguments))

    type_callable(function)(lambda _: lambda a, b: _VECTOR if _VECTOR in (a, b) else None)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(generate)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), FLOATS)


for _name, _build in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _overload(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _build))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _overload(getattr(operator, _name), _comparison(_sign))


def _lanewise(build: Callable[..., Any]) -> Any:
    """From `build(builder, *vectors)`, a function that kernels call with vectors or numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *_lanes(context, builder, signature.args, arguments))

    typers = {
        1: lambda _, a: (_VECTOR(a), generate),
        2: lambda _, a, b: (_VECTOR(a, b), generate),
        3: lambda _, a, b, c: (_VECTOR(a, b, c), generate),
    }
    return intrinsic(typers[build.__code__.co_argcount - 1])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    """A NaN in `a` stays."""
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), b, a)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """From the constant term up."""
    total = _all(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = llvm_call(builder, "fmuladd", total, x, _all(coefficient))
    return total


def _exp(builder: Any, given: Any) -> Any:
    """2^n * exp(r), with n whole and r within half of log 2, where Taylor's series is short."""
    x = _smaller(builder, _larger(builder, given, _all(-EXPONENT_LIMIT)), _all(EXPONENT_LIMIT))
    n = llvm_call(builder, "floor", _polynomial(builder, x, [0.5, 1 / math.log(2)]))
    r = llvm_call(builder, "fmuladd", n, _all(-math.log(2)), x)
    series = _polynomial(builder, r, [1 / math.factorial(k) for k in range(7)])
    biased = builder.fptosi(_larger(builder, _all(0), builder.fadd(n, _all(127))), _INTEGERS)
    power = builder.bitcast(builder.shl(biased, _all(23, _INTEGERS)), FLOATS)
    vanishes = builder.fcmp_ordered("<", given, _all(-EXPONENT_LIMIT))
    return builder.select(vanishes, _all(0), builder.fmul(series, power))


def _log(builder: Any, x: Any) -> Any:
    """Of x = 2^n * m > 0, with m near 1: n log 2 + 2 artanh((m - 1) / (m + 1))."""
    bits, root_of_half = builder.bitcast(x, _INTEGERS), _all(0x3F3504F3, _INTEGERS)
    n = builder.ashr(builder.sub(bits, root_of_half), _all(23, _INTEGERS))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, _all(23, _INTEGERS))), FLOATS)
    z = builder.fdiv(builder.fsub(m, _all(1)), builder.fadd(m, _all(1)))
    series = _polynomial(builder, builder.fmul(z, z), [2 / (2 * k + 1) for k in range(5)])
    whole = builder.fmul(builder.sitofp(n, FLOATS), _all(math.log(2)))
    return llvm_call(builder, "fmuladd", z, series, whole)


def _gaussian(builder: Any, u: Any, v: Any) -> Any:
    """Box and Muller's normal number from two uniform ones, with a sine over half a turn."""
    squared = builder.fmul(_all(-2), _log(builder, builder.fsub(_all(1), u)))
    radius = llvm_call(builder, "sqrt", _larger(builder, squared, _all(0)))
    angle = _polynomial(builder, v, [-math.pi / 2, math.pi])
    terms = [(-1) ** k / math.factorial(2 * k + 1) for k in range(6)]
    sine = builder.fmul(angle, _polynomial(builder, builder.fmul(angle, angle), terms))
    return builder.fmul(radius, sine)


def _sigmoid(builder: Any, x: Any) -> Any:
    return builder.fdiv(_all(1), builder.fadd(_all(1), _exp(builder, builder.fneg(x))))


def _tanh(builder: Any, x: Any) -> Any:
    return _polynomial(builder, _sigmoid(builder, builder.fadd(x, x)), [-1, 2])


def _normal_cdf(builder: Any, x: Any) -> Any:
    """With erf by formula 7.1.28 of Abramowitz and Stegun."""
    z = _smaller(builder, builder.fmul(llvm_call(builder, "fabs", x), _all(0.5**0.5)), _all(5))
    terms = [1, 0.0705230784, 0.0422820123, 0.0092705272, 0.0001520143, 0.0002765672, 0.0000430638]
    power = _polynomial(builder, z, terms)
    for _ in range(4):
        power = builder.fmul(power, power)
    tail = builder.fdiv(_all(0.5), power)
    return builder.select(builder.fcmp_ordered("<", x, _all(0)), tail, builder.fsub(_all(1), tail))


def _where(builder: Any, condition: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_unordered("!=", condition, _all(0)), yes, no)


larger, smaller, where = _lanewise(_larger), _lanewise(_smaller), _lanewise(_where)
exp, log, gaussian = _lanewise(_exp), _lanewise(_log), _lanewise(_gaussian)
sigmoid, tanh, normal_cdf = _lanewise(_sigmoid), _lanewise(_tanh), _lanewise(_normal_cdf)
root = _lanewise(lambda builder, x: llvm_call(builder, "sqrt", x))
lanes = _lanewise(lambda _, number: number)
equal = _lanewise(_comparison("=="))
magnitude = _lanewise(lambda builder, x: llvm_call(builder, "fabs", x))


def _folding(combine: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while half := vector.type.count // 2:
            picks = ir.VectorType(ir.IntType(32), half)
            ends = (picks(list(range(first, first + half))) for first in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, e) for e in ends))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return intrinsic(lambda _, vector: (_FLOAT(_VECTOR), generate))


lane_sum, lane_max = _folding(ir.IRBuilder.fadd), _folding(_larger)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + WIDTH] of a flat array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _VECTOR(array, types.intp), generate


def _storing(adds: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector,) = _lanes(context, builder, signature.args[2:], arguments[2:])
        address = _address(context, builder, signature, arguments)
        vector = builder.fadd(builder.load(address, align=4), vector) if adds else vector
        builder.store(vector, address, align=4)

    return intrinsic(lambda _, array, at, value: (types.void(array, types.intp, value), generate))


store, add_to = _storing(False), _storing(True)
"""The reverse of `load`, and the same with a sum. A number goes to all those places."""


def _turn(builder: Any, ends: list[tuple[Any, list[Any]]]) -> None:
    """`ends` are the source's data with where each of its rows starts, and the target's."""
    row, half = ir.VectorType(ir.FloatType(), BLOCK).as_pointer(), BLOCK // 2
    sources, targets = (
        [builder.bitcast(builder.gep(data, [start]), row) for start in starts]
        for data, starts in ends
    )
    picks = ir.VectorType(ir.IntType(32), BLOCK)
    zips = [picks([at + i // 2 + i % 2 * BLOCK for i in range(BLOCK)]) for at in (0, half)]
    rows = [builder.load(address, align=4) for address in sources]
    for _ in range(half.bit_length()):  # A perfect shuffle, log2(BLOCK) times, is a transpose.
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [builder.shuffle_vector(a, b, order) for a, b in pairs for order in zips]
    for address, turned in zip(targets, rows, strict=True):
        builder.store(turned, address, align=4)


def _evenly(builder: Any, first: Any, step: Any) -> list[Any]:
    return [builder.add(first, builder.mul(step, step.type(i))) for i in range(BLOCK)]


@intrinsic
def turn_block(
    _: Any, source: Any, start: Any, stride: Any, target: Any, at: Any, step: Any
) -> Any:
    """Transposes BLOCK rows of BLOCK numbers, which lie `stride` apart, into rows `step` apart."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = (context.make_array(source)(context, builder, arguments[i]).data for i in (0, 3))
        starts = _evenly(builder, *arguments[1:3]), _evenly(builder, *arguments[4:])
        _turn(builder, list(zip(data, starts, strict=True)))

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate


@intrinsic
def turn_rows(_: Any, rows: Any, places: Any, column: Any, target: Any, at: Any, step: Any) -> Any:
    """The same from a `column` on, of the `rows` at the first `places`. The last may repeat."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, index, into = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1, 3)
        )
        width, word, starts = builder.extract_value(table.shape, 1), index.nitems.type, []
        last = builder.sub(index.nitems, word(1))
        for i in map(word, range(BLOCK)):
            which = builder.select(builder.icmp_signed("<", i, last), i, last)
            place = builder.load(builder.gep(index.data, [which]))
            starts.append(builder.add(builder.mul(place, width), arguments[2]))
        _turn(builder, [(table.data, starts), (into.data, _evenly(builder, *arguments[4:]))])

    return types.void(rows, places, types.intp, target, types.intp, types.intp), generate
