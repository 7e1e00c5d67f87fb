"""Casting a skill, and what it does on its way."""

from sparring.games import Record
from sparring.games.duel.combat import hero_hits
from sparring.games.duel.field import facing, length, shortened
from sparring.games.duel.heroes import DASH, PROJECTILE, SKILLS, THIRD_SKILL_LEVEL
from sparring.games.duel.units import (
    CRYSTAL,
    PER_SIDE,
    THE_MONSTER,
    TOWER,
    body,
    is_within,
)


def can_cast(world: Record, hero: Record, number: int) -> bool:
    learnt = number < 2 or hero.level >= THIRD_SKILL_LEVEL
    ready = hero.ready_at[number] <= world.frame
    return learnt and ready and hero.mana >= SKILLS[hero.kind, number].mana


def cast(world: Record, side: int, number: int, x: float, y: float) -> None:
    """Aims at the offset (x, y) from the hero, or as near to it as the skill reaches."""
    hero, unit = world.heroes[side], body(world, side)
    skill, on_its_way = SKILLS[hero.kind, number], hero.casts[number]
    hero.mana -= skill.mana
    hero.ready_at[number] = world.frame + skill.cooldown
    hero.hasted_until = max(hero.hasted_until, world.frame + skill.haste)
    if skill.form == PROJECTILE:
        if length(x, y) < 1:
            x, y = facing(side), 0.0
        pace = skill.speed / length(x, y)
        on_its_way.x, on_its_way.y = unit.x, unit.y
        on_its_way.step_x, on_its_way.step_y = x * pace, y * pace
        on_its_way.frames_left = int(skill.reach / skill.speed)
        return
    x, y = shortened(x, y, skill.reach)
    on_its_way.x, on_its_way.y, on_its_way.frames_left = unit.x + x, unit.y + y, skill.delay
    if skill.form == DASH:
        unit.step_x, unit.step_y = x, y


def move_casts(world: Record, side: int) -> None:
    hero = world.heroes[side]
    for number in range(world.skill_count):
        skill, on_its_way = SKILLS[hero.kind, number], hero.casts[number]
        if on_its_way.frames_left:
            on_its_way.x += on_its_way.step_x
            on_its_way.y += on_its_way.step_y
            on_its_way.frames_left -= 1
            if skill.form == PROJECTILE or not on_its_way.frames_left:
                land(world, side, skill, on_its_way)


def land(world: Record, side: int, skill: Record, on_its_way: Record) -> None:
    """An area hits every enemy in it. A projectile stops at one: the hero, if it touches two."""
    for place in range(1 if skill.heroes_only else PER_SIDE + 1):
        target = world.units[(1 - side) * PER_SIDE + place if place < PER_SIDE else THE_MONSTER]
        is_building = target.kind == TOWER or target.kind == CRYSTAL
        if target.health <= 0 or is_building:
            continue
        if is_within(target, on_its_way.x, on_its_way.y, skill.radius):
            damage = skill.damage + skill.attack_share * body(world, side).attack
            hero_hits(world, side, target, damage)
            target.stunned_until = max(target.stunned_until, world.frame + skill.stun)
            target.slowed_until = max(target.slowed_until, world.frame + skill.slow)
            if skill.form == PROJECTILE:
                on_its_way.frames_left = 0
                return
