"""Environments that pay, observe, mask or draw their luck in an awkward way."""

import random

import gymnasium
import numpy as np
import torch
from environments import Tiny
from gymnasium import spaces
from pettingzoo import AECEnv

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


class Relay(AECEnv):
    """Three take two turns each. Repeating one's own cue earns 1, and the last move 5 for all.

    All are shown their cue in one array. `books` says how well the rewards are kept. With
    `retires`, the second leaves after its first turn, and only the selected one has a legal move.
    """

    possible_agents = ["ann", "bob", "cid"]  # noqa: RUF012
    SEEN = spaces.Dict(observation=spaces.Box(0, 1, (2,)), action_mask=spaces.MultiBinary(2))

    def __init__(self, books: str = "right", at_once: bool = False, retires: bool = False):
        self.books, self.retires, self.array = books, retires, np.zeros(2, np.float32)
        self.metadata, self.render_mode = {"is_parallelizable": at_once}, None

    def observation_space(self, agent):
        return self.SEEN

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        self.array[:] = np.eye(2)[self.cues[agent]]
        may_move = agent == self.agent_selection or not self.retires
        return {"observation": self.array, "action_mask": np.int8([may_move] * 2)}

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "ann"
        self.turns = ["bob", "cid", "ann", *["bob"] * (not self.retires), "cid"]
        self.cues = dict(
            zip(self.agents, np.random.default_rng(seed).integers(2, size=3), strict=True)
        )
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "12")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "12")
        self.infos, self.purse = {a: {} for a in self.agents}, dict.fromkeys(self.agents, 0)

    def step(self, action):
        me = self.agent_selection
        if self.terminations[me]:
            return self._was_dead_step(action)
        paid = {a: 5 * (not self.turns) + (a == me and action == self.cues[a]) for a in self.agents}
        if self.books != "never cleared":
            self._cumulative_rewards[me] = self.purse[me] = 0
        for agent, reward in paid.items():
            self.purse[agent] += reward
            self._cumulative_rewards[agent] += reward * (self.books not in ("rewards", "purse"))
        if self.books not in ("last", "purse") and (any(paid.values()) or self.books != "stale"):
            self.rewards = paid
        self.terminations = {a: not self.turns or (self.retires and a == me == "bob") for a in paid}
        self.agent_selection = self.turns.pop(0) if self.turns else "ann"
        return self._deads_step_first()


class OwnLast(Relay):
    def last(self, observe=True):
        observation, _, *rest = super().last(observe)
        return observation, self.purse[self.agent_selection], *rest


def relay(books: str = "right", at_once: bool = False, retires: bool = False):
    return (OwnLast if books == "purse" else Relay)(books, at_once, retires)


class Panel(gymnasium.Env):
    """Its masks are those of `action_space.sample`. It pays for each free part that is not 0."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Dict(
        flags=spaces.MultiBinary([2, 2]),
        free=spaces.Discrete(2),
        rest=spaces.Tuple([spaces.Box(0, 1), spaces.MultiDiscrete([3, 2]), spaces.MultiBinary(1)]),
    )
    MASK = {  # noqa: RUF012
        "flags": np.int8([[1, 0], [2, 0]]),
        "free": None,
        "rest": (None, (np.int8([0, 0, 1]), np.int8([0, 0])), None),
    }

    def reset(self, seed=None, options=None):
        self.mask = None
        return 0, {"action_mask": None}

    def step(self, action):
        if self.mask is None:
            self.mask = self.MASK
            return 0, 0.0, False, False, {"action_mask": self.mask}
        allowed, (_, dials, lamp) = self.action_space.sample(self.mask), action["rest"]
        assert (action["flags"] == allowed["flags"])[self.mask["flags"] != 2].all()
        assert (dials == allowed["rest"][1]).all()
        return 0, action["flags"][1, 0] + action["free"] + lamp[0], True, False, {}


MODULE_RNG = np.random.default_rng()


class Lottery(gymnasium.Env):
    """Pays one uniform number at its second step, drawn from anywhere but its seed."""

    observation_space, action_space = spaces.Discrete(1), spaces.Box(0, 1, ())

    def __init__(self, source: str):
        self.source, self.made_with = source, np.random.random()
        self.own = {"legacy": np.random.RandomState(4), "nested": [np.random.default_rng(4)]}
        self.late, hidden = None, np.random.default_rng(4)
        self.draws = {
            "np.random": np.random.random,
            "reseeds np.random": np.random.random,
            "random": random.random,
            "torch": lambda: torch.rand(()).item(),
            "legacy": lambda: self.own["legacy"].random(),
            "nested": lambda: self.own["nested"][0].random(),
            "first seed only": lambda: self.late.random(),
            "np_random": lambda: self.np_random.random(),
            "space": lambda: self.action_space.sample(),
            "module": lambda: MODULE_RNG.random(),
            "construction": lambda: self.made_with,
            "hidden": lambda: hidden.random(),
            "system": random.SystemRandom().random,
        }

    def reset(self, seed=None, options=None):
        self.steps, self.late = 0, self.late or random.Random(seed)
        if self.source == "reseeds np.random":
            np.random.seed(seed)
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, self.draws[self.source]() * (self.steps == 2), self.steps == 2, False, {}


class Gauge(Tiny):
    """The cue is the second of three numbers, at any offset and scale. The others mean nothing."""

    def __init__(self, offset: float = 0.0, scale: float = 1.0):
        self.offset, self.scale = offset, scale

    def observation_space(self, agent):
        return spaces.Box(-np.inf, np.inf, (3,), np.float64)

    def see(self, agent):
        return np.array([self.rng.random(), self.offset + self.scale * self.cue, 0.3])


def since_noon(view):
    return {"is_late": view["observation"][:, 1] > 1.7e9 + 0.5}


class Raffle(gymnasium.Env):
    """Every copy pays the same list of prizes, one at the end of each long episode."""

    observation_space = action_space = spaces.Discrete(1)

    def __init__(self):
        self.prizes = np.random.default_rng(4).random(1000).tolist()

    def reset(self, seed=None, options=None):
        self.left = 130
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, 0.0 if self.left else self.prizes.pop(), not self.left, False, {}
