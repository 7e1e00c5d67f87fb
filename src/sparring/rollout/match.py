"""Frozen players, one episode in each of some seeded worlds."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.contract import Game
from sparring.engine.records import DRAW
from sparring.engine.tables import payoff_weights
from sparring.players.base import Player, blank_memory

FEWEST_GAMES = 4


class Results(NamedTuple):
    """One row for each game, from the first player's view."""

    scores: np.ndarray
    """1 for a win, a half for a draw, 0 for a loss."""
    payoffs: np.ndarray
    """[game, player]."""
    steps: int = 0
    """Of all the games together."""
    cut: int = 0
    """How many were cut short at a horizon."""

    def reversed(self) -> "Results":
        """The same games from the second player's view."""
        return self._replace(scores=1 - self.scores, payoffs=self.payoffs[:, ::-1])


class Limits(NamedTuple):
    """What a match may cost."""

    steps: float = math.inf
    """Once its games so far show that the rest would take longer than this, fewer are played."""
    horizon: int | None = None
    """Each game is cut short after this many steps."""


UNLIMITED = Limits()


class Arena:
    """Plays matches of one game, and keeps its worlds between them."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._batches: dict[int, Batch] = {}
        self._weights = abs(payoff_weights(game.spec)).ravel()

    def match(
        self,
        players: Sequence[Player],
        games: int,
        *key: int,
        dice: int = 1,
        limits: Limits = UNLIMITED,
    ) -> Results:
        """Plays the games that `key` stands for, which are the same for any players.

        So are the random numbers that the players draw, for the same `dice`. In a symmetric game
        the players swap seats for every second game. No seed is used twice, so the games are
        independent, as the intervals assume.
        """
        seeds, rng = world_seeds(games, *key), np.random.default_rng([*key, dice])
        if games * (limits.horizon or self.game.max_steps) <= limits.steps:
            return self._play_seeds(players, seeds, rng, limits.horizon)
        parts, played, steps, count = list[Results](), 0, 0, FEWEST_GAMES
        while len(some := seeds[played : played + count]):
            parts.append(self._play_seeds(players, some, rng, limits.horizon))
            played, steps = played + len(some), steps + parts[-1].steps
            affordable = max(limits.steps - steps, 0) * played / steps
            count = 2 * int(min(affordable, 2 * self.game.worlds_at_once) / 2)
        scores, payoffs, _, cut = zip(*parts, strict=True)
        return Results(np.concatenate(scores), np.concatenate(payoffs), steps, sum(cut))

    def _play_seeds(
        self,
        players: Sequence[Player],
        seeds: np.ndarray,
        rng: np.random.Generator,
        horizon: int | None,
    ) -> Results:
        games, seatings, steps, cut = len(seeds), 2 if self.game.spec.symmetric else 1, 0, 0
        scores, payoffs = np.empty(games), np.empty((games, len(players)))
        stride = self.game.worlds_at_once * seatings
        for seat in range(seatings):
            order = slice(None, None, -1 if seat else 1)
            for first in range(seat, games, stride):
                part = slice(first, first + stride, seatings)
                turnover = _Turnover(self._weights, len(seeds[part]))
                batch = self.play(players[order], seeds[part], rng, turnover.add, horizon)
                scores[part] = score_of(batch.winner, seat)
                payoffs[part] = turnover.without_rounding(batch.payoffs[:, order])
                steps, cut = steps + int(batch.steps.sum()), cut + int((~batch.over).sum())
        return Results(scores, payoffs, steps, cut)

    def play(
        self,
        players: Sequence[Player],
        seeds: np.ndarray,
        rng: np.random.Generator,
        watch: Callable[[Batch], None] | None = None,
        horizon: int | None = None,
    ) -> Batch:
        """One episode for each seed. `watch` sees the worlds at the start and after each step."""
        if len(seeds) not in self._batches:
            self._batches[len(seeds)] = self.game.batch(seeds)
        batch, spec = self._batches[len(seeds)], self.game.spec
        batch.reseed(seeds)
        memories = [blank_memory(spec, s, batch.size, p.memory_size) for s, p in enumerate(players)]
        while True:
            if watch is not None:
                watch(batch)
            if batch.over.all() or (horizon and batch.steps.max() >= horizon):
                return batch
            for side, (player, memory) in enumerate(zip(players, memories, strict=True)):
                rows = np.flatnonzero(batch.acts[:, spec.members(side)].any(1) & ~batch.over)
                if len(rows):
                    player.act(batch, side, rows, memory, rng)
            batch.step()


class _Turnover:
    """The rewards of each game, without their signs. Rounding errors grow with that sum."""

    def __init__(self, weights: np.ndarray, games: int) -> None:
        self._weights, self._sum, self._moved = weights, np.zeros(games), np.zeros(games, bool)

    def add(self, batch: Batch) -> None:
        self._sum += self._moved * (abs(batch.terms).reshape(batch.size, -1) @ self._weights)
        self._moved = ~batch.over

    def without_rounding(self, payoffs: np.ndarray) -> np.ndarray:
        """Rewards that cancel give 0, and not an error that depends on the players."""
        return np.where(abs(payoffs) <= np.finfo(np.float32).eps * self._sum[:, None], 0, payoffs)


def score_of(winner: np.ndarray, side: int) -> np.ndarray:
    return np.where(winner == DRAW, 0.5, winner == side)
