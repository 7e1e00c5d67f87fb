"""A policy: normalisation, a network and action heads, for some agents at once."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparring.games.adapters.offsets import offsets_of
from sparring.nn.building import (
    build_network,
    build_normaliser,
    padded,
    policy_shape,
)
from sparring.nn.devices import CPU, beside, moved
from sparring.nn.features import Features
from sparring.nn.heads import Heads
from sparring.nn.kernels import MAX_WIDTH
from sparring.nn.network import to_columns, to_rows
from sparring.nn.policy_spec import PolicySpec
from sparring.players.base import Worlds
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of


class PolicyOutput(NamedTuple):
    """What a policy makes of one step. Each is [agent, ..., world]."""

    outputs: Tensor
    filtered: Tensor
    """The observation after the low-pass filter, before normalisation."""
    variant: Tensor
    """Which sub-policy of an ensemble is playing."""
    memory: Tensor


class Decision(NamedTuple):
    """What a player chose, and from what. Each is [agent, ..., row]."""

    outputs: Tensor
    masks: Tensor
    unit: Tensor


class Policy:
    """The policies of the agents `members`. `owners` says which of them share their weights.

    Memory holds, in this order and where they apply: the sub-policy's number from 1 (so zero marks
    a new episode), the filtered observation, the last action, and the recurrent state.
    """

    def __init__(
        self,
        spec: GameSpec,
        members: slice,
        policy_spec: PolicySpec,
        owners: Sequence[int] | None = None,
    ) -> None:
        self.spec, self.members, self.policy_spec = spec, members, policy_spec
        agents = range(members.start, members.stop)
        self.size = len(agents)
        owners = range(self.size) if owners is None else owners
        outputs, width = layout_of(spec).output_width, spec.observation_width
        echo = outputs * policy_spec.last_action

        self.extras: dict[str, Any] = {}
        """Arrays that a snapshot keeps beside the networks that act, such as a mixer's."""
        self.shift: np.ndarray | None = None
        """[agent, number], in a game whose observations have other offsets than it trained with."""
        self.heads = Heads(spec, agents)
        first, design = spec.agents[members.start], policy_spec.architecture
        self._features = None
        self.parts = padded(first.observation, width)
        """What the normaliser and the network take in: the observation, or the features."""
        if policy_spec.features:
            offsets = offsets_of(spec, members)
            self._features = Features(policy_spec.features, first.observation, offsets)
            self.parts = self._features.parts
        self.normaliser = build_normaliser(design, self.size, self.parts)
        self.network = build_network(
            policy_shape(spec, first, policy_spec, self.parts),
            [
                k * (max(owners) + 1) + owner
                for k in range(policy_spec.ensemble)
                for owner in owners
            ],
            {"log_std": outputs} if policy_spec.stochastic else {},
        )
        places = torch.tensor([i - spec.members(spec.side_of[i]).start for i in agents])
        one_hot = (places[:, None] == torch.arange(policy_spec.identities)).float()[:, :, None]
        self.identity = [one_hot] if policy_spec.identities else []
        """What to append to a network's inputs so that agents who share it can differ."""

        self._marked = int(policy_spec.ensemble > 1 or policy_spec.observation_filter > 0)
        filtered_to = self._marked + (width if policy_spec.observation_filter else 0)
        self.last_action = slice(filtered_to, filtered_to + echo)
        """Where in the memory that is."""
        self.memory_size = self.last_action.stop + self.network.memory_size

    @property
    def obstacle(self) -> str | None:
        """What keeps the kernel of `nn.kernels.acting` from playing it, if anything does."""
        design, has_kernels = (
            self.policy_spec.architecture,
            self.network.fused or self.network.graph,
        )
        found = {
            "features of your own": self._features is not None,
            "a network of your own": self.policy_spec.code,
            "pooling by attention": design.pooling == "attention" and not has_kernels,
            "images": design.body == "conv" and self.network.reads_rows,
            f"a layer wider than {MAX_WIDTH}": not has_kernels,
            "an ensemble or an observation filter": self._marked,
            "observations with other offsets": self.shift is not None,
        }
        return next((what for what, is_there in found.items() if is_there), None)

    def to(self, device: torch.device) -> "Policy":
        """A copy to train on a device, which shares the normaliser. For the CPU, itself."""
        if device == CPU:
            return self
        twin = moved(self, device)
        twin.network, twin.heads = self.network.to(device), self.heads.to(device)
        twin.identity = [one_hot.to(device) for one_hot in self.identity]
        return twin

    def think(
        self, observations: Tensor, acts: Tensor, memory: Tensor, draw: np.random.Generator | int
    ) -> PolicyOutput:
        """One step. Memory moves on only for the agents that act.

        `draw` picks the sub-policy where an episode starts: at random, or that very one.
        """
        if self.shift is not None:
            observations = (observations + torch.from_numpy(self.shift)[:, :, None]).float()
        variant, filtered, kept = torch.zeros(acts.shape, device=acts.device), observations, []
        if self._marked:
            started = memory[:, 0] > 0
            drawn = (
                torch.as_tensor(draw)
                if isinstance(draw, int)
                else beside(acts, draw.integers(self.policy_spec.ensemble, size=acts.shape))
            )
            variant = torch.where(started, memory[:, 0] - 1, drawn)
            kept.append(variant[:, None] + 1)
            if self.policy_spec.observation_filter:
                smooth = self.filter(memory[:, 1 : self.last_action.start], observations)
                kept.append(filtered := torch.where(started[:, None], smooth, observations))
            kept = [
                torch.where(acts[:, None], torch.cat(kept, 1), memory[:, : self.last_action.start])
            ]

        seen, recurrent = (
            self.normaliser(self.features(filtered)),
            memory[:, self.last_action.stop :],
        )
        last = memory[:, self.last_action]
        if self.network.memory_size or self.policy_spec.last_action:
            outputs, recurrent = self.network.unroll([seen, last, *self.identity], recurrent, acts)
        else:
            outputs = self.outputs(seen, variant)
        return PolicyOutput(outputs, filtered, variant, torch.cat([*kept, last, recurrent], dim=1))

    def features(self, observations: Tensor) -> Tensor:
        return observations if self._features is None else self._features(observations)

    def remember(self, memory: Tensor, unit: Tensor, acts: Tensor) -> Tensor:
        """Writes the actions that were taken into an output's `memory`, and returns it."""
        if self.policy_spec.last_action:
            last = self.last_action
            memory[:, last] = torch.where(acts[:, None], self.heads.encode(unit), memory[:, last])
        return memory

    def filter(self, before: Tensor, observations: Tensor) -> Tensor:
        """f_t = c * f_{t-1} + (1 - c) * o_t."""
        return torch.lerp(observations, before, self.policy_spec.observation_filter)

    def outputs(self, seen: Tensor, variant: Tensor, flat: Tensor | None = None) -> Tensor:
        """A memoryless network's outputs for normalised observations, each from its sub-policy."""
        count, inputs = self.policy_spec.ensemble, [seen, *self.identity]
        if count == 1:
            return self.network(inputs, flat)
        every = self.network([x.repeat(count, 1, 1) for x in inputs], flat)
        playing = variant == torch.arange(count, device=variant.device)[:, None, None]
        return (every.unflatten(0, (count, self.size)) * playing[:, :, None]).sum(0)

    def choose(self, outputs: Tensor, masks: Tensor, rng: np.random.Generator | None) -> Tensor:
        """Unit actions without exploration. A stochastic policy samples if it is given `rng`."""
        if not self.policy_spec.stochastic:
            return self.heads.choose(outputs, masks)
        return self.heads.choose(outputs, masks, rng, self.network.extra("log_std"))

    def probabilities(self, outputs: Tensor, masks: Tensor, greedy: bool = False) -> Tensor:
        """The probability of each choice, for a policy with one discrete head."""
        if self.policy_spec.stochastic and not greedy:
            return self.heads.relaxed(outputs, masks, None)
        return self.heads.encode(self.choose(outputs, masks, None))

    def arrays(self, agent: int) -> dict[str, np.ndarray]:
        """A copy of one agent's numbers. Each weight has a leading axis of sub-policies."""
        return {name: tensor.numpy().copy() for name, tensor in self._tensors(agent).items()}

    def set_arrays(self, agent: int, arrays: dict[str, np.ndarray]) -> None:
        """The reverse of `arrays`, for a policy whose agents share no weights."""
        for name, tensor in self._tensors(agent).items():
            tensor.copy_(torch.from_numpy(arrays[name]))

    def difference_from(self, other: "Policy") -> str | None:
        """Why it cannot take the other's weights, if it cannot."""
        own, given = (_design(policy.policy_spec) for policy in (self, other))
        for key, value in given.items():
            if own[key] != value:
                return f"its {key} is {value}, and this run's is {own[key]}."
        if self.network.shapes != other.network.shapes or self.parts != other.parts:
            return "its own features or network have other shapes than this run's."
        return None

    def fits_layers_of(self, other: "Policy") -> bool:
        """Whether it can adopt the other, and read its actions or values as logits and means."""
        own, given = (_design(policy.policy_spec) for policy in (self, other))
        shapes = [*other.network.shapes.items()]
        return (
            own | {"stochastic": False} == given | {"stochastic": False}
            and [*self.network.shapes.items()][: len(shapes)] == shapes
            and self.parts == other.parts
        )

    def adopt(self, other: "Policy", members: slice) -> None:
        """Gives the agents `members` the weights and the normalisation of a frozen policy."""
        for index in range(other.size):
            own = members.start - self.members.start + index
            rows = self.network.owners[own :: self.size]
            weights = other.network.flat[index :: other.size]
            self.network.flat[rows, : weights.shape[1]] = weights
            mean = other.normaliser.mean[index]
            if other.shift is not None and not self.policy_spec.features:
                mean = (mean - torch.from_numpy(other.shift[index, :, None])).float()
            self.normaliser.adopt(own, mean, other.normaliser.scale[index])

    def with_other_values(self, count: int) -> "Policy":
        """A frozen policy with so many values of other sides, which are 0 if they are new."""
        design = self.policy_spec
        if count == design.other_values or design.architecture.is_module or not design.value_output:
            return self
        copy = Policy(self.spec, self.members, design.model_copy(update={"other_values": count}))
        heads = layout_of(self.spec).output_width
        for agent in range(self.members.start, self.members.stop):
            arrays = self.arrays(agent)
            for name in ("output.weight", "output.bias"):
                x = arrays[name]
                blank = np.zeros((len(x), count, x.shape[2]), x.dtype)
                arrays[name] = np.concatenate([x[:, :heads], blank, x[:, -1:]], axis=1)
            copy.set_arrays(agent, arrays)
        copy.extras, copy.shift = self.extras, self.shift
        return copy

    def cool(self, temperature: float) -> "Policy":
        """Divides the logits of its discrete heads by that for good, if it takes a temperature."""
        if temperature != 1 and self.policy_spec.takes_a_temperature:
            factors = torch.ones(self.network.shapes["output.bias"][0])
            for slot in self.heads.slots:
                factors[slot.output] = 1 / temperature if slot.discrete else 1
            self.network.scale_outputs(factors)
        return self

    def frozen(self, side: int) -> "Policy":
        """A copy for one side, which later training does not change."""
        copy = Policy(self.spec, self.spec.members(side), self.policy_spec)
        for agent in range(copy.members.start, copy.members.stop):
            copy.set_arrays(agent, self.arrays(agent))
        copy.extras = deepcopy(self.extras)
        return copy

    def _tensors(self, agent: int) -> dict[str, Tensor]:
        index = agent - self.members.start
        return {
            **{name: weight[index :: self.size] for name, weight in self.network.weights().items()},
            "observation.mean": self.normaliser.mean[index],
            "observation.scale": self.normaliser.scale[index],
        }


def _design(policy_spec: PolicySpec) -> dict[str, Any]:
    """Each run has its own copy of the user's files, so those go by name."""
    design = policy_spec.with_files(lambda file: Path(file.name)).model_dump()
    return {**design.pop("architecture"), **design}


class NetworkPlayer:
    """A frozen policy for one side, or for either side of a symmetric game."""

    def __init__(self, policy: Policy, greedy: bool = False, snapshot: Path | None = None) -> None:
        """`snapshot` is where the policy was loaded from."""
        self.policy, self.greedy, self.snapshot = policy, greedy, snapshot
        self.memory_size = policy.memory_size

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.decide(worlds, side, rows, memory, rng)

    def decide(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> Decision:
        """Acts, and tells how."""
        members, policy = worlds.spec.members(side), self.policy
        seen, masks, acts = (
            to_columns(array[rows, members])
            for array in (worlds.observations, worlds.masks, worlds.acts)
        )
        output = policy.think(seen, acts, to_columns(memory[rows, :, : self.memory_size]), rng)
        unit = policy.choose(output.outputs, masks, None if self.greedy else rng)
        worlds.actions[rows, members] = to_rows(policy.heads.to_game(unit))
        memory[rows, :, : self.memory_size] = to_rows(policy.remember(output.memory, unit, acts))
        return Decision(output.outputs, masks, unit)
