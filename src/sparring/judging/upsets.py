"""Pairs of players whose own games contradict their ratings."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sparring.judging.entrants import Entrant
from sparring.judging.intervals import is_ahead

MOST_UPSETS = 5


class Upset(NamedTuple):
    winner: Entrant
    loser: Entrant
    score: float
    expected: float
    """The winner's score by the ratings."""


def find_upsets(
    scores: Mapping[tuple[Entrant, Entrant], np.ndarray], ratings: Mapping[Entrant, float]
) -> list[Upset]:
    """The greatest surprises first. `scores` has each pair both ways, and `ratings` one scale."""
    found = []
    for (winner, loser), own in scores.items():
        expected = 1 / (1 + 10 ** ((ratings[loser] - ratings[winner]) / 400))
        if expected < 0.5 and is_ahead(own, 0.5, max(len(scores) // 2, 1)):
            found.append(Upset(winner, loser, float(own.mean()), expected))
    return sorted(found, key=lambda upset: upset.expected - upset.score)[:MOST_UPSETS]


def lead_of(scores: np.ndarray) -> float:
    """The difference in rating that these games alone would give, with half a drawn one added."""
    score = (scores.sum() + 0.25) / (len(scores) + 0.5)
    return 400 * math.log10(score / (1 - score))
