"""What passes between a trainer and its actors: an order, and the steps that were played on it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.rollout.actor import Actor
from sparring.rollout.collector import Episodes, Segment
from sparring.rollout.trajectory import Frame, Trajectory


class Order(NamedTuple):
    steps: int
    now: tuple[int, float]
    policies: list[dict[str, Any]]
    versions: list[int]
    lineups: list[list[str]]
    """Drawn by the league. An actor picks among them at random."""


class Parcel(NamedTuple):
    """Segments of some worlds, in a form that can be joined, cut and stored."""

    arrays: dict[str, np.ndarray]
    """[step, world, ...]. The notes of an actor with several views have an axis for those next."""
    ended: list[list[Any]]
    """Each step's `Episodes`, by their worlds among all the run's."""

    @staticmethod
    def of(segment: Segment, first_world: int) -> "Parcel":
        (steps, worlds), rest = segment.trajectory.over.shape, segment.trajectory._asdict()
        groups: dict[str, Mapping[str, np.ndarray]] = {
            "before": rest.pop("before")._asdict(),
            "after": rest.pop("after")._asdict(),
            "step": rest,
        }
        for index, notes in enumerate(segment.notes):
            groups[f"notes{index}"] = {
                name: x if x.shape[1] == worlds else np.stack(np.hsplit(x, x.shape[1] // worlds), 2)
                for name, x in notes.items()
            }
        ended: list[list[Any]] = [[] for _ in range(steps)]
        for lineup, rows, *results in segment.episodes:
            when, where = np.divmod(rows, worlds)
            for t in np.unique(when):
                own = (x[when == t] for x in (where + first_world, *results))
                ended[t].append(Episodes(lineup, *own))
        arrays = {f"{group}.{key}": x for group, own in groups.items() for key, x in own.items()}
        return Parcel(arrays, ended)

    @staticmethod
    def in_turn(parcels: Sequence["Parcel"]) -> "Parcel":
        """Consecutive steps of the same worlds."""
        return Parcel(_joined(parcels, 0), [step for parcel in parcels for step in parcel.ended])

    @staticmethod
    def beside(parcels: Sequence["Parcel"]) -> "Parcel":
        """The same steps of all their worlds."""
        steps = zip(*(parcel.ended for parcel in parcels), strict=True)
        return Parcel(_joined(parcels, 1), [[one for own in step for one in own] for step in steps])

    def segment(self, steps: slice, actors: Sequence[Actor]) -> Segment:
        groups: dict[str, dict[str, Any]] = {}
        for name, array in self.arrays.items():
            group, _, key = name.partition(".")
            groups.setdefault(group, {})[key] = array[steps]
        frames, worlds = (Frame(**groups["before"]), Frame(**groups["after"])), array.shape[1]
        notes = [
            {
                name: x if actor.viewpoint.views == 1 else np.hstack([*np.moveaxis(x, 2, 0)])
                for name, x in groups[f"notes{index}"].items()
            }
            for index, actor in enumerate(actors)
        ]
        episodes = [
            Episodes(tuple(lineup), rows + t * worlds, *results)
            for t, ended in enumerate(self.ended[steps])
            for lineup, rows, *results in ended
        ]
        fields = {name: groups["step"][name] for name in Trajectory._fields[2:]}
        return Segment(Trajectory(*frames, **fields), notes, episodes)


def _joined(parcels: Sequence[Parcel], axis: int) -> dict[str, np.ndarray]:
    parts = [parcel.arrays for parcel in parcels]
    return {name: np.concatenate([part[name] for part in parts], axis) for name in parts[0]}
