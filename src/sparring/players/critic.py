"""A critic as a snapshot keeps it: playing needs none, but a replay shows what it expected."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from sparring.engine.batch import Batch
from sparring.nn.building import build_network, central_parts
from sparring.nn.heads import Heads
from sparring.nn.modules import NetworkShape
from sparring.nn.network import Network, to_columns
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.game import Field, GameSpec, Part
from sparring.spec.layout import layout_of

Sees = Literal["own", "everyone", "state"]
"""The agent's own observation, everyone's, or the global state."""


def value_units(mean: Tensor, scale: Tensor) -> dict[str, Any]:
    """How each agent's value turns from a network's output into units of the reward."""
    return {"value_mean": mean.ravel().numpy().copy(), "value_scale": scale.ravel().numpy().copy()}


def critic_arrays(
    network: Network, agents: slice, sees: Sees, inputs: tuple[Tensor, Tensor], actions: str = ""
) -> dict[str, Any]:
    """Some agents' critics. `inputs` is the mean and the scale of what each of all agents sees.

    `actions` is own or everyone, for a critic that values actions too.
    """
    mean, scale = (part[agents].numpy().copy() for part in inputs)
    weights = network.flat.cpu()[network.owners[agents]].numpy()
    return {"sees": sees, "actions": actions, "weights": weights, "mean": mean, "scale": scale}


class Critic:
    """Values the moments of some worlds, one step after the other, for a frozen policy."""

    def __init__(self, policy: Policy, stored: Mapping[str, Any]) -> None:
        self._policy, self._stored = policy, stored
        self._memory: Tensor | None = None
        if "weights" not in stored:
            return
        spec, width = policy.spec, stored["mean"].shape[1]
        self._scale = Normaliser(policy.size, width)
        for name in ("mean", "scale"):
            getattr(self._scale, name).copy_(torch.from_numpy(stored[name]))
        self._heads = Heads(spec, range(len(spec.agents)))
        acting = {"": 0, "own": 1, "everyone": len(spec.agents)}[stored["actions"]]
        parts: tuple[Part, ...] = policy.parts
        if stored["sees"] != "own":
            side, design = spec.side_of[policy.members.start], policy.policy_spec.architecture
            parts = central_parts(spec, side, design, stored["sees"] == "state")
        if acting:
            parts = (*parts, Field("actions", acting * layout_of(spec).output_width))
        identity = Field("identity", policy.policy_spec.identities)
        shape = NetworkShape((*parts, identity), 1, policy.policy_spec.architecture)
        self._network = build_network(shape, range(policy.size))
        self._network.flat.copy_(torch.from_numpy(stored["weights"]))

    @property
    def has_memory(self) -> bool:
        return "weights" in self._stored and self._network.memory_size > 0

    @property
    def sees(self) -> Sees:
        return self._stored.get("sees", "own")

    def reset(self) -> None:
        self._memory = None

    def peek(self, batch: Batch, side: int, rows: np.ndarray, outputs: Tensor) -> Tensor:
        """The same as a call, which leaves the memory as it is."""
        kept = None if self._memory is None else self._memory.clone()
        try:
            return self(batch, side, rows, outputs)
        finally:
            self._memory = kept

    def fits(self, spec: GameSpec) -> bool:
        """A policy can meet other opponents than it trained with. A central critic cannot."""
        trained, is_central = self._policy.spec, self.sees != "own"
        return not is_central or (spec.agents, spec.states) == (trained.agents, trained.states)

    def __call__(self, batch: Batch, side: int, rows: np.ndarray, outputs: Tensor) -> Tensor:
        """[agent, row], once everyone has chosen. `outputs` are the policy's own."""
        value = self._apart(batch, side, rows) if "weights" in self._stored else outputs[:, -1]
        mean, scale = (torch.from_numpy(self._stored[f"value_{n}"]) for n in ("mean", "scale"))
        return value / scale[:, None] + mean[:, None]

    def _apart(self, batch: Batch, side: int, rows: np.ndarray) -> Tensor:
        policy, own = self._policy, batch.spec.members(side)
        # A policy that plays the other side of a symmetric game counts the agents from its own.
        order = np.roll(range(len(batch.spec.agents)), policy.members.start - own.start)
        observations, acts = to_columns(batch.observations[rows]), to_columns(batch.acts[rows])
        if self._stored["sees"] == "own":
            seen = policy.features(observations[own])
        elif self._stored["sees"] == "state":
            seen = to_columns(batch.own_states[rows, side, None])
        else:
            seen = observations[order].flatten(0, 1)[None]
        inputs = [self._scale(seen)]
        if whose := self._stored["actions"]:
            unit = self._heads.to_unit(to_columns(batch.actions[rows]))
            actions = self._heads.encode(unit) * acts[:, None]
            inputs.append(actions[own] if whose == "own" else actions[order].flatten(0, 1)[None])

        if self._memory is None:
            self._memory = torch.zeros(policy.size, self._network.memory_size, batch.size)
        value, self._memory[:, :, rows] = self._network.unroll(
            [*inputs, *policy.identity], self._memory[:, :, rows], acts[own]
        )
        return value[:, 0]
