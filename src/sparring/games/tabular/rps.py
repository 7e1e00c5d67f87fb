"""Rock, paper, scissors, or any other zero-sum game given as a matrix."""

from collections.abc import Iterator
from numbers import Real
from typing import Annotated, Any

import numpy as np
import pydantic

from sparring.games import DRAW, Bar, Bot, Field, Game, Label, Record, Shape, Term
from sparring.games.tabular.common import FIRST, SECOND, SIDE_NAMES, finish_by_sign, seats
from sparring.spec.errors import UserError

MOVE_NAMES = ("rock", "paper", "scissors")
ROCK_PAPER_SCISSORS = ((0.0, -1.0, 1.0), (1.0, 0.0, -1.0), (-1.0, 1.0, 0.0))
MAX_MOVES = 32
"""Every world holds a copy of the matrix."""
MAX_PAYOFF = 1e9
"""Rewards, and the squares that learners take of them, must fit in float32."""


def reset(world: Record) -> None:
    """There is nothing to deal."""


def step(world: Record) -> None:
    points = world.matrix[world.action[FIRST].move, world.action[SECOND].move]
    world.reward[FIRST].points = points
    world.reward[SECOND].points = -points
    finish_by_sign(world, points)


def observe(world: Record, me: int, view: Record) -> None:
    view.constant = 1.0


def always(move: int, shape: tuple[int, ...]) -> Bot:
    """The bot that repeats one move, for the sides that have that move."""

    def _repeat(world: Record, me: int, action: Record) -> None:
        action.move = move

    sides = tuple(name for name, moves in zip(SIDE_NAMES, shape, strict=True) if move < moves)
    return Bot(MOVE_NAMES[move], _repeat, sides, f"Always plays move {move}.")


def draw(world: Record) -> Iterator[Shape]:
    """Each side's moves in a column, with the chosen one filled in."""
    named = world.matrix.shape == (len(MOVE_NAMES),) * 2
    for seat, moves in enumerate(world.matrix.shape):
        x, height = seat - 0.5, min(0.3, 1.4 / moves)
        yield Label(x, 0.85, SIDE_NAMES[seat], seat)
        for move in range(moves):
            y = 0.7 - height * (move + 0.5)
            chosen = world.finished and world.action[seat].move == move
            yield Bar(x - 0.25, y, 0.15, 0.8 * height, seat, share=float(chosen))
            yield Label(x + 0.1, y, MOVE_NAMES[move] if named else f"move {move}")
    if world.finished:
        winner, points = int(world.winner), abs(world.payoff[FIRST])
        result = "a draw" if winner == DRAW else f"{SIDE_NAMES[winner]} wins {points:g}"
        yield Label(0.0, -0.85, result)


def checked_matrix(payoffs: Any) -> np.ndarray:
    """Refuses all but a small rectangle of finite numbers, and says where the fault is."""
    rows = payoffs.tolist() if isinstance(payoffs, np.ndarray) else payoffs
    if not isinstance(rows, list | tuple) or not all(isinstance(r, list | tuple) for r in rows):
        raise UserError("game.payoffs must be a list of rows, such as [[1, -1], [-1, 1]].")
    height, width = len(rows), len(rows[0]) if rows else 0
    if not (1 <= height <= MAX_MOVES and 1 <= width <= MAX_MOVES):
        raise UserError(
            f"game.payoffs is {height} by {width}, but needs 1 to {MAX_MOVES} rows and columns."
        )
    for i, row in enumerate(rows):
        if len(row) != width:
            raise UserError(
                f"The rows of game.payoffs differ in length: row 0 has {width}, "
                f"row {i} has {len(row)}."
            )
        for j, entry in enumerate(row):
            is_number = isinstance(entry, Real) and not isinstance(entry, bool)
            if not (is_number and abs(entry) <= MAX_PAYOFF):
                raise UserError(
                    f"game.payoffs[{i}][{j}] is {entry!r}, but must be one number, the first "
                    f"side's payoff, from {-MAX_PAYOFF:g} to {MAX_PAYOFF:g}."
                )
    return np.array(rows, np.float64)


Payoffs = Annotated[
    Any,
    pydantic.Field(
        description="What the first side wins from the second: a row for each of its moves, and "
        f"a column for each of the other's. At most {MAX_MOVES} by {MAX_MOVES}."
    ),
    pydantic.PlainSerializer(lambda payoffs: checked_matrix(payoffs).tolist()),
]


def make(payoffs: Payoffs = ROCK_PAPER_SCISSORS) -> Game:
    matrix = checked_matrix(payoffs)
    rows, columns = matrix.shape

    def setup(world: Record) -> None:
        world.matrix[:] = matrix

    return Game(
        choice_names={"move": MOVE_NAMES} if matrix.shape == (len(MOVE_NAMES),) * 2 else {},
        about="Rock, paper, scissors, or your own zero-sum matrix: one move each, at once.",
        sides=seats([Field("constant")], (rows, columns)),
        terms=[Term("points", 1.0, "The matrix's entry to the first side, minus it to the other.")],
        max_steps=1,
        symmetric=np.array_equal(matrix, -matrix.T),
        best_by="payoff",
        world={"matrix": (float, rows, columns)},
        setup=setup,
        reset=reset,
        step=step,
        observe=observe,
        draw=draw,
        bots=[always(move, matrix.shape) for move in range(len(MOVE_NAMES))[: max(rows, columns)]],
    )
