"""What the play page tells a person about a duel."""

import math

from sparring.games import DRAW, Record
from sparring.games.duel import units
from sparring.games.duel.field import SECOND
from sparring.games.duel.heroes import HEROES, SKILL_NAMES, SKILLS

LEGEND = {
    "★": "hero",
    "T": "tower, with its range",
    "C": "crystal",
    "Small discs": "minions",
    "Green circles": "bushes, which hide you",
    "+": "health pack",
    "Ring at each end": "spring, which heals",
}


def _building(world: Record) -> str:
    return "tower" if world.goal == units.TOWER else "crystal"


def goal(world: Record, side: int) -> str:
    return f"Destroy the enemy's {_building(world)} before yours falls. Let your minions go first."


def status(world: Record, side: int) -> str:
    hero, unit = world.heroes[side], units.body(world, side)
    if unit.health <= 0:
        seconds = math.ceil((hero.respawn_at - world.frame) / SECOND)
        return f"You are dead, and return in {seconds} s."
    skills = (
        f"{key} {SKILL_NAMES[3 * hero.kind + i]} ({SKILLS[hero.kind, i]['mana']:.0f})"
        for i, key in enumerate("QWE")
    )
    mana = f"Mana {hero.mana:.0f} of {HEROES[hero.kind]['mana']:.0f}"
    return f"{mana}. Skills and their costs: {', '.join(skills)}."


def reason(world: Record, side: int) -> str:
    if world.winner == DRAW:
        return "The time is up." if world.frame >= world.frame_limit else "Both fell at once."
    whose = "The enemy's" if world.winner == side else "Your"
    return f"{whose} {_building(world)} fell."
