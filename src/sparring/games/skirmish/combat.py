"""Blows, healing and shields."""

import math

from sparring.games import Record, uniform
from sparring.games.skirmish.units import KINDS, TICK, army, distance, side_of

SHIELD_DELAY = 10.0
SHIELD_PER_SECOND = 2.0


def recover(unit: Record) -> None:
    if unit.cooldown > 0:  # What is left below 0 shortens the next one, so ticks cost no damage.
        unit.cooldown -= TICK
    unit.calm += TICK
    if unit.calm > SHIELD_DELAY:
        unit.shield = min(unit.shield + SHIELD_PER_SECOND * TICK, KINDS[unit.kind].shield)


def heal(healer: Record, patient: Record) -> None:
    patient.health = min(
        patient.health + KINDS[healer.kind].heals * TICK, KINDS[patient.kind].health
    )


def strike(world: Record, me: int) -> None:
    unit = world.units[me]
    kind, target = KINDS[unit.kind], world.units[unit.target]
    unit.cooldown += kind.cooldown * uniform(world, 1 - world.wobble, 1 + world.wobble)
    wound(world, me, unit.target)
    if kind.splash > 0:
        first, last = army(world, 1 - side_of(world, me))
        for i in range(first, last):
            other = world.units[i]
            caught = distance(target, other) - KINDS[other.kind].radius <= kind.splash
            if caught and i != unit.target and world.alive[i] and not KINDS[other.kind].flies:
                wound(world, me, i)


def wound(world: Record, me: int, victim: int) -> None:
    hit(world.units[me], world.units[victim])


def wound_and_pay(world: Record, me: int, victim: int) -> None:
    """Takes the place of `wound` where the game has the shaping terms."""
    before = strength(world.units[victim])
    hit(world.units[me], world.units[victim])
    lost = before - strength(world.units[victim])
    world.reward[me].harm += lost * world.scale[side_of(world, me)]
    world.reward[victim].harmed += lost * world.scale[side_of(world, victim)]


def strength(unit: Record) -> float:
    """A hurt unit strikes as hard as a whole one, so its last points are worth the most."""
    kind = KINDS[unit.kind]
    return math.sqrt((unit.health + unit.shield) * (kind.health + kind.shield))


def hit(attacker: Record, victim: Record) -> None:
    """The shield takes what it can of each hit. Armour lessens the rest."""
    weapon, body = KINDS[attacker.kind], KINDS[victim.kind]
    damage = weapon.damage + (weapon.on_light if body.light else weapon.on_armoured)
    for _ in range(weapon.hits):
        absorbed = min(damage, victim.shield)
        victim.shield -= absorbed
        victim.health = max(victim.health - max(damage - absorbed - body.armour, 0.0), 0.0)
    victim.calm = 0.0
