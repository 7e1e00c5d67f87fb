"""The records of a world, and the attributes of everything but the heroes."""

from sparring.engine.records import table
from sparring.games import Record, record
from sparring.games.duel.field import SECOND, length

HERO, TOWER, CRYSTAL, MELEE, RANGED, CANNON, MONSTER = range(7)
"""The kinds of unit. The first three are also their places among a side's units."""
FIRST_MINION, MINIONS = 3, 12
PER_SIDE = FIRST_MINION + MINIONS
THE_MONSTER = 2 * PER_SIDE
NOBODY = -1

KINDS = table(
    record(
        health=int,
        attack=int,
        armour=int,
        reach=float,
        period=int,  # Frames from one attack to the next.
        speed=float,  # For each frame.
        sight=float,
        gold=int,
        experience=int,
    ),
    [
        (0, 0, 0, 0, 0, 0, 12_000, 200, 150),  # heroes.py has the rest of a hero.
        (12_000, 470, 200, 8_800, SECOND, 0, 11_000, 100, 0),
        (9_000, 550, 200, 12_000, SECOND, 0, 13_000, 0, 0),
        (1_488, 60, 0, 1_500, SECOND, 100, 8_500, 75, 90),
        (1_356, 90, 0, 7_000, SECOND, 100, 8_500, 46, 70),
        (2_800, 190, 180, 7_500, 2 * SECOND, 100, 8_500, 100, 120),
        (4_000, 110, 180, 9_000, SECOND, 0, 0, 90, 150),
    ],
)

Unit = record(
    kind=int,
    x=float,
    y=float,
    step_x=float,  # Where it goes at the end of this frame.
    step_y=float,
    health=int,  # A unit without health is not on the field.
    full_health=int,
    attack=int,
    armour=int,
    reach=float,
    speed=float,
    period=int,
    ready_at=int,
    target=int,
    hurt=int,  # The damage that it takes at the end of this frame.
    hit_by=int,  # A bit for each side whose hero has hit it in this frame.
    seen_by=int,  # A bit for each side that sees it.
    stunned_until=int,
    slowed_until=int,
)

Cast = record(x=float, y=float, step_x=float, step_y=float, frames_left=int)
"""A skill on its way. A skill cools down for longer than it lasts, so each has one of these."""

Standing = record(
    health=float,
    tower=float,
    gold=float,
    experience=float,
    mana=float,
    death=float,
    kill=float,
    last_hit=float,
    forward=float,
    damage=float,
)

Hero = record(
    rng=(int, 4),  # Each side has its own luck, so a game can be mirrored.
    kind=int,
    mana=float,
    level=int,
    experience=int,
    gold=int,  # All that it has earned.
    items=int,
    ready_at=(int, 5),  # Three skills, heal and flash.
    casts=(Cast, 3),
    hasted_until=int,
    recall_frames=int,
    respawn_at=int,
    bush=int,
    revealed_until=int,
    offended_until=int,  # Until then, enemies answer its last hit on their hero.
    moved_x=float,  # In the last decision.
    moved_y=float,
    deaths=int,
    kills=int,
    last_hits=int,
    damage_dealt=float,
    standing=Standing,
    choices=(int, 9),  # The unit that each choice of the target head stands for.
    escort=(int, 4),  # Its own nearest minions.
    pack_at=int,  # The frame from which its side's health pack lies ready.
)


def hero_of(side: int) -> int:
    return side * PER_SIDE + HERO


def body(world: Record, side: int) -> Record:
    """The unit that a side's hero is."""
    return world.units[hero_of(side)]


def minions_of(world: Record, side: int) -> tuple[int, int]:
    first = side * PER_SIDE + FIRST_MINION
    return first, first + world.minion_places


def open_building(world: Record, side: int) -> int:
    """A side's tower or, once that has fallen, its crystal."""
    tower = side * PER_SIDE + TOWER
    return tower if world.units[tower].health > 0 else side * PER_SIDE + CRYSTAL


def distance(one: Record, other: Record) -> float:
    return length(one.x - other.x, one.y - other.y)


def is_within(unit: Record, x: float, y: float, reach: float) -> bool:
    return (unit.x - x) ** 2 + (unit.y - y) ** 2 <= reach * reach


def is_seen(unit: Record, side: int) -> bool:
    return unit.health > 0 and unit.seen_by & (1 << side) != 0


def place(unit: Record, kind: int, x: float, y: float) -> None:
    """Puts a fresh unit on the field."""
    figures = KINDS[kind]
    unit.kind, unit.x, unit.y = kind, x, y
    unit.health = unit.full_health = figures.health
    unit.attack, unit.armour, unit.reach = figures.attack, figures.armour, figures.reach
    unit.speed, unit.period, unit.target = figures.speed, figures.period, NOBODY
    unit.ready_at = unit.seen_by = unit.stunned_until = unit.slowed_until = 0
