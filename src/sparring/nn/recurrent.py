"""Memory for networks that are modules, and two cells that use it."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sparring.nn.kernels import may_fuse
from sparring.nn.kernels.lstm import FusedLstm
from sparring.spec.errors import UserError

Cell = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


class Memory:
    """The state that a module carries from one decision to the next.

    A module's samples are the steps of some worlds: all worlds at the first step, then all at the
    next. `scan` takes them in that order, and clears the state where an episode starts.
    """

    def __init__(self, state: Tensor, acts: Tensor, starts: Tensor | None) -> None:
        self.state = state
        """[world, module.memory_size]."""
        self.acts, self.starts = acts, starts
        """[step, world]. The state moves on only where the agent acts."""

    def scan(self, cell: Cell, inputs: Tensor) -> Tensor:
        """Calls `output, state = cell(inputs_t, state)` for each step, and joins the outputs."""
        outputs = []
        for t, inputs_t in enumerate(inputs.unflatten(0, (len(self.acts), -1))):
            if self.starts is not None:
                self.state = self.state * ~self.starts[t, :, None]
            output, moved = cell(inputs_t, self.state)
            self.state = torch.where(self.acts[t, :, None], moved, self.state)
            outputs.append(output)
        return torch.cat(outputs)

    def require(self, size: int) -> None:
        if self.state.shape[1] != size:
            raise UserError(
                f"This network's cell needs a memory of {size} numbers, and it has asked for "
                f"{self.state.shape[1]}. Set self.memory_size to the cell's memory_size."
            )


class Lstm(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.memory_size = 2 * width
        self.from_input = nn.Linear(inputs, 4 * width)
        self.from_hidden = nn.Linear(width, 4 * width, bias=False)

    def forward(self, inputs: Tensor, memory: Memory) -> Tensor:
        memory.require(self.memory_size)
        gates = self.from_input(inputs)
        if not (may_fuse(memory.state) and memory.acts.all()):
            return memory.scan(self._cell, gates)
        keeps = memory.acts if memory.starts is None else ~memory.starts
        hidden, memory.state = FusedLstm.apply(gates, self.from_hidden.weight, memory.state, keeps)
        return hidden

    def _cell(self, gates: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.chunk(2, dim=1)
        write, keep, new, show = (gates + self.from_hidden(hidden)).chunk(4, dim=1)
        cell = torch.sigmoid(keep) * cell + torch.sigmoid(write) * torch.tanh(new)
        hidden = torch.sigmoid(show) * torch.tanh(cell)
        return hidden, torch.cat([hidden, cell], dim=1)


class Gru(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.memory_size = width
        self.from_input = nn.Linear(inputs, 3 * width)
        self.from_hidden = nn.Linear(width, 3 * width)

    def forward(self, inputs: Tensor, memory: Memory) -> Tensor:
        memory.require(self.memory_size)
        return memory.scan(self._cell, self.from_input(inputs))

    def _cell(self, gates: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        reset_x, keep_x, new_x = gates.chunk(3, dim=1)
        reset_h, keep_h, new_h = self.from_hidden(state).chunk(3, dim=1)
        new = torch.tanh(new_x + torch.sigmoid(reset_x + reset_h) * new_h)
        hidden = torch.lerp(new, state, torch.sigmoid(keep_x + keep_h))
        return hidden, hidden
