"""Fog and bushes: what each side sees, and so which units its target head stands for."""

import numpy as np

from sparring.games import Record
from sparring.games.duel import actions
from sparring.games.duel.field import NO_BUSH, bush_at
from sparring.games.duel.units import (
    CRYSTAL,
    KINDS,
    NOBODY,
    PER_SIDE,
    THE_MONSTER,
    TOWER,
    body,
    hero_of,
    is_seen,
    is_within,
    minions_of,
    open_building,
)

NEAREST = 4


def in_sight(world: Record, side: int, x: float, y: float) -> bool:
    """Whether any unit of a side sees a place."""
    for index in range(side * PER_SIDE, minions_of(world, side)[1]):
        unit = world.units[index]
        if unit.health > 0 and is_within(unit, x, y, KINDS[unit.kind].sight):
            return True
    return False


def is_hiding(world: Record, side: int) -> bool:
    """In a bush that no enemy has entered, and it has not attacked of late."""
    hero = world.heroes[side]
    if hero.bush == NO_BUSH or hero.revealed_until > world.frame:
        return False
    for index in range((1 - side) * PER_SIDE, minions_of(world, 1 - side)[1]):
        enemy = world.units[index]
        if enemy.health > 0 and bush_at(enemy.x, enemy.y) == hero.bush:
            return False
    return True


def look(world: Record) -> None:
    """Buildings are always seen."""
    for index in range(world.unit_count):
        unit = world.units[index]
        unit.seen_by = 0
        for side in range(world.side_count if unit.health > 0 else 0):
            is_known = side == index // PER_SIDE or TOWER <= unit.kind <= CRYSTAL
            if is_known or in_sight(world, side, unit.x, unit.y):
                unit.seen_by |= 1 << side
    for side in range(world.side_count):
        unit = body(world, side)
        world.heroes[side].bush = bush_at(unit.x, unit.y)
        if is_hiding(world, side):
            unit.seen_by = 1 << side
    for side in range(world.side_count):
        list_targets(world, side)


def list_targets(world: Record, side: int) -> None:
    hero, choices = world.heroes[side], world.heroes[side].choices
    choices[actions.NO_TARGET], choices[actions.SELF] = NOBODY, hero_of(side)
    choices[actions.ENEMY_HERO] = if_seen(world, side, hero_of(1 - side))
    choices[actions.BUILDING] = if_seen(world, side, open_building(world, 1 - side))
    choices[actions.MONSTER] = if_seen(world, side, THE_MONSTER)
    list_nearest(world, side, 1 - side, choices, actions.FIRST_MINION)
    list_nearest(world, side, side, hero.escort, 0)


def if_seen(world: Record, side: int, index: int) -> int:
    return index if is_seen(world.units[index], side) else NOBODY


def list_nearest(world: Record, side: int, owner: int, listed: np.ndarray, start: int) -> None:
    """Lists the minions of `owner` that a side sees, the nearest to its hero first."""
    unit, (first, last), taken = body(world, side), minions_of(world, owner), 0
    for rank in range(NEAREST):
        nearest, least = NOBODY, np.inf
        if rank == 0 or listed[start + rank - 1] != NOBODY:
            for index in range(first, last):
                minion = world.units[index]
                if is_seen(minion, side) and not taken & (1 << index):
                    apart = (minion.x - unit.x) ** 2 + (minion.y - unit.y) ** 2
                    if apart < least:
                        nearest, least = index, apart
        listed[start + rank] = nearest
        taken |= 1 << max(nearest, 0)
