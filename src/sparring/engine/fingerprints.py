"""Text that changes whenever a function or a constant would compile differently."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names}


def fingerprint(value: Any) -> str:
    """It leaves out where the code lies, so that a copy of a file has the same one."""
    if isinstance(value, CodeType):
        first = value.co_firstlineno
        lines = [line and line - first for code in nested(value) for _, _, line in code.co_lines()]
        shape = (value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames)
        code = (value.co_code, value.co_exceptiontable, value.co_consts)
        return fingerprint(code) + repr((shape, value.co_freevars, value.co_names, lines))
    if isinstance(value, np.ndarray | np.generic):
        kind = (value.dtype, value.shape, isinstance(value, np.ndarray), value.flags.c_contiguous)
        return f"{kind}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({','.join(map(fingerprint, value))})"
    if isinstance(value, frozenset):
        return repr(sorted(map(fingerprint, value)))
    if is_opaque(value):
        return str(id(value))
    if isinstance(value, type):
        members = [(name, one.value) for name, one in getattr(value, "__members__", {}).items()]
        defaults = getattr(value, "_field_defaults", {}).items()
        fields = (getattr(value, "_fields", ()), *members, *defaults)
        return repr(value.__mro__) + fingerprint(fields)
    if isinstance(value, ModuleType) or callable(value):
        return f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', value)}"
    return repr(value)


def is_opaque(value: Any) -> bool:
    """Whether it holds code that cannot be seen into, as an intrinsic or a C function does.

    Its fingerprint then holds only in this process.
    """
    if isinstance(value, type):
        is_ours = value.__module__.startswith("sparring.")
        if is_ours or issubclass(value, Enum | tuple | BaseException):
            return False
    return callable(value) and not (isinstance(value, np.ufunc) or is_known(value))


def is_known(value: Any) -> bool:
    """Whether this module, function or class is one of which Numba brings its own version."""
    if isinstance(value, ModuleType):
        name, scope = value.__name__, vars(value)
    elif isinstance(value, FunctionType):
        name, scope = value.__globals__.get("__name__", ""), value.__globals__
    else:
        name, scope = getattr(value, "__module__", None) or type(value).__module__, None
    if name.partition(".")[0] not in _KNOWN_TO_NUMBA or name not in sys.modules:
        return False
    # A user's file may share a name with the standard library, but it is not the one loaded.
    return scope is None or scope is vars(sys.modules[name])


@lru_cache(maxsize=4096)
def global_names(code: CodeType) -> frozenset[str]:
    """The globals that a function reads. Its other names are of attributes."""
    steps = (step for inner in nested(code) for step in dis.get_instructions(inner))
    return frozenset(step.argval for step in steps if step.opname == "LOAD_GLOBAL")


def nested(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)
