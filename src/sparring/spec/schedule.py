"""Numbers that change as a run goes on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_serializer

from sparring.spec.errors import UserError
from sparring.spec.settings import Settings, validated


@dataclass(frozen=True)
class Progress:
    """How far a run has come."""

    steps: int = 0
    """Game steps, summed over worlds."""
    progress: float = 0.0
    """The share of the first budget that is spent. It passes 1 when a run is extended."""


class Schedule(Settings):
    """A value at each of some points, which holds before the first and after the last."""

    over: Literal["steps", "progress", "game_time"] = "steps"
    points: list[tuple[float, float]] = Field(min_length=1)
    between: Literal["linear", "hold"] = "linear"
    times: "Schedule | None" = None
    """Another schedule, by which this one is multiplied."""

    @model_serializer(mode="wrap")
    def _without_none(self, dump: Callable[["Schedule"], dict[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value is not None}

    @property
    def factors(self) -> list["Schedule"]:
        return [self, *(self.times.factors if self.times else ())]

    @field_validator("points")
    @classmethod
    def _in_order(cls, points: list[tuple[float, float]]) -> list[tuple[float, float]]:
        if any(left[0] >= right[0] for left, right in pairwise(points)):
            raise ValueError("each point must come later than the one before")
        return points

    def at(self, position: Any) -> Any:
        """The value at one position, or at each of an array of them."""
        places, values = zip(*self.points, strict=True)
        if self.between == "linear":
            return np.interp(position, places, values)
        return np.array(values)[np.maximum(np.searchsorted(places, position, side="right") - 1, 0)]


def value_at(number: float | Schedule, now: Progress) -> float:
    return float(values_at(number, now, 0.0)) if isinstance(number, Schedule) else number


def values_at(number: float | Schedule, now: Progress, game_time: Any) -> Any:
    """The value at this point of the run, for one game time or for each of an array of them."""
    if not isinstance(number, Schedule):
        return number
    places = {"steps": now.steps, "progress": min(now.progress, 1.0), "game_time": game_time}
    return math.prod(factor.at(places[factor.over]) for factor in number.factors)


def falling(start: float, end: float) -> Schedule:
    """A line from `start` to `end` over the first budget."""
    return Schedule(over="progress", points=[(0.0, start), (1.0, end)])


def _within(low: float, high: float, *, game_time: bool = False) -> PlainValidator:
    def check(given: Any) -> float | Schedule:
        if isinstance(given, dict):
            try:
                given = validated(Schedule, given, "schedule")
            except UserError as error:
                raise ValueError(str(error).rstrip(".")) from None
        if isinstance(given, Schedule):
            if not game_time and (given.over == "game_time" or given.times):
                raise ValueError("only reward weights can follow game_time, or take times")
            if any(one.over == "progress" and one.points[-1][0] > 1 for one in given.factors):
                raise ValueError("progress goes from 0 to 1")
            values = [value for _, value in given.points]
        elif isinstance(given, int | float) and not isinstance(given, bool):
            values = [given := float(given)]
        else:
            raise ValueError("it should be a number or a schedule")
        if not all(np.isfinite(value) and low <= value <= high for value in values):
            bounds = f"at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
            raise ValueError("it should be finite" if low == -np.inf else f"it should be {bounds}")
        return given

    return PlainValidator(check)


def _plain(number: float | Schedule) -> Any:
    return number.model_dump(mode="json") if isinstance(number, Schedule) else number


_AS_TOML = PlainSerializer(_plain)

ScheduledAmount = Annotated[float | Schedule, _within(0, np.inf), _AS_TOML]
ScheduledShare = Annotated[float | Schedule, _within(0, 1), _AS_TOML]
ScheduledCount = Annotated[float | Schedule, _within(1, 1e7), _AS_TOML]
ScheduledWeight = Annotated[float | Schedule, _within(-np.inf, np.inf, game_time=True), _AS_TOML]
