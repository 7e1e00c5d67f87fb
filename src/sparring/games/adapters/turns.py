"""PettingZoo's turn-based environments: what a move paid, and turns that stand for one step."""

import math
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from sparring.spec.errors import GameError

Rewards = dict[Any, float]


class RewardError(ValueError):
    """A reward is not one number."""


def numbers(rewards: Mapping[Any, Any]) -> Rewards:
    paid = {}
    for agent, reward in rewards.items():
        try:
            paid[agent] = float(
                reward if isinstance(reward, int | float) else np.asarray(reward).item()
            )
        except (TypeError, ValueError):
            raise RewardError(f"{agent}'s reward is {reward!r}.") from None
    return paid


class Ledger:
    """Makes the moves of one episode, and says what each paid.

    An environment should tell each reward twice: in `rewards`, and added up in `last()`. Many keep
    only one of the two right. `rewards` counts until `last()` shows it to be empty or stale.
    """

    def __init__(self, env: AECEnv) -> None:
        self._env, self._goes_by_last = env, False
        self._told: Rewards = {}
        self._owed: Rewards = {}
        self.has_own_last = any(type(one).last is not AECEnv.last for one in (env, env.unwrapped))
        """Then an agent's reward is known only when its turn comes, or its end."""

    def move(self, action: Any) -> Rewards:
        env, mover = self._env, self._env.agent_selection
        env.step(action)
        if self.has_own_last:
            return self._due()
        told, before = numbers(env.rewards), self._owed
        owed = numbers(getattr(env, "_cumulative_rewards", {}))
        grown = {a: total - (a != mover) * before.get(a, 0.0) for a, total in owed.items()}
        is_stale = told == self._told and any(told.values()) and any(before.values())
        self._goes_by_last |= is_stale and not any(grown.values())
        self._goes_by_last |= not all(
            _explains(told.get(a, 0.0), before.get(a, 0.0), total) for a, total in owed.items()
        )
        self._told, self._owed = told, owed
        return grown if self._goes_by_last else told

    def retire(self) -> Rewards:
        """The step that removes an agent whose episode is over."""
        self._env.step(None)
        return self._due() if self.has_own_last else {}

    def _due(self) -> Rewards:
        env = self._env
        asked = env if type(env).last is not AECEnv.last else env.unwrapped
        return numbers({env.agent_selection: asked.last()[1]}) if env.agents else {}


def _explains(reward: float, before: float, total: float) -> bool:
    """A total may have grown by the reward, have started again from it, or not be kept."""
    noise = 1e-6 * max(abs(before), abs(reward))
    return total in (0, reward) or math.isclose(total, before + reward, abs_tol=noise)


class TurnsAtOnce(ParallelEnv):
    """An environment that changes only after everyone's turn, as a parallel one.

    PettingZoo's own wrapper reads only `rewards`, and does not copy an observation before it asks
    for the next.
    """

    def __init__(self, env: AECEnv) -> None:
        self.env, self.metadata = env, env.metadata
        self.possible_agents = getattr(env, "possible_agents", [])
        self.render_mode = getattr(env, "render_mode", None)
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.render, self.state, self.close = env.render, env.state, env.close

    @property
    def unwrapped(self) -> AECEnv:
        return self.env.unwrapped

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self.env.reset(seed=seed, options=options)
        self._ledger, self.agents = Ledger(self.env), list(self.env.agents)
        return self._observations(), dict(self.env.infos)

    def step(self, actions: Mapping[Any, Any]) -> tuple[dict, ...]:
        env, paid = self.env, Counter[Any]()
        for agent in self.agents:
            if agent != env.agent_selection or self._is_done(agent):
                raise GameError(
                    f"The metadata says is_parallelizable, but {agent} did not get its turn. Take "
                    "that out, unless agents move in a fixed order and end only after a round."
                )
            paid.update(self._ledger.move(actions[agent]))
        ended, cut, infos = dict(env.terminations), dict(env.truncations), dict(env.infos)
        observations = self._observations()
        while env.agents and self._is_done(env.agent_selection):
            paid.update(self._ledger.retire())
        self.agents = list(env.agents)
        return observations, dict.fromkeys(observations, 0.0) | paid, ended, cut, infos

    def _is_done(self, agent: Any) -> bool:
        return bool(self.env.terminations[agent] or self.env.truncations[agent])

    def _observations(self) -> dict[Any, Any]:
        return {agent: deepcopy(self.env.observe(agent)) for agent in self.env.agents}
