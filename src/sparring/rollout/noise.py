"""Exploration noise for continuous actions."""

import math

import numpy as np
import torch
from torch import Tensor


class Noise:
    """x_t = (1 - reversion) * x_{t-1} + fresh noise, scaled to keep a deviation of 1.

    This is the Ornstein-Uhlenbeck process, and at a reversion of 1 it is plain Gaussian noise.
    """

    def __init__(self, shape: tuple[int, ...], reversion: float, rng: np.random.Generator) -> None:
        """`shape` is [agent, column, world]."""
        self._kept, self._rng = 1 - reversion, rng
        self.is_correlated = reversion < 1
        self.state = rng.standard_normal(shape, np.float32)

    def draw(self) -> Tensor:
        self.state *= self._kept
        fresh = self._rng.standard_normal(self.state.shape, np.float32)
        self.state += math.sqrt(1 - self._kept**2) * fresh
        return torch.from_numpy(self.state)

    def restart(self, worlds: np.ndarray) -> None:
        """Forgets the past in `worlds`, a mask."""
        if self._kept:
            self.state[:, :, worlds] = self._rng.standard_normal(self.state[:, :, worlds].shape)
