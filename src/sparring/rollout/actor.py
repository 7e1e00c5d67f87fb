"""Plays a learner's policy with exploration. It reads the policy, and never changes it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from sparring.engine.batch import Batch
from sparring.nn.network import to_columns, to_rows
from sparring.players.policy import Policy
from sparring.rollout.noise import Noise
from sparring.rollout.seats import Exploration, PolicySeat, Seat
from sparring.rollout.trajectory import Frame, Notes, Trajectory, Viewpoint
from sparring.spec.schedule import Progress


class Actor:
    """Unless something is in the way, a kernel decides for it, and `annotate` makes its notes.

    Otherwise `act` does both, with PyTorch.
    """

    is_on_policy = False
    """Its learner updates only after a whole batch, so a longer segment delays nothing."""

    reads_states = False
    """Whether its learner does. If none does, frames carry no global state."""
    uses_kernel = True
    """If nothing is in the way."""
    noted_width = 0
    """How many numbers of the kernel's own notes it wants."""

    def __init__(
        self,
        policy: Policy,
        viewpoint: Viewpoint,
        worlds: int,
        rng: np.random.Generator,
        exploration: Callable[[Progress], Exploration],
        noise: Noise | None = None,
    ) -> None:
        self.policy, self.viewpoint, self.exploration = policy, viewpoint, exploration
        self._rng, self._noise = rng, noise
        shape = (viewpoint.views * worlds, policy.size, policy.memory_size)
        self.memory = np.zeros(shape, np.float32)
        """[row, agent, number]. The collector clears a row as its episode starts."""

    @property
    def obstacle(self) -> str | None:
        """What keeps it from the kernel."""
        if self._noise is not None and self._noise.is_correlated:
            return "Ornstein-Uhlenbeck noise"
        return self.policy.obstacle

    def seat(self, batch: Batch, side: int, memory: np.ndarray, noted: np.ndarray) -> Seat:
        """What decides for it on one side, and writes `noted_width` numbers for each decision."""
        return PolicySeat(batch, side, self.policy, self.exploration(Progress()), memory, noted)

    def act(self, frame: Frame, now: Progress) -> tuple[np.ndarray, Notes]:
        """[row, agent, column], and its notes without the axis of steps, for a frame of one."""
        policy, heads, rng, style = self.policy, self.policy.heads, self._rng, self.exploration(now)
        seen, masks, acts = (
            to_columns(self.viewpoint.own(x)[0])
            for x in (frame.observations, frame.masks, frame.acts)
        )
        outputs, filtered, variant, memory = policy.think(seen, acts, to_columns(self.memory), rng)
        if style.epsilon:  # The best of random values is a uniform draw among the legal choices.
            explores = rng.random(acts.shape) < style.epsilon
            noise = rng.random((explores.sum(), outputs.shape[1]), np.float32)
            outputs.numpy().swapaxes(1, 2)[explores] = noise
        log_std = policy.network.extra("log_std") if policy.policy_spec.stochastic else None
        unit = heads.choose(outputs, masks, rng if style.samples else None, log_std)
        if self._noise is None and style.noise:
            unit += (
                style.noise
                * heads.is_number
                * torch.from_numpy(rng.standard_normal(unit.shape, np.float32))
            )
        if self._noise is not None:
            unit += style.noise * heads.is_number * self._noise.draw()
        self.memory[...] = to_rows(policy.remember(memory, unit, acts))
        return to_rows(heads.to_game(unit)), {
            "filtered": to_rows(
                filtered[:, : None if policy.policy_spec.observation_filter else 0]
            ),
            "variant": to_rows(variant),
            "last_actions": self.memory[:, :, policy.last_action].copy(),
        }

    def annotate(
        self, trajectory: Trajectory, first: np.ndarray, noted: np.ndarray, memory: np.ndarray
    ) -> Notes:
        """The same notes, from the kernel's, the `first` memory, and that after each decision."""
        variant, last = np.zeros(memory.shape[:3], np.float32), memory[..., self.policy.last_action]
        return {"filtered": memory[..., :0], "variant": variant, "last_actions": last}

    def restart(self, rows: np.ndarray) -> None:
        """After `act`, for the `rows`, a mask, in which an episode starts."""
        self.memory[rows] = 0
        if self._noise is not None:
            self._noise.restart(rows)

    def policy_arrays(self) -> dict[str, Any]:
        """The very arrays that it reads and that only updates change."""
        scale = self.policy.normaliser.state_dict()
        return {"actor": self.policy.network.flat.numpy(), "observation_scale": scale}

    def world_arrays(self) -> dict[str, Any]:
        """Those that it carries from one step to the next."""
        noise = {} if self._noise is None else {"noise": self._noise.state}
        return {"memory": np.moveaxis(self.memory, 0, -1), **noise}
