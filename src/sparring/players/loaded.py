"""A trained player outside Sparring: dicts of observations in, dicts of actions out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.engine.contract import Bot
from sparring.games.adapters.spaces import spaces_of
from sparring.players.base import Player, blank_memory
from sparring.spec.errors import UserError, unknown
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of


class LoadedPlayer:
    """Plays any of a game's agents, as a PettingZoo environment presents them."""

    def __init__(self, spec: GameSpec, players: Mapping[int, Player], seed: int | None) -> None:
        self.sides = {spec.side_names[s]: [a.name for a in spec.sides[s].agents] for s in players}
        """The names of the agents that it can play, by side."""
        self._index = {a.name: i for i, a in enumerate(spec.agents) if spec.side_of[i] in players}
        self._players = players
        self._world = _OneWorld(spec)
        self._spaces = [spaces_of(spec, index) for index in range(len(spec.agents))]
        self._memory = {s: blank_memory(spec, s, 1, p.memory_size) for s, p in players.items()}
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        """Clears the memory. Call it when an episode starts."""
        for memory in self._memory.values():
            memory[:] = 0

    def act(
        self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """An action for each agent in `observations`. There is no exploration noise."""
        world, spec = self._world, self._world.spec
        if not isinstance(observations, Mapping):
            raise UserError("act takes a dict from agent names to their observations.")
        asked = {}
        world.acts[:] = False
        for name, observation in observations.items():
            if str(name) not in self._index:
                raise unknown(str(name), "an agent of this player", self._index)
            asked[name] = i = self._index[str(name)]
            seen, mask = self._spaces[i].rows_from(observation, (infos or {}).get(name) or {})
            if layout_of(spec).stuck(mask):
                raise UserError(f"The mask of {name} leaves no legal action.")
            world.observations[0, i, : len(seen)], world.masks[0, i] = seen, mask
            world.acts[0, i] = True
        for side in sorted({spec.side_of[i] for i in asked.values()}):
            self._players[side].act(world, side, np.zeros(1, int), self._memory[side], self._rng)
        return {name: self._spaces[i].action_from(world.actions[0, i]) for name, i in asked.items()}


class _OneWorld:
    """The arrays of a batch of one, filled in by hand."""

    def __init__(self, spec: GameSpec) -> None:
        layout, agents = layout_of(spec), len(spec.agents)
        self.spec = spec
        self.observations = np.zeros((1, agents, spec.observation_width), np.float32)
        self.masks = layout.full_mask[None].copy()
        self.acts = np.zeros((1, agents), bool)
        self.actions = np.zeros((1, agents, layout.action_width), np.float32)

    def run_bot(self, bot: Bot, side: int, rows: np.ndarray) -> None:
        raise UserError("A bot reads the world itself, so it only plays inside Sparring.")
