"""Reversi on six by six. A player without a move is passed over, so the other moves twice."""

from sparring.games import DRAW, Agent, Discrete, Field, Game, Side, Term, finish, uniform

SIZE = 6
CELLS = SIZE * SIZE
WAYS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
WORTH = ((30, -8, 4), (-8, -12, -1), (4, -1, 1))
"""Of the cells in a quarter of the board, from its corner."""


def flips(board, cell, stone, turns):
    """How many stones a move takes. It is played if it `turns` them."""
    row, column, total = cell // SIZE, cell % SIZE, 0
    if board[row, column] != 0:
        return 0
    for dy, dx in WAYS:
        y, x, run = row + dy, column + dx, 0
        while 0 <= y < SIZE and 0 <= x < SIZE and board[y, x] == -stone:
            y, x, run = y + dy, x + dx, run + 1
        if 0 <= y < SIZE and 0 <= x < SIZE and board[y, x] == stone:
            total += run
            for k in range(1, run + 1 if turns else 0):
                board[row + k * dy, column + k * dx] = stone
    if turns:
        board[row, column] = stone
    return total


def can_move(board, stone):
    cell = 0
    while cell < CELLS and flips(board, cell, stone, False) == 0:
        cell += 1
    return cell < CELLS


def reset(world):
    world.board[2, 3] = world.board[3, 2] = 1
    world.board[2, 2] = world.board[3, 3] = -1
    world.acts[1] = False


def step(world):
    me = world.turn
    flips(world.board, world.action[me].cell, 1 - 2 * me, True)
    if can_move(world.board, 2 * me - 1):
        world.turn, world.acts[me], world.acts[1 - me] = 1 - me, False, True
    elif not can_move(world.board, 1 - 2 * me):
        lead = world.board.sum()
        finish(world, DRAW if lead == 0 else 0 if lead > 0 else 1)
        if lead:
            world.reward[world.winner].result, world.reward[1 - world.winner].result = 1.0, -1.0


def observe(world, me, view):
    for row in range(SIZE):
        for column in range(SIZE):
            stone = world.board[row, column] * (1 - 2 * me)
            view.board[0, row, column], view.board[1, row, column] = stone > 0, stone < 0


def legal(world, me, mask):
    for cell in range(CELLS):
        mask.cell[cell] = flips(world.board, cell, 1 - 2 * me, False) > 0


def standing(board, stone):
    total = 0
    for y in range(SIZE):
        for x in range(SIZE):
            total += WORTH[min(y, SIZE - 1 - y)][min(x, SIZE - 1 - x)] * board[y, x] * stone
    return total


def copy(source, target):
    for cell in range(CELLS):
        target[cell // SIZE, cell % SIZE] = source[cell // SIZE, cell % SIZE]


def opponent(world, me, action):
    """Looks at each move and each reply, and weighs the cells, with a little noise."""
    stone, best, moved, answered = 1 - 2 * me, -1e9, world.plans[0], world.plans[1]
    for cell in range(CELLS):
        if flips(world.board, cell, stone, False):
            copy(world.board, moved)
            flips(moved, cell, stone, True)
            worst = standing(moved, stone)
            for reply in range(CELLS):
                if flips(moved, reply, -stone, False):
                    copy(moved, answered)
                    flips(answered, reply, -stone, True)
                    worst = min(worst, standing(answered, stone))
            value = worst + uniform(world, 0.0, 4.0)
            if value > best:
                best, action.cell = value, cell


def make():
    view, heads = [Field("board", (2, SIZE, SIZE))], [Discrete("cell", CELLS)]
    return Game(
        sides=[Side(name, [Agent(name, view, heads)]) for name in ("black", "white")],
        terms=[Term("result", 1.0, "1 for the most stones, -1 for the fewest.")],
        max_steps=CELLS - 4,
        turn_based=True,
        symmetric=True,
        world={"board": (int, SIZE, SIZE), "plans": (int, 2, SIZE, SIZE), "turn": int},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
    )
