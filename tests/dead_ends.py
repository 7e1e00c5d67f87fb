"""Outside games in which training gains nothing."""

import numpy as np
from environments import Tiny


class Unpaid(Tiny):
    def reward(self, agent, actions):
        return 0.0


class Salaried(Tiny):
    def reward(self, agent, actions):
        return 1.0


class Blind(Tiny):
    """The cue is never shown."""

    def see(self, agent):
        return np.zeros(1, np.float32)


class Pennies(Blind):
    possible_agents = ["one", "two"]  # noqa: RUF012

    def reward(self, agent, actions):
        return 1.0 if (actions["one"] == actions["two"]) == (agent == "one") else -1.0
