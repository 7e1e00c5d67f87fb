"""Running win rates and payoffs, from the results of training games."""

from typing import Any

import numpy as np

HORIZON = 500
"""About this many recent games make up a win rate."""


class Standings:
    """How the live policies have done lately."""

    def __init__(self, sides: int) -> None:
        self._recent: list[dict[str, list[float]]] = [{} for _ in range(sides)]
        self._payoffs: list[dict[str, list[float]]] = [{} for _ in range(sides)]
        """Like `_recent`: for each opponent a decaying sum, and the weight that it holds."""
        self._lowest, self._highest = np.full(sides, np.inf), np.full(sides, -np.inf)

    def record(self, side: int, opponent: str, games: int, score: float) -> None:
        """The live policy of `side` averaged `score` in `games`."""
        _blend(self._recent[side], opponent, games, score)

    def record_payoffs(self, side: int, opponent: str, payoffs: np.ndarray) -> None:
        _blend(self._payoffs[side], opponent, len(payoffs), float(payoffs.mean()))
        self._lowest[side] = min(self._lowest[side], payoffs.min())
        self._highest[side] = max(self._highest[side], payoffs.max())

    def sums(self, side: int, opponent: str, by_payoff: bool) -> list[float]:
        return (self._payoffs if by_payoff else self._recent)[side].get(opponent, [0.0, 0.0])

    def success(self, side: int, sums: np.ndarray, by_payoff: bool) -> np.ndarray:
        """From 0 to 1, for some opponents' `sums`. It starts from a half.

        A payoff is placed between the lowest and the highest of any game. Where a game pays only
        for a win, a draw or a loss, that is the score.
        """
        total, weight = sums.T
        if by_payoff:
            low, span = self._lowest[side], self._highest[side] - self._lowest[side]
            total = (total - low * weight) / span if span > 0 else weight / 2
        return np.clip(total + 0.5 * (1 - weight), 0, 1)

    def state_dict(self) -> dict[str, Any]:
        extremes = {"lowest": self._lowest, "highest": self._highest}
        return {"recent": self._recent, "payoffs": self._payoffs, **extremes}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._recent, self._payoffs = state["recent"], state["payoffs"]
        self._lowest, self._highest = state["lowest"], state["highest"]


def _blend(recent: dict[str, list[float]], opponent: str, games: int, mean: float) -> None:
    kept = (1 - 1 / HORIZON) ** games
    total, weight = recent.get(opponent, (0.0, 0.0))
    recent[opponent] = [kept * total + (1 - kept) * mean, kept * weight + 1 - kept]
