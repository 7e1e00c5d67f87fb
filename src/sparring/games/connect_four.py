"""Connect Four. Row 0 is at the top, as in ConnectX."""

from collections.abc import Callable, Iterator, Set

from sparring.games import (
    DRAW,
    Agent,
    Bot,
    Circle,
    Controls,
    Discrete,
    Field,
    Game,
    Label,
    Mirror,
    Record,
    Shape,
    Side,
    Term,
    finish,
    integer,
)

ROWS, COLUMNS, WINNING = 6, 7, 4
EMPTY = 0
"""A side's stones are its index plus 1."""

Worth = Callable[[Record, int, int], int]


def run_from(world: Record, row: int, column: int, down: int, across: int) -> int:
    """How many like stones follow this one in a direction."""
    y, x, count = row + down, column + across, 0
    while 0 <= y < ROWS and 0 <= x < COLUMNS and world.cells[y, x] == world.cells[row, column]:
        y, x, count = y + down, x + across, count + 1
    return count


def drop(world: Record, column: int, side: int) -> bool:
    """Returns whether the stone wins."""
    world.heights[column] += 1
    row = ROWS - world.heights[column]
    world.cells[row, column] = side + 1
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        ahead = run_from(world, row, column, down, across)
        if 1 + ahead + run_from(world, row, column, -down, -across) >= WINNING:
            return True
    return False


def take_back(world: Record, column: int) -> None:
    world.cells[ROWS - world.heights[column], column] = EMPTY
    world.heights[column] -= 1


def reset(world: Record) -> None:
    world.acts[1] = False


def step(world: Record) -> None:
    me = 1 - world.steps % 2
    world.acts[me], world.acts[1 - me], world.last = False, True, world.action[me].column
    if drop(world, world.last, me):
        world.reward[me].win, world.reward[1 - me].win = 1.0, -1.0
        finish(world, me)
    elif world.steps == ROWS * COLUMNS:
        finish(world, DRAW)


def observe(world: Record, me: int, view: Record) -> None:
    for row in range(ROWS):
        for column in range(COLUMNS):
            view.board[0, row, column] = world.cells[row, column] == me + 1
            view.board[1, row, column] = world.cells[row, column] == 2 - me


def legal(world: Record, me: int, mask: Record) -> None:
    for column in range(COLUMNS):
        mask.column[column] = world.heights[column] < ROWS


def unknown(world: Record, column: int, side: int) -> int:
    return 0


def one_ply_more(worth_of_reply: Worth) -> Worth:
    def worth(world: Record, column: int, side: int) -> int:
        """1 if the move wins by force, -1 if it loses by force, and else 0."""
        wins, best = drop(world, column, side), -2
        for reply in range(0 if wins else COLUMNS):
            if world.heights[reply] < ROWS and best < 1:
                best = max(best, worth_of_reply(world, reply, 1 - side))
        take_back(world, column)
        return 1 if wins else 0 if best == -2 else -best

    return worth


def minimax(name: str, plies: int) -> Bot:
    worth: Worth = unknown
    for _ in range(plies):
        worth = one_ply_more(worth)

    def choose(world: Record, me: int, action: Record) -> None:
        best, ties = -2, 0
        for column in range(COLUMNS):
            value = worth(world, column, me) if world.heights[column] < ROWS else -3
            if value >= best:
                best, ties = value, 1 if value > best else ties + 1
                if integer(world, ties) == 0:
                    action.column = column

    return Bot(name, choose, about=f"Sees wins and losses {plies} plies ahead, and else is random.")


def draw(world: Record) -> Iterator[Shape]:
    for column in range(COLUMNS):
        yield Label(column + 0.5, -0.25, str(column + 1), "neutral")
        for row in range(ROWS):
            stone, y = int(world.cells[row, column]), ROWS - row - 0.5
            yield Circle(column + 0.5, y, 0.42, stone - 1 if stone else "neutral", stone != EMPTY)
    if world.steps:
        yield Circle(world.last + 0.5, world.heights[world.last] - 0.5, 0.08, "ink")


def press(world: Record, me: int, keys: Set[str], mask: Record, action: Record) -> None:
    action.column = int(min(keys)) - 1


def click(world: Record, me: int, x: float, y: float, action: Record) -> None:
    action.column = int(x)


def reason(world: Record, side: int) -> str:
    if world.winner == DRAW:
        return "The board is full."
    return f"{'You have' if world.winner == side else 'Your opponent has'} four in a line."


def make() -> Game:
    sees, acts = [Field("board", (2, ROWS, COLUMNS))], [Discrete("column", COLUMNS)]
    keys = dict.fromkeys(map(str, range(1, COLUMNS + 1)), "drop a stone in that column")
    return Game(
        about="Drop stones in turn. The first to have four in a line wins.",
        sides=[Side(name, [Agent(name, sees, acts)]) for name in ("first", "second")],
        terms=[Term("win", 1.0, "1 for a win, and -1 for a loss.")],
        max_steps=ROWS * COLUMNS,
        turn_based=True,
        symmetric=True,
        perfect_information=True,
        mirrors=[Mirror(flips={"board": 2}, choices={"column": range(COLUMNS)[::-1]})],
        world={"cells": (int, ROWS, COLUMNS), "heights": (int, COLUMNS), "last": int},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
        draw=draw,
        frame=(0, -0.5, COLUMNS, ROWS),
        controls=Controls(keys, press, 3, opponent="search:1000", click=click, reason=reason),
        bots=[minimax("block", 2), minimax("four_ply", 4)],
    )
