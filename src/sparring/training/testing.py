"""Test games: the current policies against fixed opponents, without exploration."""

from typing import Any

from sparring.games.contract import Game
from sparring.judging.intervals import summary
from sparring.judging.settings import JudgeSettings
from sparring.players.base import Player
from sparring.players.lookup import scripts, sides_for
from sparring.players.mask_rules import under_rules
from sparring.rollout.match import Arena, Results
from sparring.training.camp import Find
from sparring.training.config import Config

TEST_KEY = 100
ALONE = "alone"
"""Stands for the opponent in a one-sided game."""


def opponents_in_tests(game: Game, settings: JudgeSettings, side: int) -> list[str]:
    if len(game.spec.sides) == 1:
        return []
    named = [name for name in settings.opponents if 1 - side in sides_for(name, game)]
    return named if settings.opponents else scripts(game, 1 - side)


def play_tests(
    arena: Arena, config: Config, find: Find, player: Player, side: int
) -> dict[str, Any]:
    """One side's figures against each opponent.

    The games are the same throughout a run, and differ between runs of different seeds. So the
    spread over seeds includes the luck of the games.
    """
    settings = config.judge
    player = under_rules(player, arena.game, settings.mask_rules)
    games, key = settings.test_games, (settings.seed, TEST_KEY, config.run.seed)
    if len(arena.game.spec.sides) == 1:
        return {ALONE: summary(arena.match([player], games, *key))}
    played = {
        name: seen_from(side, arena, player, find(name, 1 - side), games, *key)
        for name in opponents_in_tests(arena.game, settings, side)
    }
    return {
        name: {**summary(results), "win_rate": float((results.scores == 1).mean())}
        for name, results in played.items()
    }


def seen_from(
    side: int, arena: Arena, own: Player, other: Player, games: int, *key: int
) -> Results:
    """A match from the view of the player `own`, which takes `side`."""
    if side == 0:
        return arena.match([own, other], games, *key)
    return arena.match([other, own], games, *key).reversed()
