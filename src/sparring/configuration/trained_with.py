"""The game that a player was trained on, against the game that it is about to play."""

from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from sparring.configuration.printing import inline
from sparring.configuration.references import references, use_of_code
from sparring.configuration.tables import Table, flattened, read_table
from sparring.engine.contract import Game
from sparring.games.registry import ASSUME, CHANGES
from sparring.players.lookup import SHIPPED, is_script, run_of, split_search
from sparring.spec.errors import UserError
from sparring.store.code import originals, require_trust
from sparring.store.folder import RunFolder, split_step
from sparring.store.importer import split_reference
from sparring.store.migrations import migrate_settings
from sparring.store.notices import notify
from sparring.store.objects import object_label
from sparring.store.record import latest_record


class Origin(NamedTuple):
    """A player's run, and the game section that it trained with."""

    folder: RunFolder
    table: Table

    @property
    def name(self) -> str:
        return str(self.table["game"].get("name", ""))

    @property
    def options(self) -> Table:
        """Without the observations' offsets: a snapshot has its own, and plays with any."""
        migrate_settings({"game": (game := deepcopy(self.table["game"]))})
        own = {k: v for k, v in game.items() if k != "name" and k not in CHANGES}
        if isinstance(own.get(ASSUME), dict):
            own[ASSUME] = {k: v for k, v in own[ASSUME].items() if k != "offsets"}
        return own


def origins_of(players: Iterable[str]) -> list[Origin]:
    """Names that are not runs are left for the lookup of players to refuse."""
    origins = []
    for name, _ in map(split_search, players):
        folder = run_of(name)[0] if name.startswith(SHIPPED) else RunFolder(split_step(name)[0])
        if not is_script(name) and folder.exists():
            table, record = read_table(folder.config), latest_record(folder)
            game = table.get("game", {})
            if record and record.settings:  # Later releases fill in more assumptions.
                game = record.settings["game"] | {k: v for k, v in game.items() if k == ASSUME}
            origins.append(Origin(folder, {**table, "game": game}))
    return origins


def options_to_take(
    game: Game, origins: Iterable[Origin], chosen: Iterable[str] | None, must_agree: bool = False
) -> dict[str, Any]:
    """By dotted key, the options of this game's players that the user has not `chosen`.

    None stands for all of them. One on which the players disagree is left as it is.
    """
    if chosen is None:
        return {}
    is_outside, taken, disputed = ASSUME in game.options, dict[str, Any](), {*chosen}
    for origin in (origin for origin in origins if _is_of(origin, game)):
        for option, value in origin.options.items():
            if option in disputed or not (is_outside or option in game.option_help):
                continue
            if is_outside and option != ASSUME and value != game.options.get(option):
                table = origin.table
                require_trust(origin.folder, references(table), use=use_of_code(table))
            if taken.setdefault(option, value) != value:
                if must_agree:
                    raise UserError(
                        f"The players were trained with different options: game.{option} is "
                        f"{taken[option]} for one and {value} for {origin.folder.path}. "
                        f"Choose with --set game.{option}=VALUE."
                    )
                disputed.add(option)
                del taken[option]
    if all(value == game.options.get(option) for option, value in taken.items()):
        return {}
    return {f"game.{option}": value for option, value in taken.items()}


def tell_differences(game: Game, origins: Iterable[Origin]) -> None:
    for origin in origins:
        if differences := _differences(origin, game):
            notify(
                f"{origin.folder.path} was trained with {'; '.join(differences)}. "
                "For the game that it knows, name that run as GAME."
            )


def _differences(origin: Origin, game: Game) -> list[str]:
    found, is_same = [], _is_of(origin, game)
    if not is_same:
        before, present = (object_label(name) or name for name in (origin.name, game.name))
        found.append(f"the game {before.removeprefix('code/')}, not {present}")
    elif edited := _edited_file(origin.folder, origin.name, game.name):
        found.append(f"another version of {edited}")

    then = flattened(origin.options)
    now = flattened({k: v for k, v in game.options.items() if k not in CHANGES})
    for key in sorted(then.keys() | now.keys() if is_same else then.keys() & now.keys()):
        is_new = key not in then and key.startswith(f"{ASSUME}.")
        if then.get(key) != now.get(key) and not is_new:
            old, new = (inline(one[key]) if key in one else "its default" for one in (then, now))
            found.append(f"game.{key} = {old}, not {new}")

    own, played = origin.table["game"].get("rules", {}), game.options.get("rules", {})
    if rules := [
        rule
        for rule in sorted({*own, *played})
        if not _is_same_code(origin.folder, own.get(rule), played.get(rule))
    ]:
        found.append(f"other rules for {', '.join(rules)}")
    return found


def _is_of(origin: Origin, game: Game) -> bool:
    """Whether it is the same game, though its file may since be renamed, moved or edited."""
    files = _files(origin.folder, origin.name, game.name)
    if files is None:
        return (object_label(origin.name) or origin.name) == (object_label(game.name) or game.name)
    copy, played = files
    return copy.name == played.name or _is_same_text(copy, played)


def _is_same_code(folder: RunFolder, stored: str | None, played: str | None) -> bool:
    if _files(folder, stored, played) is None:
        return stored == played
    return not _edited_file(folder, stored, played)


def _edited_file(folder: RunFolder, stored: str | None, played: str | None) -> Path | None:
    """The file in play, or one beside it, if it differs from the run's copy."""
    if (files := _files(folder, stored, played)) is None:
        return None
    copy, file = files
    if not _is_same_text(copy, file):
        return file
    for other in originals(folder):
        if other.is_relative_to(copy.parent):
            beside = file.parent / other.relative_to(copy.parent)
            if beside.is_file() and other != copy and not _is_same_text(other, beside):
                return beside
    return None


def _files(folder: RunFolder, stored: str | None, played: str | None) -> tuple[Path, Path] | None:
    """The run's file and the one in play, if both references name one function in a file."""
    (old, function), (new, other) = (split_reference(one) or ("", "") for one in (stored, played))
    if function == other and old.endswith(".py") and new.endswith(".py"):
        return folder.path / old, Path(new)
    return None


def _is_same_text(one: Path, other: Path) -> bool:
    return one.is_file() and one.read_bytes().splitlines() == other.read_bytes().splitlines()
