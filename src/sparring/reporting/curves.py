"""Reads curves out of lines of metrics."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Lines = Sequence[Mapping[str, Any]]

INTERVAL_OF = {"score": "interval", "payoff": "payoff_interval", "rating": "rating_interval"}
"""The key under which the judge gives each measure's interval."""


class Curve(NamedTuple):
    steps: np.ndarray
    values: np.ndarray
    band: np.ndarray | None = None
    """[step, 2]: each value's interval."""


def curve(lines: Lines, *path: str) -> Curve | None:
    """A metric over steps, from the lines that have it. `path` starts with a side's name."""
    *above, measure = path
    return curve_of([(line["step"], _at(line, above)) for line in lines], measure)


def curve_of(points: Sequence[tuple[int, Mapping[str, Any]]], measure: str) -> Curve | None:
    """One measure out of the results at some steps, with its intervals if all have one."""
    points = [(step, at) for step, at in points if math.isfinite(at.get(measure, math.nan))]
    if not points:
        return None
    intervals = [at.get(INTERVAL_OF.get(measure, "")) for _, at in points]
    return Curve(
        np.array([step for step, _ in points]),
        np.array([at[measure] for _, at in points], float),
        np.array(intervals) if all(intervals) else None,
    )


def names_under(lines: Lines, *path: str) -> list[str]:
    """The keys that any line has there, in the order in which they first appear."""
    return list(dict.fromkeys(name for line in lines for name in _at(line, path)))


def _at(line: Mapping[str, Any], path: Sequence[str]) -> Mapping[str, Any]:
    figures = line["sides"]
    for key in path:
        figures = figures.get(key, {})
    return figures
