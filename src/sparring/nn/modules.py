"""Networks that are a `torch.nn.Module`: the one over units, and users' own.

Such a module is built from a `Shape`. `forward(view, memory)` returns [sample, shape.outputs].
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from sparring.engine.faults import own_code
from sparring.nn.convolution import Convolutions
from sparring.nn.fused_graph import FusedGraph
from sparring.nn.graph import Graph
from sparring.nn.kernels import can_fuse
from sparring.nn.network import Network, Weights
from sparring.nn.policy_spec import Architecture
from sparring.nn.recurrent import Memory
from sparring.nn.view import View
from sparring.spec.errors import UserError
from sparring.spec.game import Part

_TRIAL_SAMPLES = 3


@dataclass(frozen=True)
class NetworkShape:
    """What a module takes and gives."""

    parts: tuple[Part, ...]
    """The fields and groups of its view."""
    outputs: int
    architecture: Architecture
    """The learner's settings `hidden`, `memory` and so on, which a module is free to ignore."""
    heads: Mapping[str, slice] = field(default_factory=dict)
    """Each action head's place in the outputs. A critic has none. A value, if any, comes last."""
    targets: Mapping[str, slice] = field(default_factory=dict)
    """For a group whose units are choices of a head, their place in the outputs."""

    @property
    def inputs(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def convolutions(self) -> Convolutions | None:
        """Those of the built-in network conv."""
        design = self.architecture
        return Convolutions(self.parts, design.channels) if design.body == "conv" else None


class ModuleNetwork(Network):
    """A module behind the interface of a `Network`, with its parameters as rows of `flat`.

    It is always in evaluation mode, so that dropout cannot make the policy that is trained differ
    from the one that acted.
    """

    reads_rows = True

    def __init__(
        self,
        build: Callable[[NetworkShape], nn.Module],
        shape: NetworkShape,
        owners: Sequence[int],
        extras: Mapping[str, int] | None = None,
    ) -> None:
        self._build, self._shape, self._name = build, shape, shape.architecture.body
        self._module = self._built(0)
        self.memory_size = int(getattr(self._module, "memory_size", 0))
        stored = {n: t for n, t in self._module.state_dict().items() if t.is_floating_point()}
        self._trained = {
            n for n, p in self._module.named_parameters(remove_duplicate=False) if p.requires_grad
        }
        self._stored = list(stored)
        self._slots = [self._slot(name) for name in stored]
        # Tied weights are stored once, under their first name.
        first: dict[int, str] = {}
        self._sources = [
            first.setdefault(t.data_ptr(), n) if t.numel() else n for n, t in stored.items()
        ]
        shapes = {name: tuple(stored[name].shape) for name in dict.fromkeys(self._sources)}
        self._lay_out(shape.architecture, shapes, owners, extras)
        self._try_out()
        if self._name == "units" and can_fuse(shape.architecture):
            blank = Graph(self.shapes, shape.inputs, self.memory_size)
            graph = self._module.as_graph(blank)  # type: ignore[operator]
            self._graph = graph and FusedGraph(graph, owners)

    def initialise(
        self, rng: np.random.Generator, output_gain: float, **extras: float
    ) -> "Network":
        """The module's own first weights, with a layer named `output` scaled by `output_gain`."""
        for name, value in extras.items():
            self._views[name].fill_(value)
        for row in range(len(self.flat)):
            fresh = self._built(int(rng.integers(2**63))).state_dict()
            for name in dict.fromkeys(self._sources):
                gain = output_gain if name.startswith("output.") else 1.0
                self._views[name][row] = fresh[name] * gain
        return self

    def to(self, device: torch.device) -> Network:
        twin = super().to(device)
        if twin is not self:
            assert isinstance(twin, ModuleNetwork)
            # A module of its own, for the buffers that are not among the weights.
            twin._module = self._built(0).to(device)
            twin._slots = [twin._slot(name) for name in self._stored]
            twin._try_out()
        return twin

    def plain(self, inputs: Sequence[Tensor], flat: Tensor | None = None) -> Tensor:
        samples = max(x.shape[2] for x in inputs)
        nothing = self.flat.new_zeros(len(self.owners), 0, samples)
        return self.plain_unroll(inputs, nothing, nothing.sum(1) == 0, None, flat)[0]

    def plain_unroll(
        self,
        inputs: Sequence[Tensor],
        memory: Tensor,
        acts: Tensor,
        starts: Tensor | None = None,
        flat: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        agents, worlds, samples = len(self.owners), memory.shape[2], acts.shape[1]
        pieces = [x.expand(agents, -1, samples).transpose(1, 2) for x in inputs if x.shape[1]]
        rows = pieces[0] if len(pieces) == 1 else torch.cat(pieces, dim=2)
        weights = self._views if flat is None else self._split(flat)
        together = len(self.flat) == 1  # Agents that share their weights count as more worlds.
        outputs, kept = [], []
        for own in [slice(None)] if together else [slice(i, i + 1) for i in range(agents)]:

            def by_step(x: Tensor, own: slice = own) -> Tensor:
                """[agent, step * world, ...] as [step, agent * world, ...]."""
                return x[own].unflatten(1, (-1, worlds)).transpose(0, 1).flatten(1, 2)

            state = memory[own].transpose(1, 2).flatten(0, 1)
            held = Memory(state, by_step(acts), None if starts is None else by_step(starts))
            made = self._call(weights, self.owners[own][0], by_step(rows).flatten(0, 1), held)
            count = agents if together else 1
            outputs.append(made.unflatten(0, (-1, count, worlds)).transpose(0, 1).flatten(1, 2))
            kept.append(held.state.unflatten(0, (count, -1)))
        if not together:
            outputs, kept = [torch.cat(outputs)], [torch.cat(kept)]
        return outputs[0].transpose(1, 2), kept[0].transpose(1, 2)

    def _call(self, weights: Weights, owner: int, rows: Tensor, memory: Memory) -> Tensor:
        for (holder, key), name, source in zip(
            self._slots, self._stored, self._sources, strict=True
        ):
            weight = weights[source]
            weight = weight.squeeze(0) if len(weight) == 1 else weight[owner]
            holder[key] = weight if name in self._trained else weight.detach()
        with own_code(f"in the network {self._name}"):
            return self._module(View(self._shape.parts, rows), memory)

    def _slot(self, name: str) -> tuple[dict, str]:
        """Where the module looks a tensor up. `torch.func.functional_call` finds this each time."""
        path, _, key = name.rpartition(".")
        owner = self._module.get_submodule(path)
        return (owner._parameters if key in owner._parameters else owner._buffers), key

    def _built(self, seed: int) -> nn.Module:
        with torch.random.fork_rng(devices=[]), own_code(f"in the network {self._name}"):
            torch.default_generator.manual_seed(seed)
            module = self._build(self._shape)
        if not isinstance(module, nn.Module):
            raise UserError(f"{self._name} gave {type(module).__name__}, not a torch.nn.Module.")
        return module.eval()

    def _try_out(self) -> None:
        if not self._trained:
            raise UserError(f"The network {self._name} has no weights to train.")
        state = self.flat.new_zeros(_TRIAL_SAMPLES, self.memory_size)
        memory = Memory(state, torch.arange(_TRIAL_SAMPLES, device=state.device)[None] > 0, None)
        rows = state.new_zeros(_TRIAL_SAMPLES, self._shape.inputs)
        made = self._call(self._views, 0, rows, memory)
        wanted = (_TRIAL_SAMPLES, self._shape.outputs)
        if not isinstance(made, Tensor) or made.shape != wanted:
            given = tuple(made.shape) if isinstance(made, Tensor) else type(made).__name__
            raise UserError(
                f"The network {self._name} must return one tensor, [sample, shape.outputs]. "
                f"That is {wanted} here, and it returned {given}."
            )
