"""`export`: a player as files that run without Sparring."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from sparring.api.naming import PlayerLike, run_name
from sparring.api.opening import mask_rules_in, open_run
from sparring.players.export.files import Member, Mixture, require_onnx, write_player
from sparring.players.lookup import greedy_steps, is_script, mixture_of, run_of, trained_sides
from sparring.players.mask_rules import rules_named
from sparring.players.policy import Policy
from sparring.players.snapshot import load_policy, snapshot_sides
from sparring.spec.errors import UserError
from sparring.store.code import takes_trust
from sparring.store.files import atomically
from sparring.store.folder import StrPath
from sparring.training.folders import free_path


@takes_trust
def export(
    player: PlayerLike,
    out: StrPath,
    *,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> Path:
    """Writes the new folder `out`. The only setting that has an effect is `judge.mask_rules`."""
    name = run_name(player)
    if is_script(name):
        raise UserError(f"export takes a run, and {name} is a script.")
    require_onnx()
    names, others = mask_rules_in(settings)
    for key in others:
        raise UserError(f"{key} has no effect on exporting. Only judge.mask_rules does.")
    (folder, which), path = run_of(name), free_path(out)
    spec, sides = trained_sides(folder)
    rules = rules_named(open_run(folder, trust_code=trust_code).game, names) if names else []

    @cache
    def policy(step: int, side: int) -> Policy:
        present = snapshot_sides(folder.snapshot(step), spec)
        if side not in present:
            return policy(step, present[0])
        return load_policy(folder.snapshot(step), spec, side)

    def mixture(side: int) -> Mixture:
        greedy = greedy_steps(folder, which, side)
        shares = mixture_of(folder, which, side)
        return [Member(policy(step, side), share, step in greedy) for step, share in shares.items()]

    mixtures = {side: mixture(side) for side in sides}
    if path.is_dir():  # It is empty, and may be someone's working directory.
        write_player(path, spec, mixtures, rules)
    else:
        with atomically(path) as partial:
            write_player(partial, spec, mixtures, rules)
    return path
