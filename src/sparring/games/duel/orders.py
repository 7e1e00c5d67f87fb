"""What a hero does with its action, frame by frame. An action that is not legal does nothing."""

from sparring.games import Record
from sparring.games.duel import heroes
from sparring.games.duel.actions import (
    AIM_STEP,
    ATTACK,
    CENTRE,
    FLASH,
    HEAL,
    MOVE,
    NONE,
    RECALL,
    SELF,
    SKILL_1,
    SKILL_3,
)
from sparring.games.duel.combat import hero_hits, walk, with_luck
from sparring.games.duel.field import SECOND, SPRING_AT, facing, from_screen, shortened
from sparring.games.duel.skills import can_cast, cast
from sparring.games.duel.units import NOBODY, body, is_within

REVEALED_FRAMES = 2 * SECOND
FAR = 100_000.0


def press(world: Record, side: int) -> None:
    """The buttons that act at once, in the first frame of a decision."""
    hero, unit, action = world.heroes[side], body(world, side), world.action[side]
    if unit.health <= 0 or unit.stunned_until > world.frame or action.button <= NONE:
        return
    hero.recall_frames = max(hero.recall_frames, 1) if action.button == RECALL else 0
    x, y = from_screen(side, action.skill_x - CENTRE, action.skill_z - CENTRE)
    if action.button == HEAL and hero.ready_at[heroes.HEAL] <= world.frame:
        hero.ready_at[heroes.HEAL] = world.frame + heroes.HEAL_COOLDOWN
        mend(unit, heroes.HEAL_SHARE)
    elif action.button == FLASH and hero.ready_at[heroes.FLASH] <= world.frame:
        hero.ready_at[heroes.FLASH] = world.frame + heroes.FLASH_COOLDOWN
        unit.step_x, unit.step_y = shortened(x * FAR, y * FAR, heroes.FLASH_REACH)
    elif SKILL_1 <= action.button <= SKILL_3 and hero.choices[action.target] != NOBODY:
        target = world.units[hero.choices[action.target]]
        if can_cast(world, hero, action.button - SKILL_1):
            hero.revealed_until = world.frame + REVEALED_FRAMES
            x, y = target.x - unit.x + x * AIM_STEP, target.y - unit.y + y * AIM_STEP
            cast(world, side, action.button - SKILL_1, x, y)


def carry_on(world: Record, side: int) -> None:
    """The buttons that act in every frame. An attack first walks into reach."""
    hero, unit, action = world.heroes[side], body(world, side), world.action[side]
    if unit.health <= 0 or unit.stunned_until > world.frame:
        return
    if action.button == MOVE:
        x, y = from_screen(side, action.move_x - CENTRE, action.move_z - CENTRE)
        walk(world, unit, x * FAR, y * FAR)
    elif (
        action.button == ATTACK and action.target != SELF and hero.choices[action.target] != NOBODY
    ):
        attack(world, side, world.units[hero.choices[action.target]])


def attack(world: Record, side: int, target: Record) -> None:
    hero, unit = world.heroes[side], body(world, side)
    if target.health <= 0:
        return
    if not is_within(unit, target.x, target.y, unit.reach):
        walk(world, unit, target.x - unit.x, target.y - unit.y)
    elif unit.ready_at <= world.frame:
        hasted = hero.hasted_until > world.frame
        unit.ready_at = world.frame + (int(unit.period / heroes.HASTE) if hasted else unit.period)
        hero.revealed_until = world.frame + REVEALED_FRAMES
        hero_hits(world, side, target, with_luck(world, side, unit.attack))


def recall(world: Record, side: int) -> None:
    """Damage breaks a recall, and so does any button but none and recall."""
    hero, unit = world.heroes[side], body(world, side)
    if hero.recall_frames:
        hero.recall_frames = 0 if unit.hurt else hero.recall_frames + 1
    if hero.recall_frames > heroes.RECALL_FRAMES:
        hero.recall_frames = 0
        unit.step_x, unit.step_y = -facing(side) * SPRING_AT - unit.x, -unit.y


def mend(unit: Record, share: float) -> None:
    unit.health = min(unit.health + int(share * unit.full_health), unit.full_health)
