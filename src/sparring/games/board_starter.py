"""Two players take turns to put a stone on the board. The first with four in a line wins."""

from collections.abc import Iterator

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
    finish,
    uniform,
)

SIZE, LINE = 5, 4
EMPTY = 0  # A side's stones are its index plus 1.


def is_line(world: Record, row: int, column: int) -> bool:
    """Whether the stone there is part of a winning line."""
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        length = 1
        for way in (1, -1):
            y, x = row + way * down, column + way * across
            while 0 <= y < SIZE and 0 <= x < SIZE and world.board[y, x] == world.board[row, column]:
                length, y, x = length + 1, y + way * down, x + way * across
        if length >= LINE:
            return True
    return False


def pass_turn(world: Record, to: int) -> None:
    """To let a player move twice, pass the turn to that player again."""
    world.turn = to
    world.acts[to], world.acts[1 - to] = True, False


def reset(world: Record) -> None:
    pass_turn(world, 0)


def step(world: Record) -> None:
    me = world.turn
    row, column = divmod(world.action[me].cell, SIZE)
    world.board[row, column] = me + 1
    if is_line(world, row, column):
        world.reward[me].win, world.reward[1 - me].win = 1.0, -1.0
        finish(world, me)
    elif world.steps == SIZE * SIZE:
        finish(world, DRAW)
    pass_turn(world, 1 - me)


def observe(world: Record, me: int, view: Record) -> None:
    """Each player sees its own stones first, so one network can play both sides."""
    for row in range(SIZE):
        for column in range(SIZE):
            view.board[0, row, column] = world.board[row, column] == me + 1
            view.board[1, row, column] = world.board[row, column] == 2 - me


def legal(world: Record, me: int, mask: Record) -> None:
    for cell in range(SIZE * SIZE):
        mask.cell[cell] = world.board[cell // SIZE, cell % SIZE] == EMPTY


def greedy(world: Record, me: int, action: Record) -> None:
    """A bot, to measure players by. It wins at once if it can, and else plays at random."""
    best = -1.0
    for cell in range(SIZE * SIZE):
        row, column = divmod(cell, SIZE)
        if world.board[row, column] == EMPTY:
            world.board[row, column] = me + 1
            worth = is_line(world, row, column) + uniform(world, 0.0, 1.0)
            world.board[row, column] = EMPTY
            if worth > best:
                best, action.cell = worth, cell


def draw(world: Record) -> Iterator[Shape]:
    for row in range(SIZE):
        for column in range(SIZE):
            yield Bar(column + 0.5, row + 0.5, 0.94, 0.94, "neutral", share=0)
            if stone := int(world.board[row, column]):
                yield Circle(column + 0.5, row + 0.5, 0.38, colour=stone - 1)


def click(world: Record, me: int, x: float, y: float, action: Record) -> None:
    action.cell = int(y) * SIZE + int(x)


def make() -> Game:
    sees, acts = [Field("board", (2, SIZE, SIZE))], [Discrete("cell", SIZE * SIZE)]
    mirrored = [row * SIZE + column for row in range(SIZE) for column in reversed(range(SIZE))]
    return Game(
        about="The first with four stones in a line wins.",
        sides=[Side(name, [Agent(name, sees, acts)]) for name in ("first", "second")],
        terms=[Term("win", 1.0, "1 for a win, and -1 for a loss.")],
        max_steps=SIZE * SIZE,
        turn_based=True,
        symmetric=True,
        perfect_information=True,  # Nothing is hidden, so search:N and alphazero can play it.
        mirrors=[Mirror(flips={"board": 2}, choices={"cell": mirrored})],  # Only if the rules are.
        world={"board": (int, SIZE, SIZE), "turn": int},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
        bots=[Bot("greedy", greedy)],
        draw=draw,
        frame=(0, 0, SIZE, SIZE),
        controls=Controls(click=click, opponent="search:1000"),
    )
