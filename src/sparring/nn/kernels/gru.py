"""A ReLU network with a GRU, through the kernels of `gru_kernels`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparring.engine.threads import in_parts
from sparring.nn.kernels import gru_kernels as kernels
from sparring.nn.kernels.products import SECONDS_PER_MULTIPLY
from sparring.nn.kernels.vectors import WIDTH

_PARTS = 4
"""Gradients are summed in this many parts, however many threads share them."""


class Sequences(NamedTuple):
    """Step t of a world is the sample `firsts[world] + t * stride`."""

    firsts: np.ndarray
    stride: int
    lengths: np.ndarray
    """[agent, world]. Later outputs are left at 0."""
    acts: Tensor
    starts: Tensor | None
    memory: Tensor


class FusedGru:
    def __init__(self, widths: Sequence[int], owners: Sequence[int]) -> None:
        size = widths[-2]
        shapes = [*pairwise(widths[:-1]), (size, 3 * size), (size, 3 * size), (size, widths[-1])]
        inputs, outputs = np.array(shapes).T
        padded = -(-outputs // WIDTH) * WIDTH
        sizes = ((inputs + 1) * outputs, (inputs + 1) * padded, padded)
        self._layers = np.column_stack([inputs, outputs, padded, *(s.cumsum() - s for s in sizes)])
        self._turned_size, self._row_size = int(sizes[1].sum()), int(padded.sum()) + 2 * size
        self._owners, self._inputs, self._outputs = np.array(owners), widths[0], widths[-1]

    def __call__(
        self, flat: Tensor, inputs: Sequence[Tensor], sequences: Sequences
    ) -> tuple[Tensor, Tensor]:
        """The outputs and the last memory. Only the outputs have a gradient, only for `flat`."""
        if flat.requires_grad:
            return _Differentiable.apply(self, flat, inputs, sequences)
        return self.forward(flat.numpy(), inputs, sequences, keep=False)[:2]

    def forward(
        self, flat: np.ndarray, inputs: Sequence[Tensor], sequences: Sequences, keep: bool
    ) -> tuple[Tensor, Tensor, tuple]:
        if sum(x.shape[1] for x in inputs) != self._inputs:
            raise ValueError(f"This network takes {self._inputs} inputs.")
        agents, samples = sequences.acts.shape
        lengths = np.ascontiguousarray(sequences.lengths)
        members, first_rows, rows = kernels.plan(self._owners, *sequences[:2], lengths)
        x, first = np.empty((len(rows), self._inputs), np.float32), 0
        for piece in inputs:
            if piece.shape[1]:
                kernels.pack(piece.expand(agents, -1, samples).numpy(), rows, x, first)
            first += piece.shape[1]

        # From PyTorch, because it starts its memory on a cache line.
        turned = torch.zeros(len(flat), self._turned_size, dtype=torch.float32).numpy()
        units = torch.empty(keep * len(rows) * self._row_size, dtype=torch.float32).numpy()
        kernels.turn(flat, turned, self._layers, False)
        acts, starts = (
            np.zeros((0, 0), bool) if flags is None else flags.contiguous().numpy()
            for flags in (sequences.acts, sequences.starts)
        )
        network = (flat, turned, self._owners, self._layers, self._row_size)
        shared = (network, (members, first_rows, rows, x, acts, starts), units)
        outputs = np.zeros((agents, self._outputs, samples), np.float32)
        memory = sequences.memory.permute(2, 0, 1).clone(memory_format=torch.contiguous_format)
        moved = memory.numpy().transpose(1, 2, 0)

        def work(_: int, first: int, last: int) -> None:
            part = np.arange(len(members)) % _PARTS
            kernels.forward(
                np.flatnonzero((first <= part) & (part < last)), *shared, outputs, moved
            )

        if len(members):
            in_parts(work, _PARTS, len(rows) * self._turned_size * SECONDS_PER_MULTIPLY)
        return torch.from_numpy(outputs), torch.from_numpy(moved), shared

    def backward(self, shared: tuple, gradient: Tensor) -> Tensor:
        (flat, turned, *_), (members, _, rows, *_), _ = shared
        sums = torch.zeros(_PARTS, *turned.shape, dtype=torch.float32).numpy()
        given, total = gradient.contiguous().numpy(), np.zeros_like(flat)

        def work(_: int, first: int, last: int) -> None:
            for part in range(first, last):
                kernels.backward(np.arange(part, len(members), _PARTS), *shared, given, sums[part])

        if len(members):
            in_parts(work, _PARTS, 2 * len(rows) * self._turned_size * SECONDS_PER_MULTIPLY)
        kernels.turn(total, sums.sum(0), self._layers, True)
        return torch.from_numpy(total)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, network: FusedGru, flat: Tensor, inputs: Any, sequences: Sequences
    ) -> tuple[Tensor, Tensor]:
        outputs, memory, context.shared = network.forward(
            flat.detach().numpy(), inputs, sequences, keep=True
        )
        context.network = network
        context.mark_non_differentiable(memory)
        return outputs, memory

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        shared = context.shared
        del context.shared  # The kernel overwrites it, so a second pass must fail.
        return None, context.network.backward(shared, gradient), None, None
