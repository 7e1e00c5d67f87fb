"""Tuned settings: GAME.FAMILY.toml for a built-in game, laid over default.FAMILY.toml.

A map such as skirmish_3m has the recipe of its game, skirmish, in between.
"""

from collections.abc import Sequence
from pathlib import Path

from sparring.configuration.fitted import fitted, within
from sparring.configuration.tables import Table, merged, read_table
from sparring.engine.contract import Game
from sparring.games.registry import BUILT_IN
from sparring.learners.registry import kind_of
from sparring.players.search.moves import obstacle_to_search

_FOLDER = Path(__file__).parent
_SUITS_PPO = ("skirmish_5m_vs_6m", "skirmish_3s_vs_5z")
"""They have recipes for QMIX too, which win less or later."""


def recipe(game: str, learner: str, kinds: Sequence[str] = ()) -> Table:
    """`kinds` are the game's own."""
    table: Table = {}
    for layer in ("default", *kinds, *_layers(game)):
        if (file := _FOLDER / f"{layer}.{kind_of(learner).family}.toml").exists():
            table = merged(table, read_table(file))
    return merged(table, {"learner": {"name": learner}})


def defaults_for(game: Game, learner: str, league: str | None) -> Table:
    """All that lies under the user's settings. `league` is the one that they name, if any."""
    table = recipe(game.name, learner, game.kinds)
    is_ours = bool(tuned_for(game.name))
    if (
        kind_of(learner).family == "ppo"
        and set(game.kinds) <= {"board"}
        and game.is_quick
        and not is_ours
    ):
        is_self_play = len(game.sides) > 1 and _league_of(game, league) != "fixed"
        table = merged(table, fitted(game.spec, is_self_play))
        table = within(table, merged(table, game.defaults)["run"]["steps"])
    return merged(table, game.defaults)


def tuned_for(game: str) -> list[str]:
    """The families of learners that have a recipe for a game."""
    files = [file for layer in _layers(game) for file in _FOLDER.glob(f"{layer}.*.toml")]
    return sorted({file.stem.rpartition(".")[2] for file in files})


def default_learner(game: str) -> str:
    others = () if game in _SUITS_PPO else ("maddpg", "qmix", "alphazero")
    return next((name for name in others if name in tuned_for(game)), "ppo")


def suits_search(game: Game, league: str | None) -> bool:
    """Whether AlphaZero is the default for a game that has no recipe."""
    is_self_play = len(game.sides) > 1 and _league_of(game, league) != "fixed"
    is_plain = not game.mask_rules and "image" not in game.kinds and "learner" not in game.defaults
    return is_self_play and is_plain and game.turn_based and not obstacle_to_search(game)


def _league_of(game: Game, named: str | None) -> str | None:
    return named or game.defaults.get("league", {}).get("name")


def _layers(game: str) -> list[str]:
    names = dict.fromkeys((game.partition("_")[0], game)) if game in BUILT_IN else ()
    return [name for name in names if name in BUILT_IN]
