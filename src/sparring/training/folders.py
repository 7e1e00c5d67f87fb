"""Makes run folders: a new one, or a branch from another's checkpoint."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from sparring.configuration.kept_players import keep_player, with_players
from sparring.configuration.printing import table_to_toml, to_toml
from sparring.configuration.references import PLAYER_SECTIONS, references, use_of_code
from sparring.configuration.sources import Setup, open_game
from sparring.configuration.tables import read_table
from sparring.games.registry import ASSUME
from sparring.players.lookup import find_player, located, sides_for
from sparring.spec.errors import UserError
from sparring.store.code import IN_A_PLAYER, copy_code, is_trusted, trust
from sparring.store.files import atomically, write_text
from sparring.store.folder import RunFolder, StrPath
from sparring.store.notices import notify
from sparring.store.record import latest_record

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
    """The folder appears with its settings and its copies of code and players, or not at all."""
    with _new_folder(path) as folder:
        places = copy_code(folder, setup.files)
        config = with_players(setup.config, lambda name: keep_player(folder, name))
        write_text(folder.config, to_toml(config, setup.game, lambda file: places[file.resolve()]))
        stored = read_table(folder.config)
        trust(folder, references(stored), use_of_code(stored))
        for reference in references({"learner": stored["learner"]}):
            trust(folder, [reference], IN_A_PLAYER)
        players = references({name: stored[name] for name in PLAYER_SECTIONS})
        if setup.files and (players or ASSUME in stored["game"]):
            _require_that_the_copy_works(folder, players)
    return RunFolder(path)


def _require_that_the_copy_works(folder: RunFolder, players: list[str]) -> None:
    try:
        with closing(open_game(folder.path)) as game:
            for name in players:
                find_player(place := located(name, folder.path), game, sides_for(place, game)[0])
    except UserError as error:
        raise UserError(
            f"{error}\nA run uses its own copy of your Python files, and of the data files that "
            "Python reads from beside them at the start. Name any other by an absolute path."
        ) from error


def branch_run(path: Path, source: RunFolder, step: int) -> RunFolder:
    """A copy of a run as it stood at one of its checkpoints."""
    with _new_folder(path) as folder:
        parts = [source.config, source.metrics, source.code, source.players]
        parts += [source.snapshots, source.exploiters, source.checkpoint(step)]
        source.copy_into(folder.path, parts)
        folder.discard_after(step)
    return RunFolder(path)


def rewrite_config(folder: RunFolder, setup: Setup) -> None:
    """Stores changed settings, with the paths of code still inside the run."""
    text = to_toml(setup.config, setup.game, folder.inside)
    old = read_table(folder.config)
    write_text(folder.config, text)
    if is_trusted(folder, references(old), use_of_code(old)):
        new = read_table(folder.config)  # Settings newer than the run have been filled in.
        trust(folder, references(new), use_of_code(new))


def restore_config(folder: RunFolder) -> None:
    """If it is missing, from the last checkpoint."""
    if not folder.config.exists() and (record := latest_record(folder)) and record.settings:
        write_text(folder.config, table_to_toml(record.settings))
        notify(f"{folder.config} was missing. It now holds the settings of step {record.step:,}.")


@contextmanager
def _new_folder(path: Path) -> Iterator[RunFolder]:
    if path.is_dir():  # It is empty, and may be someone's working directory.
        yield RunFolder(path)
        return
    with atomically(path) as partial:
        partial.mkdir()
        yield RunFolder(partial)
