"""PPO's actor, which samples from the policy and has the critic value each moment."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.base import Task
from sparring.learners.ppo.fused_networks import FusedGraphNetwork, FusedNetwork, fused
from sparring.nn.network import Network, to_columns, to_rows
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.rollout.actor import Actor
from sparring.rollout.seats import Exploration
from sparring.rollout.trajectory import Frame, Notes, Trajectory
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress

Columns = dict[str, np.ndarray]
"""Arrays of [step, row, agent, number]."""
Sample = dict[str, Tensor]
"""Tensors of [agent, number, sample]."""


class PpoActor(Actor):
    """Its memory is the policy's, then the critic's. Values are in the units of the reward."""

    is_on_policy = True

    def __init__(
        self, task: Task, policy: Policy, critic: Network | None, state_scale: Normaliser
    ) -> None:
        """Without a `critic`, the value is the policy's last output."""
        super().__init__(policy, task.viewpoint, task.worlds, task.rng, lambda _: Exploration())
        self.critic, self.state_scale = critic, state_scale
        self.value_scale = Normaliser(policy.size, 1)
        self.reads_states = bool(state_scale.mean.numel())
        self.memory = np.pad(
            self.memory, [(0, 0), (0, 0), (0, critic.memory_size if critic else 0)]
        )
        self._layout = layout = layout_of(task.spec)
        self.noted_width = layout.action_width + len(layout.slots) + 1
        self.fused: list[FusedNetwork] = []
        """The policy's network and any critic, if kernels can compute them."""
        if all(own.fused or own.graph for own in (policy.network, critic or policy.network)):
            own = (policy.normaliser, "observations", policy)
            self.fused = [fused(policy.network, *own)]
            if critic is not None:
                central = (state_scale, "raw_states", policy)
                self.fused.append(fused(critic, *(central if self.reads_states else own)))

    @property
    def obstacle(self) -> str | None:
        return super().obstacle or (None if self.fused else "its critic's network")

    def inputs(self, frame: Frame) -> Columns:
        """What the networks take in, before it is normalised."""
        spec, view = self.policy.spec, self.viewpoint
        observations = view.own(frame.observations)
        if self.policy.policy_spec.features:
            made = self.policy.features(as_sample(observations))
            observations = to_rows(made).reshape(*observations.shape[:3], -1)
        states = observations[..., :0]
        if self.reads_states and spec.state:
            states = view.everyone(frame.states).take(spec.side_of[view.seats], axis=2)
        elif self.reads_states:
            joined = view.everyone(frame.observations).reshape(*states.shape[:2], 1, -1)
            states = joined.repeat(self.policy.size, axis=2)
        masks = view.own(frame.masks[..., : None if spec.masked else 0])
        acts = view.own(frame.acts)[..., None]
        return {"observations": observations, "raw_states": states, "masks": masks, "acts": acts}

    def normalised(self, columns: Columns) -> Sample:
        """`seen` and `states`."""
        seen, states = as_sample(columns["observations"]), as_sample(columns["raw_states"])
        return {"seen": self.policy.normaliser(seen), "states": self.state_scale(states)}

    def act(self, frame: Frame, now: Progress) -> tuple[np.ndarray, Notes]:
        inputs, before, heads = self.inputs(frame), self.memory.copy(), self.policy.heads
        outputs, value, memory = self._evaluate(inputs, before)
        masks, log_std = as_sample(inputs["masks"]), self.policy.network.extra("log_std")
        unit = heads.choose(outputs, masks, self._rng, log_std)
        log_prob = heads.likelihood(outputs, masks, unit, log_std).log_prob
        self.memory[...] = to_rows(memory)
        made = {"next_memory": memory, "actions": unit, "log_prob": log_prob, "value": value}
        notes = {name: to_rows(tensor) for name, tensor in made.items()}
        return to_rows(heads.to_game(unit)), {"memory": before, **notes}

    def annotate(
        self, trajectory: Trajectory, first: np.ndarray, noted: np.ndarray, memory: np.ndarray
    ) -> Notes:
        before, own, columns = trajectory.before, self.viewpoint.own, self._layout.action_width
        wanted, judge = trajectory.live & before.alive, self.fused[-1]
        spec = self.policy.spec
        if spec.turn_based and len(spec.agents) == len(spec.sides) and before.alive.all():
            wanted[1:] &= before.acts[1:]  # No others are read. See `Ppo.update`.
        if self.critic is None:
            wanted &= ~before.acts
        value = noted[..., -1:].copy() if self.critic is None else np.zeros_like(noted[..., :1])
        over = self.viewpoint.everyone(trajectory.over)[:, :, None, None]

        if unrolls := isinstance(judge, FusedGraphNetwork) and self.critic and memory.size:
            starts = np.concatenate([np.zeros_like(over[:1]), over[:-1]]).repeat(value.shape[2], 2)
            given = self.inputs(before) | {"memory": first[None], "starts": starts}
            judge.unroll(given, value, memory)
            self.memory[...] = memory[-1] * ~over[-1]
        earlier = np.concatenate([first[None], memory[:-1] * ~over[:-1]])
        if wanted.any() and not unrolls:
            judge.values(self.inputs(before) | {"memory": earlier}, own(wanted), value)
        return {
            "memory": earlier,
            "next_memory": memory,
            "actions": noted[..., :columns].copy(),
            "log_prob": noted[..., columns:-1].copy(),
            "value": self._in_rewards(value),
        }

    def values(self, frame: Frame, memory: np.ndarray) -> np.ndarray:
        """[row, agent, 1], for a frame of one step."""
        inputs = self.inputs(frame)
        if not self.fused:
            return to_rows(self._evaluate(inputs, memory)[1])
        value = np.zeros(inputs["acts"].shape, np.float32)
        self.fused[-1].values(inputs | {"memory": memory[None]}, np.ones(value.shape, bool), value)
        return self._in_rewards(value)[0]

    def _in_rewards(self, value: np.ndarray) -> np.ndarray:
        """In place, agent by agent: NumPy is slow to spread numbers over a short last axis."""
        units = (x.numpy().ravel() for x in (self.value_scale.mean, self.value_scale.scale))
        for agent, (mean, scale) in enumerate(zip(*units, strict=True)):
            value[:, :, agent, 0] = value[:, :, agent, 0] / scale + mean
        return value

    def _evaluate(self, inputs: Columns, memory: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        sample = {**self.normalised(inputs), "acts": as_sample(inputs["acts"])}
        networks = (self.policy.network, None), (self.critic, None)
        outputs, value, kept = evaluate(self.policy, *networks, sample, to_columns(memory))
        return outputs, torch.addcdiv(self.value_scale.mean, value, self.value_scale.scale), kept

    def policy_arrays(self) -> dict[str, Any]:
        return {
            "actor": self.policy.network.flat.numpy(),
            "critic": self.critic.flat.numpy() if self.critic else {},
            **self.statistics(),
        }

    def statistics(self) -> dict[str, Any]:
        return {
            "observation_scale": self.policy.normaliser.state_dict(),
            "state_scale": self.state_scale.state_dict(),
            "value_scale": self.value_scale.state_dict(),
        }


def evaluate(
    policy: Policy,
    actor: tuple[Network, Tensor | None],
    critic: tuple[Network | None, Tensor | None],
    sample: Sample,
    memory: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """The actor's outputs, the normalised value and the next memory.

    Each network comes with the weights to differentiate by, if any.
    """
    acts, starts = sample["acts"][:, 0], sample["starts"][:, 0] if "starts" in sample else None
    split, identity = policy.memory_size, policy.identity
    outputs, kept = actor[0].unroll(
        [sample["seen"], *identity], memory[:, :split], acts, starts, actor[1]
    )
    if critic[0] is None:
        outputs, value = outputs.split([outputs.shape[1] - 1, 1], dim=1)
        return outputs, value, kept
    sees = sample["states" if sample["states"].shape[1] else "seen"]
    value, more = critic[0].unroll([sees, *identity], memory[:, split:], acts, starts, critic[1])
    return outputs, value, torch.cat([kept, more], dim=1)


def as_sample(array: np.ndarray) -> Tensor:
    """[step, row, agent, number] as [agent, number, sample]."""
    return to_columns(array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]))
