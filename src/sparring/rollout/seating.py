"""Who plays in which world during training, and the frozen players' moves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.engine.batch import Batch
from sparring.players.base import Player, blank_memory

LIVE = "live"
"""The name of a side's learner, as an opponent."""

Lineup = tuple[str, ...]
"""A player's name for each side."""

TABLES = 8


class Seating:
    """Worlds are split into a few tables, and the league is asked for one lineup per table.

    A world takes its table's lineup when an episode starts, and keeps it to the end. A table gets
    its next lineup once all its worlds have taken the last. So at most two lineups per table are in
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
        self.lineup_of = np.full(batch.size, -1)
        """Each world's key into `lineups`."""
        self.lineups: dict[int, Lineup] = {}
        self._offered = np.full(tables, -1)
        self._memory = [blank_memory(spec, side, batch.size, 0) for side in range(len(spec.sides))]
        self._guests: dict[tuple[str, int], tuple[Player, np.ndarray]] = {}
        self.live = np.ones((batch.size, len(spec.agents)), bool)

    def seat(self, worlds: np.ndarray) -> None:
        """Gives a lineup to the `worlds`, a mask, in which an episode starts."""
        taken = self.lineup_of == self._offered[self._table_of]
        ready = np.logical_and.reduceat(taken, self._table_starts)
        for table in np.flatnonzero(ready & np.logical_or.reduceat(worlds, self._table_starts)):
            lineup, keys = self._draw(), {known: key for key, known in self.lineups.items()}
            self._offered[table] = key = keys.get(lineup, max(self.lineups, default=-1) + 1)
            self.lineups[key] = lineup
        before = self.lineup_of
        self.lineup_of = np.where(worlds, self._offered[self._table_of], before)
        for memory in self._memory:
            memory[worlds] = 0
        if (self.lineup_of != before).any():
            self._refresh()

    def plan(self, worlds: np.ndarray) -> None:
        """Lets the frozen players choose their next actions in `worlds`, a mask."""
        batch = self._batch
        for (_, side), (player, seated) in self._guests.items():
            acting = batch.acts[:, batch.spec.members(side)].any(1)
            if len(rows := np.flatnonzero(worlds & seated & acting)):
                player.act(batch, side, rows, self._memory[side], self._rng)

    def _refresh(self) -> None:
        in_use = {*np.unique(self.lineup_of).tolist(), *self._offered.tolist()}
        self.lineups = {key: lineup for key, lineup in self.lineups.items() if key in in_use}
        self.live = np.ones_like(self.live)
        seats: dict[tuple[str, int], np.ndarray] = {}
        for key, lineup in self.lineups.items():
            for side, name in enumerate(lineup):
                if name != LIVE:
                    seats[name, side] = seats.get((name, side), False) | (self.lineup_of == key)
        self._guests = {seat: (self._find(*seat), seats[seat]) for seat in sorted(seats)}
        for (_, side), (player, seated) in self._guests.items():
            self.live[seated, self._batch.spec.members(side)] = False
            if (missing := player.memory_size - self._memory[side].shape[2]) > 0:
                self._memory[side] = np.pad(self._memory[side], [(0, 0), (0, 0), (0, missing)])

    def state_dict(self) -> dict[str, Any]:
        return {
            "lineup_of": self.lineup_of,
            "lineups": list(self.lineups.items()),
            "offered": self._offered,
            "memory": self._memory,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.lineup_of, self._offered = state["lineup_of"], state["offered"]
        self.lineups = {key: tuple(lineup) for key, lineup in state["lineups"]}
        self._memory = state["memory"]
        self._refresh()
