"""What the public calls share: opening runs, and checking plain arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.configuration.changes import (
    changes_since,
    offering_to_undo,
    require_openable,
    trained_table,
)
from sparring.configuration.kept_players import with_players
from sparring.configuration.printing import inline
from sparring.configuration.sources import Setup, chosen_options, open_setup
from sparring.configuration.tables import Table, flattened
from sparring.configuration.trained_with import options_to_take, origins_of, tell_differences
from sparring.judging.settings import JudgeSettings
from sparring.players.lookup import located
from sparring.spec.errors import UserError
from sparring.spec.settings import validated
from sparring.store.files import command_word
from sparring.store.folder import RunFolder, StrPath
from sparring.store.notices import notify
from sparring.store.record import Record, known_players, latest_record, missing_files

MOST_LISTED = 3


def open_run(
    folder: RunFolder, settings: Mapping[str, Any] | None = None, *, trust_code: bool
) -> Setup:
    """For a command that speaks of a run as it was trained, and so must know of edits and gaps."""
    record = latest_record(folder)
    setup, trained, edits = open_stored(folder, record, trust_code)
    for key in edits:
        if not key.startswith("judge."):
            old = flattened(trained).get(key)
            was = "without it" if old is None else f"with {inline(old)}"
            notify(f"{key} was edited in {folder.config}. The run has so far trained {was}.")
    tell_of_gaps(folder, record, setup)
    if not settings:
        return setup
    setup.game.close()
    return open_setup(folder.path, settings, trust_code=trust_code)


def open_stored(
    folder: RunFolder, record: Record | None, trust_code: bool
) -> tuple[Setup, Table, dict[str, Any]]:
    """What config.toml says, what the run trained with, and the edits that it could follow."""
    with offering_to_undo(folder, record):
        require_openable(folder, record)
        setup = open_setup(folder.path, trust_code=trust_code)
        trained = trained_table(folder, record, setup.config)
        return setup, trained, changes_since(trained, setup.config, folder)


def tell_of_gaps(folder: RunFolder, record: Record | None, setup: Setup) -> None:
    lost = [*missing_files(folder, known_players(folder, record)).values()]
    if record and setup.config.league.name == "psro" and not folder.mixture.exists():
        lost.append(folder.mixture)
    size = folder.metrics.stat().st_size if folder.metrics.exists() else 0
    gaps = [path.relative_to(folder.path).as_posix() for path in lost]
    if len(gaps) > MOST_LISTED + 1:
        gaps[:-MOST_LISTED] = [f"{len(gaps) - MOST_LISTED} earlier snapshots"]
    if record and size < record.metrics_bytes:
        gaps.append(f"part of {folder.metrics.name}")
    if gaps:
        advice = f" `sparring resume {command_word(folder.path)}` restores what it can."
        notify(
            f"{folder.path} is missing {', '.join(gaps)}. Its results are of what is left."
            + (advice if record else "")
        )


def new_setup(source: StrPath, settings: Mapping[str, Any], trust_code: bool) -> Setup:
    """That of a new run, with the options of the players that it trains against or starts from."""
    setup = with_located_players(open_setup(source, settings, trust_code=trust_code))
    config = setup.config
    origins = origins_of([*config.league.opponents, *filter(None, [config.run.start_from])])
    if taken := options_to_take(setup.game, origins, chosen_options(source, settings)):
        usual = {f"game.{option}": value for option, value in setup.game.options.items()}
        words = [f"{k} = {inline(v)}" for k, v in taken.items() if v != usual.get(k)]
        notify(f"This run takes {', '.join(words)} from the players that it names.")
        setup.game.close()
        setup = with_located_players(
            open_setup(source, {**taken, **settings}, trust_code=trust_code)
        )
    tell_differences(setup.game, [*origins, *origins_of(config.judge.opponents)])
    return setup


def with_located_players(setup: Setup) -> Setup:
    return replace(setup, config=with_players(setup.config, lambda n: located(n, setup.home)))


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
