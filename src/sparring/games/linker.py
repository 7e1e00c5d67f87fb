"""Turns plain Python rules into one compiled function.

Starting from an entry point, the linker follows every function that the code names and makes a
private copy of each, wired to the other copies. That gives three things:

- Rules need no decorator, and the originals stay ordinary functions.
- One rule can be swapped for another wherever it is called, without touching its module.
- The disk cache is keyed by a digest of all the code and constants that were reached. Numba's own
  key covers only the entry point's file, and would miss an edit to any other.
"""

import builtins
import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from sparring.core.errors import GameError

Rule = Callable[..., Any]
Finish = Callable[[FunctionType, Rule, frozenset[Rule]], Rule]
"""Turns a rule's copy into what its callers call. The set is of the rules being replaced there."""

_KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names}
_compiled: dict[tuple[str, str, int], Rule] = {}
"""Programs share the rules that they have in common, so that a game's bots compile those once."""


class Program:
    """An entry point with all the rules that it reaches."""

    def __init__(self, entry: Rule, replaced: Mapping[Rule, Rule]) -> None:
        self.originals: list[Rule] = []
        """Every function reached, before replacement."""
        self._entry = entry
        self._replaced = replaced

    def interpreted(self) -> Rule:
        """The entry point as ordinary Python, for debuggers and for the checker."""
        return self._link(_as_it_is, hashlib.sha256(), self._entry, frozenset())

    def compiled(self, signature: object) -> Rule:
        """The entry point under Numba. `signature` stands for the types of its arguments."""
        salt = Path(__file__).read_bytes() + repr(signature).encode()

        def identity(rule: Rule, inside: frozenset[Rule]) -> tuple[str, str, int]:
            """A digest of all that the rule reaches, and the place that its errors will name."""
            digest, code = hashlib.sha256(salt), rule.__code__
            self._link(_as_it_is, digest, rule, inside)
            return digest.hexdigest()[:24], code.co_filename, code.co_firstlineno

        def jit(twin: FunctionType, rule: Rule, inside: frozenset[Rule]) -> Rule:
            if (key := identity(rule, inside)) not in _compiled:
                # Cache files and machine symbols are both named after the function.
                twin.__qualname__ = f"{twin.__name__}_{key[0]}"
                is_entry = twin.__code__ is self._entry.__code__
                _compiled[key] = numba.njit(
                    twin,
                    cache=is_entry,
                    forceinline=not is_entry,
                    nogil=True,
                    error_model="numpy",
                    no_cfunc_wrapper=True,
                    no_cpython_wrapper=not is_entry,
                )
            return _compiled[key]

        known = _compiled.get(identity(self._entry, frozenset()))
        return known or self._link(jit, hashlib.sha256(), self._entry, frozenset())

    def _link(self, finish: Finish, digest: Any, start: Rule, within: frozenset[Rule]) -> Rule:
        copies: dict[tuple[Rule, frozenset[Rule]], Rule] = {}

        def link(value: Any, names: list[str], inside: frozenset[Rule]) -> Any:
            value = getattr(value, "py_func", value)  # A rule that the user compiled already.
            if isinstance(value, ModuleType) and not _known(value.__name__):
                stand_in = ModuleType(f"{value.__name__}_{len(copies)}_{id(digest)}")
                for name in names:
                    if name in vars(value):
                        rest = [other for other in names if other != name]
                        setattr(stand_in, name, link(vars(value)[name], rest, inside))
                return stand_in
            if not isinstance(value, FunctionType) or _known(value.__module__):
                digest.update(_fingerprint(value).encode())
                return value
            self.originals.append(value)
            # Inside a replacement, the old name still means the old rule.
            if value in self._replaced and value not in inside:
                return link(self._replaced[value], names, inside | {value})
            if (value, inside) not in copies:
                copy(value, inside)
            digest.update(str(list(copies).index((value, inside))).encode())
            return copies[value, inside]

        def copy(rule: FunctionType, inside: frozenset[Rule]) -> None:
            code = rule.__code__
            digest.update(_fingerprint((code, rule.__defaults__)).encode())
            # A cached function imports its module by name. Users' modules come and go; this stays.
            scope = {"__name__": __name__, "__builtins__": builtins}
            cells = tuple(CellType() for _ in code.co_freevars)
            twin = FunctionType(code, scope, rule.__name__, rule.__defaults__, cells)
            copies[rule, inside] = finish(twin, rule, inside)
            names = list(dict.fromkeys(_names(code)))
            for name in names:
                if name in rule.__globals__:
                    scope[name] = link(rule.__globals__[name], names, inside)
            for cell, old in zip(cells, rule.__closure__ or (), strict=True):
                cell.cell_contents = link(old.cell_contents, names, inside)

        return link(start, [], within)


def _as_it_is(twin: FunctionType, *_: Any) -> Rule:
    return twin


def with_globals(function: Rule, **values: Any) -> Rule:
    """A copy of `function` that finds `values` under those global names."""
    return FunctionType(function.__code__, {**function.__globals__, **values}, function.__name__)


def require_function(rule: object, role: str) -> None:
    if not isinstance(getattr(rule, "py_func", rule), FunctionType):
        raise GameError(f"{role} must be a plain function, not {type(rule).__name__}.")


def _known(module: str | None) -> bool:
    """Whether Numba brings its own version of what this module defines."""
    name = module or ""
    # A user's file may share a name with the standard library, but it is not listed as loaded.
    return name.partition(".")[0] in _KNOWN_TO_NUMBA and name in sys.modules


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _fingerprint(value: Any) -> str:
    """Text that changes whenever the value would compile differently."""
    if isinstance(value, CodeType):
        shape = (value.co_argcount, value.co_varnames, value.co_freevars, value.co_names)
        return _fingerprint((value.co_code, value.co_consts, shape))
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({','.join(map(_fingerprint, value))})"
    if isinstance(value, frozenset):
        return repr(sorted(map(_fingerprint, value)))
    if isinstance(value, type):  # Enumerations and named tuples.
        return repr((value, getattr(value, "__members__", None), getattr(value, "_fields", None)))
    if isinstance(value, ModuleType) or callable(value):
        return f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', value)}"
    return repr(value)
