"""One world of a Sparring game as a PettingZoo environment, with the game's own reward."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.games.adapters.spaces import AgentSpaces
from sparring.spec.errors import UserError


class _OneWorld:
    """What the parallel and the turn-based environment have in common."""

    def __init__(self, game: Game, *, interpreted: bool = False) -> None:
        spec = game.spec
        self.metadata = {"name": game.name, "render_modes": []}
        self.render_mode = None
        seeds = world_seeds(1, np.random.SeedSequence().entropy)  # type: ignore[arg-type]
        self.batch = game.batch(seeds, interpreted=interpreted)
        self.possible_agents = [agent.name for agent in spec.agents]
        self.agents: list[str] = []
        self._index = {name: i for i, name in enumerate(self.possible_agents)}
        self._spaces = {name: AgentSpaces(spec, i) for name, i in self._index.items()}
        self.observation_spaces = {name: s.observation for name, s in self._spaces.items()}
        self.action_spaces = {name: s.action for name, s in self._spaces.items()}
        self.state_space = spaces.Box(-np.inf, np.inf, (spec.state_size(0),), np.float32)
        weights = game.defaults.get("reward", {})
        self._weights = np.array([weights.get(term.name, term.weight) for term in spec.terms])

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def state(self, side: str | None = None) -> np.ndarray:
        """The global state from a side's view, or from the first side's."""
        return self.batch.states(self.batch.spec.side_index(side) if side else 0)[0].copy()

    def observe(self, agent: str) -> Any:
        i = self._index[agent]
        return self._spaces[agent].observation_from(
            self.batch.observations[0, i], self.batch.masks[0, i]
        )

    def render(self) -> None:
        """There are no render modes: a run's report draws the game."""

    def close(self) -> None:
        """Nothing is held open."""

    def _start(self, seed: int | None) -> None:
        if seed is None:
            self.batch.over[:] = True
            self.batch.restart()
        else:
            self.batch.reseed(world_seeds(1, seed))
        self.agents = self._present()

    def _present(self) -> list[str]:
        here = self.batch.alive[0] & ~self.batch.timed_out[0]
        return [name for name, i in self._index.items() if here[i]]

    def _acting(self) -> list[str]:
        return [name for name in self.agents if self.batch.acts[0, self._index[name]]]

    def _choose(self, agent: str, action: Any) -> None:
        i, batch = self._index[agent], self.batch
        row = self._spaces[agent].row_from(action)
        if head := batch.layout.illegal_head(i, row, batch.masks[0, i]):
            raise UserError(
                f"At step {batch.steps[0]}, {action!r} is not a legal {head} for {agent}."
            )
        batch.actions[0, i] = row

    def _play(self) -> tuple[dict[str, float], dict[str, bool], dict[str, bool]]:
        """Steps, and returns rewards, terminations and truncations. Late joiners are included."""
        batch = self.batch
        batch.step()
        names = {name: self._index[name] for name in (*self.agents, *self._present())}
        earned = batch.terms[0] @ self._weights
        ended = ~batch.alive[0] | batch.terminated[0]
        cut = (batch.timed_out[0] | batch.truncated[0]) & ~ended
        return (
            {name: float(earned[i]) for name, i in names.items()},
            {name: bool(ended[i]) for name, i in names.items()},
            {name: bool(cut[i]) for name, i in names.items()},
        )


class SimultaneousEnv(_OneWorld, ParallelEnv):
    """A game in which the agents act at once."""

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self._start(seed)
        return {name: self.observe(name) for name in self.agents}, {n: {} for n in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            raise UserError("The episode is over, or has not begun. Call reset first.")
        for name in self._acting():
            if name not in actions:
                raise UserError(f"{name} must act at step {self.batch.steps[0]}.")
            self._choose(name, actions[name])
        rewards, ended, cut = self._play()
        self.agents = [name for name in rewards if not (ended[name] or cut[name])]
        observations = {name: self.observe(name) for name in rewards}
        return observations, rewards, ended, cut, {name: {} for name in rewards}


class TurnBasedEnv(_OneWorld, AECEnv):
    """A game in which the agents take turns."""

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._start(seed)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict] = {name: {} for name in self.agents}
        self._waiting = self._acting()
        self._pass_the_turn()

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._choose(agent, action)
        self._waiting.remove(agent)
        self._cumulative_rewards[agent] = 0.0
        self._clear_rewards()
        self._pass_the_turn()

    def _pass_the_turn(self) -> None:
        while not self._waiting and not self.batch.over[0]:
            rewards, self.terminations, self.truncations = self._play()
            self.agents = list(rewards)
            for name, reward in rewards.items():
                self.rewards[name] = self.rewards.get(name, 0.0) + reward
                self._cumulative_rewards[name] = self._cumulative_rewards.get(name, 0.0) + reward
                self.infos.setdefault(name, {})
            self._waiting = [] if self.batch.over[0] else self._acting()
        self.agent_selection = (self._waiting or self.agents)[0]
        self._deads_step_first()


def to_pettingzoo(game: Game, *, interpreted: bool = False) -> SimultaneousEnv | TurnBasedEnv:
    return (TurnBasedEnv if game.turn_based else SimultaneousEnv)(game, interpreted=interpreted)
