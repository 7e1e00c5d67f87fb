"""Settings as users write them: TOML files, KEY=VALUE pairs, and one laid over another."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from sparring.spec.errors import UserError
from sparring.spec.schedule import Schedule
from sparring.store.files import FORMAT, require_known_format

Table = dict[str, Any]

MAX_FILE_BYTES = 1_000_000
MAX_QUOTED = 200


def read_table(path: Path) -> Table:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is larger than a settings file may be, which is 1 MB.")
        table = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.{_line_of(error, text)}") from None
    require_known_format(table.pop("format", FORMAT), path)
    return table


def _line_of(error: tomllib.TOMLDecodeError, text: str) -> str:
    """Quoted so that what cannot be seen, such as a no-break space, shows as an escape."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    return f" The line is {line[:MAX_QUOTED]!r}." if line.strip() else ""


def parse_pairs(pairs: Iterable[str], parse: Callable[[str], Any] | None = None) -> dict[str, Any]:
    """KEY=VALUE texts as a dict with dotted keys."""
    parsed = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals or not key.strip():
            raise UserError(f"{pair!r} is not of the form KEY=VALUE, as in learner.gamma=0.9.")
        parsed[key.strip()] = (parse or parse_value)(text)
    return parsed


def parse_value(text: str) -> Any:
    """A TOML value, a number or truth value as Python writes it, or else the text itself."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError as error:
        if text.startswith("{"):
            raise UserError(f"{text} is not a TOML table: {error}.") from None
    if text.startswith("[") and text.endswith("]"):  # Shells strip the quotes from ["a", "b"].
        return parse_values(text[1:-1])
    try:
        return float(text)
    except ValueError:
        return text


def parse_values(text: str) -> list[Any]:
    """The values between commas. A comma inside brackets or braces does not count."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "[{") - (character in "]}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [parse_value(item) for item in items if item.strip()]


def nested(settings: Mapping[str, Any]) -> Table:
    """{"a.b": 1} as {"a": {"b": 1}}."""
    table: Table = {}
    for key, value in settings.items():
        value = value.model_dump(mode="json") if isinstance(value, Schedule) else value
        for part in reversed(key.split(".")):
            value = {part: value}
        table = merged(table, value)
    return table


def flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The reverse of `nested`. A schedule is one value."""
    flat = {}
    for key, value in table.items():
        if _is_section(value):
            flat.update(flattened(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> Table:
    """`under` with what `over` sets. A schedule is replaced whole."""
    table = dict(under)
    for key, value in over.items():
        both = _is_section(value) and isinstance(table.get(key), Mapping)
        table[key] = merged(table[key], value) if both else value
    return table


def _is_section(value: object) -> bool:
    return isinstance(value, Mapping) and not isinstance(value.get("points"), list | tuple)
