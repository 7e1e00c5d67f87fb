"""From the names of a game and its players to both, for `match`, `watch` and `play`."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from sparring.core.errors import UserError
from sparring.games.contract import Game
from sparring.games.registry import ASSUME, CHANGES
from sparring.players.base import Player
from sparring.players.lookup import find_player, is_script
from sparring.players.mask_rules import under_rules
from sparring.runs.folder import RunFolder, StrPath, split_step
from sparring.training.sources import open_game, require_trusted_run
from sparring.training.tables import read_table

_log = logging.getLogger("sparring")


def seat_players(game: Game, names: Sequence[str], mask_rules: Sequence[str]) -> list[Player]:
    """One for each side. Trained players keep to the mask rules."""
    sides = game.spec.side_names
    if len(names) != len(sides):
        raise UserError(
            f"{game.label} takes one player for each of its sides ({', '.join(sides)}), "
            f"but was given {len(names)}."
        )
    return [
        under_rules(find_player(name, game, side), game, () if is_script(name) else mask_rules)
        for side, name in enumerate(names)
    ]


def game_for(
    source: StrPath, players: Sequence[str], settings: Mapping[str, Any], trust_code: bool
) -> Game:
    """A game that is named without options takes those that its players were trained with."""
    game = open_game(source, settings, trust_code=trust_code)
    if game.name != os.fspath(source):
        return game
    taken: dict[str, Any] = {}
    for name in players:
        folder = RunFolder(split_step(name)[0])
        for option, value in _options_of(folder, game).items():
            key = f"game.{option}"
            if not _is_open(option, game, settings):
                continue
            if ASSUME in game.options and option != ASSUME:
                require_trusted_run(folder, trust_code)
            if taken.setdefault(key, value) != value:
                raise UserError(
                    f"The players were trained with different options: {key} is {taken[key]} for "
                    f"one and {value} for {name}. Choose with --set {key}=VALUE."
                )
    return open_game(source, {**taken, **settings}, trust_code=trust_code) if taken else game


def _options_of(folder: RunFolder, game: Game) -> dict[str, Any]:
    """None, unless the folder is a run of this game."""
    stored = read_table(folder.config).get("game", {}) if folder.exists() else {}
    if not str(stored.pop("name", "")).endswith(os.path.basename(game.name)):  # noqa: PTH119
        return {}
    if "rules" in stored and "rules" not in game.options:
        _log.warning("%s was trained with other rules. To use them, name it as GAME.", folder.path)
    return stored


def _is_open(option: str, game: Game, settings: Mapping[str, Any]) -> bool:
    """The game has this option, and the user has not chosen it."""
    key = f"game.{option}"
    if option == ASSUME and ASSUME in game.options:
        return not any(f"{given}.".startswith(f"{key}.") for given in settings)
    is_known = option in game.option_help or ASSUME in game.options
    return is_known and option not in CHANGES and key not in settings
