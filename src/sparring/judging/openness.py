"""Whether a game hides nothing, so that a player has no use for being hard to predict."""

from functools import lru_cache

import numpy as np

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game

GAMES, STEPS = 512, 64
TEMPERATURE = 0.3
"""At which a policy samples there. That still varies its games, and spares it most blunders."""


@lru_cache(maxsize=8)
def hides_nothing(game: Game) -> bool:
    """Of a game of turns against others: it says so, or random play shows it.

    That is where players often meet a view twice, and the world behind it is always the same.
    """
    if game.obstacle or not game.turn_based or len(game.spec.sides) < 2:
        return False
    if game.perfect_information:
        return True
    batch, rng = game.batch(world_seeds(GAMES, 0)), np.random.default_rng(0)
    behind, repeats = dict[tuple[int, int], int](), 0
    for _ in range(min(game.max_steps, STEPS)):
        for row, agent in np.argwhere(batch.acts & ~batch.over[:, None]).tolist():
            view = agent, hash(batch.observations[row, agent].tobytes())
            world = hash(b"".join(batch.worlds[name][row].tobytes() for name in game.world))
            repeats += view in behind
            if behind.setdefault(view, world) != world:
                return False
        batch.actions[...] = batch.layout.random_actions(slice(None), batch.masks, rng)
        batch.step()
    return repeats >= GAMES
