"""A frame of a battle."""

from collections.abc import Iterator

from sparring.games import Bar, Circle, Label, Line, Record, Shape
from sparring.games.skirmish.units import HALF_FIELD, KINDS, NAMES, NOBODY, army, side_of

LETTERS = dict(zip(NAMES, ("+", "C", "S", "R", "", "Z", "·"), strict=True))
"""A whole letter would hide the colour of the two smallest."""
FRAME = (-HALF_FIELD, -HALF_FIELD, HALF_FIELD, HALF_FIELD)


def draw(world: Record) -> Iterator[Shape]:
    for side, name in enumerate(("blue", "red")):
        first, last = army(world, side)
        left = int(world.alive[first:last].sum())
        yield Label(16 * side - 8, HALF_FIELD - 1.5, f"{name}: {left} of {last - first}", side)
    kinds = sorted({int(unit.kind) for unit in world.units})
    if len(kinds) > 1:
        yield Label(
            0, 1 - HALF_FIELD, ", ".join(f"{LETTERS[NAMES[k]] or '●'} {NAMES[k]}" for k in kinds)
        )
    living = [(me, unit) for me, unit in enumerate(world.units) if world.alive[me]]
    for me, unit in living:
        if unit.target != NOBODY and unit.in_reach:
            target = world.units[unit.target]
            yield Line(unit.x, unit.y, target.x, target.y, side_of(world, me))
    for me, unit in living:
        kind, side = KINDS[unit.kind], side_of(world, me)
        yield Circle(unit.x, unit.y, kind.radius, side, filled=not kind.flies, agent=me)
        share = (unit.health + unit.shield) / (kind.health + kind.shield)
        yield Bar(unit.x, unit.y + kind.radius + 0.25, 2 * kind.radius, 0.2, side, share)
        if len(kinds) > 1 and LETTERS[NAMES[unit.kind]]:
            yield Label(unit.x, unit.y, LETTERS[NAMES[unit.kind]])
