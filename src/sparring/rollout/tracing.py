"""Turns a mask rule into a table of scalar operations, by calling it on symbols for tensors."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch

from sparring.engine.contract import MaskRule
from sparring.nn.view import View
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

CONSTANT, INPUT, ADD, SUBTRACT, MULTIPLY, DIVIDE, LESS, AT_MOST, EQUAL, LARGER = range(10)
"""An operation is one of these and two operands, which are earlier operations. A truth value is 0
or 1. A constant's first operand is its bits as a float32, and an input's is its column."""
FALSE, TRUE = 0, 1
"""Every program begins with these constants."""
MOST_OPERATIONS = 20_000


class Program(NamedTuple):
    operations: np.ndarray
    forbidden: np.ndarray
    """For each entry of a mask, the operation that says whether the rule takes it away."""
    needs: np.ndarray
    """Rows of (choice of the first head or -1, start, stop), each of which must keep an entry."""


def trace(rule: MaskRule, spec: GameSpec, agent: int) -> Program | None:
    """None if the rule does what symbols cannot, or not the same each time."""
    try:
        one, other = (_traced(rule, spec, agent) for _ in range(2))
    except Exception:  # A true fault is raised again there, with its line.
        return None
    return one if all(map(np.array_equal, one, other)) else None


def _traced(rule: MaskRule, spec: GameSpec, agent: int) -> Program:
    layout, tape = layout_of(spec), _Tape()
    slots = {slot.name: slot for slot in layout.slots if slot.discrete}
    columns = [[tape.add(INPUT, column, 0) for column in range(spec.observation_width)]]
    rows: Any = Symbols(tape, np.array(columns), False)
    choice = SimpleNamespace(**{name: torch.arange(s.size)[None] for name, s in slots.items()})
    forbidden, needs = np.full(layout.mask_width, FALSE), []
    for name, gone in rule.rule(View(spec.agents[agent].observation, rows), choice).items():
        slot, gone = slots[name], rows.lifted(gone)
        if not gone.is_truth or gone.shape != (1, slot.size):
            raise TypeError
        layout.mask_of(forbidden, slot)[:] = gone.places
        for row, start in enumerate(range(slot.mask.start, slot.mask.stop, slot.size)):
            needs.append((row if slot.mask_rows > 1 else -1, start, start + slot.size))
    operations, places = tape.pruned(forbidden)
    return Program(operations, places, np.array(needs, np.int64).reshape(-1, 3))


class _Tape:
    def __init__(self) -> None:
        self._places: dict[tuple[int, int, int], int] = {}
        for truth in (0.0, 1.0):
            self.constant(truth)

    def constant(self, number: float) -> int:
        return self.add(CONSTANT, int(np.float32(number).view(np.int32)), 0)

    def add(self, kind: int, first: int, second: int) -> int:
        if len(self._places) > MOST_OPERATIONS:
            raise OverflowError
        return self._places.setdefault((kind, int(first), int(second)), len(self._places))

    def both(self, first: int, second: int) -> int:
        first, second = sorted((first, second))
        return (
            {FALSE: FALSE, TRUE: second}[first]
            if first <= TRUE
            else self.add(MULTIPLY, first, second)
        )

    def either(self, first: int, second: int) -> int:
        first, second = sorted((first, second))
        return (
            {FALSE: second, TRUE: TRUE}[first] if first <= TRUE else self.add(LARGER, first, second)
        )

    def pruned(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The operations that `wanted` depend on, and where those are among them."""
        table = np.array(list(self._places), np.int64)
        is_used, has_operands = np.isin(range(len(table)), [FALSE, *wanted]), table[:, 0] > INPUT
        for place in np.flatnonzero(has_operands)[::-1]:
            is_used[table[place, 1:]] |= is_used[place]
        moved = is_used.cumsum() - 1
        table[has_operands, 1:] = moved[table[has_operands, 1:]]
        return table[is_used], moved[wanted]


def _operator(kind: int, is_reflected: bool = False) -> Callable[["Symbols", Any], "Symbols"]:
    def operate(self: "Symbols", other: Any) -> "Symbols":
        operands = (self, self.lifted(other))[:: -1 if is_reflected else 1]
        if kind < LESS and all(one.is_truth for one in operands):
            raise TypeError  # For PyTorch, a sum of truth values is one too.
        return self.joined(lambda a, b: self.tape.add(kind, a, b), operands, LESS <= kind <= EQUAL)

    return operate


class Symbols:
    """Stands for a tensor of one sample. It holds the place of each number's operation."""

    def __init__(self, tape: _Tape, places: np.ndarray, is_truth: bool) -> None:
        self.tape, self.places, self.is_truth, self.shape = tape, places, is_truth, places.shape

    def lifted(self, value: Any) -> "Symbols":
        if isinstance(value, Symbols):
            return value
        numbers = torch.as_tensor(value).numpy()
        places = np.vectorize(self.tape.constant, [np.int64])(numbers)
        return Symbols(self.tape, places, numbers.dtype == bool)

    def joined(
        self, join: Callable[[int, int], int], operands: Sequence["Symbols"], is_truth: bool
    ) -> "Symbols":
        places = np.vectorize(join, [np.int64])(*(one.places for one in operands))
        return Symbols(self.tape, places, is_truth)

    __add__ = __radd__ = _operator(ADD)
    __mul__ = __rmul__ = _operator(MULTIPLY)
    __sub__, __rsub__ = _operator(SUBTRACT), _operator(SUBTRACT, True)
    __truediv__, __rtruediv__ = _operator(DIVIDE), _operator(DIVIDE, True)
    __lt__, __gt__ = _operator(LESS), _operator(LESS, True)
    __le__, __ge__ = _operator(AT_MOST), _operator(AT_MOST, True)
    __eq__: Any = _operator(EQUAL)

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __neg__(self) -> "Symbols":
        return 0.0 - self

    def __abs__(self) -> "Symbols":
        return _operator(LARGER)(self, -self)

    abs = __abs__

    def __invert__(self) -> "Symbols":
        return self._logic(lambda a, b: self.tape.add(SUBTRACT, b, a), True)

    def __and__(self, other: Any) -> "Symbols":
        return self._logic(self.tape.both, other)

    def __or__(self, other: Any) -> "Symbols":
        return self._logic(self.tape.either, other)

    __rand__, __ror__ = __and__, __or__

    def __bool__(self) -> bool:
        raise TypeError

    def __getitem__(self, index: tuple[Any, ...]) -> "Symbols":
        if index[0] not in (slice(None), ...) or any(isinstance(one, Symbols) for one in index):
            raise TypeError
        return Symbols(self.tape, self.places[index], self.is_truth)

    def view(self, *shape: int) -> "Symbols":
        return Symbols(self.tape, self.places.reshape(shape), self.is_truth)

    def any(self, dim: int, keepdim: bool = False) -> "Symbols":
        if dim % len(self.shape) == 0:
            raise TypeError
        found = self.lifted(False)
        for places in np.moveaxis(self.places, dim, 0):
            found |= Symbols(
                self.tape, np.expand_dims(places, dim) if keepdim else places, self.is_truth
            )
        return found

    def all(self, dim: int, keepdim: bool = False) -> "Symbols":
        return ~(~self).any(dim, keepdim)

    def _logic(self, join: Callable[[int, int], int], other: Any) -> "Symbols":
        operands = self, self.lifted(other)
        if not (operands[0].is_truth and operands[1].is_truth):
            raise TypeError
        return self.joined(join, operands, True)
