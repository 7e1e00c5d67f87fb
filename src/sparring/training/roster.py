"""The frozen players of a run in training, by the names that its league uses."""

from collections.abc import Iterable
from functools import lru_cache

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
        self._game = game
        self._places = {"": folder.snapshots, "exploiter": folder.exploiters}
        self.find = lru_cache(PLAYERS_IN_MEMORY)(self._find)

    def save(self, kind: str, step: int, policies: Iterable[Policy]) -> str:
        save_snapshot(self._places[kind] / str(step), policies)
        return f"{kind}@{step}"

    def _find(self, name: str, side: int) -> Player:
        kind, at, step = name.rpartition("@")
        if at and kind in self._places:
            return NetworkPlayer(load_policy(self._places[kind] / step, self._game.spec, side))
        return find_player(name, self._game, side)
