"""An LSTM over some steps as one operation. PyTorch does the products, and kernels the rest."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.nn.kernels.compiling import compiled
from sparring.nn.kernels.products import tanh

_ONE, _HALF = np.float32(1), np.float32(0.5)


class FusedLstm(torch.autograd.Function):
    """Takes the inputs' share of the gates, [step * world, 4 * width], and overwrites it.

    `state` is [world, 2 * width], and has no gradient. `keeps` is [step, world]: False where an
    episode starts. Every agent acts at every step.
    """

    @staticmethod
    def forward(context: Any, gates: Tensor, weight: Tensor, state: Tensor, keeps: Tensor) -> Any:
        (steps, worlds), width = keeps.shape, weight.shape[1]
        by_step = gates.detach().view(steps, worlds, 4 * width)
        before, after = torch.empty(2, 2, steps, worlds, width)  # The hidden state, and the cell.
        squashed, keep = torch.empty(steps, worlds, width), keeps.float()[:, :, None]
        last = state.unflatten(1, (2, width)).transpose(0, 1)
        for t in range(steps):
            torch.mul(last, keep[t], out=before[:, t])
            by_step[t].addmm_(before[0, t], weight.T)
            last = after[:, t]
            _forward(*(x.numpy() for x in (by_step[t], before[1, t], squashed[t], *last)))
        context.kept = by_step, weight.detach(), before, squashed, keep
        state = last.transpose(0, 1).flatten(1)
        context.mark_non_differentiable(state)
        return after[0].flatten(0, 1), state

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gates, weight, before, squashed, keep = context.kept
        del context.kept  # The kernel overwrites the gates, so a second pass must fail.
        of_hidden = gradient.reshape(squashed.shape).clone(memory_format=torch.contiguous_format)
        of_cell = torch.zeros_like(squashed[0])
        for t in reversed(range(len(gates))):
            arrays = (gates[t], before[1, t], squashed[t], of_hidden[t], of_cell)
            _backward(*(x.numpy() for x in arrays))
            if t:
                of_hidden[t - 1].addcmul_(gates[t] @ weight, keep[t])
                of_cell *= keep[t]
        of_gates = gates.flatten(0, 1)
        return of_gates, of_gates.T @ before[0].flatten(0, 1), None, None


@compiled
def _forward(
    gates: np.ndarray, old: np.ndarray, squashed: np.ndarray, hidden: np.ndarray, cell: np.ndarray
) -> None:
    """Leaves the gates after their sigmoid or tanh."""
    width = old.shape[1]
    scale = np.full(4 * width, _HALF)  # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2.
    scale[2 * width : 3 * width] = _ONE
    for row in range(len(old)):
        for i in range(4 * width):
            gates[row, i] = tanh(gates[row, i] * scale[i]) * scale[i] + (_ONE - scale[i])
        write, keep, new = gates[row], gates[row, width:], gates[row, 2 * width :]
        for i in range(width):
            cell[row, i] = keep[i] * old[row, i] + write[i] * new[i]
    cells, flat = cell.ravel(), squashed.ravel()
    for i in range(len(flat)):
        flat[i] = tanh(cells[i])
    for row in range(len(old)):
        show = gates[row, 3 * width :]
        for i in range(width):
            hidden[row, i] = show[i] * squashed[row, i]


@compiled
def _backward(
    gates: np.ndarray,
    old: np.ndarray,
    squashed: np.ndarray,
    of_hidden: np.ndarray,
    of_cell: np.ndarray,
) -> None:
    """Replaces the gates with their gradient, and `of_cell` with that of the cell before."""
    width = old.shape[1]
    for row in range(len(old)):
        write, keep = gates[row], gates[row, width:]
        new, show = gates[row, 2 * width :], gates[row, 3 * width :]
        for i in range(width):
            through, s = of_hidden[row, i] * show[i], squashed[row, i]
            of_cell[row, i] += through * (_ONE - s * s)
            show[i] = through * s * (_ONE - show[i])
        for i in range(width):
            through, n = of_cell[row, i] * write[i], new[i]
            write[i], new[i] = through * n * (_ONE - write[i]), through * (_ONE - n * n)
        for i in range(width):
            of_cell[row, i] *= keep[i]
            keep[i] = of_cell[row, i] * old[row, i] * (_ONE - keep[i])
