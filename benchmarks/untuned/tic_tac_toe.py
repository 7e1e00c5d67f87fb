"""Tic-tac-toe. Each player's marks are the bits of a number."""

from sparring.games import DRAW, Agent, Discrete, Field, Game, Side, Term, finish, integer

LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
FULL = 0o777


def has_line(marks):
    found = False
    for line in LINES:
        found |= marks & line == line
    return found


def reset(world):
    world.acts[1] = False


def step(world):
    me = (world.steps - 1) % 2
    world.acts[me], world.acts[1 - me] = False, True
    world.marks[me] |= 1 << world.action[me].cell
    if has_line(world.marks[me]):
        world.reward[me].result, world.reward[1 - me].result = 1.0, -1.0
        finish(world, me)
    elif world.steps == 9:
        finish(world, DRAW)


def observe(world, me, view):
    for cell in range(9):
        view.own[cell] = world.marks[me] >> cell & 1
        view.other[cell] = world.marks[1 - me] >> cell & 1


def legal(world, me, mask):
    for cell in range(9):
        mask.cell[cell] = (world.marks[0] | world.marks[1]) >> cell & 1 == 0


def worth(moved, waiting):
    """To the player who has just moved, with perfect play."""
    if has_line(moved):
        return 1
    best = 0 if moved | waiting == FULL else -1
    for cell in range(9):
        if (moved | waiting) >> cell & 1 == 0 and best < 1:
            best = max(best, worth(waiting | 1 << cell, moved))
    return -best


def opponent(world, me, action):
    """Minimax, which draws among equally good moves."""
    own, other, best, ties = world.marks[me], world.marks[1 - me], -2, 0
    for cell in range(9):
        if (own | other) >> cell & 1 == 0:
            value = worth(own | 1 << cell, other) if own | other else 0
            ties = 1 if value > best else ties + (value == best)
            if value >= best and integer(world, ties) == 0:
                best, action.cell = value, cell


def make():
    view = [Field("own", 9), Field("other", 9)]
    return Game(
        sides=[Side(name, [Agent(name, view, [Discrete("cell", 9)])]) for name in "xo"],
        terms=[Term("result", 1.0, "1 for a win, -1 for a loss.")],
        max_steps=9,
        turn_based=True,
        symmetric=True,
        world={"marks": (int, 2)},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
    )
