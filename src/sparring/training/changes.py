"""Which settings may change when a run resumes."""

from typing import Any

from sparring.core.errors import UserError
from sparring.core.schedule import Schedule
from sparring.training.config import Config
from sparring.training.tables import flattened

_FIXED = ("game.", "league.name", "league.opponents", "league.sides", "league.tables")
_FREE_IN_RUN = ("threads", "checkpoint_seconds", "gigabytes", "device", "ray_address", "policy_lag")


def changes_between(old: Config, new: Config) -> dict[str, Any]:
    """The new values by dotted key. A change that the stored state could not follow is refused."""
    before, after = flattened(old.to_table()), flattened(new.to_table())
    changes = {key: value for key, value in after.items() if before.get(key) != value}
    for key in changes:
        if not _can_change(key, new):
            hint = " Add to the budget with --steps or --minutes." if key.startswith("run.") else ""
            raise UserError(
                f"{key} cannot change in the middle of a run. Reward weights can, and so can the "
                f"judge's settings, the league's numbers and whatever takes a schedule.{hint}"
            )
    if _sides_alike(old) != _sides_alike(new):
        raise UserError("Sides cannot be set apart, or made alike, in the middle of a run.")
    return changes


def _can_change(key: str, config: Config) -> bool:
    section, *inner, name = key.split(".")
    if section == "run":
        return name in _FREE_IN_RUN
    if section == "learner" and inner[-1:] != ["mask_rules"]:
        fields = type(config.learner_of(inner[-1] if inner else "")).model_fields
        return fields[name].annotation == float | Schedule
    return not key.startswith(_FIXED)


def _sides_alike(config: Config) -> bool:
    return all(own == config.learner for own in config.side_learners.values())
