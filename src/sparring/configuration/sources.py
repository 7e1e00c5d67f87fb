"""From what a user names as GAME, plus their overrides, to a game and its settings."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sparring.configuration.recipes import default_learner, defaults_for, recipe, suits_search
from sparring.configuration.references import (
    PLAYER_SECTIONS,
    map_files,
    references,
    use_of_code,
    with_objects_named,
)
from sparring.configuration.schema import Config, require_sections, resolve
from sparring.configuration.tables import Table, flattened, merged, nested, read_table
from sparring.engine.contract import Game
from sparring.engine.faults import own_code
from sparring.games.registry import ASSUME, BUILT_IN, CHANGES, build_game
from sparring.learners.registry import kind_of
from sparring.spec.errors import UserError
from sparring.store.code import require_copies, require_trust, tell_of_edits
from sparring.store.folder import KEPT_NAME, RunFolder, StrPath
from sparring.store.importer import Importer, with_file
from sparring.store.migrations import migrate_settings
from sparring.store.objects import has_object, object_label

_log = logging.getLogger("sparring")


@dataclass(frozen=True)
class Setup:
    game: Game
    config: Config
    files: list[Path]
    """The user's own Python files that the game and the learners need."""
    home: Path = Path()
    """The folder of the settings, where a run keeps its copies of other runs' players."""


def open_setup(
    source: StrPath, settings: Mapping[str, Any] | None = None, *, trust_code: bool = False
) -> Setup:
    """The recipe, under the source's own settings, under `settings`."""
    (table, file), overrides = _read(source, trust_code), _overrides(settings)
    table = _without_replaced(table, settings)
    name = merged(table, overrides)["game"]["name"]
    inherited = _inherited(table, overrides, file, trust_code)
    stated = table.get("learner", {}).get("name")
    usual = inherited.get("learner", {}).get("name") or default_learner(name)
    learner = overrides.get("learner", {}).get("name", stated or usual)
    if kind_of(learner).family != kind_of(usual).family:
        inherited = {}
    if stated and kind_of(learner).family != kind_of(stated).family:
        _log.warning(
            "%s: its learner settings are for %s, so %s ignores them.", file, stated, learner
        )
        table = {key: section for key, section in table.items() if key != "learner"}
    given, importer = merged(merged(inherited, table), overrides), Importer()
    try:
        # A setting that a run lacks is newer than the run, which trained with its default.
        is_stored = file is not None and _is_of_a_run(file)
        options = given if is_stored else merged(recipe(name, learner), given)
        game = _build(options["game"], importer)
        league = given.get("league", {}).get("name")
        if "name" not in given.get("learner", {}) and suits_search(game, league):
            learner = "alphazero"
        base = defaults_for(game, learner, league)
        if is_stored and "learner" in table:
            base["learner"] = {"name": learner}
        config = resolve(merged(base, given), game)
        home, stored = file.parent if file else Path(), config.to_table()
        _load(references({"learner": stored["learner"]}), importer)
        players = references({name: stored[name] for name in PLAYER_SECTIONS})
        if players:
            game = replace(game, guests=_guests(players, game, config, RunFolder(home), importer))
        return Setup(game, config, importer.files, home)
    except UserError as error:
        raise _blame(error, file, overrides) from error.__cause__


def open_game(
    source: StrPath, settings: Mapping[str, Any] | None = None, *, trust_code: bool = False
) -> Game:
    """The game alone, with its own defaults rather than a recipe's."""
    overrides = _overrides(settings)
    for section in overrides.keys() - {"game"}:
        raise UserError(f"{section} settings have no effect here. Only game options do.")
    table, file = _read(source, trust_code)
    table = _without_replaced(table, settings)
    try:
        return _build(merged(table, overrides)["game"], Importer())
    except UserError as error:
        raise _blame(error, file, overrides) from error.__cause__


def chosen_options(source: StrPath, settings: Mapping[str, Any] | None) -> set[str] | None:
    """The game's options that the user has given a value. None stands for all, as a run has."""
    if run_behind(source):
        return None
    return {*_read(source, False)[0]["game"], *_overrides(settings).get("game", ())}


def _inherited(table: Table, overrides: Table, file: Path | None, trust_code: bool) -> Table:
    """A run's own settings are whole, so it resumes without the run that it started from."""
    player = merged(table, overrides).get("run", {}).get("start_from")
    if not player or not isinstance(player, str) or KEPT_NAME.fullmatch(player):
        return {}
    if file is not None and _is_of_a_run(file):
        return {}
    from sparring.configuration.inherited import inherited_settings  # It imports PyTorch.

    return inherited_settings(player, trust_code)


def _read(source: StrPath, trust_code: bool) -> tuple[Table, Path | None]:
    text, path = os.fspath(source), Path(source)
    if (
        text in BUILT_IN
        or not (path.suffix.lower() == ".toml" or path.exists())
        or path.suffix == ".py"
    ):
        return {"game": {"name": text}}, None
    file = RunFolder.existing(path).config if path.is_dir() else path
    table = read_table(file)
    try:
        require_sections(table)
        if not (isinstance(name := table.get("game", {}).get("name"), str) and name.strip()):
            raise UserError(
                'game.name is missing. Add [game] and name = "simple_tag", for example.'
            )
    except UserError as error:
        raise _blame(error, file, {}) from None
    if is_stored := path.is_dir() or _is_of_a_run(file):
        migrate_settings(table)
    if is_stored and (code := references(table)):
        run = RunFolder(file.parent)
        require_copies(run, code)
        require_trust(run, code, trust_code, use_of_code(table))
        tell_of_edits(run)
        # Leagues and verdicts know players by name, which must not change when the run is moved.
        players = {name: table[name] for name in PLAYER_SECTIONS if name in table}
        return map_files(table, lambda own: file.parent / own) | players, file
    return map_files(table, lambda own: file.parent / own), file


def run_behind(source: StrPath) -> RunFolder | None:
    """The run whose stored settings `source` names, if it does."""
    path = Path(source)
    if os.fspath(source) not in BUILT_IN and RunFolder(path).exists():
        return RunFolder(path)
    return RunFolder(path.parent) if _is_of_a_run(path) else None


def _is_of_a_run(file: Path) -> bool:
    """A user's own settings may be called config.toml too."""
    run = RunFolder(file.parent)
    return file == run.config and (run.code.exists() or run.snapshots.exists())


def _overrides(settings: Mapping[str, Any] | None) -> Table:
    table = nested(settings or {})
    require_sections(table)
    table = with_objects_named(table)
    if not isinstance(table.get("game", {}).get("name", ""), str):
        raise UserError(f"game.name cannot be {table['game']['name']!r}: it should be a name.")
    return table


def _without_replaced(table: Table, settings: Mapping[str, Any] | None) -> Table:
    """An option that is given as a whole table, such as an army, is not added to the old one."""
    given = settings or {}
    whole = {key.removeprefix("game.") for key in given if key.startswith("game.")}
    whole = {*whole, *given.get("game", ())} - CHANGES.keys()
    game = {key: value for key, value in table["game"].items() if key not in whole}
    if isinstance(game.get(ASSUME), Mapping) and any(
        key.startswith(f"{ASSUME}.sides") for key in whole
    ):
        game[ASSUME] = {k: v for k, v in game[ASSUME].items() if k not in ("sides", "zero_sum")}
    if isinstance(game.get(ASSUME), Mapping) and any(not k.startswith(ASSUME) for k in whole):
        game[ASSUME] = {k: v for k, v in game[ASSUME].items() if k != "offsets"}
    return {**table, "game": game}


def _build(section: Table, importer: Importer) -> Game:
    options = dict(section)
    return build_game(str(options.pop("name")), options, importer)


def _guests(
    players: list[str], game: Game, config: Config, home: RunFolder, importer: Importer
) -> dict[str, list[int]]:
    """The sides of each. One that a single side meets in the league is for the other sides."""
    guests, league = {}, config.league
    for name in players:
        if object_label(name) and not has_object(name) and name == config.run.start_from:
            continue  # A run that has begun no longer needs it.
        with own_code(f"while loading the player {name}"):
            guests[name] = game.sides_of(importer.load(with_file(name, home.kept_file)))
        if name in league.opponents and len(league.sides) == 1:
            guests[name] = [s for s in guests[name] if s != game.spec.side_index(league.sides[0])]
    return guests


def _load(code: list[str], importer: Importer) -> None:
    for reference in code:
        with own_code(f"while loading {reference}"):
            importer.load(reference)


def _blame(error: UserError, file: Path | None, overrides: Table) -> UserError:
    """Puts the file's name before a message about a setting, unless that came from elsewhere."""
    message = str(error)
    is_overridden = any(message.startswith(key) for key in flattened(overrides))
    if file is None or is_overridden or type(error) is not UserError:
        return error
    return UserError(f"{file}: {message}")
