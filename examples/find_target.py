"""Two agents must both reach a target, which they see only in an image of 84 by 84 pixels."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

CELLS, PIXELS, STEPS = 12, 7, 40
MOVES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])


class FindTarget(ParallelEnv):
    """The target is red. An agent sees itself green and the other blue, and stays once it is there.

    Each arrival pays both agents a half, so a game that is won pays 1.
    """

    def __init__(self):
        self.metadata, self.possible_agents = {}, ["first", "second"]

    def observation_space(self, agent):
        return Box(0, 255, (CELLS * PIXELS, CELLS * PIXELS, 3), np.uint8)

    def action_space(self, agent):
        return Discrete(len(MOVES))

    def reset(self, seed=None, options=None):
        cells = np.random.default_rng(seed).choice(CELLS**2, 3, replace=False)
        self.target, *self.places = np.transpose(np.divmod(cells, CELLS))
        self.agents, self.steps = list(self.possible_agents), 0
        return self.pictures(), {agent: {} for agent in self.agents}

    def step(self, actions):
        agents, before = self.agents, self.arrived()
        for me, agent in enumerate(agents):
            if not before[me]:
                self.places[me] = (self.places[me] + MOVES[actions[agent]]).clip(0, CELLS - 1)
        self.steps += 1
        reward, is_won = (sum(self.arrived()) - sum(before)) / 2, all(self.arrived())
        is_cut = self.steps == STEPS and not is_won
        self.agents = [] if is_won or is_cut else agents
        told = [dict.fromkeys(agents, value) for value in (reward, is_won, is_cut)]
        return self.pictures(), *told, {agent: {} for agent in agents}

    def arrived(self):
        return [bool((place == self.target).all()) for place in self.places]

    def pictures(self):
        made = {}
        for me, agent in enumerate(self.possible_agents):
            made[agent] = picture = np.zeros((CELLS * PIXELS, CELLS * PIXELS, 3), np.uint8)
            for colour, place in enumerate((self.target, self.places[me], self.places[1 - me])):
                row, column = place * PIXELS
                picture[row : row + PIXELS, column : column + PIXELS, colour] = 255
        return made
