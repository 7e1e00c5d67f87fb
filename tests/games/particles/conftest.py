import numpy as np
import pytest

from sparring.engine.batch import Batch, world_seeds
from sparring.games import load_game


@pytest.fixture
def play():
    """Plays one episode in each world, with a bot's name for each side, or None to stand still."""

    def play(name, *bots, games, interpreted=False, **options):
        game = load_game(name, **options)
        batch = Batch(game, world_seeds(games, 0), interpreted=interpreted)
        while not batch.over.all():
            for side, bot in enumerate(bots):
                if bot is not None:
                    batch.run_bot(game.bots_for(side)[bot], side, np.flatnonzero(~batch.over))
            batch.step()
        return batch

    return play


@pytest.fixture
def staged():
    """One uncompiled world with its agents at rest on `places`, to take a step from."""

    def staged(name, places, **options):
        batch = Batch(load_game(name, **options), world_seeds(1, 0), interpreted=True)
        world = batch.worlds[0]
        for body, place in zip(world.agents, places, strict=True):
            body.x, body.y = place
        return batch, world

    return staged


@pytest.fixture
def earned():
    """What each agent earned of a term in the last step of a staged world."""

    def earned(batch, term):
        names = [each.name for each in batch.spec.terms]
        return batch.terms[0, :, names.index(term)].tolist()

    return earned
