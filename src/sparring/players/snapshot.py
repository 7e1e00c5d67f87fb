"""Snapshots: a folder with one file for each agent, holding all it takes to rebuild its policy."""

from collections.abc import Iterable
from os.path import relpath
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sparring.games.adapters.offsets import shift_between
from sparring.nn.policy_spec import PolicySpec
from sparring.players.policy import Policy
from sparring.spec.errors import UserError
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of
from sparring.store.code import IN_A_PLAYER, require_trust, tell_of_edits
from sparring.store.files import DamagedFileError, atomically, command_word, read_tree, write_tree
from sparring.store.folder import RunFolder
from sparring.store.migrations import migrate_extras

EXTRAS = "extras"
MAX_FILE_BYTES = 2_000_000_000


def save_snapshot(path: Path, policies: Iterable[Policy]) -> None:
    with atomically(path) as partial:
        for policy in policies:
            policy_spec = policy.policy_spec.with_files(
                lambda file: Path(relpath(file, _run(path)))
            )
            about = {"game": policy.spec.to_json(), "blueprint": policy_spec.model_dump()}
            for agent in range(policy.members.start, policy.members.stop):
                write_tree(_file(partial, policy.spec, agent), {**about, **policy.arrays(agent)})
            if policy.extras:
                first = policy.members.start
                write_tree(_file(partial / EXTRAS, policy.spec, first), policy.extras)


def snapshot_spec(path: Path) -> GameSpec:
    """The game that a snapshot was trained on."""
    file = min(path.glob("[!.]*.safetensors"), default=None)
    if file is None:
        if not path.exists():
            raise UserError(f"{path} is missing.{_advice(path)}")
        raise DamagedFileError(path, "it has no networks")
    return GameSpec.from_json(_read(file)["game"])


def snapshot_sides(path: Path, spec: GameSpec) -> list[int]:
    """The sides that have networks of their own in a snapshot of the game `spec`."""
    sides = range(len(spec.sides))
    return [side for side in sides if _file(path, spec, spec.members(side).start).exists()]


def snapshot_policy_spec(path: Path, spec: GameSpec, side: int) -> PolicySpec:
    return PolicySpec.model_validate(
        _read(_file(path, spec, spec.members(side).start))["blueprint"]
    )


def snapshot_code(path: Path) -> set[str]:
    """The user's code that any of a snapshot's policies runs."""
    spec = snapshot_spec(path)
    policy_specs = (snapshot_policy_spec(path, spec, side) for side in snapshot_sides(path, spec))
    return {reference for policy_spec in policy_specs for reference in policy_spec.code}


def load_policy(path: Path, spec: GameSpec, side: int) -> Policy:
    """A snapshot's policy for one side of the game `spec`, which it must fit."""
    trained = snapshot_spec(path)
    _require_fit(path, trained, spec, side)
    present, shift = snapshot_sides(path, trained), shift_between(spec, trained, side)
    if side not in present:
        own = _file(path, trained, trained.members(side).start)
        if any((other / own.name).exists() for other in path.parent.iterdir()):
            raise UserError(f"{own} is missing.{_advice(own)}")
        if not (trained.symmetric and present):
            raise UserError(f"{path} has no network for the side {spec.side_names[side]}.")
        side = present[0]

    members = trained.members(side)
    files = {i: _read(_file(path, trained, i)) for i in range(members.start, members.stop)}
    policy_spec = PolicySpec.model_validate(files[members.start]["blueprint"])
    for reference in policy_spec.code:
        require_trust(RunFolder(_run(path)), [reference], use=IN_A_PLAYER)
        tell_of_edits(RunFolder(_run(path)))
    policy = Policy(trained, members, policy_spec.with_files(lambda file: _run(path) / file))
    for agent, arrays in files.items():
        policy.set_arrays(agent, arrays)
    policy.shift = shift
    return policy


def load_whole_policy(path: Path, spec: GameSpec, side: int) -> Policy:
    """With its critic, for what learns or searches from it."""
    policy = load_policy(path, spec, side)
    policy.extras = load_extras(path, policy, required=False)
    return policy


def load_extras(path: Path, policy: Policy, required: bool = True) -> dict[str, Any]:
    """What a snapshot keeps beside a policy that was loaded from it. Playing needs none of it."""
    file = _file(path / EXTRAS, policy.spec, policy.members.start)
    return migrate_extras(_read(file, ())) if required or file.exists() else {}


def _read(file: Path, keys: tuple[str, ...] = ("game", "blueprint")) -> dict[str, Any]:
    if file.exists() and file.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{file} is larger than a snapshot's file may be, which is 2 GB.")
    try:
        tree = read_tree(file)
    except DamagedFileError as error:
        error.args = (f"{error}{_advice(file)}",)
        raise
    if not tree.keys() >= set(keys):
        raise DamagedFileError(file, "it is not part of a snapshot")
    return tree


def _advice(lost: Path) -> str:
    """About a snapshot, or a file in one."""
    run = next((RunFolder(at) for at in lost.parents[1:4] if RunFolder(at).exists()), None)
    if run is None or not run.checkpoint_steps():
        return " Restore it, or name another snapshot."
    return f" `sparring resume {command_word(run.path)}` makes it again, or says what to do."


def _run(snapshot: Path) -> Path:
    """The run's folder. A snapshot names its code from there."""
    return snapshot.parent.parent


def _require_fit(path: Path, trained: GameSpec, spec: GameSpec, side: int) -> None:
    if side < len(trained.sides) and _body(trained, side) == _body(spec, side):
        return
    raise UserError(
        f"{path} does not fit this game.\n"
        f"The player: {_shapes(trained, min(side, len(trained.sides) - 1))}\n"
        f"The game:   {_shapes(spec, side)}"
    )


def _body(spec: GameSpec, side: int) -> object:
    agents = [(agent.observation, agent.action) for agent in spec.sides[side].agents]
    return agents, spec.observation_width, layout_of(spec).slots, spec.masked


def _shapes(spec: GameSpec, side: int) -> str:
    agents = spec.sides[side].agents
    kinds = "; ".join(dict.fromkeys(agent.shape() for agent in agents))
    fields = ", ".join(part.name for part in agents[0].observation)
    return (
        f"{spec.side_names[side]}, {len(agents)} of {len(spec.agents)} agents: {kinds} [{fields}]"
    )


def _file(path: Path, spec: GameSpec, agent: int) -> Path:
    return path / f"{quote(spec.agents[agent].name, safe='')}.safetensors"
