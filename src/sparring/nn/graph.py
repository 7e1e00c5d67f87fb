"""Writes a network down as the table of `kernels.nodes`."""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from sparring.nn.kernels import nodes
from sparring.nn.kernels.products import BIAS, RELU, SET
from sparring.nn.kernels.tiles import TILE, padded
from sparring.spec.game import Grid


class Units(NamedTuple):
    """Some neighbouring units of a tile."""

    start: int
    size: int
    is_learned: bool = True
    """They depend on weights, so a gradient passes back through them."""

    def part(self, start: int, size: int) -> "Units":
        return self._replace(start=self.start + start, size=size)


class Graph:
    """Each call adds a node, and returns its units. `finish` names the outputs."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], inputs: int, memory: int) -> None:
        """`shapes` are those of the weights, in the order in which they lie."""
        starts = accumulate(map(math.prod, shapes.values()), initial=0)
        self._shapes, self._starts = shapes, dict(zip(shapes, starts, strict=False))
        self._rows: list[list[int]] = []
        self._sums: dict[str, int] = {}
        self.units, self.multiplies = 0, 0
        widest = max(shape[-1] for shape in shapes.values())
        self.scratch_size = padded(widest) * TILE
        self.inputs = self._new(inputs, is_learned=False)
        self._flags, self._carried, self._memory = map(self._new, (3, memory, memory))
        self._moved = self._memory

    def linear(self, name: str, x: Units, relu: bool = False) -> Units:
        y = self.node(nodes.LINEAR, x, self._shapes[f"{name}.weight"][0])
        self._weigh(name, x.size, relu, 1)
        return y._replace(is_learned=True)

    def convolution(self, name: str, x: Units, grid: Grid, stride: int) -> Units:
        """3 by 3 with a ReLU, over a plane that is padded with zeros."""
        channels, patch = self._shapes[f"{name}.weight"]
        cells = math.ceil(grid.height / stride) * math.ceil(grid.width / stride)
        y = self.node(nodes.CONV, x, cells * channels, self._new(patch))
        steps = (grid.channels, 1) if grid.channels_last else (1, grid.height * grid.width)
        self._weigh(name, patch, True, cells)
        self._rows[-1][nodes.HEIGHT :] = grid.height, grid.width, stride, *(TILE * n for n in steps)
        return y._replace(is_learned=True)

    def _weigh(self, name: str, inputs: int, relu: bool, cells: int) -> None:
        """Gives the newest node a layer's weights, which it applies at so many cells."""
        outputs, bias = self._shapes[f"{name}.weight"][0], self._starts.get(f"{name}.bias", -1)
        if name not in self._sums:
            self._sums[name] = self.scratch_size
            self.scratch_size += outputs * padded(inputs)
        self.multiplies += cells * outputs * inputs
        row, mode = self._rows[-1], RELU if relu else BIAS if bias >= 0 else SET
        row[nodes.INPUTS], row[nodes.OUTPUTS] = inputs, outputs
        weights = self._starts[f"{name}.weight"], bias, mode, self._sums[name], padded(inputs)
        row[nodes.WEIGHT_AT : nodes.HEIGHT] = *weights, cells

    def node(self, kind: int, x: Units, size: int = 0, other: Units | None = None) -> Units:
        """As wide as `x`, unless it has a `size`."""
        y, second = self._new(size or x.size, x.is_learned), (other or x).start * TILE
        row = [kind, x.start * TILE, x.size, y.start * TILE, y.size, second, x.is_learned]
        self._rows.append(row + [0] * (nodes.CHANNEL_STEP - nodes.PASSES_BACK))
        return y

    def standardised(self, x: Units) -> Units:
        return self.node(nodes.NORM, x, other=self._new(1))

    def residual(self, inner: str, outer: str, x: Units) -> Units:
        """x + outer(gelu(inner(x after layer normalisation))), with those two layers."""
        hidden = self.node(nodes.GELU, self.linear(inner, self.standardised(x)))
        return self.node(nodes.SUM, x, other=self.linear(outer, hidden))

    def joined(self, *parts: Units) -> Units:
        """End to end. They are copied unless they lie so."""
        if any(one.start + one.size != other.start for one, other in pairwise(parts)):
            parts = tuple(self.node(nodes.COPY, part) for part in parts if part.size)
        is_learned = any(part.is_learned for part in parts)
        return Units(parts[0].start if parts else 0, sum(part.size for part in parts), is_learned)

    def cell(self, kind: str, from_input: str, from_hidden: str, x: Units) -> Units:
        """The hidden state of a gru or an lstm, with those two layers."""
        memory = self._memory
        width = memory.size // (1 if kind == "gru" else 2)
        gates = self.linear(from_input, x), self.linear(from_hidden, memory.part(0, width))
        node = nodes.GRU if kind == "gru" else nodes.LSTM
        self._moved = self.node(node, self.joined(*gates), memory.size, memory)
        return self._moved.part(0, width)

    def finish(self, outputs: Units) -> "Graph":
        places = (self._flags, self._carried, self._memory, self._moved, outputs)
        sizes = (self._memory.size, outputs.size, self.units * TILE)
        self.table = np.array(self._rows, np.int64)
        self.layout = np.array([*(place.start * TILE for place in places), *sizes], np.int64)
        """That of `kernels.unrolling`."""
        return self

    def _new(self, size: int, is_learned: bool = True) -> Units:
        self.units += size
        return Units(self.units - size, size, is_learned)
