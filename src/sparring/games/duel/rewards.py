"""The reward terms. Each is the change of own minus enemy over a decision, so they sum to zero."""

import math

from sparring.games import Record, Term
from sparring.games.duel.field import facing
from sparring.games.duel.heroes import HEROES
from sparring.games.duel.units import CRYSTAL, PER_SIDE, TOWER, body

TERMS = (
    Term("health", 2.0, "The fourth root of the hero's share of health.", shaping=True),
    Term("tower", 5.0, "The shares of health of the tower and the crystal.", shaping=True),
    Term("gold", 0.006, "Gold earned.", shaping=True),
    Term("experience", 0.006, "Experience earned.", shaping=True),
    Term("mana", 0.75, "The hero's share of mana.", shaping=True),
    Term("death", -1.0, "Deaths of the hero.", shaping=True),
    Term("kill", -0.6, "Kills of the enemy hero. It offsets their gold.", shaping=True),
    Term("last_hit", 0.5, "Last hits.", shaping=True),
    Term("forward", 0.01, "Thousands of units from the spring towards the centre.", shaping=True),
    Term("damage", 0.3, "Damage to the enemy hero, as a share of its health.", shaping=True),
    Term("win", 1.0, "1 for a win, and -1 for a loss."),
)


def take_stock(world: Record, side: int) -> None:
    """Pays a side for each change in its standing, and charges the other as much."""
    hero, unit, old = world.heroes[side], body(world, side), world.heroes[side].standing
    own, other = world.reward[side], world.reward[1 - side]
    tower, crystal = world.units[side * PER_SIDE + TOWER], world.units[side * PER_SIDE + CRYSTAL]

    health = math.sqrt(math.sqrt(unit.health / unit.full_health))
    own.health, other.health = paid(own.health, other.health, health - old.health)
    walls = tower.health / tower.full_health + crystal.health / crystal.full_health
    own.tower, other.tower = paid(own.tower, other.tower, walls - old.tower)
    own.gold, other.gold = paid(own.gold, other.gold, hero.gold - old.gold)
    learnt = hero.experience - old.experience
    own.experience, other.experience = paid(own.experience, other.experience, learnt)
    mana = hero.mana / HEROES[hero.kind].mana
    own.mana, other.mana = paid(own.mana, other.mana, mana - old.mana)
    own.death, other.death = paid(own.death, other.death, hero.deaths - old.death)
    own.kill, other.kill = paid(own.kill, other.kill, hero.kills - old.kill)
    own.last_hit, other.last_hit = paid(own.last_hit, other.last_hit, hero.last_hits - old.last_hit)
    forward = min(facing(side) * unit.x, 0.0) / 1000
    own.forward, other.forward = paid(own.forward, other.forward, forward - old.forward)
    own.damage, other.damage = paid(own.damage, other.damage, hero.damage_dealt - old.damage)

    old.health, old.tower, old.mana, old.forward = health, walls, mana, forward
    old.gold, old.experience, old.damage = hero.gold, hero.experience, hero.damage_dealt
    old.death, old.kill, old.last_hit = hero.deaths, hero.kills, hero.last_hits


def paid(own: float, other: float, gain: float) -> tuple[float, float]:
    return own + gain, other - gain
