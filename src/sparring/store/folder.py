"""Where things are in a run folder. Nothing in it names its own path, so it can be moved."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sparring.spec.errors import UserError, suggestion
from sparring.store.files import PARTIAL, DamagedFileError, command_word, read_json, remove
from sparring.store.migrations import migrate_verdict

StrPath = str | os.PathLike[str]

KEPT_NAME = re.compile(r"(?P<folder>players/[\w=,-]*-[0-9a-f]{8})(@\w+)?")
"""How a run's settings name its own copy of a player from another run."""


class RunFolder:
    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.config = self.path / "config.toml"
        self.code = self.path / "code"
        self.metrics = self.path / "metrics.jsonl"
        self.snapshots = self.path / "snapshots"
        self.exploiters = self.path / "exploiters"
        self.players = self.path / "players"
        self.checkpoints = self.path / "checkpoints"
        self.mixture = self.path / "mixture.json"
        self.verdict = self.path / "verdict.json"
        self.report = self.path / "report.html"

    @classmethod
    def existing(cls, path: StrPath) -> "RunFolder":
        folder = cls(path)
        if not folder.exists():
            hint = suggestion(str(path), near) if (near := folder.neighbours()) else ""
            if folder.checkpoint_steps():
                hint = f" Restore that, or see if `sparring resume {command_word(path)}` can."
            raise UserError(f"{path} is not a run folder: it has no config.toml.{hint}")
        return folder

    @classmethod
    def under(cls, path: Path) -> list["RunFolder"]:
        """The run folders directly inside a folder."""
        return [cls(config.parent) for config in sorted(path.glob("[!.]*/config.toml"))]

    def neighbours(self) -> list[str]:
        """Runs that a user who named this path may have meant."""
        return [str(run.path) for run in self.under(self.path) or self.under(self.path.parent)]

    def read_verdict(self) -> dict[str, Any]:
        try:
            return migrate_verdict(read_json(self.verdict))
        except (KeyError, TypeError, AttributeError):
            raise DamagedFileError(self.verdict, "it is not a verdict") from None

    def exists(self) -> bool:
        return self.config.is_file()

    def kept_file(self, file: Path) -> Path:
        """Where a file of code lies, if that is how the run's settings name its own copy."""
        is_kept = file.parts[0] == self.code.name and self.exists() and (self.path / file).is_file()
        return self.path / file if is_kept else file

    def inside(self, file: Path) -> Path:
        """The reverse of `kept_file`."""
        return file.relative_to(self.path) if file.is_relative_to(self.path) else file

    def snapshot(self, step: int) -> Path:
        return self.snapshots / str(step)

    def frozen(self, name: str) -> Path | None:
        """Where `@STEP` or `exploiter@STEP` lies. Other names are not of the run's own players."""
        kind, at, step = name.rpartition("@")
        place = {"": self.snapshots, "exploiter": self.exploiters}.get(kind)
        return place / step if place and at and step.isdecimal() else None

    def checkpoint(self, step: int) -> Path:
        return self.checkpoints / f"{step}.safetensors"

    def snapshot_steps(self) -> list[int]:
        return _steps(self.snapshots)

    def checkpoint_steps(self) -> list[int]:
        return _steps(self.checkpoints)

    def copy_into(self, path: Path, parts: Iterable[Path]) -> None:
        """Copies those of these files and folders that the run has, to the same places there."""
        for part in parts:
            if part.exists():
                place = path / part.relative_to(self.path)
                place.parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if part.is_dir() else shutil.copyfile)(part, place)

    def discard_after(self, step: int) -> None:
        """Removes what a killed run wrote after its last checkpoint. Training writes it again."""
        for folder in (self.snapshots, self.exploiters):
            for later in _steps(folder):
                if later > step:
                    remove(folder / str(later))
        for leftover in [*self.path.glob(f".*{PARTIAL}"), *self.path.glob(f"*/.*{PARTIAL}")]:
            remove(leftover)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes from writing this run. The system frees the lock on a kill."""
        try:
            held = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another process is writing {self.path}.") from None
        with held:
            yield


def split_step(text: StrPath) -> tuple[str, str]:
    """DIR@WHICH as its two parts. A run whose own name has an @ in it is still a DIR."""
    text = os.fspath(text)
    path, at, which = text.rpartition("@")
    return (text, "") if not at or RunFolder(text).exists() else (path, which)


def _steps(folder: Path) -> list[int]:
    return sorted(int(entry.stem) for entry in folder.glob("*") if entry.stem.isdecimal())


def labels(folders: Sequence[RunFolder]) -> list[str]:
    """Short names that tell runs apart: their paths without what they have in common."""
    paths = [folder.path.resolve() for folder in folders]
    root = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(root).as_posix() for path in paths]
