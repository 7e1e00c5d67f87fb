"""A run's settings as text, the same wherever its folder lies."""

from pathlib import Path

from sparring.configuration.printing import inline
from sparring.configuration.references import map_files
from sparring.configuration.sources import Setup
from sparring.configuration.tables import flattened


def settings_of(setup: Setup) -> dict[str, str]:
    """TOML values by dotted key. The user's files go by name, as each run has its own copy."""
    table = map_files(setup.config.to_table(), lambda file: Path(file.name))
    return {key: inline(value) for key, value in flattened(table).items()}


def by_section(settings: dict[str, str]) -> dict[str, dict[str, str]]:
    sections: dict[str, dict[str, str]] = {}
    for key, value in settings.items():
        section, _, name = key.partition(".")
        sections.setdefault(section, {})[name] = value
    return sections
