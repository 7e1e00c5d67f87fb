"""Each learning side's figures since the last line of metrics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.spec import GameSpec
from sparring.league.leagues import League
from sparring.rollout.experience import Experience
from sparring.rollout.match import score_of
from sparring.rollout.training import Episodes


class Tally:
    """Counts only the episodes that a learner played itself, when they end."""

    def __init__(self, spec: GameSpec, worlds: int, league: League) -> None:
        self._spec, self._league = spec, league
        self._running = np.zeros((worlds, len(spec.agents), len(spec.terms)), np.float32)
        self._terms = np.zeros((len(spec.sides), len(spec.terms)))
        self._met: list[dict[str, list[float]]] = [{} for _ in spec.sides]
        """For each opponent: games, and the sums of scores, payoffs and steps."""

    def add(self, step: Experience, weights: np.ndarray, ended: Sequence[Episodes]) -> None:
        self._running += step.terms * weights[:, None]
        for episodes in ended:
            for side, opponent in self._league.live_seats(episodes.lineup):
                ladder, members = self._league.ladder(side), self._spec.members(side)
                self._terms[ladder] += self._running[episodes.rows, members].mean(1).sum(0)
                parts = (score_of(episodes.winner, side), episodes.payoffs[:, side], episodes.steps)
                added = [len(episodes.rows), *(float(part.sum()) for part in parts)]
                totals = self._met[ladder].setdefault(opponent or "", [0, 0.0, 0.0, 0.0])
                totals[:] = [old + new for old, new in zip(totals, added, strict=True)]
        if ended:
            self._running[step.over] = 0

    def report(self, ladder: int) -> dict[str, Any]:
        """Means per episode. Returns, terms and payoffs are per agent, not summed over the side."""
        met, terms = self._met[ladder], self._terms[ladder].copy()
        self._met[ladder], self._terms[ladder] = {}, 0
        if not met:
            return {"episodes": 0}
        games, points, payoff, steps = map(sum, zip(*met.values(), strict=True))
        figures = {
            "episodes": games,
            "episode_steps": steps / games,
            "return": terms.sum() / games,
            "payoff": payoff / games,
            "terms": {
                t.name: total / games for t, total in zip(self._spec.terms, terms, strict=True)
            },
        }
        if len(self._spec.sides) == 2:
            figures["score"] = points / games
            figures["opponents"] = {
                name: {"games": totals[0], "score": totals[1] / totals[0]}
                for name, totals in met.items()
            }
        return figures

    def state_dict(self) -> dict[str, Any]:
        return {"running": self._running, "terms": self._terms, "met": self._met}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._running, self._terms, self._met = state["running"], state["terms"], state["met"]
