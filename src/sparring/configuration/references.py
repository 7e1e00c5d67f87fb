"""The settings that name code, as `file.py:name` or `module:name`."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sparring.configuration.tables import Table
from sparring.games.registry import ASSUME
from sparring.store.importer import split_reference, with_file

_NAMING_CODE = {
    "game": ("name", "rules", "terms", "bots", "mask_rules"),
    "learner": ("mixer", "features", "network", "sides"),
}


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


def _mapped(table: Mapping[str, Any], change: Callable[[str], str]) -> Table:
    def visit(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: visit(inner) for key, inner in value.items()}
        return change(value) if split_reference(value) else value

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
