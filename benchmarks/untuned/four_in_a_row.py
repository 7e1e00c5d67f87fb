"""Connect Four. The player sees two flat lists of cells, so nothing says that they are a board."""

from sparring.games import DRAW, Agent, Discrete, Field, Game, Side, Term, finish, integer

WIDTH, HEIGHT = 7, 6
PLIES = 4


def drop(world, column, stone):
    """Returns whether the stone makes four."""
    row = world.filled[column]
    world.cells[column, row] = stone
    world.filled[column] += 1
    for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)):
        streak = 0
        for offset in range(-3, 4):
            x, y = column + offset * dx, row + offset * dy
            is_own = 0 <= x < WIDTH and 0 <= y < HEIGHT and world.cells[x, y] == stone
            streak = streak + 1 if is_own else 0
            if streak == 4:
                return True
    return False


def lift(world, column):
    world.filled[column] -= 1
    world.cells[column, world.filled[column]] = 0


def reset(world):
    world.acts[1] = False


def step(world):
    me = (world.steps - 1) % 2
    world.acts[me], world.acts[1 - me] = False, True
    if drop(world, world.action[me].column, 1 - 2 * me):
        world.reward[me].result, world.reward[1 - me].result = 1.0, -1.0
        finish(world, me)
    elif world.steps == WIDTH * HEIGHT:
        finish(world, DRAW)


def observe(world, me, view):
    for cell in range(WIDTH * HEIGHT):
        stone = world.cells[cell // HEIGHT, cell % HEIGHT] * (1 - 2 * me)
        view.own[cell], view.other[cell] = stone > 0, stone < 0


def legal(world, me, mask):
    for column in range(WIDTH):
        mask.column[column] = world.filled[column] < HEIGHT


def worth(world, column, stone, plies):
    """Of a move: 1 if it wins by force within so many plies, and -1 if it loses."""
    value = 1 if drop(world, column, stone) else 0
    if value == 0 and plies > 1:
        best = -2
        for reply in range(WIDTH):
            if world.filled[reply] < HEIGHT and best < 1:
                best = max(best, worth(world, reply, -stone, plies - 1))
        value = 0 if best == -2 else -best
    lift(world, column)
    return value


def opponent(world, me, action):
    """Looks four plies ahead, knows only wins and losses, and breaks ties at random."""
    best, ties = -2, 0
    for column in range(WIDTH):
        if world.filled[column] < HEIGHT:
            value = worth(world, column, 1 - 2 * me, PLIES)
            ties = 1 if value > best else ties + (value == best)
            if value >= best and integer(world, ties) == 0:
                best, action.column = value, column


def make():
    view = [Field("own", WIDTH * HEIGHT), Field("other", WIDTH * HEIGHT)]
    return Game(
        sides=[Side(name, [Agent(name, view, [Discrete("column", WIDTH)])]) for name in "xo"],
        terms=[Term("result", 1.0, "1 for a win, -1 for a loss.")],
        max_steps=WIDTH * HEIGHT,
        turn_based=True,
        symmetric=True,
        world={"cells": (int, WIDTH, HEIGHT), "filled": (int, WIDTH)},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
    )
