"""What the public calls share: opening runs, and checking plain arguments."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.core.errors import UserError
from sparring.core.settings import validated
from sparring.judging.settings import JudgeSettings
from sparring.runs.code import changed_originals
from sparring.runs.folder import RunFolder, StrPath
from sparring.training.sources import Setup, open_setup

_log = logging.getLogger("sparring")


def open_run(
    folder: RunFolder, settings: Mapping[str, Any] | None = None, *, trust_code: bool
) -> Setup:
    setup = open_setup(folder.path, settings, trust_code=trust_code)
    for original in changed_originals(folder):
        _log.warning("%s has changed. %s goes on using its own copy.", original, folder.path)
    return setup


def run_folders(paths: Sequence[StrPath]) -> list[RunFolder]:
    """Each path is a run, or a folder of runs."""
    if not paths:
        raise UserError("Name at least one run folder.")
    folders: dict[Path, RunFolder] = {}
    for path in paths:
        inside = [] if RunFolder(path).exists() else RunFolder.under(Path(path))
        folders.update({run.path.resolve(): run for run in inside or [RunFolder.existing(path)]})
    return list(folders.values())


def mask_rules_in(settings: Mapping[str, Any] | None) -> tuple[list[str], dict[str, Any]]:
    """The names that `judge.mask_rules` gives, and the other settings."""
    others = dict(settings or {})
    asked = {"mask_rules": others.pop("judge.mask_rules", [])}
    return validated(JudgeSettings, asked, "judge").mask_rules, others


def whole_number(name: str, value: float, low: int, high: int) -> int:
    if not low <= value <= high or value != int(value):
        raise UserError(
            f"{name} cannot be {value}: it should be a whole number from {low:,} to {high:,}."
        )
    return int(value)


def budget_settings(steps: int | None, minutes: float | None) -> dict[str, Any]:
    """The settings that `--steps` or `--minutes` stand for."""
    if steps is not None and minutes is not None:
        raise UserError("Give the budget in steps or in minutes, not both.")
    for name, amount in (("steps", steps), ("minutes", minutes)):
        if amount is not None and not 0 < amount < float("inf"):
            raise UserError(f"{name} cannot be {amount}: it should be more than 0.")
    if steps is not None:
        return {"run.steps": steps, "run.minutes": 0}
    return {} if minutes is None else {"run.minutes": minutes}
