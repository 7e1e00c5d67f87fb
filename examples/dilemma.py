"""The iterated prisoner's dilemma as a PettingZoo environment, and a player in plain Python."""

from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv

COOPERATE, DEFECT, NOTHING_YET = range(3)
PAYOFFS = [[3.0, 0.0], [5.0, 1.0]]  # By one's own move, and then the other's.


class Dilemma(ParallelEnv):
    """Each prisoner sees the other's last move, and does not know when the game will stop."""

    def __init__(self, rounds: int = 20):
        self.metadata, self.possible_agents, self.rounds = {}, ["alice", "bob"], rounds

    def observation_space(self, agent):
        return Discrete(3)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.played = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, NOTHING_YET), {agent: {} for agent in self.agents}

    def step(self, actions):
        seen = {"alice": actions["bob"], "bob": actions["alice"]}
        rewards = {agent: PAYOFFS[actions[agent]][seen[agent]] for agent in seen}
        self.played += 1
        is_over = self.played == self.rounds
        self.agents = [] if is_over else self.agents
        never, now = dict.fromkeys(seen, False), dict.fromkeys(seen, is_over)
        return seen, rewards, never, now, {agent: {} for agent in seen}


class TitForTat:
    def act(self, observations, infos):
        return {me: DEFECT if last == DEFECT else COOPERATE for me, last in observations.items()}
