"""Bradley-Terry ratings on the Elo scale."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from sparring.judging.intervals import Z

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_GAMES = 0.5
"""Each pair that met is given this much of a drawn game, so an unbeaten player stays finite."""


class Pairing(NamedTuple):
    first: int
    second: int
    games: float
    points: float
    """The first player's wins, and half its draws."""


class Rating(NamedTuple):
    elo: float
    interval: list[float]


def ratings(pairings: Sequence[Pairing], anchors: Sequence[int]) -> list[Rating]:
    """The maximum-likelihood fit of P(i beats j) = sigmoid(s_i - s_j), by Newton's method.

    Player i's rating is its lead over the player `anchors[i]`. Its interval comes from the
    curvature of the likelihood. All players must be linked by a chain of pairings.
    """
    count = len(anchors)
    games, points = np.zeros((count, count)), np.zeros((count, count))
    for first, second, played, won in pairings:
        games[[first, second], [second, first]] += played
        points[[first, second], [second, first]] += won, played - won
    points += PRIOR_GAMES / 2 * (games > 0)
    games += PRIOR_GAMES * (games > 0)

    strength = np.zeros(count)
    for _ in range(200):
        chance = scipy.special.expit(strength[:, None] - strength)
        spread = games * chance * (1 - chance)
        # Only differences are determined. The constant pins the mean, and cancels in a difference.
        curvature = np.diag(spread.sum(1)) - spread + 1.0
        step = np.linalg.solve(curvature, (points - games * chance).sum(1))
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break

    covariance, anchor = np.linalg.inv(curvature), np.array(anchors)
    own = np.diag(covariance)
    variance = own + own[anchor] - 2 * covariance[np.arange(count), anchor]
    leads = ELO_PER_LOGIT * (strength - strength[anchor])
    reaches = ELO_PER_LOGIT * Z * np.sqrt(np.maximum(variance, 0))
    return [
        Rating(float(lead), [float(lead - reach), float(lead + reach)])
        for lead, reach in zip(leads, reaches, strict=True)
    ]
