"""Finds the player that a name stands for: random, bot:NAME, shipped:NAME, DIR or DIR@WHICH."""

from pathlib import Path
from typing import Any

from sparring.core.errors import UserError, suggestion, unknown
from sparring.core.spec import GameSpec
from sparring.games.contract import Game
from sparring.players.base import BotPlayer, MixturePlayer, Player, RandomPlayer
from sparring.players.policy import NetworkPlayer
from sparring.players.snapshot import load_policy, snapshot_sides, snapshot_spec
from sparring.runs.files import read_json
from sparring.runs.folder import RunFolder, split_step
from sparring.runs.record import require_last_snapshot

RANDOM = "random"
BOT = "bot:"
SHIPPED = "shipped:"
_SHIPPED_RUNS = Path(__file__).parent / "shipped"


def is_script(name: str) -> bool:
    return name == RANDOM or name.startswith(BOT)


def scripts(game: Game, side: int) -> list[str]:
    """The names of the scripted players that can take a side."""
    return [RANDOM, *(BOT + name for name in game.bots_for(side))]


def sides_for(name: str, game: Game) -> list[int]:
    """The sides that the named player can take."""
    sides = range(len(game.spec.sides))
    if not is_script(name):
        return list(sides)
    fitting = [side for side in sides if name in scripts(game, side)]
    if not fitting:
        raise unknown(name, f"a player of {game.name}", _all_scripts(game))
    return fitting


def find_player(name: str, game: Game, side: int) -> Player:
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
    return trained_player(name, game.spec, side, others=_all_scripts(game))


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
        raise UserError(f"{name} is not a player or a run folder.{suggestion(path, choices)}")
    return RunFolder(path), which


def trained_sides(folder: RunFolder) -> tuple[GameSpec, list[int]]:
    """The game that a run was trained on, and the sides that its snapshots can take."""
    last = folder.snapshot(_steps_of(folder)[-1])
    spec = snapshot_spec(last)
    return spec, [0, 1] if spec.symmetric else snapshot_sides(last, spec)


def trained_player(
    name: str, spec: GameSpec, side: int, greedy: bool = False, others: list[str] | None = None
) -> Player:
    folder, which = run_of(name, others)
    return mixture_player(folder, mixture_of(folder, which, side), spec, side, greedy)


def mixture_player(
    folder: RunFolder, mixture: dict[int, float], spec: GameSpec, side: int, greedy: bool = False
) -> Player:
    """A run's snapshots at some steps, each with its probability."""
    paths = map(folder.snapshot, mixture)
    members = [NetworkPlayer(load_policy(path, spec, side), greedy, path) for path in paths]
    return members[0] if len(members) == 1 else MixturePlayer(members, list(mixture.values()))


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
            raise UserError(f"{folder.path} has no PSRO mixture: its league was not psro.")
        return _of_side(read_json(folder.mixture), side)
    if which not in ("", "best", "nash"):
        raise unknown(
            f"@{which}", "a snapshot", ["@last", "@best", "@nash", "@psro", f"@{steps[-1]}"]
        )
    if not folder.verdict.exists():
        raise UserError(
            f"{folder.path} has not been judged, so it has no best snapshot yet. "
            f"Run `sparring judge {folder.path}`, or name {folder.path}@last."
        )
    return _of_side(read_json(folder.verdict), side, which or "best")


def _of_side(stored: dict[str, Any], side: int, key: str = "") -> dict[int, float]:
    """A side's mixture in a stored file, which has one entry if one policy plays both sides."""
    name, entry = list(stored["sides"].items())[min(side, len(stored["sides"]) - 1)]
    chosen = entry[key] if key else entry
    if chosen is None:
        raise UserError(f"This run did not train the side {name}.")
    return {int(step): weight for step, weight in chosen["snapshots"].items()}


def _steps_of(folder: RunFolder) -> list[int]:
    if not (steps := folder.snapshot_steps()):
        raise UserError(f"{folder.path} has no snapshot yet.")
    return steps


def _all_scripts(game: Game) -> list[str]:
    return [RANDOM, *(BOT + bot.name for bot in game.bots)]
