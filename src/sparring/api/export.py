"""`export`: a player as files that run without Sparring."""

from collections.abc import Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

from sparring.api.naming import PlayerLike, run_name
from sparring.api.opening import mask_rules_in, open_run, whole_number
from sparring.engine.contract import Game
from sparring.judging.fidelity import fidelity
from sparring.players.export.calibration import calibrated
from sparring.players.export.files import Member, Mixture, require_onnx, write_player
from sparring.players.export.quantising import quantised
from sparring.players.export.single_file import Language, SingleFile
from sparring.players.lookup import (
    greedy_steps,
    is_script,
    is_search,
    mixture_of,
    run_of,
    temperature_of,
    trained_sides,
)
from sparring.players.mask_rules import rules_named
from sparring.players.policy import Policy
from sparring.players.snapshot import load_whole_policy, snapshot_sides
from sparring.spec.errors import UserError, unknown
from sparring.store.code import takes_trust
from sparring.store.files import atomically, write_text
from sparring.store.folder import RunFolder, StrPath
from sparring.store.notices import notify
from sparring.training.folders import free_path
from sparring.training.machine import tuned

Format = Literal["onnx", "python", "c"]
_BY_SUFFIX: dict[str, Format] = {".py": "python", ".h": "c"}


@takes_trust
def export(
    player: PlayerLike,
    out: StrPath,
    *,
    format: Format | None = None,
    kilobytes: int = 100,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> Path:
    """Writes a new folder for ONNX Runtime, or one file of Python or C within `kilobytes`.

    Without a `format`, an `out` that ends in .py is Python, one in .h is C, and any other ONNX.
    The only setting that has an effect is `judge.mask_rules`, and only on ONNX.
    """
    name, limit = run_name(player), 1000 * whole_number("kilobytes", kilobytes, 1, 100_000)
    format = format or _BY_SUFFIX.get(Path(out).suffix, "onnx")
    if format not in get_args(Format):
        raise unknown(format, "a format", get_args(Format))
    if is_search(name):
        raise UserError(
            f"{name} cannot be exported: a search needs the game's rules, which an export lacks. "
            "Export the run alone, and search with its `evaluate`, as docs/connectx.md does."
        )
    if is_script(name):
        raise UserError(f"export takes a run, and {name} is a script.")
    names, others = mask_rules_in(settings)
    for key in others:
        raise UserError(f"{key} has no effect on exporting. Only judge.mask_rules does.")
    folder, which = run_of(name)
    if format == "onnx":
        return _write_onnx(free_path(out), folder, which, names, trust_code)
    if names:
        raise UserError("A single file cannot hold mask rules. Use --format onnx.")
    if (path := Path(out)).exists():
        raise UserError(f"{path} already exists, and is never overwritten.")
    with tuned(0), closing(game := open_run(folder, trust_code=trust_code).game):
        write_text(path, _single_file(game, _mixtures(folder, which), format, limit))
    return path


def _mixtures(folder: RunFolder, which: str) -> dict[int, Mixture]:
    spec, sides = trained_sides(folder)

    @cache
    def policy(step: int, side: int) -> Policy:
        present = snapshot_sides(folder.snapshot(step), spec)
        if side not in present:
            return policy(step, present[0])
        return load_whole_policy(folder.snapshot(step), spec, side).cool(temperature_of(folder))

    def mixture(side: int) -> Mixture:
        greedy = greedy_steps(folder, which, side)
        shares = mixture_of(folder, which, side)
        return [Member(policy(step, side), share, step in greedy) for step, share in shares.items()]

    return {side: mixture(side) for side in sides}


def _write_onnx(
    path: Path, folder: RunFolder, which: str, names: list[str], trust_code: bool
) -> Path:
    require_onnx()
    rules = rules_named(open_run(folder, trust_code=trust_code).game, names) if names else []
    spec, mixtures = trained_sides(folder)[0], _mixtures(folder, which)
    if path.is_dir():  # It is empty, and may be someone's working directory.
        write_player(path, spec, mixtures, rules)
    else:
        with atomically(path) as partial:
            write_player(partial, spec, mixtures, rules)
    return path


def _single_file(
    game: Game, mixtures: Mapping[int, Mixture], language: Language, limit: int
) -> str:
    bits = SingleFile(game.spec, mixtures).bits_within(limit)
    coarse = {
        side: [
            m._replace(policy=quantised(calibrated(game, m.policy, bits), bits)) for m in mixture
        ]
        for side, mixture in mixtures.items()
    }
    found = fidelity(game, mixtures, coarse)
    low, high = found.cost_interval or (found.cost, found.cost)
    note = (
        f"Its weights have {bits} bits each. Its likeliest action differs from the original's at "
        f"{found.differing:.2%} of {found.decisions:,} decisions. That costs {found.cost:z.3f}"
        f" [{low:z.3f}, {high:z.3f}] of {found.measure}, in {found.games:,} games."
    )
    notify(note)
    return SingleFile(game.spec, coarse).text(language, bits, note)
