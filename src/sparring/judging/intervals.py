"""95% intervals, and differences that are more than noise."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

from sparring.engine.stakes import PRECISION
from sparring.rollout.match import Results

TAIL = 0.025
Z = NormalDist().inv_cdf(1 - TAIL)
FEW = 10
"""Fewer exceptions than this, among equal values, say little of how common exceptions are."""


def score_interval(scores: np.ndarray) -> list[float]:
    """For the mean of wins (1), draws (a half) and losses (0)."""
    return _agresti_coull(scores, 0.0, 1.0)


def _agresti_coull(values: np.ndarray, low: float, high: float) -> list[float]:
    """Agresti and Coull (1998): add z^2 / 2 games at each bound, then take a normal interval.

    The variance is the sample's own, so values between the bounds narrow it as they should.
    """
    padded, weights = np.r_[values, low, high], np.r_[np.ones(len(values)), [Z**2 / 2] * 2]
    mean = np.average(padded, weights=weights)
    reach = Z * math.sqrt(np.average((padded - mean) ** 2, weights=weights) / weights.sum())
    return [float(max(mean - reach, low)), float(min(mean + reach, high))]


def student(count: int, comparisons: int = 1) -> float:
    """How many standard errors an interval reaches, with Bonferroni's correction."""
    return float(scipy.special.stdtrit(count - 1, 1 - TAIL / comparisons))


def mean_interval(values: np.ndarray) -> list[float] | None:
    """Student's interval for a mean. One value has none."""
    if len(values) < 2:
        return None
    reach = student(len(values)) * values.std(ddof=1) / math.sqrt(len(values))
    return [float(values.mean() - reach), float(values.mean() + reach)]


def payoff_interval(payoffs: np.ndarray, possible: Sequence[float] = ()) -> list[float] | None:
    """Student's interval, unless nearly all games paid the same, where it is far too narrow.

    `possible` are payoffs that other games have shown to occur.
    """
    interval = mean_interval(payoffs)
    commonest = np.unique(payoffs, return_counts=True)[1].max()
    if interval is None or len(payoffs) - commonest >= min(FEW, commonest):
        return interval
    seen = np.r_[payoffs, possible]
    return _agresti_coull(payoffs, seen.min(), seen.max())


def total_of(payoffs: np.ndarray) -> np.ndarray:
    """For each game, the sum over sides. It is 0 where they cancel to within rounding."""
    totals = payoffs.sum(1)
    return np.where(abs(totals) <= PRECISION * abs(payoffs).max(1), 0.0, totals)


def is_ahead(one: np.ndarray, other: np.ndarray | float, comparisons: int = 1) -> bool:
    """Whether one mean exceeds the other by more than noise, in games on the same seeds."""
    other = np.broadcast_to(other, one.shape) if np.isscalar(other) else np.asarray(other)
    count = min(len(one), len(other))
    lead = one[:count] - other[:count]
    noise = student(count, comparisons) * lead.std(ddof=1) / math.sqrt(count)
    return bool(lead.mean() > noise + PRECISION * abs(one).mean())


def leans_ahead(one: np.ndarray, other: np.ndarray) -> bool:
    """The same by one standard error, for a choice in which neither mistake is the worse one."""
    lead = one[: len(other)] - other[: len(one)]
    return bool(lead.mean() > lead.std(ddof=1) / math.sqrt(len(lead)) + PRECISION * abs(one).mean())


def summary(results: Results, scored: bool, possible: Sequence[float] = ()) -> dict[str, Any]:
    """The first player's figures in some games. Only a game with winners is `scored`."""
    payoffs = results.payoffs[:, 0]
    figures = {
        "games": len(payoffs),
        "payoff": float(payoffs.mean()),
        "payoff_interval": payoff_interval(payoffs, possible),
    }
    if scored:
        figures |= {
            "score": float(results.scores.mean()),
            "interval": score_interval(results.scores),
        }
    if scored and results.places is not None and results.places.shape[1] > 2:
        places = results.places[:, 0]
        figures |= {"place": float(places.mean()), "win_rate": float((places == 1).mean())}
    return figures


def per_seed(matches: Sequence[Results]) -> Results:
    """The mean over matches on the same seeds, where the independent unit is a seed."""
    games = min(len(results.scores) for results in matches)
    scores = np.mean([results.scores[:games] for results in matches], axis=0)
    return Results(scores, np.mean([results.payoffs[:games] for results in matches], axis=0))
