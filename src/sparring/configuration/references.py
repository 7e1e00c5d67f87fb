"""The settings that name code, as `file.py:name` or `module:name`."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sparring.configuration.tables import Table
from sparring.games.registry import ASSUME
from sparring.store.importer import split_reference, with_file
from sparring.store.objects import name_object

_NAMING_CODE = {
    "game": ("name", "rules", "terms", "bots", "mask_rules"),
    "learner": ("name", "mixer", "features", "network", "sides"),
    "league": ("opponents",),
    "judge": ("opponents",),
    "run": ("start_from",),
}
PLAYER_SECTIONS = ("league", "judge", "run")


def references(table: Mapping[str, Any]) -> list[str]:
    found: list[str] = []

    def note(reference: str) -> str:
        found.append(reference)
        return reference

    _mapped(table, note)
    return found


def map_files(table: Mapping[str, Any], change: Callable[[Path], Path]) -> Table:
    """The settings with each file that they name changed."""
    return _mapped(table, lambda reference: with_file(reference, change))


def with_objects_named(table: Mapping[str, Any]) -> Table:
    """Where a call was given objects in place of code's names, they get names."""

    def named(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return name_object(value) if callable(value) or hasattr(value, "act") else value

    return _visited(table, named)


def _mapped(table: Mapping[str, Any], change: Callable[[str], str]) -> Table:
    return _visited(table, lambda value: change(value) if split_reference(value) else value)


def _visited(table: Mapping[str, Any], change: Callable[[Any], Any]) -> Table:
    def visit(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: visit(inner) for key, inner in value.items()}
        return [*map(visit, value)] if isinstance(value, list | tuple) else change(value)

    return {
        name: {k: visit(v) if k in _NAMING_CODE.get(name, ()) else v for k, v in section.items()}
        for name, section in table.items()
    }


def use_of_code(table: Mapping[str, Any]) -> str:
    """An outside function is trusted with the options that it was given.

    Those can name more code, as the `id` of `gymnasium.make` does.
    """
    game = table.get("game", {})
    return json.dumps(game, sort_keys=True, default=str) if ASSUME in game else ""
