"""Checkpoints: the latest two, and a few milestones to branch from."""

from collections.abc import Collection, Mapping
from typing import Any

from sparring.store.files import write_tree
from sparring.store.folder import RunFolder

LATEST_KEPT = 2
MAX_METRICS_BYTES = 4_000_000


def save_checkpoint(
    folder: RunFolder,
    step: int,
    state: Mapping[str, Any],
    milestones: Collection[int],
    settings: Mapping[str, Any],
    frozen: list[str],
) -> None:
    """With the note that `record` reads."""
    is_small = state["metrics_bytes"] <= MAX_METRICS_BYTES
    metrics = folder.metrics.read_bytes().decode(errors="replace") if is_small else None
    note = {"settings": settings, "frozen": frozen, "metrics": metrics}
    write_tree(folder.checkpoint(step), state, note, compress=True)
    for old in folder.checkpoint_steps()[:-LATEST_KEPT]:
        if old not in milestones:
            folder.checkpoint(old).unlink()
