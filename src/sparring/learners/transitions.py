"""From a trajectory to the textbook's transitions, and a buffer for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.base import Task
from sparring.rollout.trajectory import Trajectory, for_agents
from sparring.spec.discounting import discounts
from sparring.spec.layout import layout_of


class Transitions:
    """Each runs from one decision of an agent to its next, or to the end of its episode.

    So rewards while it waits, or after its death, go to its last decision.
    """

    def __init__(self, task: Task) -> None:
        spec, layout, self._view = task.spec, layout_of(task.spec), task.viewpoint
        shape = (task.rows, len(spec.agents[task.seats]))
        parts = (part for agent in spec.agents[task.seats] for part in agent.observation)
        self._kind = (
            np.uint8 if all(getattr(part, "pixels", False) for part in parts) else np.float32
        )
        self.open: dict[str, np.ndarray] = {
            "observations": np.zeros((*shape, spec.observation_width), self._kind),
            "masks": np.zeros((*shape, layout.mask_width), bool),
            "actions": np.zeros((*shape, layout.action_width), np.float32),
            "reward": np.zeros(shape, np.float32),
            "discount": np.zeros(shape, np.float32),
            "valid": np.zeros(shape, bool),
        }
        """Each agent's last decision, until its transition is complete."""

    def __call__(
        self, trajectory: Trajectory, rewards: np.ndarray, gamma: float
    ) -> dict[str, Tensor]:
        """Those that end in this trajectory, as [sample, agent, ...]. `rewards` are its own."""
        own, before, after, kept = self._view.own, trajectory.before, trajectory.after, self.open
        over = for_agents(trajectory.over, trajectory.live.shape[2])
        goes_on = ~trajectory.terminated & (after.alive | ~trajectory.truncated)
        discount = own(discounts(gamma, trajectory.duration) * goes_on)
        decides, ends = (
            own(before.acts & trajectory.live),
            own(after.acts | over | trajectory.truncated),
        )
        seen = {
            "observations": before.observations,
            "masks": before.masks,
            "actions": trajectory.actions,
        }
        seen = {name: own(array) for name, array in seen.items()}
        later = {
            "next_observations": own(after.observations).astype(self._kind),
            "next_masks": own(after.masks),
        }
        parts = []
        for t, new in enumerate(decides):
            for name, array in seen.items():
                kept[name][new] = array[t][new]
            kept["reward"][new], kept["discount"][new], kept["valid"][new] = 0, 1, True
            kept["reward"] += kept["discount"] * rewards[t]
            kept["discount"] *= discount[t]
            valid = kept["valid"] & ends[t]
            whole = kept | {name: array[t] for name, array in later.items()} | {"valid": valid}
            parts.append({name: array[valid.any(1)] for name, array in whole.items()})
            kept["valid"] &= ~valid
        return {
            name: torch.from_numpy(np.concatenate([p[name] for p in parts])) for name in parts[0]
        }


class ReplayBuffer:
    """The newest `capacity` rows of some named tensors."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self._written = capacity, 0
        self._columns: dict[str, Tensor] = {}

    def __len__(self) -> int:
        return min(self._written, self.capacity)

    def add(self, rows: Mapping[str, Tensor]) -> None:
        count = min(len(next(iter(rows.values()))), self.capacity)
        places = torch.arange(self._written, self._written + count) % self.capacity
        for name, tensor in rows.items():
            if name not in self._columns:
                self._columns[name] = tensor.new_empty(self.capacity, *tensor.shape[1:])
            self._columns[name][places] = tensor[len(tensor) - count :].detach()
        self._written += count

    def sample(self, count: int) -> dict[str, Tensor]:
        """Uniform, with replacement."""
        places = torch.randint(len(self), (count,))
        return {name: column.index_select(0, places) for name, column in self._columns.items()}

    def state_dict(self) -> dict[str, Any]:
        rows = {name: column[: len(self)] for name, column in self._columns.items()}
        return {"rows": rows, "written": self._written}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._written, self._columns = 0, {}
        if state["rows"]:
            self.add(state["rows"])
        self._written = state["written"]
