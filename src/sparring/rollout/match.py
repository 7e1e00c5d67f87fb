"""Frozen players, one episode in each of some seeded worlds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.contract import Game
from sparring.engine.places import places_of, score_of
from sparring.engine.tables import payoff_weights
from sparring.players.base import MixturePlayer, Player, PlayerBySide, blank_memory, runs_python
from sparring.rollout.kernels import ACTS
from sparring.rollout.runner import Runner
from sparring.rollout.seats import CompiledSeat, Seat, seat_for

FEWEST_GAMES = 4
PYTHON_WORLDS = 64
"""The most games at once for a Python player, which needs a copy of itself for each."""
STRETCH = 64
"""Steps in compiled code, between which Ctrl-C is heard."""


class Results(NamedTuple):
    """One row for each game, from the first player's view."""

    scores: np.ndarray
    """1 for a win, a half for a draw, 0 for a loss. See `engine.places` for more sides."""
    payoffs: np.ndarray
    """[game, player]."""
    steps: int = 0
    """Of all the games together."""
    cut: int = 0
    """How many were cut short at a horizon."""
    places: np.ndarray | None = None
    """[game, player], where they are known."""

    def reversed(self) -> "Results":
        """The games of two players from the second's view."""
        return Results(1 - self.scores, self.payoffs[:, ::-1], self.steps, self.cut)


def against_the_rest(payoffs: np.ndarray) -> np.ndarray:
    """[game, 2]: the first player's payoff, and the mean of the others'."""
    if payoffs.shape[1] <= 2:
        return payoffs
    return np.column_stack([payoffs[:, 0], payoffs[:, 1:].mean(1)])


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
        the players move on by one seat for each game. No seed is used twice, so the games are
        independent, as the intervals assume.
        """
        seats = range(len(players) if self.game.spec.symmetric else 1)
        return self._match(_Table(players, seats), games, key, dice, limits)

    def versus(
        self,
        player: Player,
        field: Player,
        seats: Sequence[int],
        games: int,
        *key: int,
        dice: int = 1,
        limits: Limits = UNLIMITED,
    ) -> Results:
        """`player` takes each of `seats` in turn, and `field` all the other sides.

        The payoffs are the player's and the field's mean.
        """
        spec = self.game.spec
        table = _Table([player, *[field] * (len(spec.sides) - 1)], seats)
        results = self._match(table, games, key, dice, limits)
        return results._replace(payoffs=against_the_rest(results.payoffs))

    def seats_of(self, side: int) -> Sequence[int]:
        """Those that a side's player takes in turn: all of them, in a symmetric game."""
        return range(len(self.game.spec.sides)) if self.game.spec.symmetric else [side]

    def _match(
        self, table: "_Table", games: int, key: Sequence[int], dice: int, limits: Limits
    ) -> Results:
        seeds, rng = world_seeds(games, *key), np.random.default_rng([*key, dice])
        is_limited = games * (limits.horizon or self.game.max_steps) > limits.steps
        lap, at_once = max(len(table.seats), 2), self.game.worlds_at_once
        if any(map(runs_python, table.players)):
            at_once = min(at_once, PYTHON_WORLDS)
        parts, played, steps = list[Results](), 0, 0
        count = lap * math.ceil(FEWEST_GAMES / lap) if is_limited else games
        while played < (stop := min(played + count, games)):
            for first in range(played, stop, at_once):
                some = np.arange(first, min(first + at_once, stop))
                parts.append(self._results(table, some, seeds[some], rng, limits.horizon))
                steps += parts[-1].steps
            played, affordable = stop, max(limits.steps - steps, 0) * stop / steps
            count = lap * int(min(affordable, lap * at_once) / lap)
        scores, payoffs, _, cut, places = zip(*parts, strict=True)
        joined = np.concatenate
        return Results(joined(scores), joined(payoffs), steps, sum(cut), joined(places))

    def _results(
        self,
        table: "_Table",
        numbers: np.ndarray,
        seeds: np.ndarray,
        rng: np.random.Generator,
        horizon: int | None,
    ) -> Results:
        """Of the games with these `numbers` in their match."""
        sides = len(table.players)
        side_of = (
            np.take(table.seats, numbers % len(table.seats))[:, None] + np.arange(sides)
        ) % sides
        batch, turnover = self._play(table.players, side_of, seeds, rng, horizon)
        standings = batch.standings * batch.over[:, None]
        places, payoffs = (
            np.take_along_axis(x, side_of, axis=1)
            for x in (places_of(batch.winner, standings), batch.payoffs)
        )
        counts = int(batch.steps.sum()), int((~batch.over).sum())
        return Results(score_of(places, 0), _without_rounding(payoffs, turnover), *counts, places)

    def play(self, players: Sequence[Player], seeds: np.ndarray, rng: np.random.Generator) -> Batch:
        """One episode for each seed."""
        side_of = np.tile(np.arange(len(players)), (len(seeds), 1))
        return self._play(players, side_of, seeds, rng, None)[0]

    def _play(
        self,
        players: Sequence[Player],
        side_of: np.ndarray,
        seeds: np.ndarray,
        rng: np.random.Generator,
        horizon: int | None,
    ) -> tuple[Batch, np.ndarray]:
        """`side_of` is [game, player]. With the sum of each game's rewards, without their signs."""
        if (size := len(seeds)) not in self._batches:
            self._batches[size] = self.game.batch(seeds)
            self._batches[size].shows_states = False
        batch, turnover, left = self._batches[size], np.zeros(size), horizon or self.game.max_steps
        batch.reseed(seeds)
        seats, playing = _seated(players, side_of, batch, rng)
        compiled = [(seat, ACTS) for seat in seats if isinstance(seat, CompiledSeat)]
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


class _Table(NamedTuple):
    players: Sequence[Player]
    seats: Sequence[int]
    """The first player's side, game after game. The others follow it round the table."""


def _seated(
    players: Sequence[Player], side_of: np.ndarray, batch: Batch, rng: np.random.Generator
) -> tuple[list[Seat], np.ndarray]:
    """The seats, and which is playing in each world on each side. A mixture draws its members."""
    seats, playing = list[Seat](), np.zeros((batch.size, len(players)), np.int64)
    salt = int(rng.integers(2**63))

    def seat(player: Player, side: int, rows: np.ndarray, memory: np.ndarray) -> None:
        if isinstance(player, PlayerBySide):
            seat(player.players[side], side, rows, memory)
        elif type(player) is MixturePlayer:
            drawn = rng.choice(len(player.members), len(rows), p=player.weights)
            for member in np.unique(drawn):
                seat(player.members[member], side, rows[drawn == member], memory)
        else:
            playing[rows, side] = len(seats)
            seats.append(seat_for(player, batch, side, memory, rng, salt))

    for side in range(len(players)):
        memory = blank_memory(batch.spec, side, batch.size, max(p.memory_size for p in players))
        for player in {id(one): one for one in players}.values():
            is_there = (side_of[:, [one is player for one in players]] == side).any(1)
            if is_there.any():
                seat(player, side, np.flatnonzero(is_there), memory)
    return seats, playing


def _without_rounding(payoffs: np.ndarray, turnover: np.ndarray) -> np.ndarray:
    """Rewards that cancel give 0, and not an error that depends on the players."""
    return np.where(abs(payoffs) <= np.finfo(np.float32).eps * turnover[:, None], 0, payoffs)
