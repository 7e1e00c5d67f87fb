"""`match`: some games between named players."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from sparring.api.opening import mask_rules_in, whole_number
from sparring.core.errors import UserError
from sparring.games.contract import Game
from sparring.games.registry import ASSUME, CHANGES
from sparring.judging.intervals import mean_interval, score_interval
from sparring.judging.settings import MAX_GAMES
from sparring.players.lookup import find_player, is_script
from sparring.players.mask_rules import under_rules
from sparring.rollout.match import Arena
from sparring.runs.code import takes_trust
from sparring.runs.folder import RunFolder, StrPath, split_step
from sparring.training.machine import tuned
from sparring.training.sources import open_game, require_trusted_run
from sparring.training.tables import read_table

MATCH_KEY = 200

_log = logging.getLogger("sparring")


@takes_trust
def match(
    game: StrPath,
    *players: StrPath,
    games: int = 1000,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> dict[str, Any]:
    """One player for each side. The figures are from the first player's view."""
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0, 2**63)
    names = [os.fspath(player) for player in players]
    rules, options = mask_rules_in(settings)
    played = _game_for(game, names, options, trust_code)
    sides = played.spec.side_names
    if len(names) != len(sides):
        raise UserError(
            f"{played.label} takes one player for each of its sides ({', '.join(sides)}), "
            f"but was given {len(names)}."
        )
    with tuned(0), closing(played):
        seated = [find_player(name, played, side) for side, name in enumerate(names)]
        seated = [
            player if is_script(name) else under_rules(player, played, rules)
            for name, player in zip(names, seated, strict=True)
        ]
        scores, payoffs = Arena(played).match(seated, games, seed, MATCH_KEY)

    result: dict[str, Any] = {
        "games": games,
        "payoffs": dict(zip(sides, payoffs.mean(0).tolist(), strict=True)),
    }
    if len(sides) == 2:
        counts = {"wins": 1.0, "draws": 0.5, "losses": 0.0}
        result |= {name: int((scores == score).sum()) for name, score in counts.items()}
        result |= {"score": float(scores.mean()), "interval": score_interval(scores)}
        result["payoff_intervals"] = dict(zip(sides, map(mean_interval, payoffs.T), strict=True))
    return result


def _game_for(
    source: StrPath, players: Sequence[str], settings: Mapping[str, Any], trust_code: bool
) -> Game:
    """A game that is named without options takes those that its players were trained with."""
    game = open_game(source, settings, trust_code=trust_code)
    if game.name != os.fspath(source):
        return game
    taken: dict[str, Any] = {}
    for name in players:
        folder = RunFolder(split_step(name)[0])
        stored = read_table(folder.config).get("game", {}) if folder.exists() else {}
        if not str(stored.pop("name", "")).endswith(os.path.basename(game.name)):  # noqa: PTH119
            continue
        if "rules" in stored and "rules" not in game.options:
            _log.warning(
                "%s was trained with other rules. To use them, name it as GAME.", folder.path
            )
        for option, value in stored.items():
            key = f"game.{option}"
            is_known = option in game.option_help or ASSUME in game.options
            is_given = any(f"{given}.".startswith(f"{key}.") for given in settings)
            if (
                option in CHANGES
                or not is_known
                or (is_given if option == ASSUME else key in settings)
            ):
                continue
            if ASSUME in game.options and option != ASSUME:
                require_trusted_run(folder, trust_code)
            if taken.setdefault(key, value) != value:
                raise UserError(
                    f"The players were trained with different options: {key} is {taken[key]} for "
                    f"one and {value} for {name}. Choose with --set {key}=VALUE."
                )
    return open_game(source, {**taken, **settings}, trust_code=trust_code) if taken else game
