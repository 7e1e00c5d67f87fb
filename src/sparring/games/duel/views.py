"""What a hero sees. docs/duel.md explains each field.

Lengths are in units of 10,000. `x` and `z` are offsets from the hero, which sees itself as starting
at the bottom left. All the fields of a thing that is gone or out of sight are 0.
"""

from sparring.games import Field, Group, Record
from sparring.games.duel import actions, field, heroes, minions, units
from sparring.games.duel.combat import after_armour
from sparring.games.duel.growth import level_progress
from sparring.games.duel.sight import NEAREST, in_sight
from sparring.games.duel.units import NOBODY, PER_SIDE, body, hero_of, is_seen, is_within
from sparring.games.duel.wilds import pack_place

SCALE = 1 / 10_000
LONGEST_STRIDE = 1_000.0


def _fields(*names: str) -> tuple[Field, ...]:
    return tuple(map(Field, names))


_PLACE = _fields("present", "x", "z", "distance")
_UNIT = (*_PLACE, *_fields("health", "blow", "in_reach"))
_HERO = (
    *_UNIT,
    *_fields("along", "across", "moved_x", "moved_z", "mana", "level", "experience", "gold"),
    *_fields("attack", "reach", "attack_wait", "stunned", "slowed", "hasted", "recall"),
    *_fields("in_bush", "under_tower"),
    Field("cooldowns", 5),
    Field("kind", len(heroes.NAMES)),
)
_BUILDING = (*_UNIT, *_fields("aims_at_hero", "aims_at_minion"))
_MINION = (*_UNIT, *_fields("aims_at_hero", "along", "ranged", "cannon"))
_SIDES = ("", "enemy_")

PARTS: tuple[Field | Group, ...] = (
    *(Group(f"{whose}hero", 1, _HERO) for whose in _SIDES),
    *(Group(f"{whose}{name}", 1, _BUILDING) for name in ("tower", "crystal") for whose in _SIDES),
    *(Group(f"{whose}{name}", 1, _PLACE) for name in ("spring", "pack") for whose in _SIDES),
    Group("monster", 1, (*_UNIT, Field("aims_at_hero"))),
    *_fields("minutes", "wave", "respawn", "enemy_respawn"),
    *(Group(f"{whose}minions", NEAREST, _MINION) for whose in _SIDES),
    Group("projectiles", 3, (*_PLACE, *_fields("moved_x", "moved_z", "radius"))),
)


def observe(world: Record, me: int, view: Record) -> None:
    describe(world, me, view, False)


def observe_state(world: Record, side: int, view: Record) -> None:
    """The same, with the enemy hero, its skills, its pack and the monster wherever they are."""
    describe(world, side, view, True)


def describe(world: Record, me: int, view: Record, sees_all: bool) -> None:
    for turn in range(world.side_count):
        side, is_own = me ^ turn, turn == 0
        unit, first = body(world, side), side * PER_SIDE
        if unit.health > 0 and (sees_all or is_seen(unit, me)):
            see_hero(world, me, side, view.hero[0] if is_own else view.enemy_hero[0])
        tower = view.tower[0] if is_own else view.enemy_tower[0]
        see_building(world, me, side, world.units[first + units.TOWER], tower)
        crystal = view.crystal[0] if is_own else view.enemy_crystal[0]
        see_building(world, me, side, world.units[first + units.CRYSTAL], crystal)
        spring = view.spring[0] if is_own else view.enemy_spring[0]
        see_place(world, me, -field.facing(side) * field.SPRING_AT, 0.0, spring)
        x, y = pack_place(side)
        lies_ready = world.heroes[side].pack_at <= world.frame
        if lies_ready and (sees_all or in_sight(world, me, x, y)):
            see_place(world, me, x, y, view.pack[0] if is_own else view.enemy_pack[0])
        hero = world.heroes[me]
        for rank in range(NEAREST):
            index = hero.escort[rank] if is_own else hero.choices[actions.FIRST_MINION + rank]
            if index != NOBODY:
                slot = view.minions[rank] if is_own else view.enemy_minions[rank]
                see_minion(world, me, side, world.units[index], slot)

    monster = world.units[units.THE_MONSTER]
    if monster.health > 0 and (sees_all or is_seen(monster, me)):
        see_unit(world, me, monster, view.monster[0])
        view.monster[0].aims_at_hero = world.monster_foes >> me & 1
    for number in range(world.skill_count):
        cast = world.heroes[1 - me].casts[number]
        if cast.frames_left and (sees_all or in_sight(world, me, cast.x, cast.y)):
            slot = view.projectiles[number]
            see_place(world, me, cast.x, cast.y, slot)
            stride = field.FRAMES_PER_DECISION * SCALE
            slot.moved_x, slot.moved_z = field.to_screen(
                me, cast.step_x * stride, cast.step_y * stride
            )
            slot.radius = heroes.SKILLS[world.heroes[1 - me].kind, number].radius * SCALE
    view.minutes = world.frame / field.MINUTE
    since = world.frame + minions.WAVE_EVERY - minions.FIRST_WAVE
    view.wave = since % minions.WAVE_EVERY / minions.WAVE_EVERY
    view.respawn = seconds_until(world, world.heroes[me].respawn_at)
    view.enemy_respawn = seconds_until(world, world.heroes[1 - me].respawn_at)


def seconds_until(world: Record, frame: int) -> float:
    return max(frame - world.frame, 0) * (1 / field.SECOND)


def see_place(world: Record, me: int, x: float, y: float, slot: Record) -> None:
    x, y = (x - body(world, me).x) * SCALE, (y - body(world, me).y) * SCALE
    slot.present, slot.distance = 1.0, field.length(x, y)
    slot.x, slot.z = field.to_screen(me, x, y)


def see_unit(world: Record, me: int, unit: Record, slot: Record) -> None:
    own = body(world, me)
    see_place(world, me, unit.x, unit.y, slot)
    slot.health = unit.health / unit.full_health
    slot.blow = min(after_armour(own.attack, unit) / unit.health, 1.0)
    slot.in_reach = is_within(own, unit.x, unit.y, own.reach)


def aims_at_hero(world: Record, me: int, side: int, unit: Record) -> bool:
    return unit.target == hero_of(1 - side) and is_seen(body(world, 1 - side), me)


def see_building(world: Record, me: int, side: int, building: Record, slot: Record) -> None:
    if building.health > 0:
        see_unit(world, me, building, slot)
        slot.aims_at_hero = aims_at_hero(world, me, side, building)
        slot.aims_at_minion = building.target != NOBODY and building.target != hero_of(1 - side)


def see_minion(world: Record, me: int, side: int, minion: Record, slot: Record) -> None:
    see_unit(world, me, minion, slot)
    slot.aims_at_hero = aims_at_hero(world, me, side, minion)
    slot.along = field.facing(me) * minion.x * SCALE
    slot.ranged, slot.cannon = minion.kind != units.MELEE, minion.kind == units.CANNON


def see_hero(world: Record, me: int, side: int, slot: Record) -> None:
    hero, unit = world.heroes[side], body(world, side)
    see_unit(world, me, unit, slot)
    slot.along, slot.across = field.facing(me) * unit.x * SCALE, unit.y * SCALE
    if field.length(hero.moved_x, hero.moved_y) <= LONGEST_STRIDE:
        slot.moved_x, slot.moved_z = field.to_screen(me, hero.moved_x * SCALE, hero.moved_y * SCALE)
    slot.mana = hero.mana / heroes.HEROES[hero.kind].mana
    slot.level, slot.experience, slot.gold = hero.level, level_progress(hero), hero.gold / 1000
    slot.attack, slot.reach = unit.attack / 1000, unit.reach * SCALE
    slot.attack_wait = seconds_until(world, unit.ready_at)
    slot.stunned = seconds_until(world, unit.stunned_until)
    slot.slowed = seconds_until(world, unit.slowed_until)
    slot.hasted = seconds_until(world, hero.hasted_until)
    slot.recall = hero.recall_frames / heroes.RECALL_FRAMES
    slot.in_bush = hero.bush != field.NO_BUSH
    building = world.units[units.open_building(world, 1 - side)]
    slot.under_tower = is_within(building, unit.x, unit.y, building.reach)
    for number in range(world.skill_count):
        cooldown = heroes.SKILLS[hero.kind, number].cooldown
        slot.cooldowns[number] = max(hero.ready_at[number] - world.frame, 0) / cooldown
    if hero.level < heroes.THIRD_SKILL_LEVEL:
        slot.cooldowns[2] = 1.0
    heal, flash = hero.ready_at[heroes.HEAL], hero.ready_at[heroes.FLASH]
    slot.cooldowns[heroes.HEAL] = max(heal - world.frame, 0) / heroes.HEAL_COOLDOWN
    slot.cooldowns[heroes.FLASH] = max(flash - world.frame, 0) / heroes.FLASH_COOLDOWN
    slot.kind[hero.kind] = 1.0
