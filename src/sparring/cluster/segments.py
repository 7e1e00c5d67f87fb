"""What passes between a trainer and its actors: an order, and the steps that were played on it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.rollout.experience import Experience, Frame
from sparring.rollout.training import Episodes

Notes = list[dict[str, np.ndarray]]
"""From each learner's copy."""


class Order(NamedTuple):
    steps: int
    now: tuple[int, float]
    policies: list[dict[str, Any]]
    versions: list[int]
    lineups: list[list[str]]
    """Drawn by the league. An actor picks among them at random."""


class Step(NamedTuple):
    experience: Experience
    notes: Notes
    ended: list[Episodes]


class Segment(NamedTuple):
    """Some steps of some worlds, in few arrays."""

    arrays: dict[str, np.ndarray]
    """[step, world, ...]."""
    ended: list[list[Any]]
    """Each step's `Episodes`, by their rows among all the run's worlds."""

    @staticmethod
    def of(steps: Sequence[Step]) -> "Segment":
        named = [_named(step) for step in steps]
        arrays = {name: np.stack([one[name] for one in named]) for name in named[0]}
        return Segment(arrays, [step.ended for step in steps])

    @staticmethod
    def beside(segments: Sequence["Segment"]) -> "Segment":
        """The same steps of all the segments' worlds."""
        parts = [segment.arrays for segment in segments]
        arrays = {name: np.concatenate([part[name] for part in parts], 1) for name in parts[0]}
        steps = zip(*(segment.ended for segment in segments), strict=True)
        return Segment(arrays, [[one for own in step for one in own] for step in steps])

    def step(self, index: int, learners: int) -> Step:
        groups = self._groups(index)
        frames = Frame(**groups["before"]), Frame(**groups["after"])
        return Step(
            Experience(*frames, **groups["step"]),
            [groups[f"notes{i}"] for i in range(learners)],
            [Episodes(tuple(lineup), *rest) for lineup, *rest in self.ended[index]],
        )

    def _groups(self, index: int) -> dict[str, dict[str, Any]]:
        groups: dict[str, dict[str, Any]] = {}
        for name, array in self.arrays.items():
            group, _, key = name.partition(".")
            groups.setdefault(group, {})[key] = array[index]
        return groups


def _named(step: Step) -> dict[str, np.ndarray]:
    rest = step.experience._asdict()
    groups: dict[str, Mapping[str, np.ndarray]] = {
        "before": rest.pop("before")._asdict(),
        "after": rest.pop("after")._asdict(),
        "step": rest,
        **{f"notes{i}": notes for i, notes in enumerate(step.notes)},
    }
    return {f"{group}.{key}": x for group, own in groups.items() for key, x in own.items()}
