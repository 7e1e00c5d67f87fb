"""The player interface, and the players that need no network of their own."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from sparring.engine.contract import Bot
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of


class Worlds(Protocol):
    """What a player reads and writes. Arrays are [world, agent, ...], as in a `Batch`."""

    spec: GameSpec
    observations: np.ndarray
    masks: np.ndarray
    acts: np.ndarray
    actions: np.ndarray

    def run_bot(self, bot: Bot, side: int, rows: np.ndarray) -> None: ...


class Player(Protocol):
    """Chooses the actions of one side. It holds no state: the caller keeps its memory."""

    memory_size: int

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Writes `worlds.actions` for one side in the worlds `rows`.

        `memory` is [world, agent of the side, at least memory_size], and zero as an episode starts.
        """


def blank_memory(spec: GameSpec, side: int, worlds: int, size: int) -> np.ndarray:
    return np.zeros((worlds, len(spec.sides[side].agents), size), np.float32)


class RandomPlayer:
    """Uniform over the legal choices, and within the bounds."""

    memory_size = 0

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        layout, members = layout_of(worlds.spec), worlds.spec.members(side)
        worlds.actions[rows, members] = layout.random_actions(
            members, worlds.masks[rows, members], rng
        )


class BotPlayer:
    """A game's own script. What it remembers, it keeps in the world."""

    memory_size = 0

    def __init__(self, bot: Bot) -> None:
        self.bot = bot

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        worlds.run_bot(self.bot, side, rows)


class MixturePlayer:
    """Draws one of its members for each episode."""

    def __init__(self, members: Sequence[Player], weights: Sequence[float]) -> None:
        self.members = list(members)
        self.weights = np.array(weights) / np.sum(weights)
        self.memory_size = 1 + max(member.memory_size for member in members)

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        drawn = self.drawn(rows, memory, rng)
        for number in np.unique(drawn):
            own = rows[drawn == number]
            self.members[int(number) - 1].act(worlds, side, own, memory[:, :, 1:], rng)

    def drawn(self, rows: np.ndarray, memory: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The index of each world's member plus one, so that a memory of zero means "not yet"."""
        fresh = rows[memory[rows, 0, 0] == 0]
        memory[fresh, 0, 0] = 1 + rng.choice(len(self.members), len(fresh), p=self.weights)
        return memory[rows, 0, 0]


class PlayerBySide:
    """Takes any side for which it has a player."""

    def __init__(self, players: Mapping[int, Player]) -> None:
        self.players = dict(players)
        self.memory_size = max(player.memory_size for player in players.values())

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.players[side].act(worlds, side, rows, memory, rng)


def runs_python(player: Player) -> bool:
    """Whether it calls the user's code for each decision."""
    members = player.players.values() if isinstance(player, PlayerBySide) else [player]
    return any(getattr(member, "is_python", False) for member in members)
