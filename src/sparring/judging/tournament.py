"""Plays the judge's matches, in three rounds that each have their own seeds, and keeps them."""

import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sparring.engine.stakes import Stakes
from sparring.judging.entrants import Entrant, Entrants
from sparring.judging.plan import Plan, Round, python_games
from sparring.players.lookup import is_python, is_slow
from sparring.rollout.match import FEWEST_GAMES, Arena, Limits, Results

PLAYERS_IN_MEMORY = 128

Pair = tuple[Entrant, Entrant | None]
"""A player and its opponent, if it has one. Among many sides, that takes all the others."""


class Fixture(NamedTuple):
    stage: Round
    pair: Pair
    games: int
    limits: Limits


PlayAll = Callable[[Sequence[Fixture]], Mapping[Fixture, Results]]
"""Plays many matches at once, somewhere else."""
ShowProgress = Callable[[str, float], None]
"""Hears what the judge is doing, and what share of that is done."""
_ACTIVITIES = {
    Round.SCREEN: "screening the snapshots",
    Round.CHOOSE: "choosing the best",
    Round.REPORT: "playing the final table",
}


class Referee:
    def __init__(self, entrants: Entrants, seed: int) -> None:
        self._seed, self._arena, self._seats = seed, Arena(entrants.game), entrants.seats
        self._load = lru_cache(PLAYERS_IN_MEMORY)(entrants.load)

    def play(self, fixture: Fixture) -> Results:
        """Where players are compared they draw the same random numbers, which sharpens that.

        In the final table each pair has its own, so that one streak of luck does not fill it.
        """
        stage, pair, games, limits = fixture
        entrants = [one for one in pair if one is not None]
        names = " ".join(one.name for one in entrants).encode(errors="replace")
        dice = zlib.crc32(names) if stage is Round.REPORT else 1
        players = [*map(self._load, entrants)]
        given = (players[0], players[-1], self._seats(pair[0]), games, self._seed, stage)
        return self._arena.versus(*given, dice=dice, limits=limits)

    def together(self, entrants: Sequence[Entrant], games: int, limits: Limits) -> Results:
        """One for each side, on the seeds of the final table."""
        players = [*map(self._load, entrants)]
        return self._arena.match(players, games, self._seed, Round.REPORT, limits=limits)


class Tournament:
    def __init__(
        self,
        entrants: Entrants,
        plan: Plan,
        progress: ShowProgress,
        play_all: PlayAll | None = None,
    ) -> None:
        self.entrants, self.plan, self.progress, self._play_all = entrants, plan, progress, play_all
        self.solo = len(entrants.game.spec.sides) == 1
        self.stakes = Stakes(entrants.game.spec)
        self.played: dict[tuple[Round, Pair], Results] = {}
        self._referee = Referee(entrants, plan.settings.seed)
        self._sizes: dict[Round, tuple[int, Limits]] = {}
        self._matches: dict[Round, int] = {}
        self._played = dict.fromkeys(Round, 0)
        self._lowest = [math.inf for _ in entrants.ladders]
        self._highest = [-math.inf for _ in entrants.ladders]

    @property
    def length(self) -> float:
        """The mean steps of a game, here if any have been played, and else in training."""
        steps = sum(results.steps for results in self.played.values())
        return steps / self.stakes.games if steps else self.plan.length

    @property
    def horizon(self) -> int | None:
        """The step at which games were cut short, if any were."""
        return self.plan.horizon if any(one.cut for one in self.played.values()) else None

    def open(self, stage: Round, matches: int) -> None:
        """Fixes the size of a round's matches, of which there will be about so many."""
        self._matches[stage] = max(matches, 1)
        games, limits = self.plan.size(stage, self._matches[stage], self.length)
        lap = len(self.entrants.game.spec.sides) if self.entrants.many_sided else 1
        if stage is Round.REPORT and lap > 1 and not self.entrants.alike:
            games = max(games, FEWEST_GAMES * lap)  # Each seat has figures of its own.
        self._sizes[stage] = lap * math.ceil(games / lap), limits

    def extremes(self, ladder: int) -> tuple[float, float]:
        """The lowest and the highest payoff that any player of a ladder has had in a game."""
        return self._lowest[ladder], self._highest[ladder]

    def meet(self, stage: Round, one: Entrant, other: Entrant | None) -> Results:
        """From the view of `one`. Each pair plays once in a round, whoever asks."""
        pair = self._in_order(one, other)
        if (stage, pair) not in self.played:
            self.progress(_ACTIVITIES[stage], self._played[stage] / self._matches[stage])
            self._keep(stage, pair, self._referee.play(self._fixture(stage, pair)))
        results = self.played[stage, pair]
        return results if pair == (one, other) else results.reversed()

    def play(self, stage: Round, pairs: Iterable[Pair]) -> None:
        """Meets them all, at once on any actors. Responses and Python players stay here."""
        wanted = dict.fromkeys(self._in_order(*pair) for pair in pairs)
        if self._play_all is not None:
            fixtures = [
                self._fixture(stage, pair)
                for pair in wanted
                if (stage, pair) not in self.played
                and not any(one and (one.kind == "response" or is_python(one.name)) for one in pair)
            ]
            self.progress(_ACTIVITIES[stage], self._played[stage] / self._matches[stage])
            ready = self._play_all(fixtures)
        for pair in wanted:
            if self._play_all and (fixture := self._fixture(stage, pair)) in ready:
                self._keep(stage, pair, ready[fixture])
            self.meet(stage, *pair)

    def together(self, entrants: Sequence[Entrant]) -> Results:
        """A match of one entrant for each side, with each side's own payoff."""
        fixture = self._fixture(Round.REPORT, (entrants[0], entrants[-1]))
        return self._referee.together(entrants, fixture.games, fixture.limits)

    def _fixture(self, stage: Round, pair: Pair) -> Fixture:
        games, limits = self._sizes[stage]
        if self.plan.settings.games == "auto" and any(one and is_slow(one.name) for one in pair):
            lap = len(self.entrants.game.spec.sides)
            games = min(games, lap * math.ceil(python_games(self.length) / lap))
        return Fixture(stage, pair, games, limits)

    def _in_order(self, one: Entrant, other: Entrant | None) -> Pair:
        """The first side first or, among more than two, the single seat, which a response takes."""
        if other is None:
            return one, other
        if self.entrants.many_sided:
            return (other, one) if other.kind == "response" != one.kind else (one, other)
        return (other, one) if (other.ladder, other.name) < (one.ladder, one.name) else (one, other)

    def _keep(self, stage: Round, pair: Pair, results: Results) -> None:
        self.played[stage, pair] = results
        self._played[stage] += 1
        self.stakes.add(results.scores, results.payoffs)
        for one, payoffs in zip(filter(None, pair), results.payoffs.T, strict=True):
            self._lowest[one.ladder] = min(self._lowest[one.ladder], payoffs.min())
            self._highest[one.ladder] = max(self._highest[one.ladder], payoffs.max())
