"""A stack of networks, with or without memory, through the kernels of `kernels.unrolling`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparring.engine.threads import Ticket, cores, share_out
from sparring.nn.graph import Graph
from sparring.nn.kernels import unrolling
from sparring.nn.kernels.products import SECONDS_PER_MULTIPLY
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.nn.kernels.unrolling import LANES, MEMORY, OUTPUTS

NO_ROWS = np.zeros((0, 0), np.float32)
_SLOTS_PER_PART, _MOST_PARTS = 16, 8
"""A gradient is summed in parts that do not depend on the number of threads."""


class Samples(NamedTuple):
    """Each array has a row for each sample, and row `r` belongs to agent `r % agents`."""

    inputs: np.ndarray
    acts: np.ndarray
    starts: np.ndarray
    memory: np.ndarray = NO_ROWS
    """Only the rows that start a sequence are read. Without any, it is blank."""
    memory_column: int = 0


class Sequences(NamedTuple):
    """Step t of each is the row `first + t * stride`."""

    firsts: np.ndarray
    lengths: np.ndarray
    stride: int


class Scales(NamedTuple):
    """How to normalise each agent's inputs, and which of the `identities` follows them."""

    mean: np.ndarray
    scale: np.ndarray
    identities: int
    seats: np.ndarray


class FusedGraph:
    def __init__(self, graph: Graph, owners: Sequence[int]) -> None:
        self.graph, self.owners = graph, np.array(owners)
        self.outputs = int(graph.layout[OUTPUTS])
        self._slot_seconds = graph.multiplies * LANES * SECONDS_PER_MULTIPLY

    def forward(
        self,
        flat: np.ndarray,
        samples: Samples,
        sequences: Sequences,
        results: tuple[np.ndarray, np.ndarray],
        scales: Scales | None = None,
        keeps: bool = False,
    ) -> tuple:
        """Writes the outputs and, if the second result has rows, the memory after each step.

        If it `keeps` every unit's value, `backward` can take what it returns.
        """
        agents, graph = len(self.owners), self.graph
        grouped, slots = _grouped(sequences, np.arange(agents) if scales else self.owners)
        nothing = np.zeros((agents, 0), np.float32)
        given = tuple(scales or (nothing, nothing, 0, self.owners)), tuple(samples), grouped
        network = flat, self.owners, graph.table, graph.layout
        # From PyTorch, because it starts its memory on a cache line.
        tape = torch.empty(
            keeps * (slots + 1) // 2 * graph.units * TILE, dtype=torch.float32
        ).numpy()

        def work(thread: int, ticket: Ticket) -> None:
            places, tile, _ = self._rooms[thread]
            unrolling.forward(
                ticket, network, *given, tape if keeps else tile, keeps, places, results
            )

        share_out(work, len(grouped[0]), slots * self._slot_seconds)
        return network, grouped, tape, slots

    def backward(self, kept: tuple, slopes: np.ndarray) -> np.ndarray:
        """The weights' gradient as [owner, part, weight], from that of each row's outputs."""
        (*given, slots), flat = kept, kept[0][0]
        parts = max(min(slots // _SLOTS_PER_PART, len(kept[1][0]), _MOST_PARTS), 1)
        gradients = np.empty((len(flat), parts, flat.shape[1]), np.float32)

        def work(thread: int, ticket: Ticket) -> None:
            unrolling.backward(ticket, *given, slopes, self._rooms[thread], gradients)

        share_out(work, len(flat) * parts, 2 * slots * self._slot_seconds)
        return gradients

    def __call__(
        self,
        flat: Tensor,
        inputs: Sequence[Tensor],
        sequences: Sequences,
        acts: Tensor,
        starts: Tensor | None = None,
        memory: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """For [agent, ..., sample]: the outputs, and with a `memory` that after each sample.

        Only `flat` gets a gradient. The outputs of samples that are in no sequence are 0.
        """
        agents, count = acts.shape
        pieces = [x.expand(agents, -1, count).permute(2, 0, 1) for x in inputs if x.shape[1]]
        rows = _rows(pieces[0] if len(pieces) == 1 else torch.cat(pieces, dim=2))
        if rows.shape[1] != self.graph.inputs.size:
            raise ValueError(f"This network takes {self.graph.inputs.size} inputs.")
        starts = acts & False if starts is None else starts
        first = NO_ROWS if memory is None else _rows(memory.permute(2, 0, 1))
        memories = torch.empty(count * (memory is not None), agents, self.graph.layout[MEMORY])
        samples = Samples(rows, acts.T.numpy().flatten(), starts.T.numpy().flatten(), first)
        given = samples, sequences, _rows(memories)
        outputs = _Differentiable.apply(self, flat, *given).view(count, agents, self.outputs)
        return outputs.permute(1, 2, 0), memories.permute(1, 2, 0)

    @cached_property
    def _rooms(self) -> list[tuple[np.ndarray, ...]]:
        """For each thread: the rows of a step, a tile, and the scratch of `nodes.backward`."""
        sizes = self.graph.units * TILE, self.graph.scratch_size
        return [(np.zeros(LANES, np.int64), *map(zeros, sizes)) for _ in range(cores())]


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, network: FusedGraph, flat: Tensor, *given: Any) -> Tensor:
        samples, sequences, memories = given
        outputs, keeps = torch.zeros(len(samples.acts), network.outputs), flat.requires_grad
        results, context.network = (outputs.numpy(), memories), network
        context.kept = network.forward(
            flat.detach().numpy(), samples, sequences, results, None, keeps
        )
        return outputs

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        parts = context.network.backward(context.kept, slopes.contiguous().numpy())
        return None, torch.from_numpy(parts.sum(1)), None, None, None


def _rows(tensor: Tensor) -> np.ndarray:
    """[sample, agent, number] as [row, number]."""
    return tensor.contiguous().flatten(0, 1).numpy()


def _grouped(sequences: Sequences, key_of: np.ndarray) -> tuple[tuple, int]:
    """The kernels' `sequences`, and the count of slots. A group's agents have the same key."""
    firsts, lengths, stride = sequences
    agents = firsts % len(key_of)
    order = np.lexsort((-lengths, key_of[agents]))
    order = order[lengths[order] > 0]
    keys = key_of[agents[order]]
    starts = np.flatnonzero((np.arange(len(keys)) - keys.searchsorted(keys)) % LANES == 0)
    steps, stops = lengths[order[starts]], np.append(starts, len(keys))[1:]
    groups = np.column_stack([starts, stops, agents[order[starts]], steps.cumsum() - steps, steps])
    return (groups, firsts[order], lengths[order], int(stride)), int(steps.sum())
