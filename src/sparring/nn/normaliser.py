"""Running means and deviations, per agent and feature."""

import copy

import numpy as np
import torch
from torch import Tensor

from sparring.nn.devices import CPU, together

CLIP = 10.0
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
        x, weight = x.double(), counts.double()[:, :, None]
        self._sums[0] += weight.sum(1, keepdim=True)
        self._sums[1].baddbmm_(x, weight)
        self._sums[2].baddbmm_(x.square(), weight)
        sums = self._sums
        if self._shared is not None:
            sums = torch.zeros_like(sums).index_add_(2, self._shared, sums)[:, :, self._shared]
        count = sums[0]
        mean, square = sums[1:] / count.clamp(min=1)
        variance = square - mean.square()
        if self._any_scale:
            # The sums are too coarse to measure a feature that varies only in its last bit.
            floor = (square * (LAST_BIT / 2) ** 2).clamp_(min=VARIANCE_FLOOR)
            varies = variance > RESOLUTION * square + LEAST_VARIANCE
            variance = variance.where(varies, variance.maximum(floor))
        else:
            variance.clamp_(min=VARIANCE_FLOOR)
        # Rounded now up and now down, the mean of a large feature would jump by a deviation or two.
        self.mean.copy_(mean.where((mean - self.mean).abs() > LAST_BIT * mean.abs(), self.mean))
        self.scale.copy_(torch.where(count > 1, variance.rsqrt_(), 1.0))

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
