"""Joins compiled functions by their addresses, so that none is compiled for the sake of another.

A *call* is a row of CALL_WORDS integers: a function's address, then its arguments as Numba passes
them. Each is an integer or a pointer, and on every 64-bit system a function ignores any extra ones.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparring.engine.threads import Ticket
from sparring.nn.kernels.compiling import inner

CALL_WORDS = 224


def bound(address: int, arguments: tuple[Any, ...]) -> np.ndarray:
    """The call of a function of integers, arrays and tuples of those. Keep the arrays alive."""
    words = [address, *_words(arguments)]
    return np.array(words + [0] * (CALL_WORDS - len(words)), np.int64).reshape(CALL_WORDS)


def _words(value: Any) -> Iterator[int]:
    if isinstance(value, tuple):
        for item in value:
            yield from _words(item)
    elif isinstance(value, np.ndarray):  # With no owner, it is not counted in or out.
        yield from (0, 0, value.size, value.itemsize, value.ctypes.data)
        yield from (*value.shape, *value.strides)
    else:
        yield value.__index__()


def _word_at(context: Any, builder: Any, kind: Any, array: Any, index: int) -> Any:
    return cgutils.gep(builder, context.make_array(kind)(context, builder, array).data, index)


@intrinsic
def call(_: Any, words: Any, status: Any) -> Any:
    """Makes a call that returns an integer. An exception passes on, and its code is in `status`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, *given = (
            builder.load(_word_at(context, builder, words, arguments[0], i))
            for i in range(CALL_WORDS)
        )
        convention, kinds = context.call_conv, [types.int64] * len(given)
        kind = convention.get_function_type(types.int64, kinds).as_pointer()
        function = builder.inttoptr(address, kind)
        outcome, result = convention.call_function(builder, function, types.int64, kinds, given)
        with cgutils.if_unlikely(builder, outcome.is_error):
            code = builder.sext(outcome.code, ir.IntType(64))
            builder.store(code, _word_at(context, builder, status, arguments[1], 0))
            convention.return_status_propagate(builder, outcome)
        return result

    return types.int64(words, status), generate


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    """From one address to another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ends = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memcpy(builder, *ends, arguments[2], 1)

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic
def _mark(_: Any, flags: Any) -> Any:
    """Sets the first flag, and returns what it was. Of all threads, only one finds a zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _word_at(context, builder, flags, arguments[0], 0)
        return builder.atomic_rmw("xchg", place, ir.IntType(64)(1), "monotonic")

    return types.int64(flags), generate


@inner
def claim(ticket: Ticket) -> int:
    """A piece of the work of `share_out` that no other thread gets, or -1 if none is left."""
    own, taken = ticket
    while own[1] > 0:
        piece = own[0]
        own[0], own[1] = (piece + 1) % len(taken), own[1] - 1
        if not _mark(taken[piece:]):
            return piece
    return -1
