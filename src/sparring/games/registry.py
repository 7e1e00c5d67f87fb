"""Finds a game by name, checks its options and applies the user's changes to it."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, create_model

from sparring.core.code import Importer, split_reference
from sparring.core.errors import GameError, SparringError, UserError, unknown
from sparring.core.settings import Settings, validated
from sparring.games.adapters.hok import HokMatch, hok_game
from sparring.games.adapters.smac import is_smac, smac_game
from sparring.games.contract import Game
from sparring.games.faults import raised_error

BUILT_IN = {
    "simple_tag": "particles.simple_tag",
    "simple_spread": "particles.simple_spread",
    "simple_adversary": "particles.simple_adversary",
    "simple_push": "particles.simple_push",
    "simple_speaker_listener": "particles.simple_speaker_listener",
    "simple_reference": "particles.simple_reference",
    "simple_crypto": "particles.simple_crypto",
    "simple_world_comm": "particles.simple_world_comm",
    "team_tag": "particles.team_tag",
    "drones": "particles.drones",
    "skirmish": "skirmish.maps",
    **{
        f"skirmish_{name}": f"skirmish.maps:make_{name.lower()}"
        for name in ("3m", "2s3z", "3s5z", "5m_vs_6m", "3s_vs_5z", "MMM2")
    },
    "duel": "duel.game",
    "two_step": "tabular.two_step",
    "rps": "tabular.rps",
    "kuhn": "tabular.kuhn",
    "leduc": "tabular.leduc",
}
"""Each game's module under `sparring.games`, and its function where that is not `make`."""

CHANGES: dict[str, Callable[..., Game]] = {
    "rules": Game.with_rule,
    "terms": Game.with_term,
    "bots": Game.with_bot,
    "mask_rules": Game.with_mask_rule,
}
"""Options that every game has: tables from a name to `file.py:function`."""


def load_game(name: str, /, **options: Any) -> Game:
    """A built-in game, or the one that `file.py:make` or `module:make` returns."""
    return build_game(name, options, Importer())


def build_game(name: str, options: Mapping[str, Any], importer: Importer) -> Game:
    """As `load_game`. Afterwards `importer` knows which of the user's files were read."""
    try:
        make = _maker(name, importer)
        own = {key: value for key, value in options.items() if key not in CHANGES}
        checked = validated(options_model(make), own, "game")
        game = make(**dict(checked))
        if is_smac(game):
            game = smac_game(game, lambda: make(**dict(checked)))
        elif isinstance(game, HokMatch):
            game = hok_game(game, lambda: make(**dict(checked)))
        if not isinstance(game, Game):
            raise GameError(
                f"{name} returned {type(game).__name__}, which is neither a sparring.games.Game "
                "nor an environment with SMAC's interface."
            )
        changes = {kind: options[kind] for kind in CHANGES if options.get(kind)}
        for kind, table in changes.items():
            if not isinstance(table, Mapping):
                raise UserError(f"game.{kind} is a table. Write game.{kind}.NAME=file.py:function.")
            for key, reference in table.items():
                game = CHANGES[kind](game, key, importer.load(reference))
    except SparringError:
        raise
    except Exception as error:
        raise raised_error(error, f"while making {name}") from error
    resolved = checked.model_dump(mode="json", exclude_none=True)
    helps = {key: field.description or "" for key, field in type(checked).model_fields.items()}
    return replace(game, name=name, options={**resolved, **changes}, option_help=helps)


def has_own_code(game: Game) -> bool:
    """Whether any of a game's rules come from the user."""
    return game.name not in BUILT_IN or any(kind in game.options for kind in CHANGES)


def options_model(make: Callable[..., Any]) -> type[BaseModel]:
    """A game's options are the parameters of its `make`, typed by annotation or by default."""
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(make, eval_str=True).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if name == "name" or name in CHANGES:
            raise GameError(f"An option cannot be called {name}: every game has game.{name}.")
        default = ... if parameter.default is parameter.empty else parameter.default
        guessed = type(default) if isinstance(default, bool | int | float | str) else Any
        annotated = parameter.annotation is not parameter.empty
        fields[name] = (parameter.annotation if annotated else guessed, default)
    return create_model("Options", __base__=Settings, **fields)


def _maker(name: str, importer: Importer) -> Callable[..., Any]:
    if name in BUILT_IN:
        module, _, function = BUILT_IN[name].partition(":")
        return getattr(importlib.import_module(f"sparring.games.{module}"), function or "make")
    if split_reference(name):
        return importer.load(name)
    if name.endswith(".py"):
        raise UserError(f"Name the function in {name} that returns the game, as in {name}:make.")
    raise unknown(name, "a game", BUILT_IN)
