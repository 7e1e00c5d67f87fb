"""Bradley-Terry ratings on the Elo scale."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from sparring.judging.intervals import student

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_GAMES = 0.5
"""Each pair that met is given this much of a drawn game, so an unbeaten player stays finite."""


class Pairing(NamedTuple):
    first: int
    second: int
    scores: np.ndarray
    """The first player's, game by game."""
    seeds: int = 0
    """Pairings with the same number played the same seeds, in the same order."""


class Rating(NamedTuple):
    elo: float
    interval: list[float]


def ratings(pairings: Sequence[Pairing], anchors: Sequence[int]) -> list[Rating]:
    """The maximum-likelihood fit of P(i beats j) = sigmoid(s_i - s_j), by Newton's method.

    Player i's rating is its lead over the player `anchors[i]`. All players must be linked by a
    chain of pairings. Games on one seed are not independent, so the interval comes from the
    sandwich estimator, with a cluster for each seed (Liang and Zeger, 1986).
    """
    count = len(anchors)
    games, points = np.zeros((count, count)), np.zeros((count, count))
    for first, second, scores, _ in pairings:
        played, won = len(scores), scores.sum()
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

    inverse, anchor = np.linalg.inv(curvature), np.array(anchors)
    covariance = inverse @ _gradient_covariance(pairings, count) @ inverse
    own = np.diag(covariance)
    variance = own + own[anchor] - 2 * covariance[np.arange(count), anchor]
    leads = ELO_PER_LOGIT * (strength - strength[anchor])
    seeds = max(len(one.scores) for one in pairings)
    reaches = ELO_PER_LOGIT * student(seeds) * np.sqrt(np.maximum(variance, 0))
    return [
        Rating(float(lead), [float(lead - reach), float(lead + reach)])
        for lead, reach in zip(leads, reaches, strict=True)
    ]


def _gradient_covariance(pairings: Sequence[Pairing], count: int) -> np.ndarray:
    """Of the likelihood's gradient, summed over seeds.

    Each pair adds the variance of one even game, so that a clean sweep is not taken for certain.
    """
    covariance = np.zeros((count, count))
    for seeds in {one.seeds for one in pairings}:
        own = [one for one in pairings if one.seeds == seeds]
        gradients = np.zeros((count, max(len(one.scores) for one in own)))
        for first, second, scores, _ in own:
            games, pair = len(scores), [first, second]
            surprise = (scores - scores.mean()) * math.sqrt(games / (games - 1))
            gradients[pair, :games] += surprise, -surprise
            covariance[np.ix_(pair, pair)] += [[0.25, -0.25], [-0.25, 0.25]]
        covariance += gradients @ gradients.T
    return covariance
