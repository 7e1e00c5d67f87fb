"""The course of a game: its start, the order within a decision, and its end."""

from sparring.engine.chance import next_word, seed_world
from sparring.games import DRAW, Record, finish, integer
from sparring.games.duel import field, growth, minions, orders, wilds
from sparring.games.duel.buildings import run_buildings, run_spring
from sparring.games.duel.combat import settle
from sparring.games.duel.heroes import HEROES
from sparring.games.duel.rewards import take_stock
from sparring.games.duel.sight import look
from sparring.games.duel.skills import move_casts
from sparring.games.duel.units import CRYSTAL, HERO, PER_SIDE, TOWER, body, place


def reset(world: Record) -> None:
    world.monster_at = wilds.FIRST_MONSTER
    for side in range(world.side_count):
        hero, home = world.heroes[side], -field.facing(side)
        seed_world(hero, next_word(world), next_word(world))
        hero.kind = world.roster[side, integer(hero, world.roster_size[side])]
        hero.level, hero.gold, hero.pack_at = 1, growth.FIRST_GOLD, wilds.FIRST_PACK
        place(world.units[side * PER_SIDE + TOWER], TOWER, home * field.TOWER_AT, 0.0)
        place(world.units[side * PER_SIDE + CRYSTAL], CRYSTAL, home * field.CRYSTAL_AT, 0.0)
        respawn(world, side)
        take_stock(world, side)
    look(world)


def respawn(world: Record, side: int) -> None:
    hero, unit = world.heroes[side], body(world, side)
    kind = HEROES[hero.kind]
    place(unit, HERO, -field.facing(side) * field.SPRING_AT, 0.0)
    unit.armour, unit.reach, unit.speed, hero.mana = kind.armour, kind.reach, kind.speed, kind.mana
    growth.grow(hero, unit)
    unit.health = unit.full_health


def step(world: Record) -> None:
    for side in range(world.side_count):
        hero, unit = world.heroes[side], body(world, side)
        hero.moved_x, hero.moved_y = -unit.x, -unit.y
        orders.press(world, side)
    first = world.frame
    while world.frame < first + field.FRAMES_PER_DECISION and not world.finished:
        play_frame(world, world.frame == first)
        world.frame += 1
        judge(world)
    for side in range(world.side_count):
        hero, unit = world.heroes[side], body(world, side)
        hero.moved_x, hero.moved_y = hero.moved_x + unit.x, hero.moved_y + unit.y
        growth.grow(hero, unit)
        if unit.health <= 0 and hero.respawn_at <= world.frame:
            respawn(world, side)
    for side in range(world.side_count):
        wilds.take_pack(world, side)
    for side in range(world.side_count):
        take_stock(world, side)
    look(world)
    world.clock = world.frame / field.MINUTE


def play_frame(world: Record, is_first: bool) -> None:
    """Each part is done for both sides before the next, so that neither has the first word."""
    for side in range(world.side_count):
        if world.frame % minions.WAVE_EVERY == minions.FIRST_WAVE:
            minions.send_wave(world, side)
        if world.frame % field.SECOND == 0:
            growth.earn_over_time(world.heroes[side])
            run_spring(world, side)
        orders.carry_on(world, side)
    for side in range(world.side_count):
        minions.run_minions(world, side, is_first)
        run_buildings(world, side, is_first)
    for side in range(world.side_count):
        move_casts(world, side)
    wilds.run_monster(world)
    for side in range(world.side_count):
        orders.recall(world, side)
    settle(world)


def judge(world: Record) -> None:
    blue_fell = world.units[world.goal].health <= 0
    red_fell = world.units[PER_SIDE + world.goal].health <= 0
    if blue_fell != red_fell:
        winner = 1 if blue_fell else 0
        world.reward[winner].win, world.reward[1 - winner].win = 1.0, -1.0
        finish(world, winner)
    elif blue_fell or world.frame >= world.frame_limit:
        finish(world, DRAW)
