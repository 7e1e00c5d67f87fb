"""Blows, steps and deaths.

Within a frame everyone decides on the same picture, and `settle` then moves and hurts them all at
once. So neither side goes first.
"""

from sparring.games import Record, uniform
from sparring.games.duel.field import HALF_LENGTH, HALF_WIDTH, SECOND, shortened
from sparring.games.duel.growth import earn_bounty
from sparring.games.duel.heroes import SLOW
from sparring.games.duel.units import HERO, MONSTER, PER_SIDE

ARMOUR_SCALE = 600
LUCK = 0.1
"""The share by which a blow of a hero or a minion may be stronger or weaker."""
OFFENCE_FRAMES = 2 * SECOND
RESPAWN_FRAMES, RESPAWN_FRAMES_PER_LEVEL = 7 * SECOND, 45
MONSTER_RETURNS = 62 * SECOND


def after_armour(damage: float, target: Record) -> int:
    return int(damage * ARMOUR_SCALE / (ARMOUR_SCALE + target.armour))


def with_luck(world: Record, side: int, damage: float) -> float:
    return damage * uniform(world.heroes[side], 1 - LUCK, 1 + LUCK)


def hurt(target: Record, damage: float) -> None:
    target.hurt += after_armour(damage, target)


def hero_hits(world: Record, side: int, target: Record, damage: float) -> None:
    hero = world.heroes[side]
    hurt(target, damage)
    target.hit_by |= 1 << side
    if target.kind == HERO:
        hero.offended_until = world.frame + OFFENCE_FRAMES
        hero.damage_dealt += after_armour(damage, target) / target.full_health


def walk(world: Record, unit: Record, x: float, y: float) -> None:
    """One frame's step by the offset (x, y), or towards it."""
    speed = unit.speed * SLOW if unit.slowed_until > world.frame else unit.speed
    unit.step_x, unit.step_y = shortened(x, y, speed)


def settle(world: Record) -> None:
    anyone_fell = False
    for index in range(world.unit_count):
        unit = world.units[index]
        if unit.health > 0:
            unit.x = min(max(unit.x + unit.step_x, -HALF_LENGTH), HALF_LENGTH)
            unit.y = min(max(unit.y + unit.step_y, -HALF_WIDTH), HALF_WIDTH)
            unit.step_x = unit.step_y = 0.0
            unit.health = max(unit.health - unit.hurt, 0)
            if unit.health > 0:
                unit.hurt = unit.hit_by = 0
            else:
                anyone_fell = True
    for index in range(world.unit_count if anyone_fell else 0):
        if world.units[index].hurt:
            fall(world, index)


def fall(world: Record, index: int) -> None:
    unit = world.units[index]
    for side in range(world.side_count):
        if side != index // PER_SIDE:
            earn_bounty(world, side, unit)
    unit.hurt = unit.hit_by = 0
    if unit.kind == MONSTER:
        world.monster_at = world.frame + MONSTER_RETURNS
    elif unit.kind == HERO:
        hero = world.heroes[index // PER_SIDE]
        hero.deaths += 1
        hero.recall_frames = 0
        hero.respawn_at = world.frame + RESPAWN_FRAMES + hero.level * RESPAWN_FRAMES_PER_LEVEL
