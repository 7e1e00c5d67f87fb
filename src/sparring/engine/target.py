"""The processor that Numba compiles for, which need not be the one that it runs on."""

from numba import config
from numba.core.registry import cpu_target


def target() -> str:
    """Text that differs wherever the same source would become different machine code."""
    return repr((cpu_target.target_context.codegen().magic_tuple(), config.BOUNDSCHECK))


def target_has(feature: str) -> bool:
    """Whether the compiler is told to use this feature, as LLVM names it."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return f"+{feature}" in features.split(",")
