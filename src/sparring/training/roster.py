"""The frozen players of a run in training, by the names that its league uses."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from sparring.engine.contract import Game
from sparring.players.base import Player
from sparring.players.lookup import find_player, located
from sparring.players.policy import NetworkPlayer, Policy
from sparring.players.snapshot import load_policy, save_snapshot
from sparring.store.folder import KEPT_NAME, RunFolder

PLAYERS_IN_MEMORY = 512


class Roster:
    """`@STEP` is a snapshot and `exploiter@STEP` an exploiter. Other names are the user's."""

    def __init__(self, game: Game, folder: RunFolder) -> None:
        self._game, self._folder = game, folder
        self.find = lru_cache(PLAYERS_IN_MEMORY)(self._find)

    def save(self, kind: str, step: int, policies: Iterable[Policy]) -> str:
        name = f"{kind}@{step}"
        place = self._folder.frozen(name)
        assert place is not None
        save_snapshot(place, policies)
        return name

    def _find(self, name: str, side: int) -> Player:
        if place := self._folder.frozen(name):
            return NetworkPlayer(load_policy(place, self._game.spec, side))
        return find_player(located(name, self._folder.path), self._game, side)


def place_of(folder: RunFolder, name: str) -> Path | None:
    """Where a player lies, if that is inside the run."""
    kept = KEPT_NAME.fullmatch(name)
    return folder.path / kept["folder"] if kept else folder.frozen(name)
