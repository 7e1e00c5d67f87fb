"""Environments in which a careless judge picks the wrong player. Observations are one choice."""

from typing import ClassVar

import gymnasium
import numpy as np
from environments import Lever, Tiny
from gymnasium import spaces
from pettingzoo import AECEnv


class Wager(Tiny):
    """The gambler wins 1 nine times in ten, or 9 three times in ten. Otherwise it loses 1."""

    possible_agents: ClassVar = ["gambler", "house"]

    def reward(self, agent, actions):
        if agent == "gambler":
            chance, prize = ((0.9, 1), (0.3, 9))[actions[agent]]
            self.won = prize if self.rng.random() < chance else -1
        return self.won if agent == "gambler" else -self.won


class Vandals(Tiny):
    """Two rivals, one with a name that would retitle a terminal."""

    possible_agents: ClassVar = ["a\x1b]0;x\x07\x9b", "b"]

    def reward(self, agent, actions):
        return 2 * actions[agent] - sum(actions.values())


class Kuhn(AECEnv):
    """Kuhn poker. A player sees 4 * its card + the place of the bets so far in BETS."""

    BETS, metadata = ("", "0", "1", "01"), {"name": "kuhn"}
    possible_agents: ClassVar = ["opener", "dealer"]

    def observation_space(self, agent):
        return spaces.Discrete(12)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        place = self.BETS.index(self.bets) if self.bets in self.BETS else 0
        return 4 * self.cards[self.possible_agents.index(agent)] + place

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.bets = list(self.possible_agents), "opener", ""
        self.cards = np.random.default_rng(seed).permutation(3)
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "12")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "12")
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        self.bets += str(int(action))
        self.agent_selection = self.agents[len(self.bets) % 2]
        if self.bets not in self.BETS:
            showdown = (1 if self.cards[0] > self.cards[1] else -1) * (1 + ("11" in self.bets))
            won = {"10": 1, "010": -1}.get(self.bets, showdown)
            self.rewards = {"opener": won, "dealer": -won}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        return None


class Dial(Lever):
    """It costs the distance of the action from a quarter, or from minus a quarter."""

    action_space = spaces.Box(-1, 1, (1,))

    def step(self, action):
        return 0, -abs(float(action[0]) - (self.cue - 0.5) / 2), True, False, {}


class Treadmill(gymnasium.Env):
    """It never ends. It counts the steps of all its copies."""

    observation_space, action_space, steps = spaces.Discrete(1), spaces.Discrete(2), 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        Treadmill.steps += 1
        return 0, float(action), False, False, {}


class Door(Treadmill):
    """Each step costs 1, until the second action ends it."""

    def step(self, action):
        super().step(action)
        return 0, -1.0, bool(action), False, {}


class Sprint(Tiny):
    """For 150 steps, the second action gains 1 from the other."""

    possible_agents: ClassVar = ["hare", "hound"]
    length = 150

    def reward(self, agent, actions):
        return 2 * actions[agent] - sum(actions.values())
