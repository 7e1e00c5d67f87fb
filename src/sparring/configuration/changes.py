"""Which settings may change when a run resumes, by `--set` or by an edit to its config.toml."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sparring.configuration.printing import inline
from sparring.configuration.references import map_files
from sparring.configuration.schema import SECTIONS, Config
from sparring.configuration.tables import Table, flattened, merged, read_table
from sparring.spec.errors import UserError
from sparring.spec.schedule import Schedule
from sparring.store.files import command_word
from sparring.store.folder import RunFolder
from sparring.store.record import Record

MOST_LISTED = 12
BUDGET = ("run.steps", "run.minutes")
_FIXED = ("game.", "league.name", "league.opponents", "league.sides", "league.tables")
_FREE_IN_RUN = (
    *("threads", "checkpoint_seconds", "gigabytes", "device", "ray_address", "policy_lag"),
    *("snapshots", "reports"),
)


def stored_table(config: Config, folder: RunFolder) -> Table:
    """The settings as the run's own files hold them."""
    return json.loads(json.dumps(map_files(config.to_table(), folder.inside)))


def trained_table(folder: RunFolder, record: Record | None, stored: Config) -> Table:
    """The settings in force at a checkpoint. Where it does not say, those of config.toml."""
    if record is None:
        return stored_table(stored, folder)
    if record.settings is not None:
        return record.settings
    # config.toml holds minutes, which need not come back from seconds to the last bit.
    seconds = record.budget["first_seconds"]
    minutes = stored.run.minutes if 60 * stored.run.minutes == seconds else seconds / 60
    budget = {"steps": record.budget["first_steps"], "minutes": minutes}
    return merged(stored_table(stored, folder), {"run": budget})


def require_openable(folder: RunFolder, record: Record | None) -> None:
    """The edits to refuse before the game is built, which they would change or make untrusted."""
    if record is None:
        return
    file = read_table(folder.config)
    if record.settings is None:  # So nothing tells whether the defaults would do.
        for section in sorted(SECTIONS - file.keys()):
            raise UserError(f"{folder.config} has lost its section [{section}]. Put it back.")
        return
    before = flattened(record.settings)
    for key, new in flattened(file).items():
        if key.startswith("game.") and before.get(key) != new:
            raise refusal(key, before.get(key), folder)


def changes_since(
    trained: Table, config: Config, folder: RunFolder, given: Collection[str] = ()
) -> dict[str, Any]:
    """The new values by dotted key. A change that the stored state could not follow is refused.

    `given` are the keys that come from `--set`, and not from the run's config.toml.
    """
    table, file = stored_table(config, folder), read_table(folder.config)
    before, after, stated = flattened(trained), flattened(table), {*flattened(file), *given}
    if lost := [key for key, old in before.items() if key not in stated and after.get(key) != old]:
        raise UserError(f"{folder.config} has lost {', '.join(lost[:MOST_LISTED])}.")
    # A key that neither holds is newer than the run.
    changes = {key: new for key, new in after.items() if key in stated and before.get(key) != new}
    for key in changes:
        if not _can_change(key, config):
            raise refusal(key, before.get(key), None if key in given else folder)
    if _sides_alike(trained) != _sides_alike(table):
        raise UserError("Sides cannot be set apart, or made alike, in the middle of a run.")
    return changes


def refusal(key: str, old: Any, edited: RunFolder | None = None) -> UserError:
    was = "It was not set" if old is None else f"It was {inline(old)}"
    back = f": put that back in {edited.config}" if edited else ""
    return UserError(
        f"{key} cannot change in the middle of a run. {was}{back}. Reward weights can, and so can "
        "the budget, the judge's settings, the league's numbers and whatever takes a schedule."
    )


@contextmanager
def offering_to_undo(folder: RunFolder, record: Record | None) -> Iterator[None]:
    """An error about an edited config.toml then says what was there, and how to get it back."""
    try:
        yield
    except UserError as error:
        if record and record.settings and (edits := _edits(folder, record.settings)) is not None:
            lines = [f"\n  {key} = {inline(value)}" for key, value in edits.items()]
            lines[MOST_LISTED:] = ["\n  ..."] * (len(lines) > MOST_LISTED)
            error.args = (
                str(error)
                + (f"\nThe run was trained with:{''.join(lines)}" if lines else "")
                + f"\nTo undo all edits, delete {folder.config}. "
                f"`sparring resume {command_word(folder.path)}` then writes it again.",
            )
        raise


def _edits(folder: RunFolder, trained: Table) -> dict[str, Any] | None:
    """The values that config.toml no longer holds. None if it is as it was."""
    try:
        before, now = flattened(trained), flattened(read_table(folder.config))
    except UserError:
        return {}
    return None if now == before else {k: v for k, v in before.items() if now.get(k) != v}


def _can_change(key: str, config: Config) -> bool:
    section, *inner, name = key.split(".")
    if section == "run":
        return name in _FREE_IN_RUN or key in BUDGET
    if section == "learner" and inner[-1:] != ["mask_rules"]:
        fields = type(config.learner_of(inner[-1] if inner else "")).model_fields
        # The QMIX family's `reward` only says which games it refuses.
        return fields[name].annotation == float | Schedule or name == "reward"
    return not key.startswith(_FIXED)


def _sides_alike(table: Table) -> bool:
    return not any(table["learner"].get("sides", {}).values())
