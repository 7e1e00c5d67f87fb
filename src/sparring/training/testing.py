"""Test games: the current policies against fixed opponents, without exploration."""

from collections.abc import Iterable, Mapping
from typing import Any

from sparring.configuration.schema import Config
from sparring.engine.contract import Game
from sparring.judging.intervals import leans_ahead, summary
from sparring.judging.plan import (
    OVERRUN,
    affordable_steps,
    fitted_games,
    python_games,
    stall_horizon,
)
from sparring.judging.settings import JudgeSettings
from sparring.players.base import Player, PlayerBySide
from sparring.players.lookup import RANDOM, is_slow, scripts, sides_for
from sparring.players.mask_rules import under_rules
from sparring.players.policy import NetworkPlayer, Policy
from sparring.rollout.match import FEWEST_GAMES, UNLIMITED, Arena, Limits, Results
from sparring.training.budget import Budget
from sparring.training.trainer import Find, Trainer

TEST_KEY = 100
TESTS = 20
TEST_SHARE, MOST_GAMES = 0.15, 200
"""With test_games = auto: their cost as a share of the training's, and the most in one match."""
ALONE = "alone"
"""Stands for the opponent in a one-sided game."""


def opponents_in_tests(game: Game, settings: JudgeSettings, side: int) -> list[str]:
    """Those that can take some other side."""
    rivals = set(game.spec.rivals(side))
    known = settings.opponents or dict.fromkeys(n for rival in rivals for n in scripts(game, rival))
    return [name for name in known if rivals.intersection(sides_for(name, game))]


def field_of(name: str, game: Game, sides: Iterable[int], find: Find) -> Player:
    """The named player on each of these sides. One that it cannot take goes to `random`."""
    able = sides_for(name, game)
    return PlayerBySide({side: find(name if side in able else RANDOM, side) for side in sides})


class Examiner:
    """Plays a run's test games.

    The seeds are the same throughout a run, and differ between runs of different seeds. So the
    spread over seeds includes the luck of the games.
    """

    def __init__(self, arena: Arena, config: Config, find: Find, trainer: Trainer) -> None:
        self._arena, self._settings, self._find, self._trainer = arena, config.judge, find, trainer
        self._key = config.judge.seed, TEST_KEY, config.run.seed
        self._opponents = {
            s: opponents_in_tests(arena.game, config.judge, s) for s in trainer.sides
        }
        self._spent, self._length, self._longest = 0, float(arena.game.max_steps), 0.0

    def is_due(self, budget: Budget) -> bool:
        every = self._settings.every
        return budget.is_due("test", budget.steps / every if every else budget.share * TESTS)

    def observe(self, sides: Mapping[str, Mapping[str, Any]]) -> None:
        """Learns from a line of metrics how long a game takes."""
        if lengths := [own["episode_steps"] for own in sides.values() if "episode_steps" in own]:
            self._length = max(lengths)
            weighted = (own.get("weighted_episode_steps", 0) for own in sides.values())
            self._longest = max(self._longest, *weighted)

    def _limits(self, games: int) -> Limits:
        if self._settings.test_games != "auto":
            return UNLIMITED
        horizon = stall_horizon(self._arena.game, max(self._longest, self._length))
        return Limits(OVERRUN * games * self._length, horizon) if horizon else UNLIMITED

    def examine(self, budget: Budget) -> dict[int, dict[str, Any]]:
        """Each side's results against each opponent. None, if there are to be no test games now."""
        if not (games := self._games(budget)):
            return {}
        if len(self._arena.game.spec.sides) == 1:
            return {0: {ALONE: self._alone(games)}}
        return {side: self._against_opponents(side, games) for side in self._trainer.sides}

    def _games(self, budget: Budget) -> int:
        """Where even the fewest games cost too much, it tests less often."""
        game, settings = self._arena.game, self._settings
        if settings.test_games != "auto":
            return settings.test_games
        steps = budget.steps / budget.share
        allowed = affordable_steps(game, steps, TEST_SHARE)
        length = self._length * max(sum(map(len, self._opponents.values())), 1)
        tests = steps / settings.every if settings.every else TESTS
        may_be_endless = self._length >= game.max_steps
        is_wanted = settings.every or (budget.is_spent and not may_be_endless)
        if not is_wanted and self._spent + FEWEST_GAMES * length > allowed * budget.share:
            return 0
        return fitted_games(allowed / max(tests, 1), length, MOST_GAMES)

    def _alone(self, games: int) -> dict[str, Any]:
        """Games on other seeds decide whether a stochastic policy is better off greedy."""
        policy = self._trainer.frozen(0)

        def play(greedy: bool, count: int, *key: int) -> Results:
            player, limits = self._player(policy, greedy), self._limits(count)
            results = self._arena.match([player], count, *self._key, *key, limits=limits)
            self._spent += results.steps
            return results

        if not policy.policy_spec.stochastic:
            return summary(play(False, games), False)
        trials = [
            play(way, max(games // 4, FEWEST_GAMES), 1).payoffs[:, 0] for way in (False, True)
        ]
        greedy = not leans_ahead(trials[0], trials[1])
        return {**summary(play(greedy, games), False), "greedy": greedy}

    def _against_opponents(self, side: int, games: int) -> dict[str, Any]:
        player = self._player(self._trainer.frozen(side), greedy=False)
        arena, played = self._arena, {}
        seats = arena.seats_of(side)
        sides = sorted({rival for seat in seats for rival in arena.game.spec.rivals(seat)})
        for name in self._opponents[side]:
            field, count = field_of(name, arena.game, sides, self._find), games
            if is_slow(name) and self._settings.test_games == "auto":
                count = min(games, python_games(self._length))
            limits = self._limits(count)
            played[name] = arena.versus(player, field, seats, count, *self._key, limits=limits)
        self._spent += sum(results.steps for results in played.values())
        decided = any((results.scores != 0.5).any() for results in played.values())
        scored = decided or self._trainer.league.stakes.has_winners
        return {
            name: summary(results, scored)
            | ({"win_rate": float((results.scores == 1).mean())} if scored else {})
            for name, results in played.items()
        }

    def _player(self, policy: Policy, greedy: bool) -> Player:
        return under_rules(
            NetworkPlayer(policy, greedy), self._arena.game, self._settings.mask_rules
        )

    def state_dict(self) -> dict[str, Any]:
        return {"spent": self._spent, "length": self._length, "longest": self._longest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._spent, self._length, self._longest = state["spent"], state["length"], state["longest"]
