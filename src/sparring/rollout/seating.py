"""Who plays in which world during training, and the frozen players' moves."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from sparring.engine.batch import Batch
from sparring.players.base import Player, blank_memory
from sparring.rollout.seats import Seat, seat_for

LIVE = "live"
"""The name of a side's learner, as an opponent."""

Lineup = tuple[str, ...]
"""A player's name for each side."""

TABLES = 8


class Seating:
    """Worlds are split into a few tables, and the league is asked for one lineup per table.

    A world takes its table's offer when an episode starts, and keeps it to the end. A table gets
    its next offer once all its worlds have taken the last. So at most two lineups per table are in
    play, and the cost of a step does not depend on how many players the league knows.
    """

    def __init__(
        self,
        batch: Batch,
        draw: Callable[[], Lineup],
        find: Callable[[str, int], Player],
        rng: np.random.Generator,
        tables: int = TABLES,
    ) -> None:
        self._batch, self._draw, self._find, self._rng = batch, draw, find, rng
        spec, tables = batch.spec, min(tables, batch.size)
        self._table_of = np.arange(batch.size) * tables // batch.size
        self._table_starts = np.searchsorted(self._table_of, np.arange(tables))
        self.lineups: dict[int, Lineup] = {}
        self.key_of = np.full(batch.size, -1)
        """Each world's key into `lineups`."""
        self._offered, self._taken = np.full(tables, -1), np.ones(batch.size, bool)
        self._memory = [blank_memory(spec, side, batch.size, 0) for side in range(len(spec.sides))]
        self._seats: dict[tuple[str, int], Seat] = {}
        self.playing = np.zeros((batch.size, len(spec.sides)), np.int64)
        """The side itself where its learner plays, and from there on an index into `guests`."""
        self.live = np.ones((batch.size, len(spec.agents)), bool)
        self.at_restart: list[tuple[np.ndarray, np.ndarray]] = []
        """As an episode starts, its world's row of the first of each pair goes into the second."""

    @property
    def guests(self) -> list[Seat]:
        """The frozen players that are in play or on offer."""
        return list(self._seats.values())

    def offer(self) -> None:
        """Draws a lineup for each table that is ready for one."""
        before = self._offered.tolist(), len(self.lineups)
        in_use = {*np.unique(self.key_of).tolist(), *before[0]}
        self.lineups = {key: lineup for key, lineup in self.lineups.items() if key in in_use}
        keys = {lineup: key for key, lineup in self.lineups.items()}
        has_changed = len(keys) != before[1]
        ready = np.logical_and.reduceat(self._taken, self._table_starts)
        for table in np.flatnonzero(ready).tolist():
            lineup = self._draw()
            key = keys.setdefault(lineup, max(self.lineups, default=-1) + 1)
            self._offered[table], self.lineups[key] = key, lineup
        self._taken &= ~ready[self._table_of]
        if has_changed or self._offered.tolist() != before[0]:
            self._refresh()

    def seat(self, worlds: np.ndarray) -> None:
        """The `worlds`, a mask, start an episode."""
        for source, target in self.at_restart:
            target[worlds] = source[worlds]

    def plan(self, worlds: np.ndarray) -> None:
        """Lets the frozen players choose their next actions in `worlds`, a mask."""
        for index, seat in enumerate(self._seats.values(), start=self.playing.shape[1]):
            if len(rows := np.flatnonzero(worlds & (self.playing[:, seat.side] == index))):
                seat.act(rows)

    def _refresh(self) -> None:
        sides, side_of = self.playing.shape[1], list(self._batch.spec.side_of)
        named = {(name, side) for own in self.lineups.values() for side, name in enumerate(own)}
        players = {place: self._find(*place) for place in sorted(named) if place[0] != LIVE}
        for (_, side), player in players.items():
            if (missing := player.memory_size - self._memory[side].shape[2]) > 0:
                self._memory[side] = np.pad(self._memory[side], [(0, 0), (0, 0), (0, missing)])
                self._seats = {}
        self._seats = {
            (name, side): self._seats.get((name, side))
            or seat_for(player, self._batch, side, self._memory[side], self._rng, 0)
            for (name, side), player in players.items()
        }
        index_of = {place: index for index, place in enumerate(players, start=sides)}
        seats = np.zeros((max(self.lineups) + 1, sides), np.int64)
        for key, lineup in self.lineups.items():
            seats[key] = [index_of.get((name, side), side) for side, name in enumerate(lineup)]
        offered, live = self._offered[self._table_of], (seats < sides)[:, side_of]
        self.playing[...], self.live[...] = seats[self.key_of], live[self.key_of]
        self.at_restart = [
            (offered, self.key_of),
            (seats.take(offered, axis=0), self.playing),
            (live.take(offered, axis=0), self.live),
            (np.ones_like(self._taken), self._taken),
            *((zeros_of(memory.shape), memory) for memory in self._memory if memory.size),
        ]

    def state_dict(self) -> dict[str, Any]:
        return {
            "lineup_of": self.key_of,
            "lineups": list(self.lineups.items()),
            "offered": self._offered,
            "taken": self._taken,
            "memory": self._memory,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.key_of[...], self._offered[...] = state["lineup_of"], state["offered"]
        self.lineups = {key: tuple(lineup) for key, lineup in state["lineups"]}
        self._taken[...], self._seats = state["taken"], {}
        self._memory = [np.array(memory, order="C") for memory in state["memory"]]
        self._refresh()


@cache
def zeros_of(shape: tuple[int, ...]) -> np.ndarray:
    """They take the room of one row, and they stay where they are."""
    return np.broadcast_to(np.zeros(shape[1:], np.float32), shape)
