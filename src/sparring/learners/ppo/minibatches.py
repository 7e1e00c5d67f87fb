"""Cuts a batch into shuffled minibatches that hold only the steps an agent learns from."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor


class Minibatches:
    """The unit of shuffling is a run of `length` consecutive steps of one agent in one world."""

    def __init__(self, columns: Mapping[str, np.ndarray], used: np.ndarray, length: int) -> None:
        """`columns` are [step, world, agent, feature], and `used` is [step, world, agent]."""
        self._names, self._sizes = list(columns), [x.shape[3] for x in columns.values()]
        steps, worlds, agents = used.shape
        table = np.concatenate(list(columns.values()), axis=3, dtype=np.float32)
        # One row of zeros at the end pads the agents that have fewer runs than others.
        rows = table.reshape(-1, table.shape[3])
        self._rows = torch.from_numpy(np.concatenate([rows, np.zeros_like(rows[:1])]))
        self._offsets = np.arange(length)[:, None] * worlds * agents

        first_rows = np.arange(used.size).reshape(used.shape)[::length]
        wanted = np.any(used.reshape(steps // length, length, worlds, agents), axis=1)
        self._runs = [first_rows[..., i][wanted[..., i]] for i in range(agents)]

    def epoch(self, count: int, rng: np.random.Generator) -> Iterator[dict[str, Tensor]]:
        """Up to `count` minibatches of [agent, feature, sample], with samples in order of step."""
        padding, longest = len(self._rows) - 1, max(map(len, self._runs))
        order = np.full((len(self._runs), longest), padding)
        for row, runs in zip(order, self._runs, strict=True):
            row[: len(runs)] = runs
            rng.shuffle(row)
        for firsts in np.array_split(order, min(count, longest), axis=1) if longest else ():
            rows = np.minimum(firsts[:, None] + self._offsets, padding).reshape(len(order), -1)
            table = self._rows.index_select(0, torch.from_numpy(rows.ravel()))
            parts = (
                table.T.contiguous().unflatten(1, rows.shape).transpose(0, 1).split(self._sizes, 1)
            )
            yield dict(zip(self._names, parts, strict=True))
