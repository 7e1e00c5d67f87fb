"""Running means and deviations, per agent and feature."""

import copy
import math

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

    def update(self, x: Tensor, counts: Tensor) -> None:
        """Takes in the samples for which `counts`, [agent, sample], is true."""
        if not x.is_cpu:
            x, counts = together(CPU, x, counts)
        self.add_rows(x.numpy().transpose(2, 0, 1), counts.numpy().T)

    def add_rows(self, x: np.ndarray, counts: np.ndarray) -> None:
        """The same for [sample, agent, feature] and [sample, agent]."""
        self.add(moments(x, counts))

    def add(self, added: np.ndarray) -> None:
        """Takes in samples by their `moments`."""
        sums, mean, scale = (t.numpy()[..., 0] for t in (self._sums, self.mean, self.scale))
        sums += added
        if self._shared is not None:
            shared, pooled = self._shared.numpy(), np.zeros(sums.shape)
            np.add.at(pooled.T, shared, sums.T)
            sums = pooled[:, :, shared]
        _derive(sums.reshape(3, -1).copy(), self._any_scale, mean.ravel(), scale.ravel())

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


def moments(x: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[3, agent, feature], of the rows that count: how many, their sum, and that of the squares."""
    sums = np.zeros((3, *x.shape[1:]))
    _add_moments(np.require(x, np.float32, ["C", "W"]), np.require(counts, bool, ["C", "W"]), sums)
    return sums


@lean
def _add_moments(rows: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> None:
    for agent in range(rows.shape[1]):
        total, squares, count = sums[1, agent], sums[2, agent], 0
        for s in range(len(rows)):
            count += counts[s, agent]
        if len(total) == 1:  # With the sums in registers.
            one, square = 0.0, 0.0
            for s in range(len(rows)):
                x = np.float64(rows[s, agent, 0]) if counts[s, agent] else 0.0
                one, square = one + x, square + x * x
            total[0], squares[0] = one, square
        for s in range(len(rows) if len(total) > 1 else 0):
            row = rows[s, agent]
            for i in range(len(row) if counts[s, agent] else 0):
                x = np.float64(row[i])
                total[i] += x
                squares[i] += x * x
        for i in range(len(total)):
            sums[0, agent, i] = count


@lean
def _derive(sums: np.ndarray, any_scale: bool, means: np.ndarray, scales: np.ndarray) -> None:
    for i in range(len(means)):
        count = sums[0, i]
        mean, square = sums[1, i] / max(count, 1.0), sums[2, i] / max(count, 1.0)
        variance = square - mean * mean
        if not any_scale:
            variance = max(variance, VARIANCE_FLOOR)
        elif variance <= RESOLUTION * square + LEAST_VARIANCE:
            # The sums are too coarse to measure a feature that varies only in its last bit.
            variance = max(variance, square * (LAST_BIT / 2) ** 2, VARIANCE_FLOOR)
        # Rounded now up and now down, the mean of a large feature would jump by a deviation or two.
        if abs(mean - means[i]) > LAST_BIT * abs(mean):
            means[i] = mean
        scales[i] = 1 / math.sqrt(variance) if count > 1 else 1.0
