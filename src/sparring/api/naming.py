"""The calls take games and players by name, or as objects. Inside, all have names."""

import os
from collections.abc import Callable
from typing import Any, Protocol

from sparring.engine.contract import Game
from sparring.spec.errors import UserError
from sparring.store.folder import StrPath
from sparring.store.objects import name_object


class Acts(Protocol):
    def act(self, observations: Any, infos: Any) -> Any: ...


GameLike = StrPath | Game | Callable[..., Any]
PlayerLike = StrPath | Acts | Callable[..., Any]


def game_name(game: GameLike) -> str:
    if isinstance(game, str | os.PathLike):
        return os.fspath(game)
    if isinstance(game, Game):
        return name_object(game, game.label)
    if hasattr(game, "step") and not isinstance(game, type):
        raise UserError(
            "Sparring plays many copies of an environment at once. Pass the function or class "
            f"that makes one, and not this {type(game).__name__} itself."
        )
    if not callable(game):
        raise UserError(
            f"A game is a name, a Game, or a function that makes one, not {type(game).__name__}."
        )
    return name_object(game)


def player_name(player: PlayerLike) -> str:
    if isinstance(player, str | os.PathLike):
        return os.fspath(player)
    if not (callable(player) or hasattr(player, "act")):
        raise UserError(
            f"A player is a name, or an object with an act method, not {type(player).__name__}."
        )
    return name_object(player)


def run_name(player: PlayerLike) -> str:
    """For the calls that take only a run's player, which `load` may have given."""
    from sparring.players.loaded import LoadedPlayer  # It imports PyTorch.

    return player.name if isinstance(player, LoadedPlayer) else player_name(player)
