"""The network over groups of units, after Ye et al. (2020)."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.nn.kernels import may_fuse
from sparring.nn.kernels.units import Attend, Encode
from sparring.nn.kernels.units_step import UnitsStep
from sparring.nn.kernels.vectors import WIDTH
from sparring.nn.modules import NetworkShape
from sparring.nn.recurrent import Gru, Lstm, Memory
from sparring.nn.view import View, columns_of
from sparring.spec.game import Group, Part


def kinds_of(parts: Sequence[Part]) -> list[list[Group]]:
    """The groups, sorted into those that have the same fields."""
    kinds: dict[object, list[Group]] = {}
    for part in parts:
        if isinstance(part, Group) and part.size:
            kinds.setdefault(part.fields, []).append(part)
    return list(kinds.values())


def shared_statistics(parts: Sequence[Part]) -> Tensor:
    """For each number of a view, the first one that means the same about a unit of the same kind.

    Normalising them alike keeps a unit's embedding the same in whichever place it is listed.
    """
    first, columns = torch.arange(sum(part.size for part in parts)), columns_of(tuple(parts))
    for kind in kinds_of(parts):
        crowds = [group for group in kind if group.count > 1]
        for group in crowds:
            start, size = columns[crowds[0].name][1].start, group.size // group.count
            first[columns[group.name][1]] = torch.arange(start, start + size).repeat(group.count)
    return first


class UnitsNetwork(nn.Module):
    """Encoders, pooling, residual blocks, a memory, and heads that attend to their targets.

    Groups with the same fields share an encoder. A group of several units reaches the trunk pooled,
    so their order means nothing to it. Fields and single units reach it as they are. The memory's
    output goes to the heads beside the trunk's, so that they need not wait for it to learn.
    """

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        design, columns = shape.architecture, columns_of(shape.parts)
        unit, width = design.unit_width, design.hidden[0]
        self._targets = dict(shape.targets)
        self._kinds = [
            encoded
            for kind in kinds_of(shape.parts)
            if (encoded := [g for g in kind if g.count > 1 or g.name in self._targets])
        ]
        self.encoders = nn.ModuleList(nn.Linear(k[0].size // k[0].count, unit) for k in self._kinds)
        crowds = [group.name for kind in self._kinds for group in kind if group.count > 1]
        self._plain = _spans([place for name, (_, place) in columns.items() if name not in crowds])
        attends = design.pooling == "attention" and crowds
        self.relevance = nn.ModuleList(nn.Linear(unit, 1, bias=False) for _ in crowds if attends)
        self._crowds = crowds

        self.entry = nn.Linear(sum(span.stop - span.start for span in self._plain), width)
        self.from_groups = nn.Linear(unit * len(crowds), width, bias=False) if crowds else None
        self.blocks = nn.ModuleList(_Block(width) for _ in design.hidden[1:])
        kept = design.memory_width or width
        cell = {"lstm": Lstm, "gru": Gru}.get(design.memory)
        self.cell = cell(width, kept) if cell else None
        self.memory_size = self.cell.memory_size if self.cell else 0
        self._outputs, self._unit = shape.outputs, unit
        query = unit if self._targets else 0
        self.output = nn.Linear(width + (kept if cell else 0), shape.outputs + query)
        self._table = None if attends or unit % WIDTH or not crowds else self._listed(columns)

    def fused_step(self, places: Mapping[str, tuple[int, tuple[int, ...]]]) -> UnitsStep | None:
        """A kernel that `ModuleNetwork` may call in place of `forward`, for a single step."""
        if self._table is None or type(self) is not UnitsNetwork or isinstance(self.cell, Gru):
            return None
        return UnitsStep(places, self._table, self._plain, self._outputs)

    def forward(self, view: View, memory: Memory) -> Tensor:
        rows = view.flat()
        if self._table is not None and may_fuse(rows):
            weights = [p.T if p.ndim == 2 else p[None] for p in self.encoders.parameters()]
            keys, pooled = Encode.apply(rows, torch.cat(weights), self._table)
            raw = self._trunk(rows, list(pooled), memory)
            return Attend.apply(raw, keys, self._table) if self._targets else raw

        embeddings = {
            group.name: torch.relu(encoder(view[group.name].transpose(0, 1)))
            for kind, encoder in zip(self._kinds, self.encoders, strict=True)
            for group in kind
        }  # Each is [unit, sample, number].
        pooled = [self._pooled(i, embeddings[name]) for i, name in enumerate(self._crowds)]
        raw = self._trunk(rows, pooled, memory)
        query, pieces, done = raw[:, self._outputs :] / math.sqrt(self._unit), [], 0
        for name, place in sorted(self._targets.items(), key=lambda item: item[1].start):
            # One score for the group as a whole, and one for each unit's match with the query.
            scores = raw[:, place.start, None] + (embeddings[name] * query).sum(2).T
            pieces += [raw[:, done : place.start], scores]
            done = place.stop
        return torch.cat([*pieces, raw[:, done : self._outputs]], dim=1)

    def _trunk(self, rows: Tensor, pooled: list[Tensor], memory: Memory) -> Tensor:
        plain = [rows[:, span] for span in self._plain] or [rows[:, :0]]
        x = self.entry(plain[0] if len(plain) == 1 else torch.cat(plain, dim=1))
        if self.from_groups is not None:
            x = x.addmm_(torch.cat(pooled, dim=1), self.from_groups.weight.T)
        for block in self.blocks:
            x = block(x)
        x = functional.gelu(functional.layer_norm(x, x.shape[1:]))
        return self.output(x if self.cell is None else torch.cat([x, self.cell(x, memory)], dim=1))

    def _listed(self, columns: Mapping[str, tuple[Part, slice]]) -> np.ndarray:
        """The units, as the kernels look them up."""
        lines, weight_at = [], 0
        for kind in self._kinds:
            fields = kind[0].size // kind[0].count
            for group in kind:
                pool = self._crowds.index(group.name) if group.count > 1 else -1
                start, target = columns[group.name][1].start, self._targets.get(group.name)
                for i in range(group.count):
                    outputs = (target.start + i, target.start) if target else (-1, -1)
                    lines.append((start + i * fields, fields, weight_at, pool, *outputs))
            weight_at += fields + 1
        return np.array(sorted(lines, key=lambda line: line[-1] < 0))

    def _pooled(self, index: int, embeddings: Tensor) -> Tensor:
        if not self.relevance:
            return embeddings.amax(0)
        return (torch.softmax(self.relevance[index](embeddings), dim=0) * embeddings).sum(0)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.outer(functional.gelu(self.inner(functional.layer_norm(x, x.shape[1:]))))


def _spans(places: Sequence[slice]) -> list[slice]:
    """The same columns, with neighbours joined."""
    spans: list[slice] = []
    for place in places:
        start = spans.pop().start if spans and spans[-1].stop == place.start else place.start
        spans.append(slice(start, place.stop))
    return spans
