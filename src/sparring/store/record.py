"""What a checkpoint says of the rest of its run, by which edits and losses there are noticed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.spec.errors import UserError
from sparring.store.files import DamagedFileError, command_word, read_outline
from sparring.store.folder import RunFolder
from sparring.store.migrations import migrate_note


@dataclass(frozen=True)
class Record:
    """The first release kept no `settings` and no `metrics`."""

    step: int
    budget: dict[str, Any]
    frozen: list[str]
    """Every snapshot and exploiter so far, as `@STEP` and `exploiter@STEP`."""
    metrics_bytes: int
    settings: dict[str, Any] | None = None
    """Those that it trained with, as config.toml holds them."""
    metrics: str | None = None
    """A copy of metrics.jsonl, unless that is large."""


def read_record(folder: RunFolder, step: int) -> Record:
    """Reads none of the checkpoint's arrays, so it is quick."""
    state, note = read_outline(folder.checkpoint(step))
    try:
        return Record(
            step, state["budget"], metrics_bytes=state["metrics_bytes"], **migrate_note(note, state)
        )
    except KeyError:
        raise DamagedFileError(folder.checkpoint(step), "it is not a checkpoint") from None


def latest_record(folder: RunFolder) -> Record | None:
    for step in reversed(folder.checkpoint_steps()):
        with suppress(DamagedFileError):
            return read_record(folder, step)
    return None


def known_players(folder: RunFolder, record: Record | None) -> list[str]:
    """The snapshots and exploiters that a run has, or should have, in the order of their steps."""
    names = {f"@{step}" for step in (*folder.snapshot_steps(), *_judged_steps(folder))}
    return sorted(names.union(record.frozen if record else ()), key=lambda n: (step_of(n), n))


def missing_files(folder: RunFolder, names: Iterable[str]) -> dict[str, Path]:
    """For each of those players that is not all there, its folder or a file that it lacks."""
    places = {name: place for name in names if (place := folder.frozen(name))}
    held = {name: {f.name for f in at.glob("[!.]*.safetensors")} for name, at in places.items()}
    usual = set[str]().union(*held.values())
    return {
        name: places[name] / min(usual - files) if files else places[name]
        for name, files in held.items()
        if not files or files != usual
    }


def require_last_snapshot(folder: RunFolder) -> None:
    """Or else an earlier one would pass for it."""
    names = [name for name in known_players(folder, latest_record(folder)) if name[0] == "@"]
    if names and (lost := missing_files(folder, names).get(names[-1])):
        advice = f"`sparring resume {command_word(folder.path)}` makes it again, or says how to."
        raise UserError(
            f"{lost} is missing, and it is the run's last snapshot. "
            + (advice if folder.checkpoint_steps() else "Restore it, or name another, as DIR@STEP.")
        )


def step_of(name: str) -> int:
    return int(name.rpartition("@")[2])


def _judged_steps(folder: RunFolder) -> list[int]:
    """A verdict lists every snapshot, so it serves where the checkpoints were deleted."""
    if not folder.verdict.exists():
        return []
    with suppress(DamagedFileError):
        sides = folder.read_verdict()["sides"].values()
        names = [player["name"] for side in sides for player in side["players"]]
        return [step_of(name) for name in names if re.fullmatch(r"@\d+", name)]
    return []
