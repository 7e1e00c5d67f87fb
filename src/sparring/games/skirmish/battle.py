"""One decision: orders, eight ticks of fighting, rewards and the end."""

from sparring.games import DRAW, Record, finish
from sparring.games.skirmish.combat import heal, recover, strike
from sparring.games.skirmish.movement import find_neighbours, plan, steer
from sparring.games.skirmish.units import (
    ATTACK,
    MOVE_ORDER,
    NO_OP,
    NOBODY,
    NORTH,
    TICKS,
    army,
    can_move,
    can_target,
    heading,
    is_healer,
    side_of,
    targets_of,
)


def legal(world: Record, me: int, mask: Record) -> None:
    mask.order[NO_OP] = False
    for order in range(NORTH, ATTACK):
        mask.order[order] = can_move(world, me, order)
    first, last = targets_of(world, me)
    for slot in range(len(mask.order) - ATTACK):
        mask.order[ATTACK + slot] = first + slot < last and can_target(world, me, first + slot)


def step(world: Record) -> None:
    for me in range(world.unit_count):
        obey(world, me, world.action[me].order if world.alive[me] else NO_OP)
    # The sum hides the count from the compiler. Unrolled, this compiles slower and runs slower.
    for _ in range(TICKS + (world.steps < 0)):
        if tick(world) and settle(world):
            break


def obey(world: Record, me: int, order: int) -> None:
    unit, (x, y) = world.units[me], heading(order, side_of(world, me))
    unit.order, unit.target = order, NOBODY
    unit.goal_x, unit.goal_y = unit.x + MOVE_ORDER * x, unit.y + MOVE_ORDER * y
    first, last = targets_of(world, me)
    if ATTACK <= order < ATTACK + last - first:
        unit.target = first + order - ATTACK


def tick(world: Record) -> bool:
    """Whether anyone struck. All finish a phase before the next, so no seat has an edge."""
    units, struck = world.units, False
    for me in range(world.unit_count):
        if world.alive[me]:
            recover(units[me])
            plan(world, me)
    find_neighbours(world)
    for me in range(world.unit_count):
        if world.alive[me]:
            steer(world, me)
    for me in range(world.unit_count):
        unit = units[me]
        if world.alive[me]:
            unit.x, unit.y = unit.x + unit.step_x, unit.y + unit.step_y
            if unit.in_reach and is_healer(unit):
                heal(unit, units[unit.target])
    for me in range(world.unit_count):
        unit = units[me]
        if world.alive[me] and unit.in_reach and unit.cooldown <= 0 and not is_healer(unit):
            strike(world, me)
            struck = True
    return struck


def settle(world: Record) -> bool:
    """Pays for the damage, removes the fallen, and says whether the battle is over."""
    blue, red = can_fight(world, 0), can_fight(world, 1)
    for me in range(world.unit_count):
        if world.alive[me]:
            if not (blue if side_of(world, me) == 0 else red):  # Healers fall with their army.
                world.units[me].health = world.units[me].shield = 0.0
            pay_for_damage(world, me)
    if blue != red:
        winner = 0 if blue else 1
        world.shared[winner].win += world.scale[winner]
        finish(world, winner)
    elif not blue:
        finish(world, DRAW)
    return world.finished


def can_fight(world: Record, side: int) -> bool:
    first, last = army(world, side)
    armed = False
    for me in range(first, last):
        armed |= world.units[me].health > 0 and not is_healer(world.units[me])
    return armed


def pay_for_damage(world: Record, victim: int) -> None:
    """What has been healed or has regrown was paid for once, and is not paid for again."""
    unit, foe = world.units[victim], 1 - side_of(world, victim)
    health, shield = min(unit.health, unit.least_health), min(unit.shield, unit.least_shield)
    lost = unit.least_health - health + unit.least_shield - shield
    unit.least_health, unit.least_shield = health, shield
    world.shared[foe].damage += lost * world.scale[foe]
    if unit.health == 0:
        world.alive[victim] = False
        world.shared[foe].kill += world.scale[foe]
