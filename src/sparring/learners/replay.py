"""A replay buffer in which one row holds the whole joint step."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate, takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.nn.devices import CPU, beside
from sparring.spec.errors import UserError


def replay_bytes(capacity: int, shapes: Mapping[str, tuple[int, ...]], device: str) -> int:
    """What a full buffer takes of the computer's own memory, with the copy for a checkpoint."""
    return (2 if device == "cpu" else 1) * Replay(capacity, shapes).full_bytes


class Replay:
    """A ring of rows with named columns. A batch is one gather, whatever the columns."""

    def __init__(self, capacity: int, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self.capacity = capacity
        self.written = 0
        self._shapes = dict(shapes)
        self._sizes = [math.prod(shape) for shape in shapes.values()]
        *starts, self.width = accumulate(self._sizes, initial=0)
        self.starts = dict(zip(shapes, starts, strict=True))
        """Where in a row each column begins."""
        self.full_bytes = 4 * capacity * self.width

    @cached_property
    def rows(self) -> np.ndarray:
        """Made on first use, so that a buffer's size can be asked before it is too late."""
        return np.zeros((self.capacity, self.width), np.float32)

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    def add(self, columns: Mapping[str, np.ndarray], keep: np.ndarray) -> None:
        """Stores the rows `keep`, a mask, of [row, ...] arrays."""
        rows = self.as_rows(columns)
        self.add_rows(rows if keep.all() else rows[keep])

    def as_rows(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        sized = zip(self._shapes, self._sizes, strict=True)
        parts = [columns[name].reshape(-1, size) for name, size in sized if size]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def add_rows(self, rows: np.ndarray) -> None:
        while len(rows):
            fitting = rows[: self.capacity - self.written % self.capacity]
            self._write(self.written % self.capacity, fitting)
            self.written, rows = self.written + len(fitting), rows[len(fitting) :]

    def gather(self, places: np.ndarray, samples_innermost: bool = True) -> dict[str, Tensor]:
        """The rows at `places`, as columns shaped [..., sample]."""
        table = self._read(places).T
        table = table.contiguous() if samples_innermost else table
        parts = zip(self._shapes.items(), table.split(self._sizes), strict=True)
        return {name: part.view(*shape, len(places)) for (name, shape), part in parts}

    def columns(self, places: np.ndarray, before: str) -> dict[str, np.ndarray]:
        """Those `before` one of them, as arrays. The buffer must be on the CPU."""
        return self.split(
            self.rows[places, : self.starts[before]].T, takewhile(before.__ne__, self.starts)
        )

    def split(self, table: np.ndarray, names: Iterable[str]) -> dict[str, np.ndarray]:
        """From [number, sample], which holds those columns one after another."""
        parts, start = {}, 0
        for name in names:
            size = math.prod(shape := self._shapes[name])
            parts[name] = table[start : start + size].reshape(*shape, table.shape[1])
            start += size
        return parts

    def numbers_of(self, names: Iterable[str]) -> np.ndarray:
        """Where in a row the numbers of those columns are."""
        return np.concatenate(
            [self.starts[n] + np.arange(math.prod(self._shapes[n])) for n in names]
        )

    def newest(self, count: int) -> np.ndarray:
        return (self.written - 1 - np.arange(min(count, len(self)))) % self.capacity

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows[: len(self)], "written": self.written}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.written = state["written"]
        self.rows[: len(self)] = state["rows"]

    def _write(self, first: int, rows: np.ndarray) -> None:
        self.rows[first : first + len(rows)] = rows

    def _read(self, places: np.ndarray) -> Tensor:
        return torch.from_numpy(self.rows.take(places, axis=0))


class DeviceReplay(Replay):
    """The rows lie on a device. Each goes there once, and a batch costs only its places."""

    def __init__(
        self, capacity: int, shapes: Mapping[str, tuple[int, ...]], device: torch.device
    ) -> None:
        super().__init__(capacity, shapes)
        self._device = device

    @cached_property
    def _table(self) -> Tensor:
        try:
            return torch.zeros(self.capacity, self.width, device=self._device)
        except torch.OutOfMemoryError:
            raise UserError(
                f"A replay buffer of {self.full_bytes / 1e9:,.2f} GB does not fit on "
                f"{self._device}. Lower learner.replay_size, or use --set run.device=cpu"
            ) from None

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self._table[: len(self)].cpu().numpy(), "written": self.written}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.written = state["written"]
        rows = np.require(state["rows"], None, "W")
        self._table[: len(self)].copy_(torch.from_numpy(rows))

    def _write(self, first: int, rows: np.ndarray) -> None:
        self._table[first : first + len(rows)] = beside(self._table, rows)

    def _read(self, places: np.ndarray) -> Tensor:
        return self._table.index_select(0, beside(self._table, places))


def replay_on(device: torch.device, capacity: int, shapes: Mapping[str, tuple[int, ...]]) -> Replay:
    return Replay(capacity, shapes) if device == CPU else DeviceReplay(capacity, shapes, device)
