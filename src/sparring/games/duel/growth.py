"""Gold, the build that it buys, experience and levels."""

import numpy as np

from sparring.games import Record
from sparring.games.duel.heroes import HEROES
from sparring.games.duel.units import HERO, KINDS, MONSTER, body, is_within

FIRST_GOLD, GOLD_PER_SECOND, EXPERIENCE_PER_SECOND = 300, 5, 3
LEVEL_AT = np.cumsum(
    [0, 160, 298, 446, 524, 613, 713, 825, 950, 1088, 1240, 1406, 1585, 1778, 1984]
)
"""All the experience that each level takes, from level 1."""
ITEM_AT = np.cumsum([300, 300, 350, 350, 400, 400, 450, 450, 500, 500, 600, 600, 700, 700])
"""All the gold that each item of the build takes. It is bought at once, wherever the hero is."""
SHARING_REACH = 12_000.0
SHARE_WITHOUT_LAST_HIT = 0.5
EXPERIENCE_PER_HERO_LEVEL = 20


def earn_over_time(hero: Record) -> None:
    hero.gold += GOLD_PER_SECOND
    hero.experience += EXPERIENCE_PER_SECOND


def earn_bounty(world: Record, side: int, fallen: Record) -> None:
    """A hero nearby gets the experience and some of the gold. The last hit gets all of both."""
    hero, unit, bounty = world.heroes[side], body(world, side), KINDS[fallen.kind]
    if fallen.kind == HERO:
        hero.kills += 1
        hero.gold += bounty.gold
        hero.experience += bounty.experience
        hero.experience += EXPERIENCE_PER_HERO_LEVEL * world.heroes[1 - side].level
    elif fallen.hit_by & (1 << side):
        hero.last_hits += 1
        hero.gold += bounty.gold
        hero.experience += bounty.experience
    elif fallen.kind != MONSTER and is_within(unit, fallen.x, fallen.y, SHARING_REACH):
        hero.gold += int(bounty.gold * SHARE_WITHOUT_LAST_HIT)
        hero.experience += bounty.experience


def grow(hero: Record, unit: Record) -> None:
    """Brings a hero's attributes up to its experience and gold."""
    while hero.level < len(LEVEL_AT) and hero.experience >= LEVEL_AT[hero.level]:
        hero.level += 1
    while hero.items < len(ITEM_AT) and hero.gold >= ITEM_AT[hero.items]:
        hero.items += 1
    kind, levels, items = HEROES[hero.kind], hero.level - 1, hero.items - 1
    full = kind.health + levels * kind.health_per_level + items * kind.health_per_item
    if unit.health > 0:
        unit.health += full - unit.full_health
    unit.full_health = full
    unit.attack = kind.attack + levels * kind.attack_per_level + items * kind.attack_per_item
    unit.period = int(kind.period / (1 + items * kind.haste_per_item))


def level_progress(hero: Record) -> float:
    """From 0 to 1 on the way to the next level."""
    if hero.level == len(LEVEL_AT):
        return 1.0
    first = LEVEL_AT[hero.level - 1]
    return (hero.experience - first) / (LEVEL_AT[hero.level] - first)
