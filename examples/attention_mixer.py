"""A mixer of your own: a weighted sum of the agents' values, whose weights the state sets.

sparring train skirmish_3m --set learner.mixer=examples/attention_mixer.py:Attention
"""

from torch import nn


class Attention(nn.Module):
    def __init__(self, agents, state_size):
        super().__init__()
        self.scores = nn.Sequential(nn.Linear(state_size, 32), nn.ReLU(), nn.Linear(32, agents + 1))

    def forward(self, values, states):
        """From [sample, agent] and [sample, number] to [sample].

        No weight is negative, so an agent's own best action is also the side's.
        """
        scores = self.scores(states)
        weights = scores[:, 1:].softmax(1) * values.shape[1]
        return (weights * values).sum(1) + scores[:, 0]
