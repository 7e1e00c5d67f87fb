"""The players `search:N` and `DIR+search:N`."""

from collections.abc import Mapping

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Game
from sparring.players.base import Worlds
from sparring.players.policy import Policy
from sparring.players.search.searcher import Guide, Searcher, require_guiding

NOISE = 0.5
"""Enough to vary its games, among moves that look equally good."""


class SearchPlayer:
    """It plays any side."""

    memory_size = 0

    def __init__(
        self, game: Game, simulations: int, policies: Mapping[int, Policy] | None = None
    ) -> None:
        """`policies` are by side, with their extras."""
        guides = {side: _guide(policy) for side, policy in (policies or {}).items()}
        self._search = Searcher(game, simulations, guides, NOISE)

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        assert isinstance(worlds, Batch)
        found, own = self._search(worlds, rows, rng.integers(2**63, size=len(rows))), worlds.spec
        worlds.actions[rows, own.members(side)] = found.actions[:, own.members(side)]


def _guide(policy: Policy) -> Guide:
    """A critic that is a network of its own is left out, and playouts take its place."""
    require_guiding(policy)
    critic, members = policy.extras.get("critic"), slice(0, policy.size)
    if not (critic and policy.policy_spec.value_output):
        return Guide(policy, members)
    return Guide(policy, members, critic["value_mean"], critic["value_scale"])
