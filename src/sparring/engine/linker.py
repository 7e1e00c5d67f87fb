"""Turns plain Python rules into one compiled function.

Starting from an entry point, the linker follows every function that the code names and makes a
private copy of each, wired to the other copies. That gives four things:

- Rules need no decorator, and the originals stay ordinary functions.
- One rule can be swapped for another wherever it is called, without touching its module.
- The disk cache is keyed by a digest of all the code and constants that were reached. Numba's own
  key covers only the entry point's file, and would miss an edit to any other. A program that
  recurses, or reaches code which the linker cannot read, stays out of the cache.
- If any rule is a user's, all are compiled with `guards`.
"""

import builtins
import hashlib
import inspect
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
from numba.core.errors import NumbaExperimentalFeatureWarning
from numba.experimental.jitclass.base import JitClassType

from sparring.engine import guards
from sparring.engine.compiler import Compiler
from sparring.engine.extensions import (
    Ufunc,
    declared_signatures,
    jitclass_like,
    link_methods,
    overloaded_by,
    overloads_of,
    ufunc_around,
    ufunc_parts,
    undecorated,
)
from sparring.engine.faults import compile_error, raise_at
from sparring.engine.fingerprints import fingerprint, global_names, is_known, is_opaque, nested
from sparring.engine.target import target
from sparring.spec.errors import GameError

Rule = Callable[..., Any]
Inside = frozenset[Rule]
"""The rules whose replacements are being followed. In those, the old name means the old rule."""

_compiled: dict[tuple[str, str, int], Any] = {}
"""Programs share the rules that they have in common, so that a game's bots compile those once."""


class Program:
    """An entry point with all the rules that it reaches."""

    def __init__(self, entry: Rule, replaced: Mapping[Rule, Rule]) -> None:
        self._entry, self._replaced = entry, replaced
        plain = _Linker(replaced)
        self._interpreted = plain.link(entry)
        self.originals = plain.originals
        """Every function reached, before replacement."""
        self.cacheable = plain.cacheable
        """Whether a digest stands for all of it, so that its machine code may be kept on disk."""

    def interpreted(self) -> Rule:
        """The entry point as ordinary Python, for debuggers and for the checker."""
        return self._interpreted

    def compiled(self, signature: object) -> Rule:
        """The entry point under Numba. `signature` stands for the types of its arguments."""
        if numba.config.DISABLE_JIT:
            return self._interpreted
        codes = [rule.__code__ for rule in self.originals]
        if guarded := any(map(guards.is_users, codes)):
            guards.start_clock()
        linker = _Compiler(self._replaced, self._entry, signature, guarded, self.cacheable)
        return Compiled(linker, codes)


class Compiled:
    """It compiles at its first use. A guarded rule's exception has its line in the traceback."""

    def __init__(self, linker: "_Compiler", codes: list[CodeType]) -> None:
        self._linker, self.codes = linker, codes
        self._function: Any = None
        self._address = 0

    def __call__(self, *arguments: Any) -> Any:
        self._function = self._function or self._linker.compile(arguments)
        try:
            return self._function(*arguments)
        except BaseException as error:
            if failed := guards.failed_line(self.codes):
                raise_at(error, *failed)
            raise

    def address(self, arguments: tuple[Any, ...]) -> int:
        """That of its machine code, for other compiled code to call."""
        self._function = self._function or self._linker.compile(arguments)
        self._address = self._address or address_of(self._function, arguments)
        return self._address


def address_of(function: Any, arguments: tuple[Any, ...]) -> int:
    """That of a Numba function's machine code for such arguments, which it compiles if need be."""
    kinds = tuple(map(function.typeof_pyval, arguments))
    if kinds not in function.overloads:
        function.compile(kinds)
    made = function.overloads[kinds]
    return made.library.get_pointer_to_function(made.fndesc.llvm_func_name)


class _Linker:
    """Makes the copies as ordinary Python, and a digest of all that it meets."""

    def __init__(self, replaced: Mapping[Rule, Rule]) -> None:
        self.replaced = replaced
        self.originals: list[Rule] = []
        self.digest = hashlib.sha256()
        self.cacheable = True
        self._copies: dict[tuple[Rule, Inside], Rule] = {}
        self._callers: list[tuple[Rule, Inside]] = []

    def link(self, value: Any, names: tuple[str, ...] = (), inside: Inside = frozenset()) -> Any:
        """What a copy finds in place of `value`. Of a module, it reads at most `names`."""
        value = undecorated(value)
        if isinstance(value, ModuleType):
            return self._module(value, names, inside)
        if isinstance(value, tuple) and _holds_code(value):
            self.cacheable = False  # Numba calls such functions by their address.
            self._record(getattr(value, "_fields", len(value)))
            items = [self._typed(self.link(item, names, inside), item) for item in value]
            return getattr(value, "_make", tuple)(items)
        if isinstance(value, JitClassType):
            return self._class(value, inside)
        if isinstance(value, Ufunc):
            function, *form = ufunc_parts(value)
            self._record(str(form))
            return self._ufunc(value, self.link(function, names, inside), inside)
        if callable(value) and (typers := overloads_of(value)):
            self._follow(typers, inside)
            return value if is_known(value) else self._overloaded(value, typers, inside)
        if not isinstance(value, FunctionType) or is_known(value):
            self.cacheable &= not is_opaque(value)
            self._record(value)
            return value
        self.originals.append(value)
        if value in self.replaced and value not in inside:
            return self.link(self.replaced[value], names, inside | {value})
        # Numba links a recursive call as it compiles. Loaded from disk, that call may go nowhere.
        self.cacheable &= (value, inside) not in self._callers
        if (value, inside) not in self._copies:
            self._copy(value, inside)
        self._record(list(self._copies).index((value, inside)))
        return self._copies[value, inside]

    def _record(self, value: Any) -> None:
        self.digest.update(f"{fingerprint(value)};".encode())

    def _module(self, module: ModuleType, names: tuple[str, ...], inside: Inside) -> ModuleType:
        read = {name: vars(module)[name] for name in names if name in vars(module)}
        if is_known(module):
            self._record(module)
            for value in filter(callable, read.values()):
                self._follow(overloads_of(value), inside)
            return module
        stand_in = ModuleType(f"{module.__name__}_{len(self._copies)}_{id(self)}")
        for name, value in read.items():
            rest = tuple(other for other in names if other != name)
            setattr(stand_in, name, self.link(value, rest, inside))
        return stand_in

    def _class(self, original: Any, inside: Inside) -> Rule:
        self.cacheable = False  # Its type is named after its address.
        kind = original.class_type
        self._record(str((kind.struct, *kind.jit_methods, *kind.jit_props)))
        if (original, inside) not in self._copies:
            self._copies[original, inside] = copy = self._new_class(original)
            link_methods(copy, original, lambda method: self.link(method, (), inside))
        self._record(list(self._copies).index((original, inside)))
        return self._copies[original, inside]

    def _follow(self, typers: list[Rule], inside: Inside) -> None:
        """Overloads choose their code while compiling, from anything at all."""
        for typer in typers:
            self.cacheable = False
            self._record(id(typer))
            if (typer, inside) not in self._copies:
                self.originals.append(typer)
                self._copy(typer, inside)

    def _copy(self, rule: Any, inside: Inside) -> None:
        code = rule.__code__
        self._record(code)
        # A cached function imports its module by name. Users' modules come and go; this stays.
        scope = {"__name__": __name__, "__builtins__": builtins}
        cells = tuple(CellType() for _ in code.co_freevars)
        names = tuple(dict.fromkeys(name for inner in nested(code) for name in inner.co_names))

        def link(value: Any) -> Any:
            return self.link(value, names, inside)

        twin = FunctionType(code, scope, rule.__name__, None, cells)
        twin.__defaults__ = tuple(map(link, rule.__defaults__ or ())) or None
        twin.__kwdefaults__ = {k: link(v) for k, v in (rule.__kwdefaults__ or {}).items()} or None
        self._copies[rule, inside] = self._finish(twin, rule, inside)
        self._callers.append((rule, inside))
        for name in names:
            self._follow(overloads_of(name), inside)
            if name in rule.__globals__ and name in global_names(code):
                scope[name] = link(rule.__globals__[name])
        for cell, old in zip(cells, rule.__closure__ or (), strict=True):
            cell.cell_contents = link(old.cell_contents)
        self._callers.pop()

    def _finish(self, twin: FunctionType, rule: Rule, inside: Inside) -> Rule:
        """What the callers of a copy call."""
        return twin

    def _typed(self, copy: Any, original: Any) -> Any:
        """An item of a tuple."""
        self._record(str(declared_signatures(original)))
        return copy

    def _new_class(self, original: Any) -> Rule:
        return type(original.__name__, (), {})

    def _ufunc(self, ufunc: Any, body: Rule, inside: Inside) -> Rule:
        return self._compiled_alone(ufunc, ufunc_parts(ufunc)[0], inside)

    def _overloaded(self, function: Rule, typers: list[Rule], inside: Inside) -> Rule:
        return self._compiled_alone(function, function, inside)

    def _compiled_alone(self, function: Rule, form: Rule, inside: Inside) -> Rule:
        """For a helper that only Numba can run, and whose parameters are those of `form`."""
        if numba.config.DISABLE_JIT:
            return function
        replaced = {old: new for old, new in self.replaced.items() if old not in inside}

        @cache
        def compiled() -> Rule:
            return Program(with_globals(_call_helper, helper=function), replaced).compiled(None)

        def call(*arguments: Any, **named: Any) -> Any:
            if named:
                bound = inspect.signature(form).bind(*arguments, **named)
                bound.apply_defaults()
                arguments = bound.args
            return compiled()(arguments)

        return call


class _Compiler(_Linker):
    """Makes the copies under Numba."""

    def __init__(
        self,
        replaced: Mapping[Rule, Rule],
        entry: Rule,
        signature: object,
        guarded: bool,
        cached: bool,
    ) -> None:
        super().__init__(replaced)
        self._entry, self._cached = entry, cached
        self._salt = repr((_sources(), target(), signature, guarded, cached))
        self._options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
        self._options["pipeline_class"] = guards.GuardedCompiler if guarded else Compiler
        if guarded:
            self._options["boundscheck"] = True

    def compile(self, arguments: tuple[Any, ...]) -> Rule:
        """The entry point, with machine code for arguments like these."""
        try:
            with warnings.catch_warnings():  # One rule may serve records that start alike.
                warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
                known = _compiled.get(self._identity(self._entry, frozenset()))
                function = known or self.link(self._entry)
                function._compile_for_args(*arguments)
        except Exception as error:
            raise compile_error(error) from error
        return function

    def _identity(self, rule: Rule, inside: Inside) -> tuple[str, str, int]:
        """A digest of all that the rule reaches, and the place that compile errors will name."""
        plain, code = _Linker(self.replaced), rule.__code__
        plain.link(self._salt)
        plain._copy(rule, inside)
        return plain.digest.hexdigest()[:24], code.co_filename, code.co_firstlineno

    def _finish(self, twin: FunctionType, rule: Rule, inside: Inside) -> Rule:
        if (key := self._identity(rule, inside)) not in _compiled:
            # Cache files and machine symbols are both named after the function.
            twin.__qualname__ = f"{twin.__name__}_{key[0]}"
            if twin.__code__ is self._entry.__code__:
                own = {"cache": self._cached, "boundscheck": False, "no_cfunc_wrapper": True}
            else:
                bare = self._cached
                own = {"forceinline": True, "no_cpython_wrapper": bare, "no_cfunc_wrapper": bare}
            _compiled[key] = numba.njit(twin, **self._options | own)
        return _compiled[key]

    def _typed(self, copy: Any, original: Any) -> Any:
        signatures = declared_signatures(original)
        return numba.njit(signatures, **self._options)(copy.py_func) if signatures else copy

    def _new_class(self, original: Any) -> Rule:
        return jitclass_like(original)

    def _ufunc(self, ufunc: Any, body: Rule, inside: Inside) -> Rule:
        return ufunc_around(ufunc, body)

    def _overloaded(self, function: Rule, typers: list[Rule], inside: Inside) -> Rule:
        def link(implementation: Rule) -> Rule:
            self._copy(implementation, inside)
            return undecorated(self._copies[implementation, inside])

        return overloaded_by(typers, link, self._options)


def helper(*arguments: Any) -> Any:
    """The socket of `_call_helper`."""


def _call_helper(arguments: tuple[Any, ...]) -> Any:
    return helper(*arguments)


def _holds_code(values: tuple[Any, ...]) -> bool:
    return any(_holds_code(v) if isinstance(v, tuple) else is_opaque(v) for v in values)


@cache
def _sources() -> str:
    """A digest of the files that decide what a rule is compiled to."""
    files = (
        Path(__file__).with_stem(name) for name in ("linker", "compiler", "guards", "extensions")
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def with_globals(function: Rule, **values: Any) -> Rule:
    """A copy of `function` that finds `values` under those global names."""
    return FunctionType(function.__code__, {**function.__globals__, **values}, function.__name__)


def require_function(rule: object, role: str) -> None:
    if not isinstance(undecorated(rule), FunctionType):
        raise GameError(f"{role} must be a plain function, not {type(rule).__name__}.")
