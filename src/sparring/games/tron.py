"""Tron: light cycles on a grid, each for itself. The last one that has not crashed wins."""

from collections.abc import Iterator, Set
from typing import Annotated

import numpy as np
import pydantic

from sparring.games import (
    DRAW,
    Agent,
    Bar,
    Bot,
    Circle,
    Controls,
    Discrete,
    Field,
    Game,
    Mirror,
    Record,
    Shape,
    Side,
    Term,
    direction,
    finish,
    integer,
    knock_out,
    record,
    uniform,
)
from sparring.spec.errors import UserError

LEFT, STRAIGHT, RIGHT = range(3)
STEP_X, STEP_Y = np.array([0, 1, 0, -1]), np.array([1, 0, -1, 0])
"""For each heading, clockwise from north."""
FREE, WALL = 0, -1
"""What a cell holds, unless it is a trail: that has its side plus one."""
SIGHT = 5
"""A cycle sees this many cells in each direction."""
APART = 4
"""Cycles start at least this many moves from each other."""
NAMES = ("blue", "red", "purple", "yellow", "teal", "pink", "brown", "green")

Cycle = record(x=int, y=int, heading=int)


def reset(world: Record) -> None:
    """Each cycle in turn gets a random cell and heading, with room around it."""
    count, size, placed = len(world.cycles), len(world.cells) - 2, 0
    first = integer(world, count)
    while placed < count:
        x, y, is_clear = 2 + integer(world, size - 2), 2 + integer(world, size - 2), True
        for earlier in range(placed):
            other = world.cycles[(first + earlier) % count]
            is_clear = is_clear and abs(other.x - x) + abs(other.y - y) >= APART
        if is_clear:
            me = (first + placed) % count
            cycle, world.cells[x, y], placed = world.cycles[me], me + 1, placed + 1
            cycle.x, cycle.y, cycle.heading = x, y, integer(world, 4)


def turned(cycle: Record, turn: int) -> int:
    return (cycle.heading + turn + 3) % 4


def step(world: Record) -> None:
    """All move at once. Two that enter one cell both crash, and a crashed one's trail stays."""
    count = len(world.cycles)
    for me in range(count):
        if world.alive[me]:
            cycle = world.cycles[me]
            cycle.heading = turned(cycle, world.action[me].turn)
            cycle.x, cycle.y = cycle.x + STEP_X[cycle.heading], cycle.y + STEP_Y[cycle.heading]
    crashed = left = 0
    for me in range(count):
        if world.alive[me]:
            world.crashes[me] = hits_something(world, me)
            crashed, left = crashed + world.crashes[me], left + 1 - world.crashes[me]
    for me in range(count):
        if not world.alive[me]:
            continue
        cycle = world.cycles[me]
        if world.cells[cycle.x, cycle.y] == FREE:
            world.cells[cycle.x, cycle.y] = me + 1
        world.reward[me].place = (-left if world.crashes[me] else crashed) / (count - 1)
        if world.crashes[me]:
            world.alive[me] = False
            knock_out(world, me)
        elif left == 1:
            world.reward[me].win = 1.0
            finish(world, me)
    if left == 0:
        finish(world, DRAW)


def hits_something(world: Record, me: int) -> int:
    cycle = world.cycles[me]
    for rival in range(len(world.cycles)):
        other = world.cycles[rival]
        if rival != me and world.alive[rival] and other.x == cycle.x and other.y == cycle.y:
            return 1
    return int(world.cells[cycle.x, cycle.y] != FREE)


def observe(world: Record, me: int, view: Record) -> None:
    """The cells around it, turned so that it faces the first row: those taken, and rivals."""
    cycle, end = world.cycles[me], len(world.cells) - 1
    ahead_x, ahead_y = STEP_X[cycle.heading], STEP_Y[cycle.heading]
    for row in range(2 * SIGHT + 1):
        for column in range(2 * SIGHT + 1):
            x = cycle.x + (SIGHT - row) * ahead_x + (column - SIGHT) * ahead_y
            y = cycle.y + (SIGHT - row) * ahead_y - (column - SIGHT) * ahead_x
            view.around[0, row, column] = (
                world.cells[min(max(x, 0), end), min(max(y, 0), end)] != FREE
            )
    for rival in range(len(world.cycles)):
        if rival != me and world.alive[rival]:
            x, y = world.cycles[rival].x - cycle.x, world.cycles[rival].y - cycle.y
            ahead, right = x * ahead_x + y * ahead_y, x * ahead_y - y * ahead_x
            if max(abs(ahead), abs(right)) <= SIGHT:
                view.around[1, SIGHT - ahead, SIGHT + right] = 1.0
            view.rivals += 1.0
    x, y = cycle.x - end / 2, cycle.y - end / 2
    view.forward, view.sideways = x * ahead_x + y * ahead_y, x * ahead_y - y * ahead_x
    view.time = world.steps


def room_from(world: Record, x: int, y: int) -> int:
    """A flood fill: how many free cells can be reached from this one, itself included."""
    if world.cells[x, y] != FREE:
        return 0
    side = len(world.cells)
    is_found, found = np.zeros(side * side, np.bool_), np.empty(side * side, np.int64)
    is_found[x * side + y], found[0], done, count = True, x * side + y, 0, 1
    while done < count:
        for heading in range(4):
            cell = found[done] + STEP_X[heading] * side + STEP_Y[heading]
            if not is_found[cell] and world.cells[cell // side, cell % side] == FREE:
                is_found[cell], found[count], count = True, cell, count + 1
        done += 1
    return count


def is_contested(world: Record, me: int, x: int, y: int) -> bool:
    """Whether a rival could enter that cell at the next step."""
    for rival in range(len(world.cycles)):
        other = world.cycles[rival]
        if rival != me and world.alive[rival] and abs(other.x - x) + abs(other.y - y) == 1:
            return True
    return False


def wander(world: Record, me: int, action: Record) -> None:
    cycle, best = world.cycles[me], -1.0
    for turn in range(3):
        heading = turned(cycle, turn)
        is_free = world.cells[cycle.x + STEP_X[heading], cycle.y + STEP_Y[heading]] == FREE
        merit = is_free + uniform(world, 0.0, 0.9 if turn == STRAIGHT else 0.5)
        if merit > best:
            best, action.turn = merit, turn


def fill(world: Record, me: int, action: Record) -> None:
    """Room counts by how much is left after the move, so it does not cut its own space in two."""
    cycle, best = world.cycles[me], -1.0
    for turn in range(3):
        heading = turned(cycle, turn)
        x, y = cycle.x + STEP_X[heading], cycle.y + STEP_Y[heading]
        merit = uniform(world, 0.0, 0.1)
        if world.cells[x, y] == FREE:
            world.cells[x, y], room, walls = WALL, 0, 0
            for onward in range(4):
                there = room_from(world, x + STEP_X[onward], y + STEP_Y[onward])
                room, walls = max(room, there), walls + (there == 0)
            world.cells[x, y] = FREE
            merit += (1 + room) * (0.5 if is_contested(world, me, x, y) else 1.0) + 0.1 * walls
        if merit > best:
            best, action.turn = merit, turn


def draw(world: Record) -> Iterator[Shape]:
    size = len(world.cells) - 2
    for x, y, width, height in ((0, 0.5, 0, 1), (1, 0.5, 0, 1), (0.5, 0, 1, 0), (0.5, 1, 1, 0)):
        yield Bar(
            x * (size + 1),
            y * (size + 1),
            1 + width * (size + 1),
            1 + height * (size + 1),
            "obstacle",
        )
    for x, y in np.argwhere(world.cells > 0).tolist():
        yield Bar(x, y, 0.7, 0.7, int(world.cells[x, y]) - 1)
    for me, cycle in enumerate(world.cycles):
        if world.alive[me]:
            yield Circle(float(cycle.x), float(cycle.y), 0.55, me, agent=me)


def steer(world: Record, me: int, keys: Set[str], mask: Record, action: Record) -> None:
    action.turn = STRAIGHT
    for turn in (LEFT, RIGHT):
        heading, (x, y) = turned(world.cycles[me], turn), direction(keys)
        if x * STEP_X[heading] + y * STEP_Y[heading] > 0:
            action.turn = turn


def reason(world: Record, side: int) -> str:
    if not world.alive[side]:
        return "You crashed."
    return "All the others crashed." if world.winner == side else "The time is up."


def make(
    players: Annotated[
        int, pydantic.Field(ge=2, le=16, description="Cycles, each its own side.")
    ] = 4,
    size: Annotated[int, pydantic.Field(ge=8, le=64, description="Cells along each side.")] = 15,
) -> Game:
    if (players - 1) * (2 * APART * (APART - 1) + 1) >= (size - 2) ** 2:
        raise UserError(f"{players} players need more room than game.size = {size} gives.")

    def setup(world: Record) -> None:
        world.cells[:], world.cells[1:-1, 1:-1] = WALL, FREE

    window = (2, 2 * SIGHT + 1, 2 * SIGHT + 1)
    sees = [Field("around", window), *map(Field, ("forward", "sideways", "rivals", "time"))]
    names = NAMES[:players] if players <= len(NAMES) else [f"cycle_{i}" for i in range(players)]
    return Game(
        about="Light cycles, each for itself. The last that has not hit a wall or a trail wins.",
        sides=[Side(name, [Agent(name, sees, [Discrete("turn", 3)])]) for name in names],
        symmetric=True,
        best_by="outcome",
        terms=[
            Term("place", 1.0, "The share of rivals that it outlasts, less those that outlast it."),
            Term("win", 1.0, "1 for the last one left.", shaping=True),
        ],
        max_steps=size * size // 2,
        world={
            "cells": (int, size + 2, size + 2),
            "cycles": (Cycle, players),
            "crashes": (int, players),
        },
        setup=setup,
        reset=reset,
        step=step,
        observe=observe,
        mirrors=[Mirror({"around": 2}, {"turn": (RIGHT, STRAIGHT, LEFT)}, ["sideways"])],
        draw=draw,
        frame=(-0.5, -0.5, size + 1.5, size + 1.5),
        choice_names={"turn": ("left", "straight", "right")},
        controls=Controls({"arrows": "steer"}, steer, steps_per_second=4, reason=reason),
        bots=[
            Bot("wander", wander, about="Takes any free cell, and more often the one ahead."),
            Bot(
                "fill",
                fill,
                about="Keeps the most room by a flood fill, hugs walls, and shuns head-on crashes.",
            ),
        ],
    )
