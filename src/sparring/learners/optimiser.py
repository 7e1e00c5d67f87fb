"""Adam for a stack of networks, with each network's gradient clipped on its own."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from sparring.learners.state import held
from sparring.learners.transfer import DeviceTransfer
from sparring.nn.kernels import adam as kernels
from sparring.nn.kernels import may_fuse
from sparring.nn.kernels.tiles import TILE
from sparring.spec.errors import DivergedError

_SAMPLES_PER_PART, _MOST_PARTS = 8 * TILE, 32


def gradient_parts(samples: int) -> int:
    """A gradient is summed in parts that do not depend on the number of threads."""
    return min(max(samples // _SAMPLES_PER_PART, 1), _MOST_PARTS)


class Weighted(Protocol):
    flat: Tensor
    """[network, weight]."""
    owners: list[int]
    """Each agent's row."""


N = TypeVar("N", bound=Weighted)


class Optimiser(Generic[N]):
    def __init__(
        self, network: N, role: str, agents: Sequence[str], transfer: DeviceTransfer | None = None
    ) -> None:
        """On a device, a step that was not finite raises when the `transfer` next settles."""
        self.network, self._transfer = network, transfer or DeviceTransfer()
        self._role, self._agents, self._owners = role, agents, np.array(network.owners)
        self.leaf = network.flat.detach().requires_grad_()
        """The network's weights, to compute the losses that `step` differentiates."""
        self._first, self._second = torch.zeros_like(network.flat), torch.zeros_like(network.flat)
        self._steps = network.flat.new_zeros(())  # Fused Adam reads it on the weights' device.
        self._rows = torch.tensor(network.owners[: len(agents)]).to(network.flat.device)

    def step(self, losses: Tensor, rate: float, max_norm: float) -> Tensor:
        """Descends on the sum of the agents' `losses`. Returns each one's gradient norm."""
        (gradient,) = torch.autograd.grad(losses.sum(), self.leaf)
        return self.descend(gradient, losses, rate, max_norm)

    def descend(self, gradient: Tensor, losses: Tensor, rate: float, max_norm: float) -> Tensor:
        """The same, for a gradient that the caller has taken."""
        if may_fuse(gradient):
            if not math.isfinite(losses.detach().numpy().sum()):
                self._require_finite(losses.detach(), gradient.new_zeros(len(gradient), 1))
            parts = gradient.contiguous().numpy()[:, None]
            return torch.from_numpy(self.descend_by(parts, rate, max_norm, np.arange(len(parts))))
        norms = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        self._transfer.later(self._require_finite, losses.detach(), norms)
        if max_norm:
            gradient *= (max_norm / (norms + 1e-6)).clamp_(max=1.0)
        # The function, not the class: the class imports PyTorch's compiler, which takes seconds.
        adam(
            *([self.network.flat], [gradient], [self._first], [self._second], [], [self._steps]),
            fused=True,
            amsgrad=False,
            beta1=kernels.FIRST_DECAY,
            beta2=kernels.SECOND_DECAY,
            lr=rate,
            weight_decay=0.0,
            eps=kernels.EPSILON,
            maximize=False,
        )
        return norms[self._rows, 0]

    def descend_by(
        self, parts: np.ndarray, rate: float, max_norm: float, owners: np.ndarray | None = None
    ) -> np.ndarray:
        """The same on the CPU, for [agent, part, weight], or for parts with other `owners`."""
        given = self._owners if owners is None else owners
        kernels.step(parts, given, self.state, float(rate), float(max_norm))
        return self.checked(self.state[-1])

    def checked(self, norms: np.ndarray) -> np.ndarray:
        """Each agent's gradient norm, from each network's. One that is not finite raises."""
        if not math.isfinite(norms.sum()):
            self._require_finite(
                torch.zeros(()), torch.from_numpy(norms).reshape(len(norms), -1).sum(1, True)
            )
        return norms[self._owners[: len(self._agents)]]

    @cached_property
    def state(self) -> tuple[np.ndarray, ...]:
        """For the kernels: weights, both moments, the count of steps, a gradient and its norms."""
        tensors = (self.network.flat, self._first, self._second, self._steps.view(1))
        weights, *rest = (tensor.numpy() for tensor in tensors)
        return weights, *rest, np.empty_like(weights), np.empty(len(weights), np.float32)

    def _require_finite(self, losses: Tensor, norms: Tensor) -> None:
        if not torch.isfinite(norms.sum() + losses.sum()):
            bad = ~torch.isfinite(losses + norms[self._rows.cpu(), 0])
            agent = self._agents[int(bad.float().argmax())]
            raise DivergedError(f"the {self._role} loss of {agent}, or its gradient, is not finite")

    def arrays(self) -> dict[str, np.ndarray | Tensor]:
        return {
            "weights": held(self.network.flat),
            "first_moment": held(self._first),
            "second_moment": held(self._second),
            "steps": held(self._steps),
        }
