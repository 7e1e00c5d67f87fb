"""Frozen players, one episode in each of some seeded worlds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparring.games.batch import Batch, world_seeds
from sparring.games.contract import Game
from sparring.games.outside import open_batch
from sparring.games.records import DRAW
from sparring.players.base import Player, blank_memory


class Results(NamedTuple):
    """One row for each game, from the first player's view."""

    scores: np.ndarray
    """1 for a win, a half for a draw, 0 for a loss."""
    payoffs: np.ndarray
    """[game, player]."""

    def reversed(self) -> "Results":
        """The same games from the second player's view."""
        return Results(1 - self.scores, self.payoffs[:, ::-1])


class Arena:
    """Plays matches of one game, and keeps its worlds between them."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._batches: dict[int, Batch] = {}

    def match(self, players: Sequence[Player], games: int, *key: int) -> Results:
        """Plays the games that `key` stands for, which are the same for any players.

        In a symmetric game the players swap seats for every second game. No seed is used twice, so
        the games are independent, as the intervals assume.
        """
        seeds, rng = world_seeds(games, *key), np.random.default_rng([*key, 1])
        seatings = 2 if self.game.spec.symmetric else 1
        scores, payoffs = np.empty(games), np.empty((games, len(players)))
        stride = self.game.worlds_at_once * seatings
        for seat in range(seatings):
            order = slice(None, None, -1 if seat else 1)
            for first in range(seat, games, stride):
                part = slice(first, first + stride, seatings)
                batch = self.play(players[order], seeds[part], rng)
                scores[part] = score_of(batch.winner, seat)
                payoffs[part] = batch.payoffs[:, order]
        return Results(scores, payoffs)

    def play(
        self,
        players: Sequence[Player],
        seeds: np.ndarray,
        rng: np.random.Generator,
        watch: Callable[[Batch], None] | None = None,
    ) -> Batch:
        """One episode for each seed. `watch` sees the worlds at the start and after each step."""
        if len(seeds) not in self._batches:
            self._batches[len(seeds)] = open_batch(self.game, seeds)
        batch, spec = self._batches[len(seeds)], self.game.spec
        batch.reseed(seeds)
        memories = [blank_memory(spec, s, batch.size, p.memory_size) for s, p in enumerate(players)]
        while True:
            if watch is not None:
                watch(batch)
            if batch.over.all():
                return batch
            for side, (player, memory) in enumerate(zip(players, memories, strict=True)):
                rows = np.flatnonzero(batch.acts[:, spec.members(side)].any(1) & ~batch.over)
                if len(rows):
                    player.act(batch, side, rows, memory, rng)
            batch.step()


def score_of(winner: np.ndarray, side: int) -> np.ndarray:
    return np.where(winner == DRAW, 0.5, winner == side)
