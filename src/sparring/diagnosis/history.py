"""One side's metrics over a run, as the doctor's checks ask for them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.configuration.schema import Config
from sparring.spec.game import GameSpec
from sparring.spec.schedule import Progress, value_at, values_at

LATE = 0.75
FEWEST_LINES = 4
"""A mean over fewer is no evidence."""


class History:
    """A metric that a run does not have is NaN, so that every comparison with it is false."""

    def __init__(
        self,
        spec: GameSpec,
        config: Config,
        side: str,
        lines: Sequence[Mapping[str, Any]],
        verdict: Mapping[str, Any] | None,
    ) -> None:
        self.spec, self.config, self.side, self.verdict = spec, config, side, verdict
        self.learner = config.learner_of(side)
        self.lines = [line["sides"].get(side, {}) for line in lines]
        self.steps = [line["step"] for line in lines]
        self.progress = np.array([line["progress"] for line in lines])
        self.now = Progress(self.steps[-1], self.progress[-1])
        self._whole_lines, self.changed = lines, late_lines(lines, 0).start
        """The first line under the present settings."""
        self.late = self.since(LATE)

    def since(self, share: float) -> slice:
        return late_lines(self._whole_lines, share)

    def series(self, *path: str) -> np.ndarray:
        """A value for each line."""
        values = []
        for figures in self.lines:
            for key in path[:-1]:
                figures = figures.get(key, {})
            values.append(figures.get(path[-1], math.nan))
        return np.array(values, float)  # A null becomes NaN too.

    def lately(self, *path: str) -> float:
        """The mean over the last quarter."""
        return mean(self.series(*path)[self.late])

    def peak(self, *path: str) -> float:
        """The highest mean over a few lines in a row."""
        values = known(self.series(*path))
        if len(values) < FEWEST_LINES:
            return math.nan
        return float(np.convolve(values, np.ones(FEWEST_LINES), "valid").max() / FEWEST_LINES)

    def setting(self, name: str) -> float:
        """One of the learner's, as it is now."""
        return value_at(getattr(self.learner, name, math.nan), self.now)

    def rate_of_at_most(self, rate: float) -> float | None:
        """That learning rate, unless the run's is no higher by now."""
        return rate if self.setting("learning_rate") > rate else None

    def weight(self, term: str) -> float:
        """As it is now. One that follows game time counts as it ends."""
        return float(values_at(self.config.reward[term], self.now, np.inf))

    def usual_weights(self) -> dict[str, Any]:
        """The settings that would bring back the game's own reward weights."""
        return {
            f"reward.{term.name}": term.weight
            for term in self.spec.terms
            if term.weight and self.config.reward[term.name] != term.weight
        }

    @property
    def has_fixed_opponents(self) -> bool:
        """Then its payoff in training says how strong it is."""
        return len(self.spec.sides) == 1 or self.config.league.name == "fixed"

    def for_learner(self, **values: Any) -> dict[str, Any]:
        """The keys by which `--set` gives this side's learner these values, if it has them."""
        is_apart = self.side in self.config.side_learners
        section = f"learner.sides.{self.side}" if is_apart else "learner"
        known = type(self.learner).model_fields
        return {f"{section}.{k}": v for k, v in values.items() if k in known and v is not None}


def late_lines(lines: Sequence[Mapping[str, Any]], share: float) -> slice:
    """The lines after that share of the run so far, and after the last change of settings."""
    changed = max((i for i, line in enumerate(lines) if "changes" in line), default=0)
    return slice(max(int(share * len(lines)), changed), None)


def known(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def mean(values: np.ndarray, fewest: int = FEWEST_LINES) -> float:
    values = known(values)
    return float(values.mean()) if len(values) >= fewest else math.nan


def rounded(value: float) -> float:
    """To two digits, as advice should be."""
    return float(f"{value:.2g}")
