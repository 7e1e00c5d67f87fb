"""How much time a step takes, and what that makes of the value after it."""

from typing import Any

import numpy as np

from sparring.spec.game import GameSpec


def durations(spec: GameSpec, present: np.ndarray, due: np.ndarray) -> np.ndarray:
    """[..., agent]: the time that a step takes, in rounds. All of a side's agents share it.

    After the step, some agents are `present`, and some are `due` to act or have just timed out.
    Where agents act at once, each step is a round, also for one that is dead or cannot act. In a
    game of turns, a round has passed when each of the side's present agents has had a turn, so the
    other side's turns take no time. A side with nobody present keeps the time of the other.
    """
    duration = np.ones(present.shape, np.float32)
    if spec.turn_based:
        there = present.astype(np.float32)
        for agents in (slice(None), *map(spec.members, range(len(spec.sides)))):
            count, turns = (np.einsum("...a->...", x[..., agents]) for x in (there, there * due))
            for own in np.moveaxis(duration[..., agents], -1, 0):
                np.divide(turns, count, out=own, where=count > 0)
    return duration


def discounts(gamma: float, duration: Any = 1, terminated: Any = 0) -> Any:
    """What the value after a step is worth before it: gamma for each round, and 0 at an ending.

    A time limit is no ending. It takes arrays or tensors, so that replay can apply today's gamma.
    """
    return gamma**duration * (1 - terminated)
