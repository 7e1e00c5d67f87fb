"""Four players race for the most coins on a grid. A coin that two reach at once stays."""

from sparring.games import Agent, Discrete, Field, Game, Side, Term, integer

SIZE, PLAYERS, COINS, STEPS = 9, 4, 3, 40
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))


def scatter(world, place):
    place[0], place[1] = integer(world, SIZE), integer(world, SIZE)


def distance(one, other):
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def reset(world):
    for me in range(PLAYERS):
        scatter(world, world.at[me])
    for coin in range(COINS):
        scatter(world, world.coins[coin])


def step(world):
    for me in range(PLAYERS):
        for axis in range(2):
            moved = world.at[me, axis] + MOVES[world.action[me].move][axis]
            world.at[me, axis] = min(max(moved, 0), SIZE - 1)
    for coin in range(COINS):
        there, taker = 0, 0
        for me in range(PLAYERS):
            if distance(world.at[me], world.coins[coin]) == 0:
                there, taker = there + 1, me
        if there == 1:
            world.standing[taker] += 1
            world.reward[taker].coin += 1.0
            scatter(world, world.coins[coin])


def observe(world, me, view):
    for axis in range(2):
        view.at[axis] = own = world.at[me, axis]
        for coin in range(COINS):
            view.coins[2 * coin + axis] = world.coins[coin, axis] - own
        for k in range(1, PLAYERS):
            view.others[2 * k - 2 + axis] = world.at[(me + k) % PLAYERS, axis] - own


def opponent(world, me, action):
    """Goes for the nearest coin, by any of the shortest ways."""
    at, nearest = world.at[me], 0
    for coin in range(1, COINS):
        if distance(at, world.coins[coin]) < distance(at, world.coins[nearest]):
            nearest = coin
    dx, dy = world.coins[nearest, 0] - at[0], world.coins[nearest, 1] - at[1]
    if dx == 0 and dy == 0:
        action.move = integer(world, 4)
    elif integer(world, abs(dx) + abs(dy)) < abs(dx):
        action.move = 1 if dx > 0 else 3
    else:
        action.move = 0 if dy > 0 else 2


def make():
    view = [Field("at", 2), Field("coins", 2 * COINS), Field("others", 2 * PLAYERS - 2)]
    names = ("red", "green", "blue", "yellow")
    return Game(
        sides=[Side(name, [Agent(name, view, [Discrete("move", 4)])]) for name in names],
        terms=[Term("coin", 1.0, "1 for each coin.")],
        max_steps=STEPS,
        symmetric=True,
        world={"at": (int, PLAYERS, 2), "coins": (int, COINS, 2)},
        reset=reset,
        step=step,
        observe=observe,
    )
