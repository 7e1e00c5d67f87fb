"""Scripted armies. They give the same orders as a learner does, under the same mask."""

import math

from sparring.games import Bot, Record
from sparring.games.skirmish.starts import FIXED
from sparring.games.skirmish.units import (
    ATTACK,
    EAST,
    KINDS,
    NOBODY,
    NORTH,
    ORDER_RANGE,
    SIGHT,
    SOUTH,
    STOP,
    TICK,
    TICKS,
    TINY,
    WEST,
    army,
    beyond_reach,
    can_affect,
    can_move,
    can_target,
    distance,
    facing,
    heading,
    is_healer,
    side_of,
    targets_of,
)

DECISION = TICK * TICKS
ARRIVED = 1.0


def default(world: Record, me: int, action: Record) -> None:
    unit, foe = world.units[me], 1 - side_of(world, me)
    if is_healer(unit):
        action.order = tend(world, me)
        return
    first, last = army(world, foe)
    best, least = NOBODY, math.inf
    for i in range(first, last):
        other, in_reach = world.units[i], can_target(world, me, i)
        apart, known = distance(unit, other), i == unit.target or other.target == me
        if in_reach or (known and apart < SIGHT and can_affect(world, me, i)):
            # It keeps a target that it can hit, but one that flees does not lure it past others.
            keeps = i == unit.target and beyond_reach(unit, other) <= TINY
            rank = 3 if not in_reach else 0 if is_healer(other) else 1 if keeps else 2
            if rank * SIGHT + apart < least:
                best, least = i, rank * SIGHT + apart
    if best != NOBODY:
        action.order = go_for(world, me, best)
    elif world.start != FIXED:  # A scattered army has no one place to march to.
        action.order = go_for(world, me, nearest(world, me))
    else:
        action.order = walk(world, me, world.camp_x[foe], world.camp_y[foe])


def closest(world: Record, me: int, action: Record) -> None:
    healer = is_healer(world.units[me])
    action.order = tend(world, me) if healer else go_for(world, me, nearest(world, me))


def focus(world: Record, me: int, action: Record) -> None:
    if is_healer(world.units[me]):
        action.order = tend(world, me)
        return
    first, last = targets_of(world, me)
    best, least = nearest(world, me), math.inf
    for i in range(first, last):
        left = world.units[i].health + world.units[i].shield
        if left < least and can_target(world, me, i):
            best, least = i, left
    action.order = go_for(world, me, best)


def kite(world: Record, me: int, action: Record) -> None:
    unit, threat = world.units[me], nearest(world, me)
    focus(world, me, action)
    if threat != NOBODY and not is_healer(unit):
        own, theirs = KINDS[unit.kind], KINDS[world.units[threat].kind]
        gap = beyond_reach(world.units[threat], unit)
        reloading = unit.cooldown >= DECISION and gap < 2 * DECISION * theirs.speed
        cornered = own.speed > theirs.speed and gap < DECISION * theirs.speed
        if own.reach > theirs.reach + 1 and (reloading or cornered):
            action.order = retreat(world, me)


def nearest(world: Record, me: int) -> int:
    first, last = targets_of(world, me)
    best, least = NOBODY, math.inf
    for i in range(first, last):
        if can_affect(world, me, i) and distance(world.units[me], world.units[i]) < least:
            best, least = i, distance(world.units[me], world.units[i])
    return best


def tend(world: Record, me: int) -> int:
    """A healer's order: the ally that is worst hurt, or else the nearest."""
    first, last = targets_of(world, me)
    best, least = nearest(world, me), 1.0
    for i in range(first, last):
        share = world.units[i].health / KINDS[world.units[i].kind].health
        if share < least and can_affect(world, me, i):
            best, least = i, share
    return go_for(world, me, best)


def go_for(world: Record, me: int, target: int) -> int:
    if target == NOBODY:
        return STOP
    if can_target(world, me, target):
        return ATTACK + target - targets_of(world, me)[0]
    return walk(world, me, world.units[target].x, world.units[target].y)


def walk(world: Record, me: int, x: float, y: float) -> int:
    across = facing(side_of(world, me)) * (x - world.units[me].x)
    along = y - world.units[me].y
    if max(abs(across), abs(along)) <= ARRIVED:
        return STOP
    if abs(across) >= abs(along):
        return EAST if across > 0 else WEST
    return NORTH if along > 0 else SOUTH


def retreat(world: Record, me: int) -> int:
    """The move that ends furthest from the nearest enemy, and not at the edge of the field."""
    unit, side = world.units[me], side_of(world, me)
    first, last = army(world, 1 - side)
    best, most = STOP, -math.inf
    for order in range(NORTH, ATTACK):
        (dx, dy), stride = heading(order, side), KINDS[unit.kind].speed * DECISION
        x, y, room = unit.x + stride * dx, unit.y + stride * dy, math.inf
        for i in range(first, last):
            if world.alive[i]:
                room = min(room, math.hypot(world.units[i].x - x, world.units[i].y - y))
        room -= max(math.hypot(x, y) - 2 * ORDER_RANGE, 0.0)
        if room > most and can_move(world, me, order):
            best, most = order, room
    return best


BOTS = (
    Bot("closest", closest, about="Each unit attacks the enemy nearest to it."),
    Bot("focus", focus, about="All attack the weakest enemy that they can."),
    Bot("kite", kite, about="As focus, but backs away from what it outranges."),
    Bot("default", default, about="Attack-moves to the enemy's start, and keeps its targets."),
)
