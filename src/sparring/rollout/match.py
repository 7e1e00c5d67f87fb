"""Frozen players, one episode in each of some seeded worlds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.contract import Game
from sparring.engine.records import DRAW
from sparring.engine.tables import payoff_weights
from sparring.players.base import MixturePlayer, Player, blank_memory
from sparring.rollout.runner import Runner
from sparring.rollout.seats import CompiledSeat, Seat, seat_for

FEWEST_GAMES = 4
STRETCH = 64
"""Steps in compiled code, between which Ctrl-C is heard."""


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
        self._runners: dict[int, Runner] = {}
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
                batch, turnover = self._play(players[order], seeds[part], rng, horizon)
                scores[part] = score_of(batch.winner, seat)
                payoffs[part] = _without_rounding(batch.payoffs[:, order], turnover)
                steps, cut = steps + int(batch.steps.sum()), cut + int((~batch.over).sum())
        return Results(scores, payoffs, steps, cut)

    def play(self, players: Sequence[Player], seeds: np.ndarray, rng: np.random.Generator) -> Batch:
        """One episode for each seed."""
        return self._play(players, seeds, rng, None)[0]

    def _play(
        self,
        players: Sequence[Player],
        seeds: np.ndarray,
        rng: np.random.Generator,
        horizon: int | None,
    ) -> tuple[Batch, np.ndarray]:
        """With the sum of each game's rewards, without their signs."""
        if (size := len(seeds)) not in self._batches:
            self._batches[size] = self.game.batch(seeds)
        batch, turnover, left = self._batches[size], np.zeros(size), horizon or self.game.max_steps
        batch.reseed(seeds)
        seats, playing = _seated(players, batch, rng)
        compiled = [(seat, False) for seat in seats if isinstance(seat, CompiledSeat)]
        is_compiled = batch.is_compiled and len(compiled) == len(seats)
        if is_compiled and size not in self._runners:
            self._runners[size] = Runner(batch)
        while left and not batch.over.all():
            steps = min(left, STRETCH if is_compiled else 1)
            if is_compiled:
                self._runners[size].play(steps, compiled, playing, turnover=turnover)
            else:
                running = ~batch.over
                for index, seat in enumerate(seats):
                    if len(rows := np.flatnonzero(running & (playing[:, seat.side] == index))):
                        seat.act(rows)
                batch.step()
                turnover += running * (abs(batch.terms).reshape(size, -1) @ self._weights)
            left -= steps
        return batch, turnover


def _seated(
    players: Sequence[Player], batch: Batch, rng: np.random.Generator
) -> tuple[list[Seat], np.ndarray]:
    """The seats, and which is playing in each world on each side. A mixture draws its members."""
    seats, playing = list[Seat](), np.zeros((batch.size, len(players)), np.int64)
    salt = int(rng.integers(2**63))

    def seat(player: Player, side: int, rows: np.ndarray, memory: np.ndarray) -> None:
        if type(player) is MixturePlayer:
            drawn = rng.choice(len(player.members), len(rows), p=player.weights)
            for member in np.unique(drawn):
                seat(player.members[member], side, rows[drawn == member], memory)
        else:
            playing[rows, side] = len(seats)
            seats.append(seat_for(player, batch, side, memory, rng, salt))

    for side, player in enumerate(players):
        memory = blank_memory(batch.spec, side, batch.size, player.memory_size)
        seat(player, side, np.arange(batch.size), memory)
    return seats, playing


def _without_rounding(payoffs: np.ndarray, turnover: np.ndarray) -> np.ndarray:
    """Rewards that cancel give 0, and not an error that depends on the players."""
    return np.where(abs(payoffs) <= np.finfo(np.float32).eps * turnover[:, None], 0, payoffs)


def score_of(winner: np.ndarray, side: int) -> np.ndarray:
    return np.where(winner == DRAW, 0.5, winner == side)
