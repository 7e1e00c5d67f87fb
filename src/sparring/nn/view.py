"""Observations by name, for many samples at once. Features, networks and mask rules read these."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from torch import Tensor

from sparring.spec.errors import suggestion
from sparring.spec.game import Field, Group, Part


def columns_of(parts: Sequence[Part]) -> dict[str, tuple[Part, slice]]:
    """Each part by its name, with its place in a row."""
    ends = accumulate(part.size for part in parts)
    return {p.name: (p, slice(end - p.size, end)) for p, end in zip(parts, ends, strict=True)}


class View(Mapping[str, Tensor]):
    """`view["minutes"]` is [sample, number], and `view["minions"]` is [sample, unit, number].

    As attributes, groups also have their fields by name: `view.minions.health` is [sample, unit].
    And a field has its shape: `view.board` is [sample, channel, row, column].
    """

    def __init__(self, parts: Sequence[Part], rows: Tensor) -> None:
        self._columns, self._rows = columns_of(parts), rows

    def flat(self) -> Tensor:
        """[sample, number]: all parts in a row."""
        return self._rows

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._columns:
            raise KeyError(f"{name} is not in the view.{suggestion(name, self._columns)}")
        part, place = self._columns[name]
        numbers = self._rows[:, place]
        if isinstance(part, Field):
            return numbers
        size = part.size // part.count if part.count else sum(f.size for f in part.fields)
        return numbers.view(numbers.shape[0], part.count, size)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._columns:
            known = vars(self).get("_columns", ())
            raise AttributeError(f"{name} is not in the view.{suggestion(name, known)}")
        part = self._columns[name][0]
        if isinstance(part, Group):
            return Units(part, self[name])
        return self[name].unflatten(1, part.dimensions) if part.dimensions[1:] else self[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


class Units:
    """A group's fields. Each is [sample, unit], or [sample, unit, number] if it has a length."""

    def __init__(self, group: Group, numbers: Tensor) -> None:
        self._name, self._numbers = group.name, numbers
        self._columns = columns_of(group.fields)

    def __getattr__(self, name: str) -> Tensor:
        if name not in self._columns:
            raise AttributeError(f"{self._name} has no {name}.{suggestion(name, self._columns)}")
        field, place = self._columns[name]
        assert isinstance(field, Field)
        return self._numbers[:, :, place.start if field.length is None else place]
