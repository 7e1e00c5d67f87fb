"""Blows, healing and shields."""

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
    hit(unit, target)
    if kind.splash > 0:
        first, last = army(world, 1 - side_of(world, me))
        for i in range(first, last):
            other = world.units[i]
            caught = distance(target, other) - KINDS[other.kind].radius <= kind.splash
            if caught and i != unit.target and world.alive[i] and not KINDS[other.kind].flies:
                hit(unit, other)


def hit(attacker: Record, victim: Record) -> None:
    """The shield takes what it can of each hit. Armour lessens the rest."""
    weapon, body = KINDS[attacker.kind], KINDS[victim.kind]
    damage = weapon.damage + (weapon.on_light if body.light else weapon.on_armoured)
    for _ in range(weapon.hits):
        absorbed = min(damage, victim.shield)
        victim.shield -= absorbed
        victim.health = max(victim.health - max(damage - absorbed - body.armour, 0.0), 0.0)
    victim.calm = 0.0
