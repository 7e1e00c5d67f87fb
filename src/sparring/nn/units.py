"""The network over groups of units, after Ye et al. (2020)."""

import math
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.nn.graph import Graph, Units
from sparring.nn.kernels import nodes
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

        with warnings.catch_warnings(action="ignore"):  # It has no inputs if all are in groups.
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
        self._columns, self._memory = columns, design.memory

    def forward(self, view: View, memory: Memory) -> Tensor:
        rows = view.flat()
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

    def as_graph(self, graph: Graph) -> Graph | None:
        """`forward` once more, for the kernels. They do not pool by attention."""
        if self.relevance:
            return None
        embeddings: dict[str, list[Units]] = {}
        for index, kind in enumerate(self._kinds):
            for group in kind:
                start, size = self._columns[group.name][1].start, group.size // group.count
                seen = (graph.inputs.part(start + i * size, size) for i in range(group.count))
                embeddings[group.name] = [graph.linear(f"encoders.{index}", x, True) for x in seen]
        crowds = [graph.joined(*embeddings[name]) for name in self._crowds]
        pooled = [graph.node(nodes.MAX, crowd, self._unit) for crowd in crowds]
        plain = (graph.inputs.part(span.start, span.stop - span.start) for span in self._plain)
        x = graph.linear("entry", graph.joined(*plain))
        if pooled:
            x = graph.node(nodes.SUM, x, other=graph.linear("from_groups", graph.joined(*pooled)))
        for index in range(len(self.blocks)):
            x = graph.residual(f"blocks.{index}.inner", f"blocks.{index}.outer", x)
        x = graph.node(nodes.GELU, graph.standardised(x))
        if self.cell is not None:
            x = graph.joined(x, graph.cell(self._memory, "cell.from_input", "cell.from_hidden", x))

        raw, pieces, done = graph.linear("output", x), list[Units](), 0
        query = raw.part(self._outputs, self._unit)
        for name, place in sorted(self._targets.items(), key=lambda item: item[1].start):
            matches = [graph.node(nodes.MATCH, key, 1, query) for key in embeddings[name]]
            scores = [graph.node(nodes.SUM, x, other=raw.part(place.start, 1)) for x in matches]
            pieces += [raw.part(done, place.start - done), graph.joined(*scores)]
            done = place.stop
        return graph.finish(graph.joined(*pieces, raw.part(done, self._outputs - done)))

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
