"""How closely a copy of a player, such as one with quantised weights, plays like the original."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sparring.engine.contract import Game
from sparring.engine.stakes import Stakes
from sparring.judging.intervals import mean_interval
from sparring.judging.plan import fitted_games
from sparring.players.base import MixturePlayer, Player, PlayerBySide, Worlds
from sparring.players.export.files import Mixture
from sparring.players.lookup import find_player, scripts
from sparring.players.policy import NetworkPlayer, Policy
from sparring.rollout.match import Arena
from sparring.spec.layout import layout_of

FIDELITY_KEY, MOST_GAMES = 300, 2000
TOLERANCE = 0.01
"""A number differs if it is off by more than this share of its range."""


class Fidelity(NamedTuple):
    decisions: int
    differing: float
    """The share of them at which the likeliest action is another."""
    measure: str
    games: int
    cost: float
    """What the copy gets less than the original, against the original."""
    cost_interval: Sequence[float] | None


def fidelity(game: Game, original: Mapping[int, Mixture], copy: Mapping[int, Mixture]) -> Fidelity:
    arena, stakes, sides = Arena(game), Stakes(game.spec), range(len(game.spec.sides))
    games = fitted_games(game.cost.quick_steps / 4 / len(original), game.max_steps, MOST_GAMES)
    others = {s: find_player(scripts(game, s)[-1], game, s) for s in sides if s not in original}
    usual, changed = (
        PlayerBySide(others | {side: _player(mixture) for side, mixture in own.items()})
        for own in (original, copy)
    )
    shadows = {s: _Shadow(_likeliest(original[s]), _likeliest(copy[s])) for s in original}
    arena.match([PlayerBySide(others | shadows)] * len(sides), games, 0, FIDELITY_KEY)
    decisions, differing = np.sum([shadow.counts for shadow in shadows.values()], axis=0)

    # As another object than the field, the original takes its turns just as the copy does.
    before, after = (
        arena.versus(player, usual, [*original], games, 0, FIDELITY_KEY)
        for player in (PlayerBySide(usual.players), changed)
    )
    stakes.add(before.scores, before.payoffs)
    lost = before.scores - after.scores
    if stakes.measure == "payoff":
        lost = before.payoffs[:, 0] - after.payoffs[:, 0]
    share, cost = differing / max(decisions, 1), float(lost.mean())
    return Fidelity(int(decisions), share, stakes.measure, games, cost, mean_interval(lost))


def _player(mixture: Mixture) -> Player:
    members = [NetworkPlayer(member.policy, member.greedy) for member in mixture]
    return MixturePlayer(members, [member.share for member in mixture])


def _likeliest(mixture: Mixture) -> Policy:
    return max(mixture, key=lambda member: member.share).policy


class _Shadow:
    """Plays the original, and counts where the copy would have chosen otherwise."""

    def __init__(self, original: Policy, copy: Policy) -> None:
        self._original, self._copy, self.counts = original, copy, np.zeros(2)
        self.memory_size = 2 * original.memory_size

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        own, layout, seed = worlds.spec.members(side), layout_of(worlds.spec), rng.integers(2**63)
        chosen, half = [], self._original.memory_size
        for policy, kept in ((self._copy, memory[:, :, half:]), (self._original, memory.copy())):
            NetworkPlayer(policy, True).act(worlds, side, rows, kept, np.random.default_rng(seed))
            chosen.append(worlds.actions[rows, own])
        NetworkPlayer(self._original).act(worlds, side, rows, memory, np.random.default_rng(seed))
        echo = self._original.last_action
        memory[rows, :, half + echo.start : half + echo.stop] = memory[rows, :, echo]
        allowed = (
            TOLERANCE * (layout.high - layout.low)[own] * self._copy.heads.is_number[..., 0].numpy()
        )
        acts = worlds.acts[rows, own]
        self.counts += acts.sum(), ((abs(chosen[0] - chosen[1]) > allowed).any(2) & acts).sum()
