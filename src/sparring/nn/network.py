"""Stacks of small networks that run as batched matrix products.

Tensors here are [agent, feature, sample]. With the samples innermost, the narrow products at a
network's end and the softmax over a few choices both fill the processor's vector lanes.
"""

import copy
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sparring.nn.convolution import Convolutions
from sparring.nn.devices import CPU, moved, together
from sparring.nn.fused_graph import FusedGraph, Sequences
from sparring.nn.graph import Graph
from sparring.nn.kernels import can_fuse, may_fuse, nodes
from sparring.nn.kernels.mlp import FusedMlp
from sparring.nn.policy_spec import Architecture

Weights = Mapping[str, Tensor]

_ACTIVATIONS = {"relu": torch.relu_, "tanh": torch.tanh_, "gelu": functional.gelu}
_GATES = {"gru": 3, "lstm": 4}


class Network:
    """One network for each of some agents, all of one shape.

    A network's weights are one row of `flat`, so that an optimiser step or a target update is one
    operation for all agents. `owners` gives each agent's row; agents with the same row share it.
    """

    reads_rows = False
    """It is fastest on inputs that lie in memory sample by sample."""
    _fused: FusedMlp | None = None
    _graph: FusedGraph | None = None

    def __init__(
        self,
        architecture: Architecture,
        inputs: int,
        outputs: int,
        owners: Sequence[int],
        extras: Mapping[str, int] | None = None,
        convolutions: Convolutions | None = None,
    ) -> None:
        """Any `convolutions` read the first of the pieces that the inputs come in."""
        shapes = layer_shapes(architecture, inputs, outputs, convolutions)
        self._lay_out(architecture, shapes, owners, extras)
        self._convolutions, self._inputs = convolutions, inputs
        self.reads_rows = convolutions is not None and convolutions.has_images
        self.memory_size = memory_size(architecture)
        design = architecture.body, architecture.activation, architecture.memory
        if can_fuse(architecture) and design == ("mlp", "relu", "none"):
            self._fused = FusedMlp([inputs, *architecture.hidden, outputs], owners)
        elif can_fuse(architecture) and not self.reads_rows:
            self._graph = FusedGraph(self._as_graph(inputs), owners)

    def _lay_out(
        self,
        architecture: Architecture,
        shapes: Mapping[str, tuple[int, ...]],
        owners: Sequence[int],
        extras: Mapping[str, int] | None,
    ) -> None:
        self.architecture, self.owners = architecture, list(owners)
        self.shapes = {**shapes, **{name: (size, 1) for name, size in (extras or {}).items()}}
        self._sizes = [math.prod(shape) for shape in self.shapes.values()]
        self._spread = torch.tensor(owners) if len(set(owners)) < len(owners) else None
        self._hold(torch.zeros(max(owners) + 1, sum(self._sizes)))

    @property
    def fused(self) -> FusedMlp | None:
        """Its kernels, if it is a small ReLU network without memory."""
        return self._fused if may_fuse(self.flat) else None

    @property
    def graph(self) -> FusedGraph | None:
        """Its kernels, if it is any other small built-in network."""
        return self._graph if may_fuse(self.flat) else None

    def initialise(
        self, rng: np.random.Generator, output_gain: float, **extras: float
    ) -> "Network":
        """Random weights that keep the size of a signal, times `output_gain` in the last layer."""
        for name, value in extras.items():
            self._views[name].fill_(value)
        for name, weight in self._views.items():
            if name.endswith(".weight"):
                gain = output_gain if name == "output.weight" else 1.0
                weight.copy_(torch.from_numpy(rng.normal(0, gain, weight.shape)))
                weight /= math.sqrt(weight.shape[2])
        return self

    def scale_outputs(self, factors: Tensor) -> None:
        """By one factor for each row of the layer `output`."""
        for name in ("output.weight", "output.bias"):
            view = self._views[name]
            view *= factors.view(-1, *[1] * (view.ndim - 2))

    def clone(self) -> "Network":
        twin = copy.copy(self)
        twin._hold(self.flat.clone())
        return twin

    def to(self, device: torch.device) -> "Network":
        """A copy on a device, where it takes PyTorch's own operations. For the CPU, itself."""
        if device == CPU:
            return self
        twin = moved(self, device)
        twin._fused = twin._graph = None
        twin._hold(twin.flat)
        return twin

    def weights(self, flat: Tensor | None = None) -> Weights:
        """Each agent's weights by name. Gradients flow back to `flat`, if one is given."""
        if self._spread is None:
            return self._views if flat is None else self._split(flat)
        return self._split((self.flat if flat is None else flat).index_select(0, self._spread))

    def extra(self, name: str, flat: Tensor | None = None) -> Tensor:
        """One of the weights that belong to no layer, without the cost of naming all the others."""
        end = sum(self._sizes[: list(self.shapes).index(name) + 1])
        own = (self.flat if flat is None else flat)[:, end - self.shapes[name][0] : end, None]
        return own if self._spread is None else own.index_select(0, self._spread)

    def __call__(self, inputs: Sequence[Tensor], flat: Tensor | None = None) -> Tensor:
        """The outputs of a network without memory. `inputs` are read as if joined end to end."""
        if self._fused is not None and may_fuse():
            return self._fused(self.flat if flat is None else flat, inputs)
        if self._graph is None or not may_fuse(*inputs):
            return self.plain(inputs, flat)
        acts = torch.ones(len(self.owners), max(x.shape[2] for x in inputs), dtype=torch.bool)
        each = Sequences(np.arange(acts.numel()), np.ones(acts.numel(), np.int64), 0)
        return self._graph(self.flat if flat is None else flat, inputs, each, acts)[0]

    def plain(self, inputs: Sequence[Tensor], flat: Tensor | None = None) -> Tensor:
        """The same through PyTorch's own operations, which serve every architecture."""
        weights = self.weights(flat)
        return _linear(weights, "output", self._body(weights, inputs))

    def unroll(
        self,
        inputs: Sequence[Tensor],
        memory: Tensor,
        acts: Tensor,
        starts: Tensor | None = None,
        flat: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The outputs over some steps, and the memory after them.

        Samples go step by step: all worlds at the first step, then all at the next. Memory is
        cleared before a sample that `starts` an episode, and moves on only where the agent `acts`.
        """
        if not self.memory_size:
            return self(inputs, flat), memory
        if self._graph is None or not may_fuse(*inputs, memory):
            return self.plain_unroll(inputs, memory, acts, starts, flat)
        (agents, _, worlds), flat = memory.shape, self.flat if flat is None else flat
        lengths = np.full(agents * worlds, acts.shape[1] // worlds)
        sequences = Sequences(np.arange(agents * worlds), lengths, agents * worlds)
        outputs, memories = self._graph(flat, inputs, sequences, acts, starts, memory)
        return outputs, memories[:, :, -worlds:]

    def episodes(
        self,
        inputs: Sequence[Tensor],
        lengths: np.ndarray,
        acts: Tensor,
        flat: Tensor | None = None,
    ) -> Tensor:
        """The outputs over whole episodes that lie end to end. They count only where `acts`."""
        if not self.memory_size:
            return self(inputs, flat)
        firsts, agents = lengths.cumsum() - lengths, len(self.owners)
        steps = np.arange(lengths.sum()) - firsts.repeat(lengths)
        if self._graph is not None and may_fuse(*inputs):  # It stops at each agent's last action.
            needed = np.maximum.reduceat((steps + 1) * acts.numpy(), firsts, axis=1)
            rows = firsts * agents + np.arange(agents)[:, None]
            sequences = Sequences(rows.ravel(), needed.ravel(), agents)
            return self._graph(self.flat if flat is None else flat, inputs, sequences, acts)[0]
        memory = torch.zeros(agents, self.memory_size, len(lengths), device=acts.device)
        # A short episode is padded with its own last step, whose repeats reach no output.
        padded = (firsts + np.minimum(np.arange(lengths.max())[:, None], lengths - 1)).ravel()
        real = steps * len(lengths) + np.arange(len(lengths)).repeat(lengths)
        spread, kept = together(acts.device, torch.from_numpy(padded), torch.from_numpy(real))
        inputs = [x[:, :, spread] if x.shape[2] > 1 else x for x in inputs]
        outputs, _ = self.plain_unroll(inputs, memory, acts[:, spread], None, flat)
        return outputs[:, :, kept]

    def plain_unroll(
        self,
        inputs: Sequence[Tensor],
        memory: Tensor,
        acts: Tensor,
        starts: Tensor | None = None,
        flat: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """`unroll` through PyTorch's own operations."""
        weights = self.weights(flat)
        cell = _gru if self.architecture.memory == "gru" else _lstm
        gates = _linear(weights, "cell_input", self._body(weights, inputs))
        worlds, hidden = memory.shape[2], []
        for index, gates_t in enumerate(gates.split(worlds, dim=2)):
            now = slice(index * worlds, (index + 1) * worlds)
            if starts is not None:
                memory = memory * ~starts[:, None, now]
            hidden_t, after = cell(weights, gates_t, memory)
            memory = torch.where(acts[:, None, now], after, memory)
            hidden.append(hidden_t)
        return _linear(weights, "output", torch.cat(hidden, dim=2)), memory

    def _body(self, weights: Weights, inputs: Sequence[Tensor]) -> Tensor:
        agents, first = len(self.owners), weights["layer0.weight"]
        if self._convolutions is not None:
            inputs = [*self._convolutions(weights, inputs[0], len(self.flat) == 1), *inputs[1:]]
        pieces = first.split([x.shape[1] for x in inputs], dim=2) if len(inputs) > 1 else [first]
        samples = max(x.shape[2] for x in inputs)
        x = torch.baddbmm(weights["layer0.bias"], pieces[0], inputs[0].expand(agents, -1, samples))
        for piece, more in zip(pieces[1:], inputs[1:], strict=True):
            x = x.baddbmm_(piece, more.expand(agents, -1, samples))

        later = [f"layer{i}" for i in range(1, len(self.architecture.hidden))]
        if self.architecture.body == "residual":
            for name in later:
                inner = functional.gelu(_linear(weights, f"{name}.inner", _standardised(x)))
                x = x + _linear(weights, name, inner)
            return functional.gelu(_standardised(x))
        activation = _ACTIVATIONS[self.architecture.activation]
        for name in later:
            x = _linear(weights, name, activation(x))
        return activation(x)

    def as_graph(self) -> Graph | None:
        """Its table of nodes, at any width. Images and users' modules have none."""
        if self._graph is not None:
            return self._graph.graph
        return None if self.reads_rows else self._as_graph(self._inputs)

    def _as_graph(self, inputs: int) -> Graph:
        """`_body`, the cell and the output once more, for the kernels."""
        design, graph = self.architecture, Graph(self.shapes, inputs, self.memory_size)
        x = self._convolutions.as_graph(graph) if self._convolutions else graph.inputs
        names = [f"layer{i}" for i in range(len(design.hidden))]
        if design.body == "residual":
            x = graph.linear(names[0], x)
            for name in names[1:]:
                x = graph.residual(f"{name}.inner", name, x)
            x = graph.node(nodes.GELU, graph.standardised(x))
        else:
            smooth = {"tanh": nodes.TANH, "gelu": nodes.GELU}.get(design.activation)
            for name in names:
                x = graph.linear(name, x, relu=not smooth)
                x = graph.node(smooth, x) if smooth else x
        if self.memory_size:
            x = graph.cell(design.memory, "cell_input", "cell_memory", x)
        return graph.finish(graph.linear("output", x))

    def _hold(self, flat: Tensor) -> None:
        self.flat = flat
        self._views = self._split(flat)

    def _split(self, flat: Tensor) -> Weights:
        parts = zip(self.shapes.items(), flat.split(self._sizes, dim=1), strict=True)
        return {name: part.view(len(flat), *shape) for (name, shape), part in parts}


def memory_size(architecture: Architecture) -> int:
    return architecture.hidden[-1] * ("none", "gru", "lstm").index(architecture.memory)


def layer_shapes(
    architecture: Architecture, inputs: int, outputs: int, convolutions: Convolutions | None = None
) -> dict[str, tuple[int, int]]:
    layers, width = (
        (convolutions.shapes, inputs + convolutions.gain) if convolutions else ({}, inputs)
    )
    for index, wanted in enumerate(architecture.hidden):
        if index and architecture.body == "residual":
            layers[f"layer{index}.inner"] = (wanted, width)
        layers[f"layer{index}"] = (wanted, width)
        width = wanted
    if architecture.memory != "none":
        layers["cell_input"] = layers["cell_memory"] = (_GATES[architecture.memory] * width, width)
    layers["output"] = (outputs, width)
    return {
        key: shape
        for name, (rows, columns) in layers.items()
        for key, shape in ((f"{name}.weight", (rows, columns)), (f"{name}.bias", (rows, 1)))
    }


def _linear(weights: Weights, name: str, x: Tensor) -> Tensor:
    return torch.baddbmm(weights[f"{name}.bias"], weights[f"{name}.weight"], x)


def _standardised(x: Tensor) -> Tensor:
    """Layer normalisation. The linear layer after it supplies a gain and a bias."""
    centred = x - x.mean(1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(1, keepdim=True) + 1e-5)


def _gru(weights: Weights, gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    reset_x, keep_x, new_x = gates.chunk(3, dim=1)
    reset_h, keep_h, new_h = _linear(weights, "cell_memory", memory).chunk(3, dim=1)
    new = torch.tanh(new_x + torch.sigmoid(reset_x + reset_h) * new_h)
    hidden = torch.lerp(new, memory, torch.sigmoid(keep_x + keep_h))
    return hidden, hidden


def _lstm(weights: Weights, gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    hidden, cell = memory.chunk(2, dim=1)
    write, keep, new, show = (gates + _linear(weights, "cell_memory", hidden)).chunk(4, dim=1)
    cell = torch.sigmoid(keep) * cell + torch.sigmoid(write) * torch.tanh(new)
    hidden = torch.sigmoid(show) * torch.tanh(cell)
    return hidden, torch.cat([hidden, cell], dim=1)


def to_columns(array: np.ndarray) -> Tensor:
    """A game's [world, agent, ...] array as a network's [agent, ..., world], without a copy."""
    return torch.from_numpy(array).movedim(0, -1)


def to_rows(tensor: Tensor) -> np.ndarray:
    """The reverse of `to_columns`."""
    return tensor.movedim(-1, 0).numpy()
