"""Helpers that a user made with Numba's own decorators, taken apart so that they can be linked."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
from numba.core.ccallback import CFunc
from numba.core.typing.templates import builtin_registry
from numba.experimental import jitclass
from numba.extending import overload
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

from sparring.engine.fingerprints import is_known
from sparring.engine.guards import ELEMENTWISE

Function = Callable[..., Any]
Ufunc = DUFunc | GUFunc


def undecorated(value: Any) -> Any:
    """The function under `njit` or `cfunc`. Any other value is returned as it is."""
    return getattr(value, "_pyfunc" if isinstance(value, CFunc) else "py_func", value)


def declared_signatures(value: Any) -> list[Any]:
    """Those that `njit` or `cfunc` was given. A tuple of functions needs them to be indexed."""
    if isinstance(value, CFunc):
        return [vars(value)["_sig"]]
    return [] if getattr(value, "_can_compile", True) else value.nopython_signatures


def jitclass_like(original: Any) -> Any:
    """A jitclass of its own with the same fields, whose methods `link_methods` can replace."""
    kind = original.class_type
    return jitclass(list(kind.struct.items()))(type(original.__name__, original.__bases__, {}))


def link_methods(copy: Any, original: Any, link: Function) -> None:
    """Gives `copy`, a plain class or a jitclass, what `link` makes of the original's methods."""
    kind = original.class_type
    methods, statics = (
        {name: link(method) for name, method in group.items()}
        for group in (kind.jit_methods, kind.jit_static_methods)
    )
    properties = {
        name: {role: link(method) for role, method in roles.items()}
        for name, roles in kind.jit_props.items()
    }
    if own := getattr(copy, "class_type", None):
        own.jit_methods.update(methods)
        own.jit_static_methods.update(statics)
        own.jit_props.update(properties)
        return
    members = methods | {name: staticmethod(method) for name, method in statics.items()}
    members |= {name: property(p.get("get"), p.get("set")) for name, p in properties.items()}
    for name, member in members.items():
        setattr(copy, name, member)


def ufunc_parts(ufunc: Any) -> tuple[Function, list[Any], tuple[Any, ...]]:
    """Its function, the signatures that it is limited to, and a `guvectorize`'s layout."""
    compiled = ufunc._dispatcher.overloads.values() if ufunc._frozen else ()
    signatures = [result.signature for result in compiled]
    layout: tuple[Any, ...] = ()
    if isinstance(ufunc, GUFunc):
        layout = (ufunc.gufunc_builder.signature, ufunc.gufunc_builder.writable_args)
    return ufunc._dispatcher.py_func, signatures, layout


def ufunc_around(ufunc: Any, body: Any) -> Any:
    """A ufunc like this one, which calls the compiled function `body`."""
    function, signatures, layout = ufunc_parts(ufunc)
    # Numba counts a ufunc's inputs by its parameters.
    parameters = ", ".join(f"x{i}" for i in range(function.__code__.co_argcount))
    kernel = eval(f"lambda {parameters}: body({parameters})", {"__name__": __name__, "body": body})
    kernel.__name__ = function.__name__
    kernel.__qualname__ = body.py_func.__qualname__ + ELEMENTWISE
    if not layout:
        return numba.vectorize(signatures, identity=ufunc.identity)(kernel)
    given = [signatures] if signatures else []
    return numba.guvectorize(*given, layout[0], writable_args=layout[1])(kernel)


def overloaded_by(typers: list[Function], link: Function, options: dict[str, Any]) -> Function:
    """A function with those overloads, whose implementations go through `link` and `options`."""

    def stand_in() -> None:
        """Only its overloads are called."""

    def register(typer: Function) -> None:
        @overload(stand_in, jit_options=options, strict=False)
        def choose(*kinds: Any, **named: Any) -> Any:
            chosen = typer(*kinds, **named)
            if isinstance(chosen, tuple):  # With a signature.
                return chosen[0], link(chosen[1])
            return chosen and link(chosen)

    for typer in typers:
        register(typer)
    return stand_in


def overloads_of(value: Any) -> list[Function]:
    """What users have registered with `overload` for a function, or for a method of this name."""
    key = value if isinstance(value, str) else id(value)
    return _overloads(len(builtin_registry.globals), len(builtin_registry.attributes)).get(key, [])


@lru_cache(maxsize=1)
def _overloads(*_sizes: int) -> dict[int | str, list[Function]]:
    templates = [
        *((getattr(template, "_attr", ""), template) for template in builtin_registry.attributes),
        *(
            (id(value), template)
            for value, kind in builtin_registry.globals
            for template in getattr(kind, "templates", ())
        ),
    ]
    found: dict[int | str, list[Function]] = {}
    for key, template in templates:
        if (typer := getattr(template, "_overload_func", None)) and not is_known(typer):
            found.setdefault(key, []).append(typer)
    return found
