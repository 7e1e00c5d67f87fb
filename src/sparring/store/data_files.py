"""Finds the data files that a user's code reads from beside itself, so that a run can keep them."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from sparring.store.notices import notify

MAX_BYTES = 200_000_000
_NOT_DATA = {"__pycache__", "site-packages", "dist-packages"}
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


@contextmanager
def noting_reads(opened: set[str]) -> Iterator[None]:
    """Adds the absolute path of each file that Python opens for reading."""
    _listen()
    token = _opened.set(opened)
    try:
        yield
    finally:
        _opened.reset(token)


def data_beside(sources: Iterable[Path], opened: Iterable[str]) -> list[Path]:
    """Code that never mentions `__file__` would not find a copy, so it gets none."""
    folders = {source.parent for source in sources if b"__file__" in source.read_bytes()}
    kept, size = [], 0
    for file in sorted(map(Path, opened)):
        if any(_is_data(file, folder) for folder in folders):
            if size + file.stat().st_size > MAX_BYTES:
                notify(f"A run keeps no copy of {file}: it holds {MAX_BYTES // 10**6} MB of data.")
                continue
            kept.append(file)
            size += file.stat().st_size
    return kept


def _is_data(file: Path, folder: Path) -> bool:
    if not file.is_relative_to(folder) or file.suffix == ".py" or not file.is_file():
        return False
    return not any(part[0] == "." or part in _NOT_DATA for part in file.relative_to(folder).parts)


@cache
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _opened.get()) is not None:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                opened.add(os.path.normpath(Path(os.fsdecode(path)).absolute()))

    sys.addaudithook(hear)
