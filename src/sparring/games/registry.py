"""Finds a game by name, checks its options and applies the user's changes to it."""

import importlib
import inspect
import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, create_model

from sparring.engine.contract import Game
from sparring.engine.faults import own_code
from sparring.games.adapters.hok import HokMatch, hok_game
from sparring.games.adapters.openspiel import PREFIX as OPENSPIEL
from sparring.games.adapters.openspiel import openspiel_game
from sparring.games.adapters.smac import is_smac, smac_game
from sparring.spec.errors import GameError, UserError, unknown
from sparring.spec.settings import Settings, validated
from sparring.store.importer import Importer, split_reference
from sparring.store.notices import notify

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
    "tron": "tron",
    "connect_four": "connect_four",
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

COPY = "copy_number"
"""A parameter of that name, without a default, gets a number that no other copy here has had."""
_copies = itertools.count()

ASSUME = "assume"
_ASSUME_HELP = (
    "What Sparring takes for true of this environment: its sides; whether one of them wins; "
    "whether one policy can play both; the longest episode; how far an unbounded action reaches; "
    "what is subtracted from large observed numbers; by how much images are scaled down; "
    "how many numbers its state() gives."
)


class FrozenPicturesError(GameError):
    """An environment draws what its agents see only if it is made for rendering."""


def load_game(name: str, /, **options: Any) -> Game:
    """A built-in game, or the one that `file.py:make` or `module:make` returns."""
    return build_game(name, options, Importer())


def build_game(name: str, options: Mapping[str, Any], importer: Importer) -> Game:
    """As `load_game`. Afterwards `importer` knows which of the user's files were read."""
    with own_code(f"while making {name}"), importer.noting_data(name):
        make = _maker(name, importer)
        model = options_model(make)
        own = {key: value for key, value in options.items() if key not in CHANGES}
        given = {} if ASSUME in model.model_fields else own.pop(ASSUME, {})
        checked = validated(model, own, "game")

        numbered = COPY in inspect.signature(make).parameters and COPY not in model.model_fields

        def start(**more: Any) -> Any:
            with importer.beside(name):
                return make(**dict(checked) | more, **({COPY: next(_copies)} if numbered else {}))

        takes_mode = "render_mode" in model.model_fields or issubclass(model, _AnyOptions)
        try:
            game = _adapted(name, start, given, takes_mode and "render_mode" not in own)
        except FrozenPicturesError:
            notify(f"The images of {name} stand still, so it is made with render_mode=rgb_array.")
            return build_game(name, {**options, "render_mode": "rgb_array"}, importer)
        changes = {kind: options[kind] for kind in CHANGES if options.get(kind)}
        for kind, table in changes.items():
            if not isinstance(table, Mapping):
                raise UserError(f"game.{kind} is a table. Write game.{kind}.NAME=file.py:function.")
            for key, reference in table.items():
                game = CHANGES[kind](game, key, importer.load(reference))
    helps = {key: field.description or "" for key, field in model.model_fields.items()}
    if (assumed := getattr(game, "assumed", None)) is None:
        resolved = checked.model_dump(mode="json", exclude_none=True)
    else:  # The defaults of an outside function may be anything, so they stay its own.
        resolved = checked.model_dump(mode="json", include=set(own), exclude_none=True)
        resolved[ASSUME] = assumed.model_dump(mode="json")
        helps |= {**dict.fromkeys(own.keys() - helps.keys(), ""), ASSUME: _ASSUME_HELP}
    return replace(game, name=name, options={**resolved, **changes}, option_help=helps)


def _adapted(name: str, start: Callable[..., Any], assumed: Any, may_render: bool) -> Game:
    made = start()
    if not isinstance(made, Game | HokMatch) and not is_smac(made):
        # These import PettingZoo, which a game of our own has no need of.
        from sparring.games.adapters.environments import as_pettingzoo, has_frozen_pictures
        from sparring.games.adapters.from_pettingzoo import Assumptions, environment_game

        if (env := as_pettingzoo(made)) is None:
            raise GameError(
                f"{name} returned {type(made).__name__}, which is neither a sparring.games.Game "
                "nor an environment of PettingZoo, Gymnasium or SMAC."
            )
        given = validated(Assumptions, assumed, f"game.{ASSUME}")
        if may_render and given.offsets is None and has_frozen_pictures(env):  # A run has offsets.
            env.close()
            raise FrozenPicturesError
        modes = getattr(env.unwrapped, "metadata", {}).get("render_modes", ())
        game = environment_game(env, lambda: as_pettingzoo(start()), given)
        if may_render and "rgb_array" in modes:
            return replace(game, rendering=lambda: as_pettingzoo(start(render_mode="rgb_array")))
        return game
    if assumed:
        raise UserError(f"game.{ASSUME} is for environments of PettingZoo and Gymnasium.")
    if isinstance(made, Game):
        return made
    return hok_game(made, start) if isinstance(made, HokMatch) else smac_game(made, start)


def has_own_code(game: Game) -> bool:
    """Whether any of a game's rules come from the user."""
    return game.name not in BUILT_IN or any(kind in game.options for kind in CHANGES)


def options_model(make: Callable[..., Any]) -> type[BaseModel]:
    """A game's options are the parameters of its `make`, typed by annotation or by default."""
    fields: dict[str, Any] = {}
    try:
        parameters = inspect.signature(make, eval_str=True).parameters
    except NameError:  # An annotation names what is imported only for type checkers.
        parameters = inspect.signature(make).parameters
    for name, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if name == COPY and parameter.default is parameter.empty:
            continue
        if name == "name" or name in CHANGES:
            raise GameError(f"An option cannot be called {name}: every game has game.{name}.")
        default = ... if parameter.default is parameter.empty else parameter.default
        guessed = type(default) if isinstance(default, bool | int | float | str) else Any
        annotated = parameter.annotation is not parameter.empty and _is_checkable(
            parameter.annotation
        )
        fields[name] = (parameter.annotation if annotated else guessed, default)
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    return create_model("Options", __base__=_AnyOptions if takes_any else _Options, **fields)


def _is_checkable(annotation: Any) -> bool:
    """An outside function may be annotated with classes that no settings file could hold."""
    try:
        return not isinstance(annotation, str) and bool(TypeAdapter(annotation))
    except PydanticUserError:
        return False


class _Options(Settings):
    # They have no source to hold docstrings, and the search for one is slow.
    model_config = ConfigDict(validate_default=False, use_attribute_docstrings=False)


class _AnyOptions(_Options):
    model_config = ConfigDict(extra="allow")


def _maker(name: str, importer: Importer) -> Callable[..., Any]:
    if name in BUILT_IN:
        module, _, function = BUILT_IN[name].partition(":")
        return getattr(importlib.import_module(f"sparring.games.{module}"), function or "make")
    if name.startswith(OPENSPIEL):
        return lambda: openspiel_game(name)
    if split_reference(name):
        found = importer.load(name)
        return (lambda: found) if isinstance(found, Game) else found
    if name.endswith(".py"):
        raise UserError(f"Name the function in {name} that returns the game, as in {name}:make.")
    if Path(f"{name}.toml").is_file():
        raise UserError(f"{name} is not a game. Did you mean the settings file {name}.toml?")
    raise unknown(name, "a game", BUILT_IN)
