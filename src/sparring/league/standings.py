"""Running win rates and Elo ratings, from the outcomes of training games."""

import math
from typing import Any

from sparring.rollout.seating import LIVE

HORIZON = 500
"""About this many recent games make up a win rate or a rating."""

ELO_PER_SCORE = 1600 / math.log(10)
"""The rating difference that moves an even game's expected score by 1."""


def expected_score(lead: float) -> float:
    """400 points are odds of 10 to 1."""
    return 1 / (1 + 10 ** (-lead / 400))


class Standings:
    """Only the live policies' ratings move. A snapshot keeps the one it was frozen with."""

    def __init__(self, sides: int) -> None:
        self.elo: list[dict[str, float]] = [{LIVE: 0.0} for _ in range(sides)]
        self._recent: list[dict[str, list[float]]] = [{} for _ in range(sides)]

    def record(self, side: int, rival: int, opponent: str, games: int, score: float) -> None:
        """The live policy of `side` averaged `score` in `games` against a player of `rival`."""
        kept = (1 - 1 / HORIZON) ** games
        points, weight = self._recent[side].get(opponent, (0.0, 0.0))
        self._recent[side][opponent] = [
            kept * points + (1 - kept) * score,
            kept * weight + 1 - kept,
        ]
        if (rival, opponent) != (side, LIVE):
            lead = self.elo[side][LIVE] - self.elo[rival].get(opponent, 0.0)
            self.elo[side][LIVE] += ELO_PER_SCORE * (1 - kept) * (score - expected_score(lead))

    def score(self, side: int, opponent: str) -> float:
        """The recent score against an opponent, which starts from a half."""
        points, weight = self._recent[side].get(opponent, (0.0, 0.0))
        return points + 0.5 * (1 - weight)

    def state_dict(self) -> dict[str, Any]:
        return {"elo": self.elo, "recent": self._recent}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.elo, self._recent = state["elo"], state["recent"]
