"""Hex on six by six cells. Each player joins the top to the bottom of the board as it sees it."""

from sparring.games import Agent, Discrete, Field, Game, Side, Term, finish, integer, uniform

SIZE = 6
CELLS = SIZE * SIZE
NEIGHBOURS = ((0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1))
FAR = 99


def stone(world, me, y, x):
    """1 for its own and -1 for the other's. The second player sees the board transposed."""
    return world.board[y, x] if me == 0 else -world.board[x, y]


def put(world, me, cell, value):
    y, x = divmod(cell, SIZE)
    if me == 0:
        world.board[y, x] = value
    else:
        world.board[x, y] = -value


def stones_needed(world, me):
    cost, changed = world.cost, True
    for y in range(SIZE):
        for x in range(SIZE):
            cost[y, x] = FAR
    while changed:
        changed = False
        for y in range(SIZE):
            for x in range(SIZE):
                least = 0 if y == 0 else FAR
                for down, across in NEIGHBOURS:
                    if 0 <= y + down < SIZE and 0 <= x + across < SIZE:
                        least = min(least, cost[y + down, x + across])
                here = stone(world, me, y, x)
                if here >= 0 and least + 1 - here < cost[y, x]:
                    cost[y, x], changed = least + 1 - here, True
    return cost[SIZE - 1].min()


def reset(world):
    """The first stone falls at random, in place of the swap rule."""
    put(world, 0, integer(world, CELLS), 1)
    world.acts[0] = False


def step(world):
    me = world.steps % 2
    world.acts[me], world.acts[1 - me] = False, True
    put(world, me, world.action[me].cell, 1)
    if world.steps >= 2 * SIZE - 2 and stones_needed(world, me) == 0:
        world.reward[me].result, world.reward[1 - me].result = 1.0, -1.0
        finish(world, me)


def observe(world, me, view):
    for y in range(SIZE):
        for x in range(SIZE):
            view.board[0, y, x] = stone(world, me, y, x) == 1
            view.board[1, y, x] = stone(world, me, y, x) == -1


def legal(world, me, mask):
    for cell in range(CELLS):
        mask.cell[cell] = stone(world, me, cell // SIZE, cell % SIZE) == 0


def opponent(world, me, action):
    """Shortens its own path and lengthens the other's, and prefers the middle."""
    best, middle = -1e9, (SIZE - 1) / 2
    for cell in range(CELLS):
        y, x = divmod(cell, SIZE)
        if stone(world, me, y, x) == 0:
            put(world, me, cell, 1)
            value = stones_needed(world, 1 - me) - stones_needed(world, me)
            put(world, me, cell, 0)
            value += uniform(world, 0.0, 0.3) - 0.1 * (abs(y - middle) + abs(x - middle))
            if value > best:
                best, action.cell = value, cell


def make():
    view, heads = [Field("board", (2, SIZE, SIZE))], [Discrete("cell", CELLS)]
    return Game(
        sides=[Side(name, [Agent(name, view, heads)]) for name in ("red", "blue")],
        terms=[Term("result", 1.0, "1 for joining its edges, and -1 for the other.")],
        max_steps=CELLS,
        turn_based=True,
        symmetric=True,
        perfect_information=True,
        world={"board": (int, SIZE, SIZE), "cost": (int, SIZE, SIZE)},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
    )
