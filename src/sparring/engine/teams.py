"""Whether a side's agents earn one reward, while they come and go."""

import numpy as np


def are_uneven(terms: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """[term]: the side's agents have earned different amounts of it, in some world.

    `terms` is [world, agent, term] at one step. `before` and `after` are [world, agent], and say
    who is in the game. One that is absent, or joins or leaves while others stay, need not be paid.
    """
    stays = before & after
    counts = np.where(stays.any(1, keepdims=True), stays, before)[:, :, None] | (terms != 0)
    mean = terms.sum(1, keepdims=True) / counts.sum(1, keepdims=True).clip(1)
    return (counts & ~np.isclose(terms, mean)).any((0, 1))
