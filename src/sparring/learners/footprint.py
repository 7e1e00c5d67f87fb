"""The memory that a learner will take, estimated before any of it is allocated."""

from collections.abc import Sequence
from typing import NamedTuple

from sparring.nn.cost import Cost
from sparring.spec.schedule import Schedule

FLOAT = 4


class Trained(NamedTuple):
    """A stack of networks that an optimiser fits."""

    cost: Cost
    owners: Sequence[int]
    """Each agent's network."""
    copies: int = 0
    """Targets, PPO's magnet, or what an optimiser keeps beyond Adam's moments."""


class Footprint(NamedTuple):
    """Bytes at the peak."""

    networks: float
    minibatch: float
    experience: float
    snapshot: float
    """One frozen copy of the policy, in which no weights are shared."""

    @staticmethod
    def of(stacks: Sequence[Trained], samples: float, experience: float) -> "Footprint":
        """The first stack is the policy. A gradient step takes `samples` of each agent.

        Weights have two of Adam's moments beside them. On top come either a gradient, which is
        taken agent by agent and then joined, or the copy of everything that a checkpoint needs.
        """
        held = sum(s.cost.weights * len(set(s.owners)) * (3 + s.copies) for s in stacks)
        spread = [s.cost.weights * len(s.owners) for s in stacks]
        flowing = sum(3 * (s.cost.inputs + s.cost.activations) * len(s.owners) for s in stacks)
        networks = held + max(held, 3 * max(spread))
        return Footprint(FLOAT * networks, FLOAT * samples * flowing, experience, FLOAT * spread[0])


def largest(value: float | Schedule) -> float:
    return max(v for _, v in value.points) if isinstance(value, Schedule) else value


def least(value: float | Schedule) -> float:
    return min(v for _, v in value.points) if isinstance(value, Schedule) else value
