"""The running copies of an outside game in one process, and how some worlds are played on them."""

import weakref
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple, Protocol

import numpy as np

from sparring.engine.batch import Shown
from sparring.engine.outside.luck import Luck, Reach, seeded
from sparring.engine.records import Record


class Copy(Protocol):
    """One running copy of an outside game. Arrays are one world's rows of a `Batch`.

    It may have `roots`: objects by name, whose random generators are to be seeded for each episode.
    It may have `shown()`, which gives its own observations and infos for Python players, and
    `abandon()`, for an episode that will not go on.
    """

    def reset(self, world: Record, seed: int) -> None:
        """Starts an episode. `world` says that every agent is alive and acts."""

    def step(self, world: Record, actions: np.ndarray, terms: np.ndarray) -> None:
        """Fills in `terms`, and sets `world.finished` or `world.truncated` at the end."""

    def show(self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray) -> None: ...

    def close(self) -> None: ...


class Work(NamedTuple):
    """Some worlds of a batch to step, or to restart if they have `seeds`."""

    batch: int
    rows: np.ndarray
    seeds: np.ndarray | None
    is_first: bool
    """These are the first episodes of their worlds, as all judged games are."""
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

    def blank(self, rows: int) -> "Work":
        """With so many rows of zeros in place of what is shown, which playing never reads."""
        observations, masks, states = (
            np.zeros((rows, *x.shape[1:]), x.dtype)
            for x in (self.observations, self.masks, self.states)
        )
        return self._replace(observations=observations, masks=masks, states=states)


class Question(NamedTuple):
    """Asks what some worlds of a batch show."""

    batch: int
    rows: list[int]


class Copies:
    """Lends a copy to each episode, and starts one only when none is idle.

    All close when the game is dropped.
    """

    def __init__(self, start: Callable[[], Copy] | None = None, first: Copy | None = None) -> None:
        self._all: list[Copy] = []
        self.idle: list[Copy] = []
        self.lent: dict[tuple[int, int], Copy] = {}
        """By batch and row."""
        self.renews = False
        """A world's first episode gets a copy that is made for it, from its seed."""
        self._lucks: dict[int, Luck] = {}
        self._reach = Reach()
        weakref.finalize(self, _close, self._all)
        if start is not None and first is not None:
            self.supply(start, first)

    def supply(self, start: Callable[[], Copy], first: Copy) -> None:
        self._start = start
        self._all.append(first)
        self.idle.append(first)

    def search(self, reach: Reach) -> None:
        """Sets how far to look for a copy's generators. Open episodes cannot go on."""
        self._reach, self._lucks = reach, {}

    def drawn_from(self) -> set[str]:
        """The generators that each copy's last episode used. Open episodes cannot go on."""
        return {name for luck in self._lucks.values() for name in luck.drawn_from()}

    def play(self, work: Work, max_steps: int) -> None:
        """A world that has no copy, as after a resume, is truncated."""
        keys = [(work.batch, row) for row in work.rows.tolist()]
        for key, seed in (
            zip(keys, work.seeds.tolist(), strict=True) if work.seeds is not None else ()
        ):
            if self.renews and work.is_first:
                self._renew(key, seed)
            elif key not in self.lent:
                self.lent[key] = self.borrow()
        lucks = {key: self._luck_of(self.lent[key]) for key in keys if key in self.lent}
        # As columns, because each attribute of a record takes microseconds to find.
        steps, clock = work.worlds["steps"], work.worlds["clock"]
        finished, truncated = work.worlds["finished"], work.worlds["truncated"]
        with next(iter(lucks.values())).put_back() if lucks else nullcontext():
            for i, key in enumerate(keys):
                if key not in lucks:
                    truncated[i] = True
                    continue
                world, copy, luck = work.worlds[i], self.lent[key], lucks[key]
                if work.seeds is not None:
                    luck.start(seed := int(work.seeds[i]))
                    copy.reset(world, seed)
                else:
                    steps[i] += 1
                    clock[i] += 1
                    luck.resume()
                    copy.step(world, work.actions[i], work.terms[i])
                    truncated[i] |= steps[i] >= max_steps and not finished[i]
                copy.show(work.observations[i], work.masks[i], work.states[i])
                luck.pause()
                if finished[i] or truncated[i]:
                    self.idle.append(self.lent.pop(key))

    def shown(self, question: Question) -> list[Shown | None]:
        """None for a world without a copy. Observing may draw random numbers, which are its own."""
        answers = list[Shown | None]()
        for row in question.rows:
            if (copy := self.lent.get((question.batch, row))) is None:
                answers.append(None)
                continue
            with (luck := self._luck_of(copy)).put_back():
                luck.resume()
                answers.append(copy.shown())  # type: ignore[attr-defined]
                luck.pause()
        return answers

    def take_back(self, batch: int, rows: list[int] | None = None) -> None:
        """The copies of a batch's worlds, or of some, whose episodes will not go on."""
        for key in [key for key in self.lent if key[0] == batch]:
            if rows is None or key[1] in rows:
                self.idle.append(copy := self.lent.pop(key))
                if abandon := getattr(copy, "abandon", None):
                    abandon()

    def close(self) -> None:
        _close(self._all)
        self.idle, self.lent, self._lucks = [], {}, {}

    def borrow(self) -> Copy:
        if self.idle:
            return self.idle.pop()
        self._all.append(self._start())
        return self._all[-1]

    def _renew(self, key: tuple[int, int], seed: int) -> None:
        """A new copy takes the place of an old one, if one is free."""
        if old := self.lent.pop(key, None) or (self.idle.pop() if self.idle else None):
            self._all.remove(old)
            self._lucks.pop(id(old), None)
            old.close()
        with seeded(~seed):
            self._all.append(self._start())
        self.lent[key] = self._all[-1]

    def _luck_of(self, copy: Copy) -> Luck:
        if id(copy) not in self._lucks:
            self._lucks[id(copy)] = Luck(getattr(copy, "roots", {}), self._reach)
        return self._lucks[id(copy)]


def _close(copies: list[Copy]) -> None:
    while copies:
        copies.pop().close()
