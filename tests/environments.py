"""Tiny PettingZoo and Gymnasium environments, each with one habit that trips libraries up."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

ONE = spaces.Box(-1, 1, (1,))


class Tiny(ParallelEnv):
    """Every agent is shown a cue, 0 or 1, which is new at each step. It refuses a stray action."""

    metadata = {"name": "tiny"}  # noqa: RUF012
    possible_agents, length, ends = ["solo"], 1, True

    def observation_space(self, agent):
        return ONE

    def action_space(self, agent):
        return spaces.Discrete(2)

    def see(self, agent):
        return np.array([self.cue], np.float32)

    def info(self, agent):
        return {}

    def reward(self, agent, actions):
        return float(actions[agent] == self.cue)

    def present(self):
        return list(self.possible_agents)

    def reset(self, seed=None, options=None):
        self.rng, self.steps = np.random.default_rng(seed), 0
        self.cue, self.agents = self.rng.integers(2), self.present()
        return {a: self.see(a) for a in self.agents}, {a: self.info(a) for a in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        for agent, action in actions.items():
            assert action in self.action_space(agent), (agent, action)
        rewards = {agent: self.reward(agent, actions) for agent in self.agents}
        self.steps, self.cue = self.steps + 1, self.rng.integers(2)
        over, here = self.steps >= self.length, self.present()
        told = list(dict.fromkeys(self.agents + here))
        self.agents = [] if over else here
        return (
            {a: self.see(a) for a in told},
            {a: rewards.get(a, 0.0) for a in told},
            {a: a not in here or (over and self.ends) for a in told},
            dict.fromkeys(told, over and not self.ends),
            {a: self.info(a) for a in told},
        )


class Steady(Tiny):
    """1 at every step. It shows the step's number if `counts`, in an array that it reuses."""

    def __init__(self, ends: bool = False, counts: bool = False):
        self.ends, self.length, self.counts = ends, 1 if ends else 4, counts
        self.array = np.zeros(1, np.float32)

    def see(self, agent):
        self.array[0] = self.steps * self.counts
        return self.array

    def reward(self, agent, actions):
        return 1.0


class Unequal(Tiny):
    """Two who differ in every way earn together. A loner earns what they do not."""

    possible_agents = ["small", "loner", "large"]  # noqa: RUF012

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (2, 3)) if agent == "large" else spaces.Discrete(2, start=5)

    def action_space(self, agent):
        return spaces.Discrete(4, start=-2) if agent == "large" else spaces.Discrete(2)

    def see(self, agent):
        return np.full((2, 3), self.cue, np.float32) if agent == "large" else 5 + self.cue

    def reward(self, agent, actions):
        right = (actions["small"] == self.cue) / 2 + (actions["large"] == -1 - self.cue) / 2
        lead = right - (actions["loner"] == self.cue) / 2
        return -lead if agent == "loner" else lead


class Bounded(Tiny):
    """The best action is a corner of an uneven box: which one, the cue says."""

    def action_space(self, agent):
        return spaces.Box(np.float32([0, -3]), np.float32([1, 5]))

    def reward(self, agent, actions):
        return float((actions[agent] / [1, 8]).sum() * (2 * self.cue - 1))


class ComingAndGoing(Tiny):
    """Of four steps, `early` plays the first two, `late` the last two, and `never` none."""

    possible_agents, length = ["early", "never", "late"], 4

    def present(self):
        return ["early"] if self.steps < 2 else ["late"]


class Needle(Tiny):
    """Of 1,400 actions two are legal, and the cue names the better."""

    LEGAL = (17, 1399)

    def __init__(self, where: str = "observation", empty: bool = False):
        self.where, self.empty = where, empty

    def action_space(self, agent):
        return spaces.Discrete(1400)

    def observation_space(self, agent):
        own = spaces.Dict(observation=ONE, action_mask=spaces.MultiBinary(1400))
        return own if self.where == "observation" else ONE

    def mask(self):
        mask = np.zeros(1400, np.int8)
        mask[list(self.LEGAL)] = not self.empty
        return mask

    def see(self, agent):
        seen = super().see(agent)
        return (
            {"observation": seen, "action_mask": self.mask()}
            if self.where == "observation"
            else seen
        )

    def info(self, agent):
        return {"action_mask": self.mask()} if self.where == "info" else {}

    def reward(self, agent, actions):
        assert actions[agent] in self.LEGAL
        return float(actions[agent] == self.LEGAL[self.cue])


class Nested(Tiny):
    """Every kind of space, and a point for each part of the action that is right."""

    SEEN = spaces.Dict(
        flags=spaces.MultiBinary(2),
        pair=spaces.Tuple(
            [spaces.MultiDiscrete([2, 3], start=[1, 1]), spaces.Box(0, 255, (2, 1), np.uint8)]
        ),
    )
    ACTION = spaces.Dict(
        free=spaces.Box(-np.inf, np.inf, ()),
        pair=spaces.Tuple(
            [spaces.MultiDiscrete([[2], [3]], start=[[1], [4]]), spaces.MultiBinary(2)]
        ),
        whole=spaces.Box(np.array([0, 7]), np.array([3, 7]), dtype=np.int64),
    )

    def observation_space(self, agent):
        return self.SEEN

    def action_space(self, agent):
        return self.ACTION

    def see(self, agent):
        return {
            "flags": np.int8([0, 1]),
            "pair": (np.array([1 + self.cue, 3]), np.uint8([[9], [200]])),
        }

    def reward(self, agent, actions):
        (choices, flags), action = actions[agent]["pair"], actions[agent]
        rights = (choices[1, 0] == 4 + self.cue, flags[0] == self.cue, action["whole"][0] == 3)
        return (sum(rights) + (action["free"] < 0)) / 4


class Team(Tiny):
    possible_agents = [0, 1, 2]  # noqa: RUF012

    def reward(self, agent, actions):
        return 1.0


class Pair(Tiny):
    """Names that mislead, and rewards that move as `relation` says."""

    def __init__(self, relation: str = "rivals"):
        self.relation, self.length = relation, 3
        self.possible_agents = (
            ["speaker", "listener"] if relation == "friends" else ["player_1", "player_2"]
        )

    def reward(self, agent, actions):
        one, other = (float(action == self.cue) for action in actions.values())
        if self.relation == "friends":
            return one + other
        lead = (one - other) * (1 if agent == "player_1" else -1)
        return lead if self.relation == "rivals" else 5 + lead


class Faulty(Tiny):
    """Goes wrong at an episode's third step, once the file `trigger` exists, if one is named."""

    def __init__(self, fault: str = "", trigger: str = "", pause: float = 0.0):
        self.fault, self.trigger, self.pause, self.length = fault, trigger, pause, 4

    def goes(self, fault):
        return self.fault == fault and self.steps == 3 and os.path.exists(self.trigger or ".")  # noqa: PTH110

    def observation_space(self, agent):
        return spaces.Dict(speed=ONE, place=spaces.Box(-1, 1, (2,)))

    def see(self, agent):
        print("A game may talk.", end="\r") if self.pause else None
        time.sleep(self.pause)
        if self.goes("raises"):
            raise RuntimeError("the simulator is gone")
        place = np.zeros(3 if self.goes("shape") else 2) + (np.nan if self.goes("nan") else 0)
        return {"speed": super().see(agent), "place": place}

    def reward(self, agent, actions):
        return np.inf if self.goes("reward") else super().reward(agent, actions)


class Duel(AECEnv):
    """The first picks a door. The second wins by picking the same, but door 0 is safe.

    Whoever waits has a mask that is all false.
    """

    metadata, possible_agents = {"name": "duel"}, ["player_1", "player_2"]

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Discrete(4), action_mask=spaces.MultiBinary(3))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        return {
            "observation": self.door,
            "action_mask": np.int8([agent == self.agent_selection] * 3),
        }

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.door = list(self.possible_agents), "player_1", 3
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "12")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "12")
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.agent_selection == "player_1":
            self.door, self.agent_selection = action, "player_2"
            return
        caught = int(action == self.door != 0)
        self.rewards = {"player_1": -caught, "player_2": caught}
        self.terminations = dict.fromkeys(self.agents, True)


class Lever(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.cue, {}

    def step(self, action):
        return 0, float(action == self.cue), True, False, {}


class Lamp(Lever):
    """Its picture grows redder for three steps."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, broken: bool = False):
        self.broken = broken

    def reset(self, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        assert self.render_mode is None
        self.steps += 1
        return 0, 0.0, self.steps == 3, False, {}

    def render(self):
        if self.broken:
            raise OSError("no screen")
        assert self.render_mode == "rgb_array"
        return np.full((32, 32, 3), (60 * self.steps, 0, 0), np.uint8)


class Screen(Lamp):
    """Only a copy that is made for rendering has a screen."""

    def __init__(self, render_mode=None):
        self.render_mode, self.broken = render_mode, render_mode is None

    def step(self, action):
        self.steps += 1
        return 0, float(self.broken), self.steps == 3, False, {}


class LateMask(Needle):
    """No mask at the start, where every action is legal."""

    def __init__(self):
        self.where, self.empty, self.length = "info", False, 3

    def info(self, agent):
        return super().info(agent) if self.steps else {}

    def reward(self, agent, actions):
        return super().reward(agent, actions) if self.steps else 0.0


class WinnerTakesOne(Tiny):
    possible_agents, length = ["a", "b"], 20

    def reward(self, agent, actions):
        return float(self.steps == 19 and (actions["a"] == self.cue) == (agent == "a"))


def sized(**options):
    env = Steady()
    env.length = options.get("length", 4)
    return env


def always_the_same(env=Tiny()):  # noqa: B008
    return env


class Talker(Tiny):
    def observation_space(self, agent):
        return spaces.Text(5)
