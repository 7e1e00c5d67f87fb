"""Whether a run can go on from a checkpoint. Nothing here writes, so a refusal loses nothing."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sparring.configuration.changes import refusal
from sparring.configuration.schema import Config
from sparring.players.snapshot import snapshot_policy_spec, snapshot_sides, snapshot_spec
from sparring.spec.errors import UserError
from sparring.store.files import DamagedFileError, command_word, read_tree
from sparring.store.folder import RunFolder
from sparring.store.record import Record, known_players, missing_files, read_record, step_of
from sparring.training.budget import Budget


@dataclass(frozen=True)
class Checkpoint:
    state: dict[str, Any]
    record: Record
    frozen: list[str]
    """The snapshots and exploiters up to it, with those that are lost."""
    to_remake: list[int]
    """Steps whose snapshot is missing or damaged, and whose checkpoint has the same networks."""


def step_to_resume(folder: RunFolder) -> int | None:
    """What a bare resume goes on from, or None if training has not begun.

    Resuming discards all that is later than this, which is right only after a kill.
    """
    kept = folder.checkpoint_steps()
    trained_to = max(map(step_of, known_players(folder, None)), default=0)
    if trained_to > max(kept, default=0) and (not kept or folder.verdict.exists()):
        raise UserError(
            f"{folder.path} cannot resume: its last checkpoint is missing.\n"
            + _way_on(folder, trained_to, None)
        )
    return kept[-1] if kept else None


def sound_checkpoint(
    folder: RunFolder, step: int, config: Config, is_branch: bool = False
) -> Checkpoint:
    """The checkpoint, once all that training and judging will read has been checked."""
    if step not in (kept := folder.checkpoint_steps()):
        listed = ", ".join(map(str, kept)) or "none"
        raise UserError(f"{folder.path} has no checkpoint at {step}. It keeps: {listed}.")
    try:
        checkpoint = _checked(folder, step, config, [step] if is_branch else kept)
    except (DamagedFileError, _LostError) as error:
        raise UserError(f"{error}\n{_way_on(folder, step, config)}") from None
    if checkpoint.record.settings is None:
        _require_as_trained(folder, checkpoint, config)
    return checkpoint


class _LostError(UserError):
    pass


def _checked(folder: RunFolder, step: int, config: Config | None, kept: list[int]) -> Checkpoint:
    """`kept` are the steps of the checkpoints that the run will have."""
    state, record = read_tree(folder.checkpoint(step)), read_record(folder, step)
    names = [name for name in known_players(folder, record) if step_of(name) <= step]
    missing = missing_files(folder, names)
    faults = {name: f"{path} is missing." for name, path in missing.items()}
    for name in names:
        if (place := folder.frozen(name)) and place.exists():
            try:
                for file in sorted(place.rglob("[!.]*.safetensors")):
                    read_tree(file)
            except DamagedFileError as error:
                faults[name] = str(error)

    league = config and config.league
    to_remake = [at for at in kept if f"@{at}" in faults and _has_its_snapshot(folder, at, config)]
    faults = {name: faults[name] for name in faults if name not in map("@{}".format, to_remake)}
    in_play = {*_texts([state["main"]["rollout"], state["exploiter"]])}
    if not league or league.name != "latest":
        in_play.update(_texts(state["main"]["league"]["pool"]))
    for name, fault in faults.items():
        if name in in_play:
            raise _LostError(
                f"{fault} The league still plays against it, so restore it if you can."
            )
        if (place := folder.frozen(name)) and place.exists():
            raise _LostError(f"{fault} Restore it, or delete {place} to go on without it.")
    return Checkpoint(state, record, names, to_remake)


def _has_its_snapshot(folder: RunFolder, step: int, config: Config | None) -> bool:
    """PSRO can start its learners afresh between a snapshot and the checkpoint of that step."""
    try:
        budget = Budget(**read_tree(folder.checkpoint(step))["budget"])
    except DamagedFileError:
        return False
    may_be_renewed = not config or (config.league.name == "psro" and config.league.restart)
    return budget.is_spent or not may_be_renewed


def _way_on(folder: RunFolder, before: int, config: Config | None) -> str:
    """A command that has been checked to work."""
    for step in reversed([step for step in folder.checkpoint_steps() if step < before]):
        with suppress(DamagedFileError, _LostError):
            _checked(folder, step, config, [step])
            return (
                "To go on from an earlier checkpoint: "
                f"sparring resume {command_word(f'{folder.path}@{step}')} --out NEW"
            )
    return f"To train it again from the start: sparring train {command_word(folder.path)} --out NEW"


def _texts(tree: Any) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, Mapping | list):
        for child in tree.values() if isinstance(tree, Mapping) else tree:
            yield from _texts(child)


def _require_as_trained(folder: RunFolder, checkpoint: Checkpoint, config: Config) -> None:
    """For a checkpoint that kept no settings: those that its arrays and snapshots give away."""
    seating = checkpoint.state["main"]["rollout"].get("seating")
    if seating and len(seating["lineup_of"]) != config.run.worlds:
        raise refusal("run.worlds", len(seating["lineup_of"]), folder)
    steps = [step for step in folder.snapshot_steps() if step <= checkpoint.record.step]
    for snapshot in map(folder.snapshot, [s for s in steps if s not in checkpoint.to_remake][-1:]):
        spec = snapshot_spec(snapshot)
        for side in snapshot_sides(snapshot, spec):
            name, policy_spec = spec.side_names[side], snapshot_policy_spec(snapshot, spec, side)
            section = f"learner.sides.{name}" if name in config.side_learners else "learner"
            old = policy_spec.model_dump() | policy_spec.architecture.model_dump()
            for key in ("hidden", "activation", "memory", "ensemble", "last_action"):
                if getattr(config.learner_of(name), key, old[key]) != old[key]:
                    raise refusal(f"{section}.{key}", old[key], folder)
