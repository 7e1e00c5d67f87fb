"""A ReLU network without memory, through the kernels of `mlp_kernels`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.engine.threads import in_parts
from sparring.nn.kernels import mlp_kernels as kernels
from sparring.nn.kernels.tiles import TILE, plan_of, zeros

_TILES_PER_PART = 8


class FusedMlp:
    def __init__(self, widths: Sequence[int], owners: Sequence[int]) -> None:
        self._widths, self.owners, self.plan = widths, np.array(owners), plan_of(*widths)

    def __call__(self, flat: Tensor, inputs: Sequence[Tensor]) -> Tensor:
        if flat.requires_grad or any(x.requires_grad for x in inputs):
            return _Differentiable.apply(self, flat, *inputs)
        return self.forward(flat.numpy(), inputs)[0]

    def forward(self, flat: np.ndarray, inputs: Sequence[Tensor]) -> tuple[Tensor, np.ndarray]:
        """The outputs, and every unit's value for `backward`."""
        agents, samples = len(self.owners), max(x.shape[2] for x in inputs)
        tiles, first = -(-samples // TILE), 0
        if sum(x.shape[1] for x in inputs) != self._widths[0]:
            raise ValueError(f"This network takes {self._widths[0]} inputs.")
        # From PyTorch, because it starts its memory on a cache line.
        units = torch.empty(agents, tiles, self.plan.units * TILE, dtype=torch.float32).numpy()
        for x in inputs:
            kernels.pack(x.detach().expand(agents, -1, samples).numpy(), units, first)
            first += x.shape[1]
        outputs = np.empty((agents, self._widths[-1], samples), np.float32)

        def work(_: int, first: int, last: int) -> None:
            kernels.forward(first, last, flat, self.owners, self.plan.layers, units, outputs)

        in_parts(work, agents * tiles, agents * tiles * self.plan.tile_seconds)
        return torch.from_numpy(outputs), units

    def backward(
        self,
        flat: np.ndarray,
        units: np.ndarray,
        gradient: Tensor,
        for_weights: bool,
        inputs: slice,
    ) -> tuple[Tensor | None, Tensor]:
        """The gradient of `flat` if it is wanted, and that of some of the inputs."""
        agents, tiles = units.shape[:2]
        parts, given = max(tiles // _TILES_PER_PART, 1), gradient.contiguous().numpy()
        of_weights = np.zeros((agents, parts, flat.shape[1] * for_weights), np.float32)
        of_inputs = np.empty((agents, inputs.stop - inputs.start, given.shape[2]), np.float32)

        def work(_: int, first: int, last: int) -> None:
            network = (flat, self.owners, self.plan.layers, units, zeros(self.plan.scratch_size))
            kernels.backward(first, last, *network, given, of_weights, inputs.start, of_inputs)

        in_parts(work, agents * parts, 2 * agents * tiles * self.plan.tile_seconds)
        return self.by_owner(of_weights) if for_weights else None, torch.from_numpy(of_inputs)

    def by_owner(self, gradients: np.ndarray) -> Tensor:
        """The gradient of `flat`, from [agent, part, weight]."""
        total = np.zeros((self.owners.max() + 1, gradients.shape[2]), np.float32)
        for owner, own in zip(self.owners, gradients.sum(1), strict=True):
            total[owner] += own
        return torch.from_numpy(total)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, network: FusedMlp, flat: Tensor, *inputs: Tensor) -> Tensor:
        context.network, context.flat = network, flat.detach().numpy()
        context.sizes = [x.shape[1] for x in inputs]
        outputs, context.units = network.forward(context.flat, inputs)
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        _, for_weights, *wanted = context.needs_input_grad
        ends = np.cumsum([0, *context.sizes]).tolist()
        pieces = [index for index, is_wanted in enumerate(wanted) if is_wanted]
        span = slice(ends[pieces[0]], ends[pieces[-1] + 1]) if pieces else slice(0, 0)
        of_flat, of_span = context.network.backward(
            context.flat, context.units, gradient, for_weights, span
        )
        of_inputs = [
            of_span[:, ends[i] - span.start : ends[i + 1] - span.start] if is_wanted else None
            for i, is_wanted in enumerate(wanted)
        ]
        return None, of_flat, *of_inputs
