"""Waves of minions, and whom they fight."""

from sparring.games import Record, uniform
from sparring.games.duel.combat import hurt, walk, with_luck
from sparring.games.duel.field import CRYSTAL_AT, MINUTE, SECOND, facing
from sparring.games.duel.units import (
    CANNON,
    MELEE,
    NOBODY,
    RANGED,
    body,
    hero_of,
    is_seen,
    is_within,
    minions_of,
    open_building,
    place,
)

FIRST_WAVE, WAVE_EVERY, CANNONS_FROM = 5 * SECOND, 30 * SECOND, 208 * SECOND
WAVE = (MELEE, RANGED, RANGED, CANNON)
SPACING, SCATTER = 1_200.0, 1_200.0
GROWTH_PER_MINUTE = 0.04
NOTICE = 8_000.0
"""A minion fights enemies that are this near."""


def send_wave(world: Record, side: int) -> None:
    """A minion for which its side has no free place stays at home."""
    first, last = minions_of(world, side)
    count, sent = len(WAVE) - (world.frame < CANNONS_FROM), 0
    strength = 1 + GROWTH_PER_MINUTE * (world.frame // MINUTE)
    for index in range(first, last):
        minion = world.units[index]
        if minion.health <= 0 and sent < count:
            aside = uniform(world.heroes[side], -SCATTER, SCATTER)
            place(minion, WAVE[sent], -facing(side) * (CRYSTAL_AT + SPACING * sent), aside)
            minion.health = minion.full_health = int(minion.health * strength)
            minion.attack = int(minion.attack * strength)
            sent += 1


def nearest_minion(world: Record, side: int, unit: Record, reach: float) -> int:
    """Of a side's minions, the nearest that is within `reach` of `unit`."""
    first, last = minions_of(world, side)
    nearest, least = NOBODY, reach * reach
    for index in range(first, last):
        minion = world.units[index]
        if minion.health > 0:
            apart = (minion.x - unit.x) ** 2 + (minion.y - unit.y) ** 2
            if apart < least:
                nearest, least = index, apart
    return nearest


def can_see_hero(world: Record, side: int, unit: Record, reach: float) -> bool:
    """Whether a side's `unit` has the enemy hero in sight and within `reach`."""
    enemy = body(world, 1 - side)
    return is_seen(enemy, side) and is_within(enemy, unit.x, unit.y, reach)


def minion_target(world: Record, side: int, minion: Record) -> int:
    """A hero who has just hit its hero, or else a minion, a building, the hero."""
    sees_hero = can_see_hero(world, side, minion, NOTICE)
    if sees_hero and world.heroes[1 - side].offended_until > world.frame:
        return hero_of(1 - side)
    nearest = nearest_minion(world, 1 - side, minion, NOTICE)
    if nearest != NOBODY:
        return nearest
    building = open_building(world, 1 - side)
    if is_within(world.units[building], minion.x, minion.y, NOTICE):
        return building
    return hero_of(1 - side) if sees_hero else NOBODY


def run_minions(world: Record, side: int, may_turn: bool) -> None:
    """They look for a new target only where they `may_turn`, which is once in a decision."""
    first, last = minions_of(world, side)
    for index in range(first, last):
        minion = world.units[index]
        if minion.health <= 0:
            continue
        if may_turn:
            minion.target = minion_target(world, side, minion)
        if minion.stunned_until > world.frame:
            continue
        target = world.units[minion.target]
        if minion.target == NOBODY or target.health <= 0:
            walk(world, minion, facing(side) * CRYSTAL_AT - minion.x, 0.0)
        elif not is_within(minion, target.x, target.y, minion.reach):
            walk(world, minion, target.x - minion.x, target.y - minion.y)
        elif minion.ready_at <= world.frame:
            minion.ready_at = world.frame + minion.period
            hurt(target, with_luck(world, side, minion.attack))
