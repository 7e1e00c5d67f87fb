"""What a unit sees, and the global state. Both are in the side's own frame."""

import math

from sparring.games import Field, Group, Record
from sparring.games.skirmish.units import (
    ATTACK,
    HALF_FIELD,
    KINDS,
    NORTH,
    SIGHT,
    army,
    can_move,
    can_target,
    facing,
    is_healer,
    side_of,
)

Parts = tuple[Field | Group, ...]
PER_HEALTH, PER_SHIELD = 1 / KINDS["health"], 1 / KINDS["shield"].clip(min=1)


def body_fields(shields: bool, kinds: int) -> tuple[Field, ...]:
    """A field of length 0 takes no room."""
    return Field("health"), Field("shield", int(shields)), Field("kind", kinds if kinds > 1 else 0)


def observation_parts(
    counts: tuple[int, int], bodies: tuple[tuple[Field, ...], ...], position: bool
) -> Parts:
    """`counts` and `bodies` are those of the own army, then those of the other."""
    where = (Field("distance"), Field("x"), Field("y"))
    return (
        Field("can_move", 4),
        Group("enemies", counts[1], (Field("attackable"), *where, *bodies[1])),
        Group("allies", counts[0] - 1, (Field("visible"), *where, *bodies[0])),
        *bodies[0],
        Field("position", 2 if position else 0),
    )


def state_parts(
    counts: tuple[int, int], bodies: tuple[tuple[Field, ...], ...], orders: int
) -> Parts:
    (health, *own), (_, *other) = bodies
    where = (Field("x"), Field("y"))
    return (
        Group("allies", counts[0], (health, Field("cooldown"), *where, *own)),
        Group("enemies", counts[1], (health, *where, *other)),
        Group("last", counts[0], (Field("order", orders),)),
    )


def observe(world: Record, me: int, view: Record) -> None:
    unit, side = world.units[me], side_of(world, me)
    for order in range(NORTH, ATTACK):
        view.can_move[order - NORTH] = can_move(world, me, order)
    first, last = army(world, 1 - side)
    for i in range(first, last):
        slot = view.enemies[i - first]
        if world.alive[i] and see(world, unit, world.units[i], side, slot):
            slot.attackable = can_target(world, me, i) and not is_healer(unit)
    first, last = army(world, side)
    for i in range(first, last):
        if i != me and world.alive[i]:
            ally = view.allies[i - first - (i > me)]
            ally.visible = see(world, unit, world.units[i], side, ally)
    describe(world, unit, view)
    if len(view.position):
        view.position[0], view.position[1] = facing(side) * unit.x / HALF_FIELD, unit.y / HALF_FIELD


def see(world: Record, unit: Record, other: Record, side: int, slot: Record) -> bool:
    x, y = (other.x - unit.x) * (1 / SIGHT), (other.y - unit.y) * (1 / SIGHT)
    if x * x + y * y >= 1:
        return False
    slot.distance, slot.x, slot.y = math.sqrt(x * x + y * y), facing(side) * x, y
    describe(world, other, slot)
    return True


def describe(world: Record, unit: Record, slot: Record) -> None:
    slot.health = unit.health * PER_HEALTH[unit.kind]
    if len(slot.shield):
        slot.shield[0] = unit.shield * PER_SHIELD[unit.kind]
    if len(slot.kind):
        slot.kind[world.kind_place[unit.kind]] = 1.0


def observe_state(world: Record, side: int, view: Record) -> None:
    first, last = army(world, side)
    for i in range(first, last):
        unit, ally = world.units[i], view.allies[i - first]
        if world.steps:
            view.last[i - first].order[unit.order] = 1.0
        if world.alive[i]:
            locate(world, unit, side, ally)
            ally.cooldown = unit.cooldown / KINDS[unit.kind].cooldown if unit.cooldown > 0 else 0.0
    first, last = army(world, 1 - side)
    for i in range(first, last):
        if world.alive[i]:
            locate(world, world.units[i], side, view.enemies[i - first])


def locate(world: Record, unit: Record, side: int, slot: Record) -> None:
    slot.x, slot.y = facing(side) * unit.x / (2 * HALF_FIELD), unit.y / (2 * HALF_FIELD)
    describe(world, unit, slot)
