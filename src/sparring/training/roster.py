"""The frozen players of a run in training, by the names that its league uses."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from sparring.games.contract import Game
from sparring.players.base import Player
from sparring.players.lookup import find_player
from sparring.players.policy import NetworkPlayer, Policy
from sparring.players.snapshot import load_policy, save_snapshot
from sparring.runs.folder import RunFolder

PLAYERS_IN_MEMORY = 512


class Roster:
    """`@STEP` is a snapshot and `exploiter@STEP` an exploiter. Other names are the user's."""

    def __init__(self, game: Game, folder: RunFolder) -> None:
        self._game, self._folder = game, folder
        self.find = lru_cache(PLAYERS_IN_MEMORY)(self._find)

    def save(self, kind: str, step: int, policies: Iterable[Policy]) -> str:
        save_snapshot(_places(self._folder)[kind] / str(step), policies)
        return f"{kind}@{step}"

    def _find(self, name: str, side: int) -> Player:
        if place := place_of(self._folder, name):
            return NetworkPlayer(load_policy(place, self._game.spec, side))
        return find_player(name, self._game, side)


def place_of(folder: RunFolder, name: str) -> Path | None:
    """Where a player lies, if it is one of the run's own."""
    kind, at, step = name.rpartition("@")
    return _places(folder)[kind] / step if at and kind in _places(folder) else None


def _places(folder: RunFolder) -> dict[str, Path]:
    return {"": folder.snapshots, "exploiter": folder.exploiters}
