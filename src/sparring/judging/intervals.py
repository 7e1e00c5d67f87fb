"""95% intervals."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

from sparring.rollout.match import Results

Z = NormalDist().inv_cdf(0.975)


def score_interval(scores: np.ndarray) -> list[float]:
    """For the mean of wins (1), draws (a half) and losses (0).

    This is the interval of Agresti and Coull (1998): add z^2 / 2 wins and as many losses, then use
    the normal approximation. The variance is the sample's own, so draws narrow it as they should.
    """
    count = len(scores) + Z**2
    mean = (scores.sum() + Z**2 / 2) / count
    variance = (np.square(scores).sum() + Z**2 / 2) / count - mean**2
    reach = Z * math.sqrt(variance / count)
    return [max(float(mean - reach), 0.0), min(float(mean + reach), 1.0)]


def mean_interval(values: np.ndarray) -> list[float] | None:
    """Student's interval for a mean. One value has none."""
    if len(values) < 2:
        return None
    reach = (
        scipy.special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values))
    )
    return [float(values.mean() - reach), float(values.mean() + reach)]


def summary(results: Results) -> dict[str, Any]:
    """The first player's figures in some games. A one-sided game has no score."""
    payoffs = results.payoffs[:, 0]
    figures = {"games": len(payoffs), "payoff": float(payoffs.mean())}
    scored = {"score": float(results.scores.mean()), "interval": score_interval(results.scores)}
    two_sided = results.payoffs.shape[1] == 2
    return {**figures, "payoff_interval": mean_interval(payoffs), **(scored if two_sided else {})}
