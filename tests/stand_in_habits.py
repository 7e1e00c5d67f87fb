"""Environments that pay, observe, mask or draw their luck in an awkward way."""

import numpy as np
from environments import Tiny
from gymnasium import spaces

PRIZES = {
    "win": ((1, 0), (0, 0)),
    "league": ((3, 0), (1, 1)),
    "shares": ((7, 3), (5, 5)),
    "hunt": ((1, 0), (2, 2)),
}
"""For the winner and the loser, and for a draw."""


class Highest(Tiny):
    """The team that names the higher number wins. With `rare`, only the highest against 0 does."""

    def __init__(self, prizes: str = "win", size: int = 1, rare: bool = False, cost: float = 0.0):
        self.possible_agents = [f"{team}_{i}" for i in range(size) for team in ("red", "blue")]
        self.prizes, self.margin, self.cost = PRIZES[prizes], 3 if rare else 1, cost

    def action_space(self, agent):
        return spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        started = super().reset(seed)
        self.length = self.rng.integers(1, 4) if self.cost else 1
        return started

    def reward(self, agent, actions):
        lead = (actions["red_0"] - actions["blue_0"]) * (1 if "red" in agent else -1)
        prize = self.prizes[int(abs(lead) < self.margin)][int(lead < 0)]
        return prize * (self.steps == self.length - 1) - self.cost


class Commons(Tiny):
    """Grazing earns 2 and costs each of the others `harm`."""

    def __init__(self, herds: int = 2, harm: float = 3.0):
        self.possible_agents, self.harm = [f"herd_{i}" for i in range(herds)], harm

    def reward(self, agent, actions):
        return 2 * actions[agent] - self.harm * (sum(actions.values()) - actions[agent])


class Leagues(Tiny):
    """Three teams of two, which each earn what they are above the mean."""

    possible_agents = list("abcdef")  # noqa: RUF012

    def reward(self, agent, actions):
        totals = np.reshape(list(actions.values()), (3, 2)).sum(1)
        return totals["abcdef".index(agent) // 2] - totals.mean()


class Shifts(Tiny):
    """One works at a time, for its own pay: in order, or whoever is drawn."""

    possible_agents = ["day", "night"]  # noqa: RUF012

    def __init__(self, drawn: bool = False, length: int = 6):
        self.drawn, self.length = drawn, length

    def reward(self, agent, actions):
        working = self.possible_agents[self.cue if self.drawn else self.steps % 2]
        return float(agent == working and actions[agent] == self.cue)
