"""Running means and deviations, per agent and feature."""

import copy

import numpy as np
import torch
from torch import Tensor

from sparring.nn.devices import CPU, together
from sparring.nn.kernels.compiling import lean
from sparring.nn.kernels.tiles import CLIP

VARIANCE_FLOOR = 1e-4
RESOLUTION, LEAST_VARIANCE = 1e-13, 1e-30
"""A variance below this share of the squared mean, or below the second, may be rounding alone."""
LAST_BIT = 2.0**-23
ADOPTED_SAMPLES = 1e6


class Normaliser:
    """Shifts and scales [agent, feature, sample]. It changes nothing until the first `update`.

    The statistics lie on the CPU, wherever the samples do.
    """

    def __init__(
        self, agents: int, features: int, shared: Tensor | None = None, *, any_scale: bool = False
    ) -> None:
        """Features that have the same number in `shared` pool their statistics.

        With `any_scale`, as for observations, the floor is only for features that do not vary.
        """
        self._shared, self._any_scale = shared, any_scale
        self.mean = torch.zeros(agents, features, 1)
        self.scale = torch.ones(agents, features, 1)
        """One over the standard deviation."""
        self._sums = torch.zeros(3, agents, features, 1, dtype=torch.float64)
        self._sent: tuple[Tensor, Tensor] | None = None

    def __call__(self, x: Tensor) -> Tensor:
        mean, scale = (self.mean, self.scale) if x.is_cpu else self._on(x.device)
        return (x - mean).mul_(scale).clamp_(-CLIP, CLIP)

    def _on(self, device: torch.device) -> tuple[Tensor, Tensor]:
        """Sends the mean and the scale if they have changed. Others write to them too."""
        both = torch.stack([self.mean, self.scale])
        if self._sent is None or not torch.equal(both, self._sent[0]):
            self._sent = both, both.to(device)
        return self._sent[1][0], self._sent[1][1]

    @property
    def has_statistics(self) -> bool:
        return bool(self._sums[0].any())

    def update(self, x: Tensor, counts: Tensor) -> None:
        """Takes in the samples for which `counts`, [agent, sample], is true."""
        if not x.is_cpu:
            x, counts = together(CPU, x, counts)
        self.add_rows(x.numpy().transpose(2, 0, 1), counts.numpy().T)

    def add_rows(self, x: np.ndarray, counts: np.ndarray) -> None:
        """The same for [sample, agent, feature] and [sample, agent]."""
        added = np.zeros((3, *x.shape[1:]))
        rows = np.require(x, np.float32, "CW")
        _add_moments(rows, np.require(counts, bool, "CW"), added)
        sums, own_mean, own_scale = (t.numpy()[..., 0] for t in (self._sums, self.mean, self.scale))
        sums += added
        if self._shared is not None:
            shared, pooled = self._shared.numpy(), np.zeros_like(sums)
            np.add.at(pooled, (slice(None), slice(None), shared), sums)
            sums = pooled[:, :, shared]
        count = sums[0]
        mean, square = sums[1:] / np.maximum(count, 1)
        variance = square - mean * mean
        if self._any_scale:
            # The sums are too coarse to measure a feature that varies only in its last bit.
            floor = np.maximum(square * (LAST_BIT / 2) ** 2, VARIANCE_FLOOR)
            varies = variance > RESOLUTION * square + LEAST_VARIANCE
            variance = np.where(varies, variance, np.maximum(variance, floor))
        else:
            variance = np.maximum(variance, VARIANCE_FLOOR)
        # Rounded now up and now down, the mean of a large feature would jump by a deviation or two.
        own_mean[...] = np.where(abs(mean - own_mean) > LAST_BIT * abs(mean), mean, own_mean)
        own_scale[...] = np.where(count > 1, 1 / np.sqrt(variance), 1.0)

    def adopt(self, agent: int, mean: Tensor, scale: Tensor) -> None:
        """Takes over an agent's statistics, as if it had seen many samples that gave them."""
        self.mean[agent], self.scale[agent] = mean, scale
        mean, scale = mean.double(), scale.double()
        moments = torch.stack([torch.ones_like(mean), mean, mean.square() + scale**-2])
        self._sums[:, agent] = ADOPTED_SAMPLES * moments

    def part(self, agents: slice) -> "Normaliser":
        """Some of the agents. The part follows the whole as that is updated."""
        part = copy.copy(self)
        part.mean, part.scale, part._sums = (
            self.mean[agents],
            self.scale[agents],
            self._sums[:, agents],
        )
        return part

    def state_dict(self) -> dict[str, np.ndarray]:
        return {"mean": self.mean.numpy(), "scale": self.scale.numpy(), "sums": self._sums.numpy()}


@lean
def _add_moments(rows: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> None:
    """To [3, agent, feature]: how many count, their sum, and the sum of their squares."""
    for agent in range(rows.shape[1]):
        total, squares, count = sums[1, agent], sums[2, agent], 0
        for s in range(len(rows)):
            if counts[s, agent]:
                row, count = rows[s, agent], count + 1
                for i in range(len(row)):
                    x = np.float64(row[i])
                    total[i] += x
                    squares[i] += x * x
        for i in range(len(total)):
            sums[0, agent, i] += count
