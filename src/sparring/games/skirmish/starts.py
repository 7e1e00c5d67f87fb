"""Who fights, and where each unit starts."""

import math

from sparring.games import Record, integer, uniform
from sparring.games.skirmish.combat import SHIELD_DELAY
from sparring.games.skirmish.units import (
    HALF_FIELD,
    KINDS,
    NOBODY,
    army,
    distance,
    facing,
    is_healer,
)

STARTS = ("fixed", "reflect", "surround", "random")
FIXED, REFLECT, SURROUND, RANDOM = range(len(STARTS))
START_X = 7.0
INNER_RING, OUTER_RING = 8.0, 14.0

KILL, WIN, PERFECT = 10.0, 200.0, 20.0
"""At these weights of a kill and a win, and 1 for damage, a perfect episode earns PERFECT."""


def reset(world: Record) -> None:
    if world.mixed:
        draw_armies(world)
    for me in range(world.unit_count):
        enlist(world.units[me])
    deploy(world)
    for side in range(2):
        take_stock(world, side)


def draw_armies(world: Record) -> None:
    """Units with the same place in the two armies are of one kind. The first is no healer."""
    blue, red = world.blue_count, world.unit_count - world.blue_count
    for place in range(max(blue, red)):
        kind = draw_kind(world)
        while place == 0 and KINDS[kind].heals > 0:
            kind = draw_kind(world)
        if place < blue:
            world.units[place].kind = kind
        if place < red:
            world.units[blue + place].kind = kind


def draw_kind(world: Record) -> int:
    kind, drawn = 0, uniform(world, 0.0, 1.0)
    while drawn >= world.mix_up_to[kind]:
        kind += 1
    return kind


def enlist(unit: Record) -> None:
    unit.health = unit.least_health = KINDS[unit.kind].health
    unit.shield = unit.least_shield = KINDS[unit.kind].shield
    unit.calm, unit.target = SHIELD_DELAY, NOBODY
    unit.x = unit.y = math.inf  # Not yet in anyone's way.


def deploy(world: Record) -> None:
    start = world.start if world.start != RANDOM else REFLECT + integer(world, 2)
    inner = integer(world, 2) if start == SURROUND else 0
    for turn in range(2):
        side = (inner + turn) % 2
        first, last = army(world, side)
        if start == FIXED or (start == SURROUND and turn == 0):
            form_up(world, side, START_X if start == FIXED else 0.0)
            continue
        for me in range(first, last):
            if start == REFLECT and side == 1 and me - first < world.blue_count:
                twin = world.units[me - first]
                world.units[me].x, world.units[me].y = -twin.x, twin.y
            while not is_placed(world, me):
                scatter(world, me, side, start)


def form_up(world: Record, side: int, back: float) -> None:
    """Ranks around a point that lies `back` from the middle."""
    first, last = army(world, side)
    count, spacing = last - first, 0.0
    for me in range(first, last):
        spacing = max(spacing, 2 * (KINDS[world.units[me].kind].radius + world.spread))
    files = math.ceil(math.sqrt(count))
    ranks, aside = math.ceil(count / files), 0.0
    if len(world.shift) and back > 0:
        most = world.shift[0]
        back = max(back + uniform(world, -most, most), ranks * spacing / 2)  # In its own half.
        aside = uniform(world, -most, most)
    for place in range(count):
        rank, file = divmod(count - 1 - place, files)
        abreast = min(files, count - rank * files)
        x = ((ranks - 1) / 2 - rank) * spacing + uniform(world, -world.spread, world.spread)
        y = (file - (abreast - 1) / 2) * spacing + uniform(world, -world.spread, world.spread)
        unit = world.units[first + place]
        unit.x, unit.y = facing(side) * (x - back), y + aside


def scatter(world: Record, me: int, side: int, start: int) -> None:
    unit = world.units[me]
    if start == REFLECT:
        unit.x = -facing(side) * uniform(world, 1.0, HALF_FIELD - 1)
        unit.y = uniform(world, 1 - HALF_FIELD, HALF_FIELD - 1)
    else:
        angle, away = uniform(world, 0.0, 2 * math.pi), uniform(world, INNER_RING, OUTER_RING)
        unit.x, unit.y = away * math.cos(angle), away * math.sin(angle)


def is_placed(world: Record, me: int) -> bool:
    unit = world.units[me]
    if unit.x == math.inf:
        return False
    for i in range(world.unit_count):
        other = world.units[i]
        if i != me and distance(unit, other) < KINDS[unit.kind].radius + KINDS[other.kind].radius:
            return False
    return True


def take_stock(world: Record, side: int) -> None:
    """Notes where an army's fighters start, and what a point of damage to it is worth."""
    first, last = army(world, side)
    worth, fighters = WIN, 0
    for me in range(first, last):
        unit = world.units[me]
        worth += unit.health + unit.shield + KILL
        if not is_healer(unit):
            fighters += 1
            world.camp_x[side] += (unit.x - world.camp_x[side]) / fighters
            world.camp_y[side] += (unit.y - world.camp_y[side]) / fighters
    world.scale[1 - side] = PERFECT / worth
