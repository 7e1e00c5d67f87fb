"""What a game is played for, as far as its results show: winning, or the payoff."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from sparring.spec.game import GameSpec

PRECISION = 1e-6
"""Payoffs that differ by less than this share of their size differ only by rounding."""
_LOSS, _WIN, _TOTAL = 0, -2, -1


class Stakes:
    """A game's `best_by` settles the matter, unless it is auto."""

    def __init__(self, spec: GameSpec) -> None:
        self._declared, self._rivals = spec.best_by, len(spec.sides) - 1
        self.games = 0
        count = 2 * max(self._rivals, 1) + 2
        self._low, self._high = np.full(count, np.inf), np.full(count, -np.inf)
        """Of the first player's lead after each score, and of all payoffs' total."""

    def add(self, scores: np.ndarray, payoffs: np.ndarray) -> None:
        """The first player's scores, and [game, 2]: its payoff and the others' mean."""
        self.games += len(scores)
        if not self._rivals:
            return
        outcomes, totals = np.rint(2 * self._rivals * scores).astype(int), [1, self._rivals]
        for places, values in ((outcomes, payoffs @ [1, -1]), (_TOTAL, payoffs @ totals)):
            if (values < self._low[places]).any() or (values > self._high[places]).any():
                np.minimum.at(self._low, np.broadcast_to(places, values.shape), values)
                np.maximum.at(self._high, np.broadcast_to(places, values.shape), values)
                self._reconsider()

    def _reconsider(self) -> None:
        self.__dict__.pop("measure", None)

    @property
    def was_decided(self) -> bool:
        """Some game was not a draw for all."""
        return bool(np.isfinite(np.delete(self._low[:_TOTAL], max(self._rivals, 1))).any())

    @property
    def has_winners(self) -> bool:
        """A game that pays, and that nobody ever wins, has no draws either."""
        unpaid = self._declared == "auto" and self._rounding == 0
        return self._rivals > 0 and (self._declared == "outcome" or self.was_decided or unpaid)

    @property
    def best_by(self) -> Literal["outcome", "payoff"]:
        """What makes one player better than another."""
        if not self.has_winners:
            return "payoff"
        if self._declared != "auto":
            return self._declared
        return "payoff" if self._vary else "outcome"

    @cached_property
    def measure(self) -> Literal["score", "payoff"]:
        """What says who beats whom. A score misleads where one loss can undo many wins."""
        if not self.has_winners:
            return "payoff"
        cancel = self._high[_TOTAL] - self._low[_TOTAL] <= self._rounding
        by_lead = self._declared == "auto" or (self._declared == "payoff" and cancel)
        return "payoff" if by_lead and self._vary else "score"

    @property
    def _vary(self) -> bool:
        """The winner is whoever earned more, and the score does not tell by how much."""
        low, high = self._low[:_TOTAL], self._high[:_TOTAL]
        if self._low[_WIN] <= 0 or self._high[_LOSS] >= 0:
            return False
        seen = np.flatnonzero(np.isfinite(low))
        uneven = (abs(np.diff(np.diff(low[seen]) / np.diff(seen))) > self._rounding).any()
        return bool(uneven or (high - low > self._rounding).any())

    @property
    def _rounding(self) -> float:
        ends = np.r_[self._low, self._high]
        return PRECISION * abs(ends[np.isfinite(ends)]).max(initial=0)

    def state_dict(self) -> dict[str, Any]:
        return {"games": self.games, "low": self._low, "high": self._high}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.games, self._low, self._high = state["games"], state["low"], state["high"]
        self._reconsider()
