"""Cuts a batch into shuffled minibatches that hold only the steps an agent learns from."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from sparring.nn.devices import CPU, together
from sparring.nn.kernels.dice import shuffle
from sparring.nn.kernels.tiles import TILE


class Minibatches:
    """The unit of shuffling is a run of `length` consecutive steps of one agent in one world.

    Of every few neighbouring runs, each minibatch draws one. It keeps them in the order of their
    worlds, so that a thread learns from much the same worlds as it played.
    """

    def __init__(
        self,
        columns: Mapping[str, np.ndarray],
        used: np.ndarray,
        length: int,
        by_rows: bool = False,
        device: torch.device = CPU,
    ) -> None:
        """`columns` are [step, world, agent, feature], and `used` is [step, world, agent].

        With `by_rows`, a minibatch lies in memory sample by sample. Its shape is the same.
        The batch goes to `device` in one transfer, and is cut up there.
        """
        steps, worlds, agents = used.shape
        self._padding = used.size
        self._columns = {name: x.reshape(used.size, x.shape[3]) for name, x in columns.items()}
        self._table, self._by_rows, self._device = None, by_rows, device
        if not by_rows or device != CPU:
            # One row of zeros at the end pads the agents that have fewer runs.
            table = np.concatenate(list(self._columns.values()), axis=1, dtype=np.float32)
            table = np.concatenate([table, np.zeros_like(table[:1])])
            self._table = torch.from_numpy(table).to(device)
        self._offsets = np.arange(length)[:, None] * worlds * agents

        first_rows = np.arange(0, used.size, agents).reshape(steps, worlds)[::length].ravel()
        wanted = np.any(used.reshape(steps // length, length, worlds * agents), axis=1).ravel()
        order = _by_tile(steps // length, worlds)
        self._runs = [first_rows[order[wanted[i::agents][order]]] + i for i in range(agents)]

    def passes(
        self, passes: float, count: int, rng: np.random.Generator
    ) -> Iterator[dict[str, Tensor]]:
        """So many epochs, the last of them in part, each of up to `count` minibatches.

        Those are [agent, feature, sample], with the samples in order of step.
        """
        for epoch in self.epochs(passes, count, rng):
            rows = (torch.from_numpy(runs).flatten(1) for runs in epoch)
            yield from map(self._sample, together(self._device, *rows))

    def epochs(
        self, passes: float, count: int, rng: np.random.Generator, exactly: bool = False
    ) -> Iterator[list[np.ndarray]]:
        """The same as [agent, step, run] numbers of rows, where one past the last is padding.

        `exactly` gives `count` minibatches even if some must be empty.
        """
        longest = max(count * exactly, *map(len, self._runs))
        for done in range(math.ceil(passes) if longest else 0):
            wanted = math.ceil(min(passes - done, 1) * count - 1e-9)
            if epoch := list(islice(self._shuffled(count, longest, rng), wanted)):
                yield epoch

    def _shuffled(self, count: int, longest: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        padding, count = self._padding, min(count, longest)
        order = np.full((len(self._runs), longest + -longest % count), padding)
        for row, runs in zip(order, self._runs, strict=True):
            row[: len(runs)] = runs
        shuffle(order.reshape(-1, count), int(rng.integers(2**63)))
        for index in range(count):
            yield np.minimum(order[:, None, index::count] + self._offsets, padding, order="C")

    def _sample(self, rows: Tensor) -> dict[str, Tensor]:
        return dict(zip(self._columns, self._gather(rows), strict=True))

    def _gather(self, rows: Tensor) -> Sequence[Tensor]:
        if self._table is not None:
            table = self._table.index_select(0, rows.ravel()).T
            table = table if self._by_rows else table.contiguous()
            sizes = [x.shape[1] for x in self._columns.values()]
            return table.unflatten(1, rows.shape).transpose(0, 1).split(sizes, 1)
        places = rows.numpy()
        parts, padded = [], np.nonzero(places == self._padding)
        for column in self._columns.values():
            part = column.take(places, axis=0, mode="clip")
            part[padded] = 0
            parts.append(torch.from_numpy(part).transpose(1, 2))
        return parts


@lru_cache(maxsize=4)
def _by_tile(steps: int, worlds: int) -> np.ndarray:
    """The places of a flat [step, world] array: all those of one tile of worlds, then the next."""
    return np.argsort(np.tile(np.arange(worlds) // TILE, steps), kind="stable")
