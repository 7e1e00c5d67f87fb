"""The matrix product, and the other parts that the kernels are made of."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from sparring.engine.target import target
from sparring.nn.kernels.vectors import WIDTH, load, multiply_add, store

SECONDS_PER_MULTIPLY = 3e-11

_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES + target().encode()).hexdigest()[:12]


def _kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's cache sees only a kernel's own file, so this one is named after the whole package."""
    options |= {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz"}}

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_VERSION}"
        return numba.njit(function, cache=True, **options)

    return decorate


compiled = _kernel()
lean = _kernel(_nrt=False, no_cfunc_wrapper=True)
"""For a kernel that allocates nothing. It counts no references, and compiles much sooner."""
inner = _kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
"""The same, for one that only kernels call."""


@compiled
def add_product(
    c: np.ndarray, a: np.ndarray, b: np.ndarray, shape: tuple, a_row: int, a_column: int
) -> None:
    """`product`, where `shape` is (rows, depth, columns)."""
    rows, depth, columns = shape
    sizes = np.int64(rows), np.int64(depth), np.int64(columns)  # Else each constant compiles anew.
    product(c, a, b, sizes[0], sizes[1], sizes[2], np.int64(a_row), np.int64(a_column))


@inner
def product(
    c: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    rows: int,
    depth: int,
    columns: int,
    a_row: int,
    a_column: int,
) -> None:
    """C += A B for flat arrays, where A has those strides.

    The columns are a multiple of WIDTH. Four rows go at once; past the end, the last is repeated.
    """
    for column in range(0, columns, WIDTH):
        for r0 in range(0, rows, 4):
            r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
            c0, c1 = load(c, r0 * columns + column), load(c, r1 * columns + column)
            c2, c3 = load(c, r2 * columns + column), load(c, r3 * columns + column)
            for k in range(depth):
                row = load(b, k * columns + column)
                c0 = multiply_add(a, r0 * a_row + k * a_column, row, c0)
                c1 = multiply_add(a, r1 * a_row + k * a_column, row, c1)
                c2 = multiply_add(a, r2 * a_row + k * a_column, row, c2)
                c3 = multiply_add(a, r3 * a_row + k * a_column, row, c3)
            store(c, r0 * columns + column, c0)
            store(c, r1 * columns + column, c1)
            store(c, r2 * columns + column, c2)
            store(c, r3 * columns + column, c3)


@compiled
def aligned(size: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 16, np.float32)
    start = (-np.int64(spare.ctypes.data) % 64) // 4
    return spare[start : start + size]


@compiled
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, to nine terms. It is within 1e-5, and it vectorises."""
    f, limit = np.float32, np.float32(6.3)
    x = limit if x > limit else -limit if x < -limit else x
    s = x * x
    above = f(34459425) + s * (f(4729725) + s * (f(135135) + s * (f(990) + s)))
    below = f(34459425) + s * (f(16216200) + s * (f(945945) + s * (f(13860) + s * f(45))))
    return x * above / below
