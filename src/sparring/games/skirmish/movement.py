"""How units walk. All of them move at once, and no two on the ground ever overlap."""

import math

from sparring.games import Record
from sparring.games.skirmish.units import (
    HALF_FIELD,
    KINDS,
    NOBODY,
    TICK,
    TINY,
    beyond_reach,
    distance,
    side_of,
)

NEAR = 2 * KINDS["speed"].max() * TICK
"""Units with a wider gap than this cannot meet within a tick."""


def plan(world: Record, me: int) -> None:
    """Sets the step that `me` would like to take. A unit whose target is in reach stands."""
    unit = world.units[me]
    kind = KINDS[unit.kind]
    stride, x, y = kind.speed * TICK, unit.goal_x - unit.x, unit.goal_y - unit.y
    left, unit.in_reach = abs(x) + abs(y), False
    if unit.target != NOBODY:
        target = world.units[unit.target]
        x, y, left = target.x - unit.x, target.y - unit.y, 0.0
        if world.alive[unit.target]:
            left = beyond_reach(unit, target)
            # None may step where another stood as the tick began. That keeps a pursuer one step
            # behind, so with a reach of less than that, the faster strikes as it closes the step.
            pounces = kind.reach < stride and kind.speed > KINDS[target.kind].speed
            unit.in_reach = left <= (stride if pounces else TINY)
    unit.wish_x = unit.wish_y = 0.0
    if left > TINY:
        share = min(stride, left) / math.sqrt(x * x + y * y)
        unit.wish_x, unit.wish_y = share * x, share * y


def find_neighbours(world: Record) -> None:
    grounded = 0
    for me in range(world.unit_count):
        unit, near = world.units[me], 0
        if world.alive[me] and not KINDS[unit.kind].flies:
            reach = KINDS[unit.kind].radius + NEAR
            for i in range(me):
                other = world.units[i]
                apart = (unit.x - other.x) ** 2 + (unit.y - other.y) ** 2
                close = int(apart < (reach + KINDS[other.kind].radius) ** 2) & (grounded >> i)
                near |= close << i
                other.near |= close << me
            grounded |= 1 << me
        unit.near = near


def steer(world: Record, me: int) -> None:
    """Turns the wish into a step that slides around other units and stays on the field."""
    unit = world.units[me]
    x, y = unit.wish_x, unit.wish_y
    crowded = unit.near != 0 and (x != 0 or y != 0)
    wished = math.sqrt(x * x + y * y) if crowded else 0.0
    if crowded:
        for turn in range(world.unit_count):
            other = in_own_order(world, me, turn)
            if unit.near >> other & 1:
                to_x, to_y, room = room_towards(unit, world.units[other])
                excess = x * to_x + y * to_y - room
                if excess > 0:
                    x, y = x - excess * to_x, y - excess * to_y
                    if other != unit.target:  # Go round it at full speed.
                        boost = wished / max(math.sqrt(x * x + y * y), TINY)
                        forward = room * to_x, room * to_y
                        x = forward[0] + (x - forward[0]) * boost
                        y = forward[1] + (y - forward[1]) * boost
    edge = HALF_FIELD - KINDS[unit.kind].radius
    x = min(max(x, -edge - unit.x), edge - unit.x)
    y = min(max(y, -edge - unit.y), edge - unit.y)
    if crowded:
        share = free_share(world, me, x, y, wished)
        x, y = share * x, share * y
    unit.step_x, unit.step_y = x, y


def in_own_order(world: Record, me: int, turn: int) -> int:
    """The order of a unit's slides matters, so both sides take their own army first."""
    index = turn + side_of(world, me) * world.blue_count
    return index if index < world.unit_count else index - world.unit_count


def free_share(world: Record, me: int, x: float, y: float, longest: float) -> float:
    """How much of the step (x, y) takes no more than the room that `me` has in any direction."""
    share = min(longest / max(math.sqrt(x * x + y * y), TINY), 1.0)
    for turn in range(world.unit_count):
        other = in_own_order(world, me, turn)
        if world.units[me].near >> other & 1:
            to_x, to_y, room = room_towards(world.units[me], world.units[other])
            closing = x * to_x + y * to_y
            if share * closing > room + TINY:
                share = room / closing
    return share


def room_towards(unit: Record, other: Record) -> tuple[float, float, float]:
    """The direction to `other`, and how far `unit` may go in it.

    The two share the gap between them by how much of it each wants, so both may move at once.
    """
    apart = distance(unit, other)
    x, y = (other.x - unit.x) / apart, (other.y - unit.y) / apart
    gap = max(apart - KINDS[unit.kind].radius - KINDS[other.kind].radius, 0.0)
    mine = max(unit.wish_x * x + unit.wish_y * y, TINY)
    theirs = max(-other.wish_x * x - other.wish_y * y, TINY)
    return x, y, gap * mine / (mine + theirs)
