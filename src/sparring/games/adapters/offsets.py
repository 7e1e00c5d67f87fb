"""Offsets for observed numbers that lie far from zero for how little they vary.

Networks take 32-bit numbers, in which a Unix time moves in steps of 128 seconds. An offset is
subtracted first, in 64 bits. It belongs to the agent's spaces, so each snapshot knows its own.
"""

import json

import numpy as np

from sparring.spec.game import GameSpec

RATIO = 1e4
"""A number gets an offset if it is this many times its range. 32 bits leave about 1,000 levels."""
ROUNDING = 1e-14
"""A range below this share of a number is only rounding."""
WHOLE = 2**24
"""One that was not seen to vary gets an offset from here on, where 32 bits skip whole numbers."""

Offset = tuple[str, int, float]
"""An agent, a place in its row of numbers, and what is subtracted there."""


class Ranges:
    """The least and the greatest of each number that each agent has seen."""

    def __init__(self) -> None:
        self._bounds: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def add(self, agent: str, numbers: np.ndarray) -> None:
        low, high = self._bounds.get(agent, (numbers, numbers))
        self._bounds[agent] = np.minimum(low, numbers), np.maximum(high, numbers)

    def offsets(self) -> list[Offset]:
        """Agents who see about the same in a place get one offset: one policy may play both."""
        found, taken = list[Offset](), dict[int, float]()
        for agent, (low, high) in self._bounds.items():
            limit = np.where(high - low > ROUNDING * abs(low), RATIO * (high - low), WHOLE)
            for place in np.flatnonzero(abs(low) > limit).tolist():
                if abs(taken.get(place, np.inf) - low[place]) > limit[place] / RATIO * 100:
                    taken[place] = float(low[place])
                found.append((agent, place, taken[place]))
        return found


def offsets_of(spec: GameSpec, members: slice) -> np.ndarray:
    """[agent, number]: what is subtracted from the observations of some agents."""
    offsets = np.zeros((len(spec.agents[members]), spec.observation_width))
    for row, agent in zip(offsets, spec.agents[members], strict=True):
        for place, offset in json.loads(agent.spaces or "{}").get("offsets", ()):
            row[place] = offset
    return offsets


def shift_between(played: GameSpec, trained: GameSpec, side: int) -> np.ndarray | None:
    """[agent, number]: what to add to a side's observations for a policy with other offsets."""
    now, then = (offsets_of(spec, spec.members(side)) for spec in (played, trained))
    return now - then if (now != then).any() else None
