"""Settings as a TOML file that explains itself."""

import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel

from sparring.configuration.references import map_files
from sparring.configuration.schema import Config
from sparring.engine.contract import Game
from sparring.store.files import FORMAT


def to_toml(config: Config, game: Game, place: Callable[[Path], Path] = Path) -> str:
    """`place` says how to write the path of each file that the settings name."""
    helps = {
        "game": game.option_help,
        "reward": {term.name: term.about for term in game.spec.terms},
        **{
            name: help_of(type(getattr(config, name)))
            for name in ("learner", "league", "judge", "run")
        },
    }
    return table_to_toml(map_files(config.to_table(), place), helps)


def table_to_toml(
    table: Mapping[str, Any], helps: Mapping[str, Mapping[str, str]] | None = None
) -> str:
    lines = [f"format = {FORMAT}"]
    for section, stored in table.items():
        values = dict(stored)
        sides = values.pop("sides", {}) if section == "learner" else {}
        lines += ["", f"[{section}]", *_entries(values, helps[section] if helps else {})]
        for side, own in sides.items():
            lines += ["", f"[learner.sides.{_key(side)}]", *_entries(own, {})]
    return "\n".join(lines) + "\n"


def help_of(model: type[BaseModel]) -> dict[str, str]:
    return {name: field.description or "" for name, field in model.model_fields.items()}


def _entries(values: Mapping[str, Any], helps: Mapping[str, str]) -> list[str]:
    lines = []
    for key, value in values.items():
        lines += [f"# {line}" for line in textwrap.wrap(helps.get(key, ""), 98)]
        lines.append(f"{_key(key)} = {inline(value)}")
    return lines


def inline(value: Any) -> str:
    """A TOML value on one line."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(k)} = {inline(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")
