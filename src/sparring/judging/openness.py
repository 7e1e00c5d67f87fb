"""Whether a game hides nothing, so that a player has no use for being hard to predict."""

from functools import lru_cache

import numpy as np

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game

PAIRS, STEPS = 64, 500
TEMPERATURE = 0.3
"""At which a policy samples there. That still varies its games, and spares it most blunders."""


def hides_nothing(game: Game) -> bool:
    """Of a compiled game in which several sides take turns, and no two of them move at once.

    Unless it says so, random play must show it: the game has no chance, and the same view always
    stands for the same world.
    """
    return not game.obstacle and game.turn_based and len(game.spec.sides) > 1 and _seems_so(game)


@lru_cache(maxsize=8)
def _seems_so(game: Game) -> bool:
    """Each world has a twin that differs in its last move alone, so a hidden move shows at once."""
    batch, rng = game.batch(world_seeds(2 * PAIRS, 0)), np.random.default_rng(0)
    side_of, behind = np.array(game.spec.side_of), dict[tuple[int, int], int]()

    def contents(row: int) -> int:
        return hash(b"".join(batch.worlds[name][row].tobytes() for name in game.world))

    has_chance = len({*map(contents, range(batch.size))}) > 1
    for _ in range(STEPS):
        rows, agents = (x.tolist() for x in np.nonzero(batch.acts & ~batch.over[:, None]))
        if len({*zip(rows, side_of[agents], strict=True)}) > len({*rows}):
            return False
        for row, agent in () if game.perfect_information else zip(rows, agents, strict=True):
            view = agent, hash(batch.observations[row, agent].tobytes())
            if has_chance or behind.setdefault(view, world := contents(row)) != world:
                return False
        if batch.over.all():
            break
        for array in (batch.words, batch.masks, batch.over):
            array[PAIRS:] = array[:PAIRS]
        dice = batch.worlds["rng"].copy()
        batch.actions[...] = batch.layout.random_actions(slice(None), batch.masks, rng)
        batch.step()
        has_chance |= bool((batch.worlds["rng"] != dice).any())
    return True
