"""Towers, crystals and springs."""

from sparring.games import Record
from sparring.games.duel.combat import hurt
from sparring.games.duel.field import SPRING_AT, facing
from sparring.games.duel.heroes import HEROES
from sparring.games.duel.minions import can_see_hero, nearest_minion
from sparring.games.duel.orders import mend
from sparring.games.duel.units import CRYSTAL, NOBODY, PER_SIDE, TOWER, body, hero_of, is_within

SPRING_ATTACK, SPRING_REACH, HEALING_REACH = 9_999, 13_000.0, 5_000.0
SPRING_HEALS, HEALTH_REGAINED, MANA_REGAINED = 0.2, 0.003, 0.01
"""Shares of the whole, for each second."""


def building_target(world: Record, side: int, building: Record) -> int:
    """A hero who has just hit its hero. Or else the target that it has, a minion, the hero."""
    sees_hero = can_see_hero(world, side, building, building.reach)
    if sees_hero and world.heroes[1 - side].offended_until > world.frame:
        return hero_of(1 - side)
    if building.target == hero_of(1 - side):
        if sees_hero:
            return building.target
    elif building.target != NOBODY:
        target = world.units[building.target]
        if target.health > 0 and is_within(target, building.x, building.y, building.reach):
            return building.target
    nearest = nearest_minion(world, 1 - side, building, building.reach)
    return hero_of(1 - side) if nearest == NOBODY and sees_hero else nearest


def run_buildings(world: Record, side: int, may_turn: bool) -> None:
    """A building looks for a target once in a decision, and again before it shoots."""
    for index in range(side * PER_SIDE + TOWER, side * PER_SIDE + CRYSTAL + 1):
        building = world.units[index]
        loaded = building.target != NOBODY and building.ready_at <= world.frame
        if building.health <= 0 or not (may_turn or loaded):
            continue
        building.target = building_target(world, side, building)
        if building.target != NOBODY and building.ready_at <= world.frame:
            building.ready_at = world.frame + building.period
            hurt(world.units[building.target], building.attack)


def run_spring(world: Record, side: int) -> None:
    """Once a second. A hero also regains a little anywhere."""
    hero, unit = world.heroes[side], body(world, side)
    if unit.health <= 0:
        return
    at_home = is_within(unit, -facing(side) * SPRING_AT, 0.0, HEALING_REACH)
    mend(unit, SPRING_HEALS if at_home else HEALTH_REGAINED)
    full = HEROES[hero.kind].mana
    hero.mana = min(hero.mana + full * (SPRING_HEALS if at_home else MANA_REGAINED), full)
    if is_within(unit, facing(side) * SPRING_AT, 0.0, SPRING_REACH):
        hurt(unit, SPRING_ATTACK)
