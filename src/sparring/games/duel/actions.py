"""The six heads of an action, and which of their choices are legal."""

from sparring.games import Discrete, Record
from sparring.games.duel import heroes
from sparring.games.duel.skills import can_cast
from sparring.games.duel.units import NOBODY, body, is_within

IDLE, NONE, MOVE, ATTACK, SKILL_1, SKILL_2, SKILL_3, HEAL, FLASH, RECALL, SKILL_4, ITEM = range(12)
"""The buttons. The first two do nothing, and none of our heroes has the last two."""
NO_TARGET, ENEMY_HERO, SELF, FIRST_MINION, BUILDING, MONSTER, TARGETS = 0, 1, 2, 3, 7, 8, 9
CENTRE = 8
AIM_STEP = 400.0
"""How far one choice of skill_x or skill_z moves the aim."""
ATTACK_ORDER_REACH = 12_000.0
CAST_ORDER_MARGIN = 1_500.0
"""A skill can be aimed at a unit that is this far beyond its edge."""

_AIMED = (SKILL_1, SKILL_2, SKILL_3, FLASH, SKILL_4, ITEM)
HEADS = (
    Discrete("button", 12),
    Discrete("move_x", 16, counts_for=(MOVE,)),
    Discrete("move_z", 16, counts_for=(MOVE,)),
    Discrete("skill_x", 16, counts_for=_AIMED),
    Discrete("skill_z", 16, counts_for=_AIMED),
    Discrete(
        "target",
        TARGETS,
        mask_follows_first=True,
        counts_for=(ATTACK, *_AIMED),
        points_at=(1, "enemy_hero", "hero", "enemy_minions", "enemy_tower", "monster"),
    ),
)
CHOICE_NAMES = {
    "button": (
        *("idle", "none", "move", "attack", "skill 1", "skill 2", "skill 3"),
        *("heal", "flash", "recall", "skill 4", "item"),
    ),
    "target": (
        *("none", "enemy hero", "self", "minion 1", "minion 2", "minion 3", "minion 4"),
        *("building", "monster"),
    ),
}


def legal(world: Record, me: int, mask: Record) -> None:
    hero, unit = world.heroes[me], body(world, me)
    for button in range(len(mask.button)):
        mask.button[button] = button <= NONE
        for target in range(1, TARGETS):
            mask.target[button, target] = False
    if unit.health <= 0 or unit.stunned_until > world.frame:
        return
    mask.button[MOVE] = mask.button[RECALL] = True
    mask.button[HEAL] = hero.ready_at[heroes.HEAL] <= world.frame
    if hero.ready_at[heroes.FLASH] <= world.frame:
        allow(mask, FLASH, SELF)
    for number in range(world.skill_count):
        if can_cast(world, hero, number):
            allow(mask, SKILL_1 + number, SELF)

    for target in range(len(hero.choices)):
        if target == SELF or hero.choices[target] == NOBODY:
            continue
        other = world.units[hero.choices[target]]
        if is_within(unit, other.x, other.y, ATTACK_ORDER_REACH):
            allow(mask, ATTACK, target)
        for number in range(world.skill_count if target != BUILDING else 0):
            skill = heroes.SKILLS[hero.kind, number]
            suits = mask.button[SKILL_1 + number] and (
                target == ENEMY_HERO or not skill.heroes_only
            )
            reach = skill.reach + skill.radius + CAST_ORDER_MARGIN
            if suits and is_within(unit, other.x, other.y, reach):
                allow(mask, SKILL_1 + number, target)


def allow(mask: Record, button: int, target: int) -> None:
    mask.button[button] = mask.target[button, target] = True
    mask.target[button, NO_TARGET] = False
