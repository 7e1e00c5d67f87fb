"""SOAP (Vyas et al., 2024): Adam in the eigenbases of each matrix's gradient covariances."""

import math

import torch
from torch import Tensor

from sparring.nn.network import Network

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.99, 1e-8
REFRESH = 25
"""Steps between new bases."""
WIDEST = 1024
"""A longer axis keeps its own basis."""


class Soap:
    """It fits fixed targets in far fewer steps than Adam, where a layer's inputs are correlated."""

    def __init__(self, network: Network) -> None:
        self.leaf, self._steps = network.flat.detach().requires_grad_(), 0
        self._sizes = [math.prod(shape) for shape in network.shapes.values()]
        parts = zip(network.flat.split(self._sizes, dim=1), network.shapes.values(), strict=True)
        self._matrices = [
            _Matrix(part.view(len(part), (*shape, 1)[0], -1)) if part.numel() else None
            for part, shape in parts
        ]

    def step(self, losses: Tensor, rate: float) -> None:
        """Descends on the sum of `losses`, which come from `leaf`."""
        (gradient,) = torch.autograd.grad(losses.sum(), self.leaf)
        self._steps += 1
        rate *= math.sqrt(1 - SECOND_DECAY**self._steps) / (1 - FIRST_DECAY**self._steps)
        for matrix, own in zip(self._matrices, gradient.split(self._sizes, dim=1), strict=True):
            if matrix is not None:
                matrix.step(own.view(matrix.weights.shape), rate, self._steps % REFRESH == 1)


class _Matrix:
    """[network, row, column]."""

    def __init__(self, weights: Tensor) -> None:
        self.weights = weights
        self._first, self._second = torch.zeros_like(weights), torch.zeros_like(weights)
        sizes = {axis: weights.shape[axis] for axis in (1, 2) if min(weights.shape[1:]) > 1}
        self._covariances = {
            axis: weights.new_zeros(len(weights), n, n) for axis, n in sizes.items() if n <= WIDEST
        }
        self._bases: dict[int, Tensor] = {}

    def step(self, gradient: Tensor, rate: float, refreshes: bool) -> None:
        for axis, covariance in self._covariances.items():
            rows = gradient if axis == 1 else gradient.mT
            covariance.baddbmm_(rows, rows.mT, beta=SECOND_DECAY)
            if refreshes:  # They come sorted by their eigenvalues, so the second moments still fit.
                self._bases[axis] = torch.linalg.eigh(covariance.double())[1].float()
        self._first.lerp_(gradient, 1 - FIRST_DECAY)
        self._second.lerp_(self._rotated(gradient).square(), 1 - SECOND_DECAY)
        move = self._rotated(self._first) / (self._second.sqrt() + EPSILON)
        self.weights.sub_(self._rotated(move.clamp_(-3, 3), back=True), alpha=rate)

    def _rotated(self, x: Tensor, back: bool = False) -> Tensor:
        for axis, basis in self._bases.items():
            basis = basis.mT if back else basis
            x = basis.mT @ x if axis == 1 else x @ basis
        return x
