"""Names for objects that exist only in this process, as those of a notebook do.

Settings hold names and never objects, so such an object gets a name of the form `object:NAME_KEY`.
No other process can find it.
"""

import re
import secrets
from typing import Any

from sparring.spec.errors import UserError

SOURCE = "object"
_NAME = re.compile(SOURCE + r":(\w+)_[0-9a-f]{8}")
_objects: dict[str, Any] = {}


def name_object(thing: Any, label: str = "") -> str:
    """The same object keeps its name. It is kept alive, since a run may need it later."""
    for name, known in _objects.items():
        if known is thing:
            return name
    names = (getattr(thing, attribute, None) for attribute in ("__name__", "name"))
    label = label or next((one for one in names if isinstance(one, str)), type(thing).__name__)
    label = re.sub(r"^\d+|\W+", "", label) or SOURCE
    _objects[name := f"{SOURCE}:{label}_{secrets.token_hex(4)}"] = thing
    return name


def object_label(name: object) -> str | None:
    """What the object was called, if that is the name of one."""
    found = _NAME.fullmatch(name) if isinstance(name, str) else None
    return found[1] if found else None


def has_object(name: str) -> bool:
    return name in _objects


def find_object(name: str) -> Any:
    if name not in _objects:
        raise UserError(
            f"{object_label(name)} was a Python object in another process, such as a notebook that "
            "has been restarted, and no run can store one. What needs it cannot be resumed or "
            "opened here. The run's snapshots still play: name the run as a player, or start from "
            "it with --from. To resume a later run, put the code in a file and name it as "
            "file.py:name."
        )
    return _objects[name]
