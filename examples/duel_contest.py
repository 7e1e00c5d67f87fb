"""A contestant's own features, network and mask rule. duel_contest.toml names them."""

import torch
from torch import nn

from sparring.games.duel.actions import BUILDING
from sparring.players.recurrent import Lstm


def features(view):
    """All that the game shows but the springs, and three things worked out from it."""
    hero, enemy, minions = view.hero, view.enemy_hero, view.enemy_minions
    kept = {name: view[name] for name in view if "spring" not in name}
    return {
        "health_lead": (hero.health - enemy.health) * enemy.present,
        "in_enemy_reach": (enemy.distance < enemy.reach) & (enemy.present > 0),
        "last_hit_ready": (minions.blow >= 1) & (minions.in_reach > 0),
        **kept,
    }


class Network(nn.Module):
    """Two layers over the whole view, and an LSTM beside them."""

    def __init__(self, shape, width=128, kept=32):
        super().__init__()
        layers = [nn.Linear(shape.inputs, width), nn.GELU(), nn.Linear(width, width), nn.GELU()]
        self.trunk = nn.Sequential(*layers)
        self.lstm = Lstm(width, kept)
        self.memory_size = self.lstm.memory_size
        self.output = nn.Linear(width + kept, shape.outputs)

    def forward(self, view, memory):
        x = self.trunk(view.flat())
        return self.output(torch.cat([x, self.lstm(x, memory)], dim=1))


def spare_the_tower(view, choice):
    """Do not aim at the tower while it aims at you."""
    return {"target": (view.enemy_tower.aims_at_hero > 0) & (choice.target == BUILDING)}
