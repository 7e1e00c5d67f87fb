"""A network of PPO's, through the kernels of `ppo_kernels`."""

import numpy as np
import torch
from torch import Tensor

from sparring.engine.threads import in_parts
from sparring.learners.ppo import kernels
from sparring.nn.kernels.mlp import FusedMlp
from sparring.nn.kernels.tiles import TILE, zeros

_TILES_PER_PART = 8


class FusedPpo:
    def __init__(self, mlp: FusedMlp, flat: Tensor, identity: np.ndarray, choices: int) -> None:
        """`identity` is [agent, feature], and follows what each agent sees."""
        self._mlp, self._plan, self._flat = mlp, mlp.plan, flat.numpy()
        self._network = (self._flat, mlp.owners, mlp.plan.layers, identity, choices)
        self._room = mlp.plan.units * TILE + choices

    def decide(
        self, seen: np.ndarray, masks: np.ndarray, uniform: np.ndarray, made: np.ndarray
    ) -> None:
        """`uniform` is [agent, world]."""
        count = len(uniform) * -(-uniform.shape[1] // TILE)

        def work(_: int, first: int, last: int) -> None:
            kernels.decide(
                first, last, self._network, seen, masks, uniform, zeros(self._room), made
            )

        in_parts(work, count, count * self._plan.tile_seconds)

    def gradient(
        self, seen: np.ndarray, masks: np.ndarray, facts: np.ndarray, rows: np.ndarray, terms: tuple
    ) -> tuple[Tensor, Tensor]:
        """The gradient of the weights, and the figures as [figure, agent]."""
        agents, count = len(rows), -(-rows.shape[1] // TILE)
        parts = max(count // _TILES_PER_PART, 1)
        gradients = np.zeros((agents, parts, self._flat.shape[1]), np.float32)
        figures = np.zeros((agents, parts, 16))  # Padded, so that threads share no cache line.

        def work(_: int, first: int, last: int) -> None:
            given = (self._network, seen, masks, facts, rows, terms)
            room = zeros(self._room), zeros(self._plan.scratch_size)
            kernels.gradient(first, last, *given, *room, gradients, figures)

        in_parts(work, agents * parts, 3 * agents * count * self._plan.tile_seconds)
        totals = figures.sum(1)
        totals[:, kernels.MOST_MOVED] = figures[:, :, kernels.MOST_MOVED].max(1)
        return self._mlp.by_owner(gradients), torch.from_numpy(totals.T)
