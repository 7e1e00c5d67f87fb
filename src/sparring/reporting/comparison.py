"""The arithmetic of comparing runs: groups of seeds, equal steps, and intervals over seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparring.judging.intervals import mean_interval
from sparring.reporting.curves import Curve, Lines, curve

INCIDENTAL = ("run.seed", "run.threads", "run.checkpoint_seconds")
"""Runs that differ only in these repeat one experiment."""

GRID_POINTS = 100


class ComparedRun(NamedTuple):
    name: str
    seed: int
    settings: Mapping[str, str]
    lines: Lines


@dataclass(frozen=True)
class SeedGroup:
    settings: Mapping[str, str]
    runs: list[ComparedRun]


@dataclass(frozen=True)
class Sample:
    """One metric of a group's runs, at equal steps."""

    runs: list[ComparedRun]
    steps: np.ndarray
    values: np.ndarray
    """[run, step]."""

    @property
    def median(self) -> np.ndarray:
        return np.median(self.values, axis=0)

    @property
    def quartiles(self) -> np.ndarray:
        """[step, 2]."""
        return np.quantile(self.values, [0.25, 0.75], axis=0).T

    @property
    def final(self) -> np.ndarray:
        """Each run's value at the last common step."""
        return self.values[:, -1]

    @property
    def mean(self) -> float:
        return float(self.final.mean())

    @property
    def interval(self) -> list[float] | None:
        """Student's 95% interval for `mean`, over runs."""
        return mean_interval(self.final)


def grouped(runs: Sequence[ComparedRun]) -> list[SeedGroup]:
    groups: dict[frozenset[tuple[str, str]], SeedGroup] = {}
    for run in runs:
        settings = {key: value for key, value in run.settings.items() if key not in INCIDENTAL}
        groups.setdefault(frozenset(settings.items()), SeedGroup(settings, [])).runs.append(run)
    for group in groups.values():
        group.runs.sort(key=lambda run: run.seed)
    return list(groups.values())


def differences(groups: Sequence[SeedGroup]) -> dict[str, list[str | None]]:
    """Each group's value of every setting in which some differ. None where it has no such key."""
    keys = dict.fromkeys(key for group in groups for key in group.settings)
    values = {key: [group.settings.get(key) for group in groups] for key in keys}
    return {key: each for key, each in values.items() if len(set(each)) > 1}


def telling_keys(groups: Sequence[SeedGroup]) -> list[str]:
    """A few settings that suffice to tell the groups apart, names before numbers."""
    differing = differences(groups)
    keys: list[str] = []
    kinds = 1
    for key in sorted(differing, key=lambda key: not key.endswith(".name")):
        told = len(set(zip(*(differing[one] for one in (*keys, key)), strict=True)))
        if told > kinds:
            keys, kinds = [*keys, key], told
    return keys


def common_end(groups: Sequence[SeedGroup]) -> int:
    """The last step of the shortest run, among those that have reported anything."""
    ends = [run.lines[-1]["step"] for group in groups for run in group.runs if run.lines]
    return min(ends, default=0)


def at_equal_steps(groups: Sequence[SeedGroup], *path: str) -> dict[int, Sample]:
    """One metric on one grid of steps, by the index of each group that has the metric."""
    found = [
        (index, run, one)
        for index, group in enumerate(groups)
        for run in group.runs
        if (one := curve(run.lines, *path))
    ]
    grid = common_grid([one for _, _, one in found], common_end(groups))
    if not len(grid):
        return {}
    samples = {}
    for index in dict.fromkeys(index for index, _, _ in found):
        own = [(run, one) for group, run, one in found if group == index]
        values = np.array([np.interp(grid, one.steps, one.values) for _, one in own])
        samples[index] = Sample([run for run, _ in own], grid, values)
    return samples


def common_grid(curves: Sequence[Curve], end: int) -> np.ndarray:
    """Steps up to `end` that lie within every curve, so that none is extrapolated.

    They are the steps at which something was measured, or an even spread where those are many.
    """
    if not curves:
        return np.array([])
    first, last = max(one.steps[0] for one in curves), min(end, *(one.steps[-1] for one in curves))
    steps = np.unique(np.concatenate([[last], *(one.steps for one in curves)]))
    steps = steps[(first <= steps) & (steps <= last)]
    return steps if len(steps) <= GRID_POINTS else np.linspace(first, last, GRID_POINTS)
