"""The NumPy records that rules read and write: the world, a view and a mask."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from sparring.spec.errors import GameError
from sparring.spec.game import Field, GameSpec, Group, Part
from sparring.spec.layout import layout_of

Record: TypeAlias = Any
"""One record. Its fields are attributes, which a type checker cannot know."""

DRAW = -1
"""The value of `world.winner` while no side has won."""

_NUMPY_NAMES = {name for name in dir(np.record) if not name.startswith("__")}
_KINDS = {float: np.float64, int: np.int64, bool: np.bool_}


def record(**fields: Any) -> np.dtype:
    """A record type. Each field is `float`, `int`, `bool`, a record, or `(one of those, *shape)`.

    >>> Unit = record(x=float, y=float, health=int)
    >>> World = record(units=(Unit, 5), grid=(bool, 8, 8), round_number=int)

    Numbers are 64 bits wide, so that compiled and uncompiled rules compute the same.
    """
    return _record((name, *_kind_and_shape(name, kind)) for name, kind in fields.items())


def _kind_and_shape(name: str, declared: Any) -> tuple[Any, tuple[int, ...]]:
    kind, *shape = declared if isinstance(declared, tuple) and declared else (declared,)
    is_record = isinstance(kind, np.dtype) and kind.names is not None
    is_number = isinstance(kind, type) and kind in _KINDS
    if not (is_record or is_number) or not all(isinstance(n, int) and n >= 0 for n in shape):
        raise GameError(
            f"The field {name} is declared as {declared!r}. "
            "Use float, int, bool or a record, or a tuple such as (float, 3) for an array."
        )
    if kind is bool and shape:
        return np.uint8, tuple(shape)  # Numba has no arrays of bool inside records.
    return (kind if is_record else _KINDS[kind]), tuple(shape)


def _record(fields: Iterable[tuple[str, Any, tuple[int, ...]]]) -> np.dtype:
    fields = list(fields) or [("nothing", np.float64, ())]
    for name, _, _ in fields:
        if not name.isidentifier():
            raise GameError(f"{name!r} cannot name a field: it is not a Python identifier.")
        if name in _NUMPY_NAMES:
            raise GameError(
                f"A field cannot be named {name}: uncompiled rules would read NumPy's own "
                f"attribute of that name instead. Rename it, for example to {name}_value."
            )
    return np.dtype(fields, align=True)


def world_type(spec: GameSpec, own: Mapping[str, Any]) -> np.dtype:
    """A game's own fields, between those that every world has and the sides' standings."""
    agents, sides = len(spec.agents), len(spec.sides)
    heads = {s.name: int if s.discrete else (float, s.size) for s in layout_of(spec).slots}
    common = {
        "action": (record(**heads), agents),
        "reward": (record(**{t.name: float for t in spec.terms if not t.shared}), agents),
        "shared": (record(**{t.name: float for t in spec.terms if t.shared}), sides),
        "payoff": (float, sides),
        "rng": (int, 4),
        "steps": int,
        "clock": float,
        "winner": int,
        "finished": bool,
        "truncated": bool,
        "alive": (bool, agents),
        "acts": (bool, agents),
        "timed_out": (bool, agents),
    }
    for name in own.keys() & common.keys():
        raise GameError(f"Every world already has a field named {name}. Rename yours.")
    standing = "_standing" if "standing" in own else "standing"  # A game may use the word itself.
    return record(**common, **own, **{standing: (float, sides)})


def mask_type(spec: GameSpec) -> np.dtype:
    """A record over the bytes of one mask row."""
    slots = [slot for slot in layout_of(spec).slots if slot.discrete]
    return _record(
        (s.name, np.uint8, (s.mask_rows, s.size) if s.mask_rows > 1 else (s.size,)) for s in slots
    )


def view_type(observations: Sequence[Sequence[Part]]) -> tuple[np.dtype, np.ndarray]:
    """One record that holds any of `observations`, and where each of their numbers lies in it.

    Agents may list the same fields in different orders and lengths. The record has every field at
    its greatest length, and an agent takes the start of each one that it lists. Positions count
    float32 values, and -1 is padding.
    """
    longest: dict[str, Part] = {}
    for part in (part for parts in observations for part in parts):
        known = longest.setdefault(part.name, part)
        if _form(known) != _form(part):
            raise GameError(f"Agents have different kinds of field named {part.name}. Rename one.")
        longest[part.name] = _covering(known, part)
    view = _record(map(_declare, longest.values()))

    width = max(sum(part.size for part in parts) for parts in observations)
    positions = np.full((len(observations), width), -1, np.int32)
    for row, parts in zip(positions, observations, strict=True):
        taken = _positions(view, parts, 0)
        row[: len(taken)] = taken
    return view, positions


def _form(part: Part) -> object:
    if isinstance(part, Group):
        return [(field.name, _form(field)) for field in part.fields]
    return part.dimensions if len(part.dimensions) > 1 else len(part.dimensions)


def _covering(one: Any, other: Any) -> Any:
    """The smallest part that holds either of two parts of one form."""
    if isinstance(one, Group):
        fields = tuple(map(_covering, one.fields, other.fields))
        return Group(one.name, max(one.count, other.count), fields)
    return max(one, other, key=lambda field: field.size)


def _positions(view: np.dtype, parts: Sequence[Part], first: int) -> list[int]:
    taken: list[int] = []
    for part in parts:
        start, item = first + offset(view, part.name) // 4, view[part.name].base
        if isinstance(part, Field):
            taken += range(start, start + part.size)
            continue
        for index in range(part.count):
            taken += _positions(item, part.fields, start + index * item.itemsize // 4)
    return taken


def _declare(part: Part) -> tuple[str, Any, tuple[int, ...]]:
    if isinstance(part, Field):
        return part.name, np.float32, part.dimensions
    return part.name, _record(map(_declare, part.fields)), (part.count,)


def offset(dtype: np.dtype, name: str) -> int:
    """How many bytes into a record a field starts."""
    assert dtype.fields is not None
    return dtype.fields[name][1]


def table(dtype: np.dtype, rows: Sequence[Sequence[Any] | Mapping[str, Any]]) -> np.ndarray:
    """Records that rules can look up. A row gives every field in order, or some by name."""
    records = blank(dtype, len(rows))
    for one, row in zip(records, rows, strict=True):
        named = row if isinstance(row, Mapping) else dict(zip(dtype.names or (), row, strict=True))
        for name, value in named.items():
            one[name] = value
    return records


def blank(dtype: np.dtype, *shape: int) -> np.ndarray:
    """Zeroed records whose fields can be read as attributes without compiling."""
    return np.zeros(shape, np.dtype((np.record, dtype)))
