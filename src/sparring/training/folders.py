"""Makes run folders: a new one, or a branch from another's checkpoint."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from sparring.core.errors import UserError
from sparring.games.registry import ASSUME
from sparring.players.lookup import SHIPPED, is_script
from sparring.runs.code import IN_A_PLAYER, copy_code, trust
from sparring.runs.files import atomically, write_text
from sparring.runs.folder import RunFolder, StrPath
from sparring.training.printing import to_toml
from sparring.training.references import references, use_of_code
from sparring.training.sources import Setup, open_game
from sparring.training.tables import read_table

RUNS = Path("runs")


def free_path(out: StrPath | None, stem: str = "run") -> Path:
    """`out` if nothing would be overwritten there, or else the next unused name under runs/."""
    if out is None:
        return next(p for n in count(1) if not (p := RUNS / f"{stem}-{n}").exists())
    path = Path(out)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        hint = f"go on with `sparring resume {path}`, or " if RunFolder(path).exists() else ""
        raise UserError(
            f"{path} already exists, and is never overwritten: {hint}name another --out."
        )
    return path


def create_run(path: Path, setup: Setup) -> RunFolder:
    """The folder appears with its settings and its copy of the user's code, or not at all."""
    config = setup.config
    with _new_folder(path) as folder:
        places = copy_code(folder, setup.files)
        league = config.league.model_copy(update={"opponents": _pinned(config.league.opponents)})
        judge = config.judge.model_copy(update={"opponents": _pinned(config.judge.opponents)})
        origin = config.run.start_from and _pinned([config.run.start_from])[0]
        run = config.run.model_copy(update={"start_from": origin})
        config = replace(config, league=league, judge=judge, run=run)
        write_text(folder.config, to_toml(config, setup.game, lambda file: places[file.resolve()]))
        stored = read_table(folder.config)
        trust(folder, references(stored), use_of_code(stored))
        for reference in references({"learner": stored["learner"]}):
            trust(folder, [reference], IN_A_PLAYER)
        if setup.files and ASSUME in stored["game"]:
            _require_that_the_copy_works(folder)
    return RunFolder(path)


def _require_that_the_copy_works(folder: RunFolder) -> None:
    try:
        open_game(folder.path).close()
    except UserError as error:
        raise UserError(
            f"{error}\nA run uses its own copy of your Python files, and data files are not "
            "copied. Name them by an absolute path, or by an option of the game."
        ) from error


def branch_run(path: Path, source: RunFolder, step: int) -> RunFolder:
    """A copy of a run as it stood at one of its checkpoints."""
    with _new_folder(path) as folder:
        for name in ("config", "metrics", "code", "snapshots", "exploiters"):
            if (part := getattr(source, name)).exists():
                (shutil.copytree if part.is_dir() else shutil.copyfile)(part, getattr(folder, name))
        folder.checkpoints.mkdir()
        shutil.copyfile(source.checkpoint(step), folder.checkpoint(step))
        folder.discard_after(step)
    return RunFolder(path)


def rewrite_config(folder: RunFolder, setup: Setup) -> None:
    """Stores changed settings, with the paths of code still inside the run."""
    text = to_toml(setup.config, setup.game, lambda file: file.relative_to(folder.path))
    write_text(folder.config, text)


@contextmanager
def _new_folder(path: Path) -> Iterator[RunFolder]:
    if path.is_dir():  # It is empty, and may be someone's working directory.
        yield RunFolder(path)
        return
    with atomically(path) as partial:
        partial.mkdir()
        yield RunFolder(partial)


def _pinned(players: list[str]) -> list[str]:
    """Other runs by absolute path, so that this one resumes from any working directory."""
    return [
        name if is_script(name) or name.startswith(SHIPPED) else os.path.abspath(name)  # noqa: PTH100
        for name in players
    ]
