"""What the loop asks of a learner, and the parts that all learners have."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.footprint import Footprint
from sparring.learners.settings import LearnerSettings
from sparring.learners.state import fill, on_host
from sparring.learners.transfer import DeviceTransfer, usable_device
from sparring.nn.building import policy_shape, seen_parts
from sparring.nn.cost import Cost, network_cost
from sparring.nn.devices import together
from sparring.nn.policy_spec import PolicySpec
from sparring.players.policy import Policy
from sparring.rollout.actor import Actor
from sparring.rollout.rewards import RewardWeights
from sparring.rollout.trajectory import Notes, Trajectory, Viewpoint
from sparring.spec.game import GameSpec
from sparring.spec.schedule import Progress, value_at


@dataclass(frozen=True)
class Task:
    """What a learner is asked to learn."""

    spec: GameSpec
    sides: tuple[int, ...]
    weights: RewardWeights
    worlds: int
    """Game steps in one step of the batch."""
    rng: np.random.Generator
    views: int = 1
    """More than 1 if every world is shown once from each side of a symmetric game."""
    peers: Mapping[int, "Learner"] = field(default_factory=dict)
    """The learner of each side that has one."""
    device: str = "cpu"
    """Where it learns."""

    @property
    def seats(self) -> slice:
        spec = self.spec
        return slice(spec.members(self.sides[0]).start, spec.members(self.sides[-1]).stop)

    @property
    def viewpoint(self) -> Viewpoint:
        return Viewpoint(self.seats, self.views)

    @property
    def rows(self) -> int:
        return self.worlds * self.views

    def owners(self, settings: LearnerSettings) -> list[int]:
        """Each agent's network."""
        sides = [side - self.sides[0] for side in self.spec.side_of[self.seats]]
        return sides if settings.share_weights else list(range(len(sides)))

    def identities(self, settings: LearnerSettings) -> int:
        """The length of the input that tells apart agents who share a network."""
        largest = max(len(self.spec.sides[side].agents) for side in self.sides)
        return largest if settings.share_weights and largest > 1 else 0

    def policy_cost(self, policy_spec: PolicySpec) -> Cost:
        first = self.spec.agents[self.seats.start]
        parts = seen_parts(self.spec, first, policy_spec.features)
        return network_cost(policy_shape(self.spec, first, policy_spec, parts))


class Learner(ABC):
    """Trains the agents of one side, or of several."""

    settings: LearnerSettings
    policy: Policy
    """What acts. It is on the CPU, and has the device's weights whenever `learn` returns."""
    explorer: Actor
    """Plays that policy in training. The collector drives it, here or on Ray."""
    takes_several_sides = True
    """One learner can train several sides that have the same settings."""

    def __init__(self, task: Task, settings: LearnerSettings) -> None:
        spec = task.spec
        self.task, self.spec, self.rng = task, spec, task.rng
        self.transfer = DeviceTransfer(usable_device(task.device))
        self._reward_bound = settings.reward_bound
        self.seats, self.rows = task.seats, task.rows
        self.names = [agent.name for agent in spec.agents[self.seats]]
        self.size = len(self.names)
        self.version = 0
        """How many updates the policy has had."""
        self.owners = task.owners(settings)
        self._figures: dict[str, np.ndarray] = {}
        self._samples = np.zeros(2)
        """Produced and consumed since the last report that had both."""

    @classmethod
    def build(cls, task: Task, settings: Any) -> "Learner":
        return cls(task, settings)

    @staticmethod
    @abstractmethod
    def footprint(task: Task, settings: Any) -> Footprint:
        """The memory that such a learner would take."""

    def _policy_to_train(self) -> Policy:
        """The policy on the device, which `self.policy` follows."""
        trained = self.policy.to(self.transfer.device)
        self.transfer.pair(self.policy.network.flat, trained.network.flat)
        return trained

    def frozen(self, side: int) -> Policy:
        """A copy of one side's policy, with its critic among the extras."""
        policy = self.policy.frozen(side)
        if critic := self.critic_of(self.places(side)):
            policy.extras["critic"] = critic
        return policy

    def critic_of(self, agents: slice) -> dict[str, Any]:
        """What `players.critic.Critic` needs for some of its agents, if it has a critic."""
        return {}

    def places(self, side: int) -> slice:
        """Where a side's agents are among its own."""
        own = self.spec.members(side)
        return slice(own.start - self.seats.start, own.stop - self.seats.start)

    def start_from(self, policy: Policy, side: int) -> None:
        """Takes a frozen policy's weights and normalisation for one side."""
        self.policy.adopt(policy, self.spec.members(side))
        self.transfer.push()

    def take_over(self, policy: Policy, side: int) -> None:
        """The same for an exploiter, which takes as much as fits, and may take nothing."""
        if not self.policy.difference_from(policy):
            self.start_from(policy, side)

    @abstractmethod
    def steps_wanted(self, now: Progress) -> int:
        """How many steps of every world may be played before it next learns."""

    @abstractmethod
    def learn(self, trajectory: Trajectory, notes: Notes, now: Progress) -> None:
        """Takes in what its explorer played and noted, and updates when it has enough."""

    @abstractmethod
    def arrays(self) -> dict[str, Any]:
        """Nested dicts of the very arrays that hold its state, of fixed shapes.

        Those on a device other than the CPU are tensors.
        """

    def forecast(self, side: int, observations: Tensor, masks: Tensor) -> Tensor:
        """The encoded actions that another learner should expect of a side, from a blank memory."""
        return self._for_side(side, observations, masks, self.policy)

    def _for_side(self, side: int, observations: Tensor, masks: Tensor, policy: Policy) -> Tensor:
        part = self.places(side if side in self.task.sides else self.task.sides[0])
        asked_on, device = observations.device, policy.network.flat.device
        observations, masks = together(device, observations, masks)
        seen, legal = (x.new_zeros(self.size, *x.shape[1:]) for x in (observations, masks))
        seen[part], legal[part] = observations, masks
        memory = seen.new_zeros(self.size, policy.memory_size, seen.shape[2])
        acts = seen.new_ones(seen[:, 0].shape, dtype=torch.bool)
        output = policy.think(seen, acts, memory, self.rng)
        unit = policy.choose(output.outputs, legal, self.rng)
        return policy.heads.encode(unit)[part].clamp_(-1, 1).to(asked_on)

    def bounded(self, rewards: np.ndarray, now: Progress, times: int = 1) -> np.ndarray:
        """The rewards within `reward_bound`. How often that bites goes into the metrics."""
        if not (bound := value_at(self._reward_bound, now)):
            return rewards
        self.note(times, bounded_share=float((abs(rewards) > bound).mean()))
        return rewards.clip(-bound, bound)

    def count_samples(self, produced: float = 0, consumed: float = 0) -> None:
        self._samples += produced, consumed

    def note(self, times: int = 1, /, **figures: Tensor | np.ndarray | float) -> None:
        """Adds metrics, one number or one for each agent, so many times to the next report."""
        for name, value in figures.items():
            total = self._figures.setdefault(name, np.zeros(self.size + 1))
            if isinstance(value, Tensor) and not value.is_cpu:
                self.transfer.later(partial(_add_figure, total, times), value.detach())
            else:
                _add_figure(total, times, value)

    def hand_over_notes(self) -> dict[str, Any]:
        """The metrics so far, for a copy of it in another process to `add_notes`."""
        notes = {"figures": self._figures, "samples": self._samples}
        self._figures, self._samples = {}, np.zeros(2)
        return notes

    def add_notes(self, notes: dict[str, Any]) -> None:
        for name, total in notes["figures"].items():
            self._figures[name] = self._figures.get(name, 0) + total
        self._samples += notes["samples"]

    def report(self) -> dict[int, dict[str, float]]:
        """Each side's metrics since the last report, averaged over updates and its agents."""
        self.transfer.settle()
        figures, self._figures = self._figures, {}
        side_of, reuse = np.array(self.spec.side_of[self.seats]), {}
        if self._samples.all():
            reuse["sample_reuse"], self._samples = self._samples[1] / self._samples[0], np.zeros(2)
        return {
            side: {
                **{
                    name: total[:-1][side_of == side].mean() / total[-1]
                    for name, total in figures.items()
                },
                **reuse,
                "updates": self.version,
            }
            for side in self.task.sides
        }

    def state_dict(self) -> dict[str, Any]:
        self.transfer.settle()
        counts = {"version": self.version, "figures": self._figures, "samples": self._samples}
        return {"arrays": on_host(self.arrays()), **counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        fill(self.arrays(), state["arrays"])
        self.transfer.pull()
        self.version, self._figures = state["version"], state["figures"]
        self._samples = state["samples"]


def _add_figure(total: np.ndarray, times: int, value: Tensor | np.ndarray | float) -> None:
    total[:-1] += times * (value.detach().numpy() if isinstance(value, Tensor) else value)
    total[-1] += times


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean over the last axis, or 0 where nothing has weight."""
    return (values * weights).sum(-1) / weights.sum(-1).clamp(min=1e-8)
