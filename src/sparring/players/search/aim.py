"""What a game is played for, as random games show it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.engine.places import places_of, score_of
from sparring.engine.stakes import PRECISION, Stakes

GAMES, STEPS = 512, 2000


class Aim(NamedTuple):
    is_winning: bool
    """Players are ranked by outcome, and not by payoff."""
    cancels: bool
    """There are two sides, and one's payoff is minus the other's."""


@lru_cache(maxsize=8)
def aim_of(game: Game) -> Aim:
    batch, rng = game.batch(world_seeds(GAMES, 0)), np.random.default_rng(0)
    for _ in range(min(game.max_steps, STEPS)):
        if not batch.over.all():
            batch.actions[...] = batch.layout.random_actions(slice(None), batch.masks, rng)
            batch.step()
    payoffs, stakes = batch.payoffs, Stakes(game.spec)
    if (sides := payoffs.shape[1]) == 1:
        return Aim(is_winning=False, cancels=False)
    scores = score_of(places_of(batch.winner, batch.standings), 0)
    stakes.add(scores, np.c_[payoffs[:, 0], payoffs[:, 1:].mean(1)])
    cancels = sides == 2 and abs(payoffs.sum(1)).max() <= PRECISION * abs(payoffs).max()
    return Aim(stakes.best_by == "outcome", bool(cancels))
