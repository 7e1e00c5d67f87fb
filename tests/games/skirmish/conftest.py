from functools import cache

import numpy as np
import pytest

from sparring.engine.batch import Batch, world_seeds
from sparring.games.registry import load_game
from sparring.games.skirmish.units import KINDS, STOP


class Battle:
    """One uncompiled world with no chance in it, whose units stand where a test puts them."""

    def __init__(self, blue, red, places, **options):
        game = load_game("skirmish", blue=blue, red=red, spread=0, wobble=0, **options)
        self.batch = Batch(game, world_seeds(1, 0), interpreted=True)
        self.world = self.batch.worlds[0]
        self.units = self.world.units
        self.units["x"], self.units["y"] = np.transpose(places)
        self.earned = np.zeros((len(places), len(game.terms)))

    def play(self, *orders, steps=1):
        """Units without an order stand still."""
        self.batch.actions[0, :, 0] = [*orders, *[STOP] * (len(self.units) - len(orders))]
        for _ in range(steps):
            if not self.batch.over[0]:
                self.batch.step()
                self.earned += self.batch.terms[0]
        return self

    def lost(self, index):
        """Shield and health."""
        unit = self.units[index]
        return KINDS[unit.kind].shield - unit.shield, KINDS[unit.kind].health - unit.health


@pytest.fixture(scope="session")
def battle():
    return Battle


@pytest.fixture(scope="session")
def skirmish():
    return cache(lambda name, **options: load_game(f"skirmish_{name}", **options))
