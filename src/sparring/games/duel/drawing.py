"""A frame of a duel, turned as blue sees it."""

from collections.abc import Iterator

import numpy as np

from sparring.engine.shapes import Colour
from sparring.games import Bar, Circle, Label, Line, Record, Shape
from sparring.games.duel import field, units
from sparring.games.duel.buildings import HEALING_REACH
from sparring.games.duel.heroes import NAMES, PROJECTILE, SKILLS
from sparring.games.duel.sight import in_sight
from sparring.games.duel.skills import can_cast
from sparring.games.duel.units import HERO, NOBODY, PER_SIDE
from sparring.games.duel.wilds import pack_place

EDGE = 38.0
FRAME = (-EDGE, -EDGE, EDGE, EDGE)
"""In thousands of units."""
RADII = (1.5, 1.7, 2.1, 0.7, 0.55, 0.9, 1.1)
"""By kind."""


def _at(x: float, y: float) -> tuple[float, float]:
    return field.to_screen(0, x / 1000, y / 1000)


def draw(world: Record) -> Iterator[Shape]:
    return draw_for(world, None)


def draw_for(world: Record, viewer: int | None) -> Iterator[Shape]:
    """With a `viewer`, only what that side can see, and what its hero has ready."""
    yield from _ground(world, viewer)
    for index in np.flatnonzero(world.units["health"] > 0).tolist():
        unit = world.units[index]
        if unit.kind != HERO and (viewer is None or units.is_seen(unit, viewer)):
            yield from _unit(world, unit, "neutral" if index // PER_SIDE > 1 else index // PER_SIDE)
    for side in (0, 1):
        yield from _hero(world, side, viewer)
    if viewer is not None:
        yield from _readiness(world, viewer)
    minutes, seconds = divmod(world.frame // field.SECOND, 60)
    yield Label(-26, 34, f"{minutes}:{seconds:02}")


def _shows(world: Record, viewer: int | None, owner: int, x: float, y: float) -> bool:
    return viewer is None or viewer == owner or in_sight(world, viewer, x, y)


def _readiness(world: Record, side: int) -> Iterator[Shape]:
    hero = world.heroes[side]
    left, top = (10, -31.5) if side == 0 else (-24, 22.5)
    for number, key in enumerate("QWEHF"):
        seconds = -((world.frame - hero.ready_at[number]) // field.SECOND)
        ready = can_cast(world, hero, number) if number < len(hero.casts) else seconds <= 0
        x = left + 4.4 * number - 1.8
        yield Circle(x, top - 1.5, 2, side if ready else "neutral", filled=ready)
        yield Label(x, top - 1.5, str(seconds) if seconds > 0 else key)


def _ground(world: Record, viewer: int | None) -> Iterator[Shape]:
    for aside in (-field.HALF_WIDTH, field.HALF_WIDTH):
        yield Line(*_at(-field.HALF_LENGTH, aside), *_at(field.HALF_LENGTH, aside), "obstacle")
    for x, y in field.BUSHES:
        yield Circle(*_at(x, y), field.BUSH_RADIUS / 1000, "cover")
    for side in (0, 1):
        spring = _at(-field.facing(side) * field.SPRING_AT, 0)
        yield Circle(*spring, HEALING_REACH / 1000, side, filled=False)
        is_ready = world.heroes[side].pack_at <= world.frame
        if is_ready and _shows(world, viewer, side, *pack_place(side)):
            yield Label(*_at(*pack_place(side)), "+", "goal")


def _unit(world: Record, unit: Record, colour: Colour) -> Iterator[Shape]:
    (x, y), radius = _at(unit.x, unit.y), RADII[unit.kind]
    yield Circle(x, y, radius, colour)
    if unit.health < unit.full_health:
        yield Bar(x, y + radius + 0.6, 2.6 * radius, 0.5, colour, unit.health / unit.full_health)
    if unit.kind == units.TOWER:
        yield Circle(x, y, unit.reach / 1000, colour, filled=False)
    if unit.kind in (units.TOWER, units.CRYSTAL):
        yield Label(x, y, "T" if unit.kind == units.TOWER else "C")
        if unit.target != NOBODY and (target := world.units[unit.target]).health > 0:
            yield Line(x, y, *_at(target.x, target.y), colour)


def _hero(world: Record, side: int, viewer: int | None) -> Iterator[Shape]:
    hero, unit = world.heroes[side], units.body(world, side)
    tower = world.units[side * PER_SIDE + units.TOWER]
    left, top = (17, -25) if side == 0 else (-17, 29)
    yield Label(left, top, f"{('blue', 'red')[side]} {NAMES[hero.kind]}, level {hero.level}", side)
    yield Label(
        left, top - 3.5, f"kills {hero.kills}, tower {tower.health / tower.full_health:.0%}", side
    )
    for skill, cast in zip(SKILLS[hero.kind], hero.casts, strict=True):
        if cast.frames_left and _shows(world, viewer, side, cast.x, cast.y):
            yield Circle(*_at(cast.x, cast.y), skill.radius / 1000, side, skill.form == PROJECTILE)
    if unit.health <= 0 or not (viewer is None or units.is_seen(unit, viewer)):
        return
    x, y = _at(unit.x, unit.y)
    if world.steps and hero.revealed_until - world.frame > 1.7 * field.SECOND:
        aimed = hero.choices[world.action[side].target]
        if aimed != NOBODY:
            yield Line(x, y, *_at(world.units[aimed].x, world.units[aimed].y), side)
    yield Circle(x, y, RADII[HERO], side, filled=units.is_seen(unit, 1 - side), agent=side)
    yield Label(x, y, "★")
    yield Bar(x, y + 2.4, 5, 0.8, side, unit.health / unit.full_health)
    if hero.recall_frames:
        yield Label(x, y - 3, "recall", side)
