"""Each learning side's statistics since the last line of metrics."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.engine.places import score_of
from sparring.league.leagues import League
from sparring.nn.kernels.compiling import lean
from sparring.rollout.collector import Episodes, Segment
from sparring.rollout.seating import LIVE
from sparring.spec.game import GameSpec

Ended = tuple[Episodes, np.ndarray]
"""With the weighted terms that they earned: [episode, agent, term]."""


class EpisodeStats:
    """Counts only the episodes that a learner played itself, when they end."""

    def __init__(self, spec: GameSpec, worlds: int, league: League) -> None:
        self._spec, self._league = spec, league
        self.running = np.zeros((worlds, len(spec.agents), len(spec.terms)), np.float32)
        """What each open episode has earned so far."""
        self._terms = np.zeros((len(spec.sides), len(spec.terms)))
        self._met: list[dict[str, list[float]]] = [{} for _ in spec.sides]
        """For each opponent: games, and the sums of scores, payoffs and steps."""
        self._squares = np.zeros_like(self._terms)
        self._lengths_squared, self._draws = np.zeros((2, len(spec.sides)))

    def add(self, ended: Sequence[Ended]) -> None:
        """An episode is shared among the opponents in it."""
        for episodes, earned in ended:
            lineup, places = episodes.lineup, episodes.places
            draws = np.count_nonzero(~(places != places[:, :1]).any(1))
            for side in (side for side, name in enumerate(lineup) if name == LIVE):
                ladder, members = self._league.ladder(side), self._spec.members(side)
                terms = earned[:, members].mean(1, dtype=float)
                self._terms[ladder] += terms.sum(0)
                self._squares[ladder] += np.square(terms).sum(0)
                self._lengths_squared[ladder] += episodes.steps @ episodes.steps
                self._draws[ladder] += draws
                parts = (score_of(places, side), episodes.payoffs[:, side], episodes.steps)
                added = [len(episodes.rows), *(float(part.sum()) for part in parts)]
                opponents = Counter(lineup[:side] + lineup[side + 1 :] or [""])
                for opponent, seats in opponents.items():
                    met = self._met[ladder].setdefault(opponent, [0, 0.0, 0.0, 0.0])
                    share = seats / opponents.total() if len(opponents) > 1 else 1
                    met[:] = [old + share * new for old, new in zip(met, added, strict=True)]

    def report(self, ladder: int) -> dict[str, Any]:
        """Means per episode. Returns, terms and payoffs are per agent, not summed over the side."""
        met, self._met[ladder] = self._met[ladder], {}
        terms, squares, lengths_squared, draws = (x[ladder].copy() for x in self._sums.values())
        for sums in self._sums.values():
            sums[ladder] = 0
        if not met:
            return {"episodes": 0}
        games, points, payoff, steps = map(sum, zip(*met.values(), strict=True))
        names = [term.name for term in self._spec.terms]
        deviations = np.sqrt((squares / games - np.square(terms / games)).clip(0))
        figures = {
            "episodes": round(games),
            "episode_steps": steps / games,
            "weighted_episode_steps": lengths_squared / max(steps, 1),
            "return": terms.sum() / games,
            "payoff": payoff / games,
            "terms": dict(zip(names, terms / games, strict=True)),
            "term_deviations": dict(zip(names, deviations, strict=True)),
        }
        if scored := self._league.stakes.has_winners:
            figures["score"], figures["decided"] = points / games, 1 - draws / games
        if len(self._spec.sides) > 1:
            figures["opponents"] = {
                name: {"games": n, **({"score": won / n} if scored else {}), "payoff": paid / n}
                for name, (n, won, paid, _) in met.items()
            }
        return figures

    @property
    def _sums(self) -> dict[str, np.ndarray]:
        names = ("terms", "squares", "lengths_squared", "draws")
        return {name: getattr(self, f"_{name}") for name in names}

    def state_dict(self) -> dict[str, Any]:
        return {"running": self.running, "met": self._met, **self._sums}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.running[...], self._met = state["running"], state["met"]
        for name, sums in self._sums.items():
            sums[...] = state[name]


def with_earnings(segment: Segment, weights: np.ndarray, running: np.ndarray) -> list[Ended]:
    """The episodes that ended, as `running` moves on. `weights` is [step and world, term]."""
    trajectory = segment.trajectory
    earned = np.require(trajectory.terms, None, ["C", "W"]).reshape(-1, *running.shape[1:])
    totals = np.empty_like(earned)
    _add_up(earned, weights, trajectory.over.flatten(), running, totals)
    return [(episodes, totals.take(episodes.rows, axis=0)) for episodes in segment.episodes]


@lean
def _add_up(
    earned: np.ndarray,
    weights: np.ndarray,
    over: np.ndarray,
    running: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Adds each world's weighted terms to `running`, which moves to `totals` as an episode ends."""
    for row in range(len(over)):
        own, new, total = (
            running[np.uint32(row) % np.uint32(len(running))],
            earned[row],
            totals[row],
        )
        for term in range(own.shape[1]):
            weight = weights[row, term]
            for agent in range(len(own)):
                own[agent, term] += new[agent, term] * weight
        for agent in range(len(own) if over[row] else 0):
            for term in range(own.shape[1]):
                total[agent, term], own[agent, term] = own[agent, term], 0
