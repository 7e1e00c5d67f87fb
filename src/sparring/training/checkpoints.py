"""Checkpoints: the latest two, and a few milestones to branch from."""

from collections.abc import Collection, Mapping
from typing import Any

from sparring.core.errors import UserError
from sparring.runs.files import DamagedFileError, read_tree, write_tree
from sparring.runs.folder import RunFolder

LATEST_KEPT = 2


def save_checkpoint(
    folder: RunFolder, step: int, state: Mapping[str, Any], milestones: Collection[int]
) -> None:
    write_tree(folder.checkpoint(step), state)
    for old in folder.checkpoint_steps()[:-LATEST_KEPT]:
        if old not in milestones:
            folder.checkpoint(old).unlink()


def latest_checkpoint(folder: RunFolder) -> dict[str, Any] | None:
    """What a bare resume goes on from, or None if training has not begun.

    Resuming discards all that is later than this, which is right only after a kill.
    """
    kept, trained_to = folder.checkpoint_steps(), max(folder.snapshot_steps(), default=0)
    if trained_to > max(kept, default=0) and (not kept or folder.verdict.exists()):
        branch = (
            f" Branch from an earlier one: sparring resume {folder.path}@{kept[-1]} --out NEW"
            if kept
            else ""
        )
        raise UserError(f"{folder.path} cannot resume: its last checkpoint is missing.{branch}")
    return load_checkpoint(folder, kept[-1]) if kept else None


def load_checkpoint(folder: RunFolder, step: int) -> dict[str, Any]:
    kept = folder.checkpoint_steps()
    if step not in kept:
        listed = ", ".join(map(str, kept)) or "none"
        raise UserError(f"{folder.path} has no checkpoint at {step}. It keeps: {listed}.")
    try:
        return read_tree(folder.checkpoint(step))
    except DamagedFileError as error:
        if not (earlier := [other for other in kept if other < step]):
            raise
        raise UserError(
            f"{error}\nTo go on from the checkpoint before it: "
            f"sparring resume {folder.path}@{earlier[-1]} --out NEW"
        ) from None
