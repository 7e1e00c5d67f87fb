"""A trained player outside Sparring: dicts of observations in, dicts of actions out."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from sparring.engine.contract import Bot
from sparring.games.adapters.spaces import spaces_of
from sparring.players.base import MixturePlayer, Player, blank_memory
from sparring.players.inspector import Inspector
from sparring.players.policy import Decision, NetworkPlayer
from sparring.spec.errors import UserError, unknown
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

_ONLY = np.zeros(1, int)


class LoadedPlayer:
    """Plays any of a game's agents, as a PettingZoo environment presents them."""

    def __init__(
        self,
        spec: GameSpec,
        players: Mapping[int, Player],
        seed: int | None,
        name: str = "",
        greedy: bool | None = None,
    ) -> None:
        """`name` and `greedy` say where it came from, so that a match can seat it compiled."""
        self.name, self.greedy = name, greedy
        self.sides = {spec.side_names[s]: [a.name for a in spec.sides[s].agents] for s in players}
        """The names of the agents that it can play, by side."""
        self._index = {a.name: i for i, a in enumerate(spec.agents) if spec.side_of[i] in players}
        self._players = players
        self._world = _OneWorld(spec)
        self._spaces = [spaces_of(spec, index) for index in range(len(spec.agents))]
        self._memory = {s: blank_memory(spec, s, 1, p.memory_size) for s, p in players.items()}
        self._rng = np.random.default_rng(seed)
        self._inspectors: dict[NetworkPlayer, Inspector] = {}

    def reset(self) -> None:
        """Clears the memory. Call it when an episode starts."""
        for memory in self._memory.values():
            memory[:] = 0
        for inspector in self._inspectors.values():
            inspector.reset()

    def act(
        self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """An action for each agent in `observations`. There is no exploration noise."""
        world, asked = self._world, self._read(observations, infos)
        for side in sorted({world.spec.side_of[i] for i in asked.values()}):
            player, memory = self._playing(side)
            if isinstance(player, NetworkPlayer) and player.memory_size:
                decision = player.decide(world, side, _ONLY, memory, self._rng)
                self._inspector(player).follow(world, side, decision)
            else:
                player.act(world, side, _ONLY, memory, self._rng)
        return {name: self._spaces[i].action_from(world.actions[0, i]) for name, i in asked.items()}

    def probabilities(
        self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """For each agent, the policy's probability of each choice. No memory moves.

        An agent with several heads gets a dict by head, and a continuous head is a dict of its
        `mean` and `std`. A head that follows the first is that after the first's likeliest choice.
        """
        asked, found = self._read(observations, infos), dict[int, Any]()
        for side, inspector, decision in self._looks(asked):
            found |= inspector.probabilities(self._world.spec, side, decision)
        return {name: found[index] for name, index in asked.items()}

    def values(
        self,
        observations: Mapping[str, Any],
        infos: Mapping[str, Any] | None = None,
        state: Any = None,
    ) -> dict[str, float]:
        """For each agent, the discounted return that it expects, in the rewards that it trained on.

        A critic that sees the game's `state` needs it, and one that sees all agents needs their
        observations. No memory moves.
        """
        asked, found = self._read(observations, infos), dict[int, Any]()
        for side, inspector, decision in self._looks(asked):
            found |= inspector.values(self._world, side, decision, state)
        return {name: found[index] for name, index in asked.items()}

    def _looks(self, asked: Mapping[str, int]) -> list[tuple[int, Inspector, Decision]]:
        """What each side would do, with the likeliest actions written into the world."""
        looks = []
        for side in sorted({self._world.spec.side_of[i] for i in asked.values()}):
            (player, memory), rng = self._playing(side), deepcopy(self._rng)
            assert isinstance(player, NetworkPlayer)
            greedy = NetworkPlayer(player.policy, greedy=True)
            decision = greedy.decide(self._world, side, _ONLY, memory.copy(), rng)
            looks.append((side, self._inspector(player), decision))
        return looks

    def _playing(self, side: int) -> tuple[Player, np.ndarray]:
        """With its memory. Of a mixture, it is the member that is drawn for this episode."""
        player, memory = self._players[side], self._memory[side]
        if isinstance(player, MixturePlayer):
            number = int(player.drawn(_ONLY, memory, self._rng)[0])
            player, memory = player.members[number - 1], memory[:, :, 1:]
        return player, memory

    def _inspector(self, player: NetworkPlayer) -> Inspector:
        if player not in self._inspectors:
            self._inspectors[player] = Inspector(player)
        return self._inspectors[player]

    def _read(
        self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None
    ) -> dict[str, int]:
        """Into the world. Returns the index of each agent that is asked."""
        world, spec = self._world, self._world.spec
        if not isinstance(observations, Mapping):
            raise UserError("act takes a dict from agent names to their observations.")
        asked = {}
        world.acts[:], world.observations[:] = False, 0
        for name, observation in observations.items():
            if str(name) not in self._index:
                raise unknown(str(name), "an agent of this player", self._index)
            asked[name] = i = self._index[str(name)]
            seen, mask = self._spaces[i].rows_from(observation, (infos or {}).get(name) or {})
            if layout_of(spec).stuck(mask):
                raise UserError(f"The mask of {name} leaves no legal action.")
            world.observations[0, i, : len(seen)], world.masks[0, i] = seen, mask
            world.acts[0, i] = True
        return asked


class _OneWorld:
    """The arrays of a batch of one, filled in by hand."""

    def __init__(self, spec: GameSpec) -> None:
        layout, agents = layout_of(spec), len(spec.agents)
        self.spec, self.size = spec, 1
        self.own_states = np.zeros((1, len(spec.sides), spec.state_width), np.float32)
        self.observations = np.zeros((1, agents, spec.observation_width), np.float32)
        self.masks = layout.full_mask[None].copy()
        self.acts = np.zeros((1, agents), bool)
        self.actions = np.zeros((1, agents, layout.action_width), np.float32)

    def run_bot(self, bot: Bot, side: int, rows: np.ndarray) -> None:
        raise UserError("A bot reads the world itself, so it only plays inside Sparring.")
