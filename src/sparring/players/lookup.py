"""Finds the player that a name stands for: a script, the user's code, or a run's snapshots."""

import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from sparring.engine.contract import Game
from sparring.engine.faults import own_code
from sparring.players.base import BotPlayer, MixturePlayer, Player, RandomPlayer
from sparring.players.policy import NetworkPlayer
from sparring.players.search.moves import require_searchable
from sparring.players.search.player import SearchPlayer
from sparring.players.snapshot import load_policy, load_whole_policy, snapshot_sides, snapshot_spec
from sparring.spec.errors import UserError, suggestion, unknown
from sparring.spec.game import GameSpec
from sparring.store.files import read_json
from sparring.store.folder import KEPT_NAME, RunFolder, split_step
from sparring.store.importer import Importer, split_reference, with_file
from sparring.store.notices import notify
from sparring.store.objects import object_label
from sparring.store.record import require_last_snapshot

RANDOM = "random"
BOT = "bot:"
SHIPPED = "shipped:"
MOST_SIMULATIONS = 1_000_000
_SEARCH = re.compile(r"(?:(?P<run>.+)\+)?search:(?P<count>[^/\\]*)")
_SHIPPED_RUNS = Path(__file__).parent / "shipped"


def is_python(name: str) -> bool:
    """Whether it names the user's own code."""
    is_code = split_reference(name) is not None and not is_search(name)
    return is_code and not RunFolder(name).exists()


def is_search(name: str) -> bool:
    """Whether it is search:N or DIR+search:N."""
    return _SEARCH.fullmatch(name) is not None


def split_search(name: str) -> tuple[str, str]:
    """DIR+search:N as DIR and the rest. Any other name is all the first part."""
    run = found["run"] if (found := _SEARCH.fullmatch(name)) else None
    return (run, name.removeprefix(run)) if run else (name, "")


def is_slow(name: str) -> bool:
    """Whether one of its moves may take as long as thousands of steps."""
    return is_python(name) or is_search(name)


def is_script(name: str) -> bool:
    """Whether it is anything but a run's networks on their own."""
    return name == RANDOM or name.startswith(BOT) or is_slow(name)


def scripts(game: Game, side: int) -> list[str]:
    """The names of the scripted players that can take a side."""
    return [RANDOM, *(BOT + name for name in game.bots_for(side))]


def sides_for(name: str, game: Game) -> list[int]:
    """The sides that the named player can take."""
    sides = range(len(game.spec.sides))
    if is_python(name):
        return list(game.guests.get(name) or game.sides_of(_python_object(name)))
    if is_search(name) or not is_script(name):
        return list(sides)
    fitting = [side for side in sides if name in scripts(game, side)]
    if not fitting:
        raise unknown(name, f"a player of {game.name}", all_scripts(game))
    return fitting


def find_player(name: str, game: Game, side: int) -> Player:
    if is_python(name):
        return _python_player(name, game, side)
    if found := _SEARCH.fullmatch(name):
        return _search_player(found["run"], found["count"], game)
    if side not in sides_for(name, game):
        sides = game.spec.side_names
        raise UserError(
            f"{name} cannot play the side {sides[side]}, which takes "
            f"{', '.join(scripts(game, side))} or a run. The sides are {', '.join(sides)}."
        )
    if name == RANDOM:
        return RandomPlayer()
    if is_script(name):
        return BotPlayer(game.bots_for(side)[name.removeprefix(BOT)])
    searches = ["search:N"] * game.perfect_information
    return trained_player(name, game.spec, side, others=[*all_scripts(game), *searches])


def _search_player(run: str | None, count: str, game: Game) -> Player:
    simulations = int(digits) if (digits := count.replace("_", "")[:12]).isdecimal() else 0
    if not 1 <= simulations <= MOST_SIMULATIONS:
        raise UserError(
            f"search:{count} needs a number of simulations from 1 to {MOST_SIMULATIONS:,}, "
            "as in search:1000."
        )
    require_searchable(game)
    if run is None:
        return SearchPlayer(game, simulations)
    folder, which = run_of(run)
    policies = {
        side: load_whole_policy(folder.snapshot(one_step_of(folder, which, side)), game.spec, side)
        for side in trained_sides(folder)[1]
    }
    return SearchPlayer(game, simulations, policies)


def _python_object(name: str) -> Any:
    with own_code(f"while loading the player {name}"):
        return Importer().load(name)


def _python_player(name: str, game: Game, side: int) -> Player:
    """What `sparring.load` gave needs no Python at each step."""
    from sparring.players.loaded import LoadedPlayer  # These two import Gymnasium.
    from sparring.players.python import PythonPlayer

    label, given = object_label(name) or Path(name).name, _python_object(name)
    if side not in game.sides_of(given):
        raise UserError(
            f"The player {label} does not have {game.spec.side_names[side]} in `sides`."
        )
    if isinstance(given, LoadedPlayer):
        return trained_player(given.name, game.spec, side, given.greedy)
    return PythonPlayer(label, given, game.spec)


def located(name: str, home: Path) -> str:
    """The name by which any command finds a player that the settings in `home` name."""
    if is_python(name):
        return with_file(name, RunFolder(home).kept_file)
    if not (kept := KEPT_NAME.fullmatch(split_search(name)[0])):
        return name
    if not RunFolder(place := home / kept["folder"]).exists():
        raise UserError(
            f"{place} is missing. It is a run's copy of a player from another run, and lies beside "
            "that run's config.toml. Restore it, or name another player in a new run."
        )
    return os.fspath(home / name)


def run_of(name: str, others: list[str] | None = None) -> tuple[RunFolder, str]:
    """The run that a player's name points to, and what follows the @."""
    if name.startswith(SHIPPED):
        known = {SHIPPED + run.path.name: run for run in RunFolder.under(_SHIPPED_RUNS)}
        if name not in known:
            raise unknown(name, "a player that comes with Sparring", known)
        return known[name], "last"
    path, which = split_step(name)
    if not RunFolder(path).exists():
        choices = [*(others or []), *RunFolder(path).neighbours()]
        if name.endswith(".py"):
            raise UserError(f"Name the player in {name}, as in {name}:MyPlayer.")
        raise UserError(f"{name} is not a player or a run folder.{suggestion(path, choices)}")
    return RunFolder(path), which


def trained_sides(folder: RunFolder) -> tuple[GameSpec, list[int]]:
    """The game that a run was trained on, and the sides that its snapshots can take."""
    last = folder.snapshot(_steps_of(folder)[-1])
    spec = snapshot_spec(last)
    return spec, [*range(len(spec.sides))] if spec.symmetric else snapshot_sides(last, spec)


def trained_player(
    name: str,
    spec: GameSpec,
    side: int,
    greedy: bool | None = None,
    others: list[str] | None = None,
) -> Player:
    """It plays as the judge chose, unless `greedy` says how."""
    folder, which = run_of(name, others)
    mixture = mixture_of(folder, which, side)
    steps = greedy_steps(folder, which, side) if greedy is None else mixture if greedy else ()
    return mixture_player(folder, mixture, spec, side, steps, temperature_of(folder))


def mixture_player(
    folder: RunFolder,
    mixture: dict[int, float],
    spec: GameSpec,
    side: int,
    greedy: Container[int],
    temperature: float,
) -> Player:
    """A run's snapshots at some steps, each with its probability. Some steps play `greedy`."""
    members = [
        NetworkPlayer(load_policy(path, spec, side).cool(temperature), step in greedy, path)
        for step, path in zip(mixture, map(folder.snapshot, mixture), strict=True)
    ]
    return members[0] if len(members) == 1 else MixturePlayer(members, list(mixture.values()))


def temperature_of(folder: RunFolder) -> float:
    """At which the judge had the run's players sample."""
    return folder.read_verdict()["temperature"] if folder.verdict.exists() else 1.0


def greedy_steps(folder: RunFolder, which: str, side: int) -> list[int]:
    """Those snapshots of DIR@WHICH that the judge played greedily."""
    if not folder.verdict.exists():
        return []
    entry, steps = _of_side(folder.read_verdict(), side)[1], mixture_of(folder, which, side)
    greedy = {one["name"] for one in entry["players"] if one["greedy"]}
    if which in ("", "best", "psro"):
        name = "@psro" if which == "psro" else entry["best"]["name"]
        return list(steps) if name in greedy else []
    return [step for step in steps if f"@{step}" in greedy]


def mixture_of(folder: RunFolder, which: str, side: int) -> dict[int, float]:
    """The steps of the snapshots that DIR@WHICH stands for, each with its probability."""
    steps = _steps_of(folder)
    if which == "last":
        require_last_snapshot(folder)
        return {steps[-1]: 1.0}
    if which.isdecimal():
        if int(which) not in steps:
            nearest = min(steps, key=lambda step: abs(step - int(which)))
            raise UserError(f"{folder.path} has no snapshot at {which}. The nearest is {nearest}.")
        return {int(which): 1.0}
    if which == "psro":
        if not folder.mixture.exists():
            raise UserError(f"{folder.path} has no PSRO mixture. Only the league psro writes one.")
        return _by_step(_of_side(read_json(folder.mixture), side)[1])
    if which not in ("", "best", "nash"):
        raise unknown(
            f"@{which}", "a snapshot", ["@last", "@best", "@nash", "@psro", f"@{steps[-1]}"]
        )
    if not folder.verdict.exists():
        raise UserError(
            f"{folder.path} has not been judged, so it has no best snapshot yet. "
            f"Run `sparring judge {folder.path}`, or name {folder.path}@last."
        )
    name, entry = _of_side(folder.read_verdict(), side)
    if entry["best"] is None:
        raise UserError(f"This run did not train the side {name}.")
    if entry[which or "best"] is None:
        raise UserError(f"{folder.path} has no Nash mixture, which takes two sides and winners.")
    return _by_step(entry[which or "best"])


def one_step_of(folder: RunFolder, which: str, side: int) -> int:
    """For what needs one network. Of a mixture, it is the likeliest snapshot."""
    shares = mixture_of(folder, which, side)
    step = max(shares, key=lambda step: (shares[step], step))
    if len(shares) > 1:
        name = f"{folder.path}@{which or 'best'}"
        notify(f"{name} is a mixture. Its likeliest snapshot, @{step}, stands in for it.")
    return step


def _of_side(stored: dict[str, Any], side: int) -> tuple[str, dict[str, Any]]:
    """A side's name and entry in a stored file, which has one if one policy plays all sides."""
    return list(stored["sides"].items())[min(side, len(stored["sides"]) - 1)]


def _by_step(player: dict[str, Any]) -> dict[int, float]:
    return {int(step): weight for step, weight in player["snapshots"].items()}


def _steps_of(folder: RunFolder) -> list[int]:
    if not (steps := folder.snapshot_steps()):
        raise UserError(f"{folder.path} has no snapshot yet.")
    return steps


def all_scripts(game: Game) -> list[str]:
    return [RANDOM, *dict.fromkeys(BOT + bot.name for bot in game.bots)]
