"""Files on their way between machines, which share no disk."""

from collections.abc import Iterable
from pathlib import Path

from sparring.store.files import write_bytes

Files = dict[str, bytes]
"""Contents by relative path, in the order in which to write them."""


def files_in(root: Path, parts: Iterable[Path]) -> dict[str, Path]:
    """The files at or under `parts`, by their path from `root`. Hidden ones are half written."""
    found = (file for part in parts for file in (part, *sorted(part.rglob("*"))) if file.is_file())
    places = {file.relative_to(root): file for file in found}
    return {
        place.as_posix(): file
        for place, file in places.items()
        if not any(name.startswith(".") or name == "__pycache__" for name in place.parts)
    }


def pack(root: Path, *parts: Path) -> Files:
    return {place: file.read_bytes() for place, file in files_in(root, parts).items()}


def unpack(root: Path, files: Files) -> None:
    for place, content in files.items():
        write_bytes(root / place, content)
