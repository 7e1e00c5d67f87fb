"""The running copies of an outside game in one process, and how some worlds are played on them."""

import inspect
import weakref
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from sparring.games.records import Record


class Copy(Protocol):
    """One running copy of an outside game. Arrays are one world's rows of a `Batch`."""

    def reset(self, world: Record, seed: int) -> None:
        """Starts an episode. `world` says that every agent is alive and acts.

        A copy that needs neither may take no arguments.
        """

    def step(self, world: Record, actions: np.ndarray, terms: np.ndarray) -> None:
        """Fills in `terms`, and sets `world.finished` or `world.truncated` at the end."""

    def show(self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray) -> None: ...

    def close(self) -> None: ...


class Work(NamedTuple):
    """Some worlds of a batch to step, or to restart if they have `seeds`."""

    batch: int
    rows: np.ndarray
    seeds: np.ndarray | None
    actions: np.ndarray
    worlds: np.ndarray
    terms: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    states: np.ndarray

    @property
    def results(self) -> tuple[np.ndarray, ...]:
        """The arrays that playing changes."""
        return self.worlds, self.terms, self.observations, self.masks, self.states


class Copies:
    """Lends a copy to each episode, and starts one only when none is idle.

    All close when the game is dropped.
    """

    def __init__(self, start: Callable[[], Copy] | None = None, first: Copy | None = None) -> None:
        self._all: list[Copy] = []
        self.idle: list[Copy] = []
        self.lent: dict[tuple[int, int], Copy] = {}
        """By batch and row."""
        self._seeded: dict[type, bool] = {}
        weakref.finalize(self, _close, self._all)
        if start is not None and first is not None:
            self.supply(start, first)

    def supply(self, start: Callable[[], Copy], first: Copy) -> None:
        self._start = start
        self._all.append(first)
        self.idle.append(first)

    def play(self, work: Work, max_steps: int) -> None:
        """A world that has no copy, as after a resume, is truncated."""
        # As columns, because each attribute of a record takes microseconds to find.
        steps, clock = work.worlds["steps"], work.worlds["clock"]
        finished, truncated = work.worlds["finished"], work.worlds["truncated"]
        for i, row in enumerate(work.rows.tolist()):
            world, key = work.worlds[i], (work.batch, row)
            copy = self.lent.get(key)
            if work.seeds is not None:
                copy = self.lent[key] = copy or self.borrow()
                copy.reset(*((world, int(work.seeds[i])) if self._takes_seed(copy) else ()))
            elif copy is None:
                truncated[i] = True
                continue
            else:
                steps[i] += 1
                clock[i] += 1
                copy.step(world, work.actions[i], work.terms[i])
                truncated[i] |= steps[i] >= max_steps and not finished[i]
            copy.show(work.observations[i], work.masks[i], work.states[i])
            if finished[i] or truncated[i]:
                self.idle.append(self.lent.pop(key))

    def take_back(self, batch: int, rows: list[int] | None = None) -> None:
        """The copies of a batch's worlds, or of some, whose episodes will not go on."""
        for key in [key for key in self.lent if key[0] == batch]:
            if rows is None or key[1] in rows:
                self.idle.append(self.lent.pop(key))

    def close(self) -> None:
        _close(self._all)
        self.idle, self.lent = [], {}

    def borrow(self) -> Copy:
        if self.idle:
            return self.idle.pop()
        self._all.append(self._start())
        return self._all[-1]

    def _takes_seed(self, copy: Copy) -> bool:
        if type(copy) not in self._seeded:
            self._seeded[type(copy)] = bool(inspect.signature(copy.reset).parameters)
        return self._seeded[type(copy)]


def _close(copies: list[Copy]) -> None:
    while copies:
        copies.pop().close()
