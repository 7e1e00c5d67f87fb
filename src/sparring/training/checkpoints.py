"""Checkpoints: the latest two, and a few milestones to branch from."""

from collections.abc import Collection, Mapping
from typing import Any

from sparring.runs.files import write_tree
from sparring.runs.folder import RunFolder
from sparring.training.changes import stored_table
from sparring.training.config import Config

LATEST_KEPT = 2
MAX_METRICS_BYTES = 4_000_000


def save_checkpoint(
    folder: RunFolder,
    step: int,
    state: Mapping[str, Any],
    milestones: Collection[int],
    config: Config,
    frozen: list[str],
) -> None:
    """With the note that `runs.record` reads."""
    is_small = state["metrics_bytes"] <= MAX_METRICS_BYTES
    metrics = folder.metrics.read_bytes().decode(errors="replace") if is_small else None
    note = {"settings": stored_table(config, folder), "frozen": frozen, "metrics": metrics}
    write_tree(folder.checkpoint(step), state, note)
    for old in folder.checkpoint_steps()[:-LATEST_KEPT]:
        if old not in milestones:
            folder.checkpoint(old).unlink()
