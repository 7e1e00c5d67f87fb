"""Hands a batch and its seats to the compiled loop, and turns what fails there into messages."""

import math
import time
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.records import offset
from sparring.engine.tables import payoff_weights
from sparring.engine.threads import Ticket, allowed, share_out
from sparring.nn.kernels.pointers import bound
from sparring.nn.kernels.tiles import TILE
from sparring.rollout import kernels
from sparring.spec.errors import DivergedError

LARGEST_BLOCK = 4 * TILE
_NO_COPIES, _NO_TURNOVER = np.zeros((0, kernels.BYTES + 1), np.int64), np.zeros(0)


class Callee(Protocol):
    """What the loop calls for some of a block's worlds."""

    side: int

    def call(self, thread: int) -> np.ndarray: ...


def copying(moment: int, source: np.ndarray, target: np.ndarray) -> list[int]:
    """A row of `copies`. Both are [world, ...], unless the target has a first axis of steps.

    All that belongs to one world must lie together.
    """
    step = target.strides[0] if target.ndim > source.ndim else 0
    size = source.itemsize * math.prod(source.shape[1:])
    ends = source.ctypes.data, source.strides[0], target.ctypes.data, target.strides[-source.ndim]
    return [moment, *ends, step, size]


def require_finite_actions(batch: Batch) -> None:
    if not np.isfinite(batch.actions).all():
        agent = batch.spec.agents[np.argwhere(~np.isfinite(batch.actions))[0, 1]]
        raise DivergedError(f"the action of {agent.name} is not finite")


class Runner:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._seconds = batch, 0.0
        self._advances = [
            bound(rules.address(arguments), arguments)
            for rules, arguments in map(batch.advance, range(len(batch.rows)))
        ]
        self._places = [offset(batch.worlds.dtype, name) for name in ("finished", "acts")]
        self._worlds = (
            *(batch.over, np.zeros(batch.size, bool), batch.bytes, batch.masks),
            batch.layout.needs if batch.spec.masked else np.zeros((0, 3), np.int64),
            batch.terms.reshape(batch.size, -1),
            abs(payoff_weights(batch.spec)).ravel(),
        )

    def play(
        self,
        steps: int,
        seats: Sequence[tuple[Callee, int]],
        playing: np.ndarray,
        copies: np.ndarray = _NO_COPIES,
        turnover: np.ndarray = _NO_TURNOVER,
    ) -> None:
        """With each seat goes its role. Worlds restart if there are `copies` to make."""
        batch = self._batch
        threads = min(len(batch.rows), allowed(), -(-batch.size // TILE))
        block = min(max(batch.size // (2 * threads) // TILE, 1) * TILE, LARGEST_BLOCK)
        sizes = (steps, block, int(len(copies) > 0), *self._places)
        table = np.array([(seat.side, role) for seat, role in seats], np.int64)
        calls = [np.array([seat.call(thread) for seat, _ in seats]) for thread in range(threads)]
        failures, spent = np.zeros((threads, 16), np.int64), np.zeros(threads)

        def work(thread: int, ticket: Ticket) -> None:
            players, failure = (calls[thread], table, playing, batch.rows[thread]), failures[thread]
            given = (self._advances[thread], players, (*self._worlds, turnover), copies, failure)
            started = time.perf_counter()
            try:
                kernels.play(ticket, sizes, *given)
            except BaseException as error:
                ticket[1][:] = 1
                batch.blame(error, int(failure[kernels.STATUS]))
                raise
            spent[thread] = time.perf_counter() - started

        with batch.explaining():
            share_out(work, -(-batch.size // block), steps * self._seconds)
        self._seconds = spent.sum() / steps
        for world, cause in sorted(failures[:, [kernels.WORLD, kernels.CAUSE]].tolist()):
            if cause == kernels.RULES:
                raise batch.fault_in(world)
            if cause == kernels.MASK:
                batch.require_legal_actions(np.array([world]))
            if cause == kernels.PLAYER:
                require_finite_actions(batch)
