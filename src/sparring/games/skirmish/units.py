"""The seven kinds of unit, the record of one unit, and questions that all the rules ask."""

import math

import numpy as np

from sparring.engine.records import table
from sparring.games import Record, record

HALF_FIELD = 16.0
"""Positions are measured from the middle, so that a mirror image is exact."""
TICK = 1 / 16
TICKS = 8
SIGHT = 9.0
ORDER_RANGE = 6.0
"""An attack can be ordered on a unit whose centre is this near."""
MOVE_ORDER = 2.0
TINY = 1e-9

NO_OP, STOP, NORTH, SOUTH, EAST, WEST, ATTACK = range(7)
"""ATTACK + j attacks enemy j, or heals ally j. East is towards the enemy's end for both sides."""
NOBODY = -1

_FIGURES = ("health", "shield", "armour", "damage", "cooldown", "reach", "speed", "radius")
_ROSTER: dict[str, tuple[tuple[float, ...], dict[str, float]]] = {
    "medivac": ((150, 0, 1, 0, 0, 4, 3.5, 0.75), {"heals": 9, "flies": True}),
    "colossus": ((200, 150, 1, 10, 1.07, 7, 3.15, 1.0), {"hits": 2, "on_light": 5, "splash": 1}),
    "stalker": ((80, 80, 1, 13, 1.34, 6, 4.13, 0.625), {"on_armoured": 5, "hits_air": True}),
    "marauder": ((125, 0, 1, 10, 1.07, 6, 3.15, 0.5625), {"on_armoured": 10}),
    "marine": ((45, 0, 0, 6, 0.61, 5, 3.15, 0.375), {"light": True, "hits_air": True}),
    "zealot": ((100, 50, 1, 8, 0.86, 0.1, 3.15, 0.5), {"light": True, "hits": 2}),
    "zergling": ((35, 0, 0, 5, 0.497, 0.1, 4.13, 0.375), {"light": True}),
}
NAMES = tuple(_ROSTER)
"""An army lists its units in this order, which is also from its back rank to its front."""


def _kinds() -> np.ndarray:
    numbers = dict.fromkeys((*_FIGURES, "on_light", "on_armoured", "splash", "heals"), float)
    rows = [
        {**dict(zip(_FIGURES, figures, strict=True)), "hits": 1, **traits}
        for figures, traits in _ROSTER.values()
    ]
    return table(record(**numbers, hits=int, light=bool, flies=bool, hits_air=bool), rows)


KINDS = _kinds()
"""What a unit of each kind has when it is whole. `reach` is from edge to edge."""

Unit = record(
    kind=int,
    x=float,
    y=float,
    health=float,
    shield=float,
    least_health=float,  # Only damage below these two marks earns a reward.
    least_shield=float,
    cooldown=float,
    calm=float,  # Seconds since it was last hit.
    order=int,
    target=int,  # An index into the world's units, or NOBODY.
    goal_x=float,
    goal_y=float,
    wish_x=float,  # The step that it would like to take in this tick, and the one that it can.
    wish_y=float,
    step_x=float,
    step_y=float,
    near=int,  # A bit for each unit that it could touch in this tick.
    in_reach=bool,
)


def side_of(world: Record, me: int) -> int:
    return 0 if me < world.blue_count else 1


def army(world: Record, side: int) -> tuple[int, int]:
    """The range of a side's units."""
    return (0, world.blue_count) if side == 0 else (world.blue_count, world.unit_count)


def facing(side: int) -> float:
    """Multiplies an x to take it between the world and a side's own frame."""
    return 1.0 - 2.0 * side


def is_healer(unit: Record) -> bool:
    return KINDS[unit.kind].heals > 0


def targets_of(world: Record, me: int) -> tuple[int, int]:
    """The range of the units that the attack orders of `me` stand for."""
    side = side_of(world, me)
    return army(world, side if is_healer(world.units[me]) else 1 - side)


def distance(one: Record, other: Record) -> float:
    return math.sqrt((one.x - other.x) ** 2 + (one.y - other.y) ** 2)


def beyond_reach(unit: Record, target: Record) -> float:
    """How much nearer `unit` must come before it can strike."""
    kind = KINDS[unit.kind]
    return distance(unit, target) - kind.radius - KINDS[target.kind].radius - kind.reach


def can_affect(world: Record, me: int, other: int) -> bool:
    """Whether `me` could hit or heal `other`, wherever the two stand."""
    flies = KINDS[world.units[other].kind].flies
    return world.alive[other] != 0 and (KINDS[world.units[me].kind].hits_air or not flies)


def can_target(world: Record, me: int, other: int) -> bool:
    one, two = world.units[me], world.units[other]
    near = (one.x - two.x) ** 2 + (one.y - two.y) ** 2 <= ORDER_RANGE**2
    return near and can_affect(world, me, other)


def heading(order: int, side: int) -> tuple[float, float]:
    """The direction of a move order, in the world's frame."""
    across = 1.0 if order == EAST else -1.0 if order == WEST else 0.0
    return facing(side) * across, 1.0 if order == NORTH else -1.0 if order == SOUTH else 0.0


def can_move(world: Record, me: int, order: int) -> bool:
    """Whether at least half of the move stays on the field."""
    unit, (x, y) = world.units[me], heading(order, side_of(world, me))
    return x * unit.x + y * unit.y + MOVE_ORDER / 2 <= HALF_FIELD
