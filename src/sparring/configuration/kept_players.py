"""A run's copies of the players from other runs that it meets, or starts from.

Each is a run folder in `players/` with only the player's networks, its code, and the files that
say how it is played. Its name ends in a digest, so in any run the same name is the same player.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sparring.configuration.schema import Config
from sparring.players.lookup import (
    SHIPPED,
    is_python,
    is_script,
    mixture_of,
    run_of,
    split_search,
    temperature_of,
    trained_sides,
)
from sparring.players.snapshot import EXTRAS, snapshot_code
from sparring.store.code import IN_A_PLAYER, require_trust, trust
from sparring.store.files import atomically
from sparring.store.folder import KEPT_NAME, RunFolder
from sparring.store.importer import with_file


def with_players(config: Config, change: Callable[[str], str]) -> Config:
    """The settings with the name of each player changed."""
    league, judge, run = config.league, config.judge, config.run
    return replace(
        config,
        league=league.model_copy(update={"opponents": [*map(change, league.opponents)]}),
        judge=judge.model_copy(update={"opponents": [*map(change, judge.opponents)]}),
        run=run.model_copy(update={"start_from": run.start_from and change(run.start_from)}),
    )


def is_elsewhere(name: str) -> bool:
    """Whether it names a run that can change, or go, without this one."""
    name = split_search(name)[0]
    return not (is_script(name) or name.startswith(SHIPPED) or KEPT_NAME.fullmatch(name))


def keep_player(folder: RunFolder, name: str) -> str:
    """Copies the player into the run, and returns its name there."""
    if is_python(name):  # Its files are copied with the run's other code, if it is there in time.
        return with_file(name, lambda f: f if folder.kept_file(f) != f else f.resolve())
    if not is_elsewhere(name):
        return name
    name, search = split_search(name)
    source, which = run_of(name)
    mixtures = [mixture_of(source, which, side) for side in trained_sides(source)[1]]
    steps = sorted(set[int]().union(*mixtures))
    which = str(steps[0]) if which == "last" else which
    snapshots = [source.snapshot(step) for step in steps]
    networks = [file for at in snapshots for file in sorted(at.glob("[!.]*.safetensors"))]
    if search:
        networks += [file for at in snapshots for file in sorted(at.glob(f"{EXTRAS}/[!.]*"))]
    cooled = {temperature_of(source)} - {1}
    digest = _digest([which, mixtures, _greedy_names(source), *cooled], networks)

    stem = re.sub(r"-[0-9a-f]{8}$", "", source.path.resolve().name)
    stem = re.sub(r"[^\w=,-]+", "_", stem)[:40]
    copy = RunFolder(folder.players / f"{stem}-{digest}")
    if not copy.exists():
        with atomically(copy.path) as partial:
            parts = [source.config, source.code, source.verdict, source.mixture, *networks]
            source.copy_into(partial, parts)
    for reference in snapshot_code(snapshots[0]):
        require_trust(source, [reference], use=IN_A_PLAYER)
        trust(copy, [reference], IN_A_PLAYER)
    return f"{folder.players.name}/{copy.path.name}{'@' if which else ''}{which}{search}"


def _greedy_names(source: RunFolder) -> list[list[str]]:
    """By side, the players that the run's verdict has play without their noise."""
    sides = source.read_verdict()["sides"].values() if source.verdict.exists() else ()
    return [[one["name"] for one in side["players"] if one["greedy"]] for side in sides]


def _digest(choice: object, files: list[Path]) -> str:
    digest = hashlib.sha256(repr(choice).encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:8]
