"""From the names of a game and its players to both, for `match`, `watch` and `play`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from sparring.configuration.sources import chosen_options, open_game
from sparring.configuration.trained_with import options_to_take, origins_of, tell_differences
from sparring.engine.checker import check_bot
from sparring.engine.contract import Game
from sparring.games.registry import has_own_code
from sparring.players.base import Player
from sparring.players.lookup import BOT, find_player, is_script
from sparring.players.mask_rules import under_rules
from sparring.spec.errors import UserError
from sparring.store.folder import StrPath


def seat_players(game: Game, names: Sequence[str], mask_rules: Sequence[str]) -> list[Player]:
    """One for each side. Trained players keep to the mask rules."""
    sides = game.spec.side_names
    if len(names) != len(sides):
        raise UserError(
            f"{game.label} takes one player for each of its sides ({', '.join(sides)}), "
            f"but was given {len(names)}."
        )
    players = [
        under_rules(find_player(name, game, side), game, () if is_script(name) else mask_rules)
        for side, name in enumerate(names)
    ]
    for side, name in enumerate(names):
        if name.startswith(BOT) and has_own_code(game):
            check_bot(game, game.bots_for(side)[name.removeprefix(BOT)], side)
    return players


def game_for(
    source: StrPath, players: Sequence[str], settings: Mapping[str, Any], trust_code: bool
) -> Game:
    return game_and_options(source, players, settings, trust_code, must_agree=True)[0]


def game_and_options(
    source: StrPath,
    players: Sequence[str],
    settings: Mapping[str, Any],
    trust_code: bool,
    must_agree: bool = False,
) -> tuple[Game, dict[str, Any]]:
    """The game, and `settings` with the players' own options where the user chose none.

    A settings file says which game is meant, so there the players never have to agree.
    """
    game, origins = open_game(source, settings, trust_code=trust_code), origins_of(players)
    must_agree &= game.name == os.fspath(source)
    if taken := options_to_take(game, origins, chosen_options(source, settings), must_agree):
        game.close()
        game = open_game(source, {**taken, **settings}, trust_code=trust_code)
    tell_differences(game, origins)
    return game, {**taken, **settings}
