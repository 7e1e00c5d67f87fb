"""From how games ended to each side's place, and from places to scores."""

import numpy as np


def places_of(winner: np.ndarray, standings: np.ndarray) -> np.ndarray:
    """[game, side], from 1. The winner comes first, and then the others by their standing.

    Sides that tie share the mean of their places, so only a sole winner has a 1.
    """
    merit = np.where(winner[:, None] == np.arange(standings.shape[1]), np.inf, standings).T
    ahead = sum(0.5 * (other > merit) + 0.5 * (other >= merit) for other in merit)
    return np.transpose(ahead) + 0.5


def score_of(places: np.ndarray, side: int) -> np.ndarray:
    """[game]: the share of the other sides that it beat, where a tie counts as a half.

    Between two sides that is 1 for a win, a half for a draw and 0 for a loss.
    """
    sides = places.shape[1]
    return (sides - places[:, side]) / (sides - 1) if sides > 1 else np.full(len(places), 0.5)
