"""SOAP (Vyas et al., 2024): Adam in the eigenbases of each matrix's gradient covariances."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import hardshrink

from sparring.engine.threads import in_parts
from sparring.learners.optimiser import Optimiser
from sparring.learners.state import held
from sparring.learners.transfer import DeviceTransfer
from sparring.nn.kernels.products import SECONDS_PER_MULTIPLY
from sparring.nn.network import Network

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.99, 1e-8
LONGEST_MOVE = 3.0
REFRESH = 25
"""Steps between new bases."""
WIDEST = 1024
"""A longer axis keeps its own basis."""
COPIES = 5
"""Of a square layer, beyond Adam's: room to work in, and each axis's covariance and basis."""
_TINY = 1e-18
"""Smaller numbers become 0 at a refresh, before their products are subnormal and slow."""


class Soap(Optimiser[Network]):
    """It needs far fewer steps than Adam where a layer's inputs are correlated.

    Both moments are kept in the eigenbases. Biases and other vectors get plain Adam.
    """

    def __init__(
        self,
        network: Network,
        role: str,
        agents: Sequence[str],
        transfer: DeviceTransfer | None = None,
    ) -> None:
        super().__init__(network, role, agents, transfer)
        self._count, self._work = np.zeros((), np.int64), torch.zeros_like(network.flat)
        ends = accumulate(math.prod(shape) for shape in network.shapes.values())
        self._matrices = {
            name: _Matrix(self._work, self._first, end, shape)
            for (name, shape), end in zip(network.shapes.items(), ends, strict=True)
            if len(shape) > 1 and min(shape[0], math.prod(shape[1:])) > 1
        }

    def descend(self, gradient: Tensor, losses: Tensor, rate: float, max_norm: float) -> Tensor:
        norms = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        self._transfer.later(self._require_finite, losses.detach(), norms)
        factor = (max_norm / (norms + 1e-6)).clamp_(max=1.0) if max_norm else 1.0
        work, first, second = torch.mul(gradient, factor, out=self._work), self._first, self._second
        refreshes = self._count % REFRESH == 0
        self._count += 1
        self._for_each(lambda matrix: matrix.take_in(refreshes), 2 + 50 * refreshes)
        if refreshes:
            first.copy_(hardshrink(first, _TINY))
            second.copy_(hardshrink(second, _TINY**2))
        first.lerp_(work, 1 - FIRST_DECAY)
        second.lerp_(work.square_(), 1 - SECOND_DECAY)
        torch.div(first, second.sqrt().add_(EPSILON), out=work).clamp_(-LONGEST_MOVE, LONGEST_MOVE)
        self._for_each(lambda matrix: matrix.rotate(matrix.work, back=True), 1)
        count = int(self._count)
        unbiased = math.sqrt(1 - SECOND_DECAY**count) / (1 - FIRST_DECAY**count)
        self.network.flat.sub_(work, alpha=rate * unbiased)
        return norms[self._rows, 0]

    def _for_each(self, work: Callable[["_Matrix"], None], rotations: int) -> None:
        """Shares the layers among threads, unless PyTorch has its own or a device does the work."""
        matrices = sorted(self._matrices.values(), key=lambda matrix: -matrix.multiplies)
        seconds = rotations * sum(matrix.multiplies for matrix in matrices) * SECONDS_PER_MULTIPLY
        waiting = iter(matrices)
        is_shared = self._work.is_cpu and torch.get_num_threads() == 1

        def take_turns(thread: int, *_: int) -> None:
            if thread:
                torch.set_num_threads(1)  # Its libraries keep that number for each thread.
            for matrix in waiting:
                work(matrix)

        in_parts(take_turns, len(matrices), seconds * is_shared)

    def descend_by(
        self, parts: np.ndarray, rate: float, max_norm: float, owners: np.ndarray | None = None
    ) -> np.ndarray:
        gradient = np.zeros(self._work.shape, np.float32)
        for owner, own in zip(self._owners if owners is None else owners, parts, strict=False):
            gradient[owner] += own.sum(0)
        return self.descend(torch.from_numpy(gradient), torch.zeros(()), rate, max_norm).numpy()

    def arrays(self) -> dict[str, np.ndarray | Tensor]:
        own = {
            f"{name} {kind} {axis}": held(tensor)
            for name, matrix in self._matrices.items()
            for kind, tensors in (("covariance", matrix.covariances), ("basis", matrix.bases))
            for axis, tensor in tensors.items()
        }
        return super().arrays() | own | {"steps": self._count}


class _Matrix:
    """One layer's part of the work and of the first moment, as [network, row, column]."""

    def __init__(self, work: Tensor, first: Tensor, end: int, shape: tuple[int, ...]) -> None:
        part = slice(end - math.prod(shape), end)
        self.work, self._first = (x[:, part].view(len(x), shape[0], -1) for x in (work, first))
        sizes = {axis: n for axis in (1, 2) if (n := self.work.shape[axis]) <= WIDEST}
        self.covariances = {axis: work.new_zeros(len(work), n, n) for axis, n in sizes.items()}
        self.bases = {
            axis: torch.eye(n, device=work.device).repeat(len(work), 1, 1)
            for axis, n in sizes.items()
        }
        self.multiplies = self.work.numel() * sum(sizes.values())
        """Of one rotation."""

    def take_in(self, refreshes: bool) -> None:
        """Adds the gradient to the covariances, and turns it into the eigenbases."""
        for axis, covariance in self.covariances.items():
            rows = self.work if axis == 1 else self.work.mT
            covariance.baddbmm_(rows, rows.mT, beta=SECOND_DECAY)
        if refreshes:
            self.refresh()
        self.rotate(self.work)

    def refresh(self) -> None:
        """The new bases come sorted by their eigenvalues, so the second moment still fits."""
        self.rotate(self._first, back=True)
        for axis, covariance in self.covariances.items():
            covariance.copy_(hardshrink(covariance.nan_to_num(0, 0, 0), _TINY**2))
            self.bases[axis].copy_(
                hardshrink(torch.linalg.eigh(covariance.double())[1], _TINY**0.5)
            )
        self.rotate(self._first)

    def rotate(self, target: Tensor, back: bool = False) -> None:
        x = target
        for axis, basis in self.bases.items():
            basis = basis.mT if back else basis
            x = torch.bmm(basis.mT, x) if axis == 1 else torch.bmm(x, basis)
        target.copy_(x)
