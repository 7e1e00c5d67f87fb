"""The settings that name code, as `file.py:name` or `module:name`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sparring.core.code import split_reference, with_file
from sparring.training.tables import Table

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
