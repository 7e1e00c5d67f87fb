"""Kuhn poker: three cards, one each, and one bet of one chip."""

from collections.abc import Iterator

from sparring.games import Bot, Field, Game, Label, Record, Shape
from sparring.games.tabular import poker
from sparring.games.tabular.common import FIRST, SECOND, seats
from sparring.games.tabular.poker import JACK, KING, RANKS, faces_bet

PASS, BET = 0, 1
"""Against a bet, PASS folds and BET calls."""
MAX_MOVES = 3


def reset(world: Record) -> None:
    poker.start_hand(world, RANKS)


def step(world: Record) -> None:
    me = world.turn
    move, answers_bet = world.action[me].move, faces_bet(world, me)
    world.moves[world.steps - 1] = move
    if move == BET:
        world.stakes[me] += 1

    if answers_bet and move == PASS:
        poker.fold(world, me)
    elif answers_bet or (move == PASS and me == SECOND):
        poker.show_down(world, world.cards[FIRST], world.cards[SECOND])
    else:
        poker.give_turn(world, 1 - me)


def observe(world: Record, me: int, view: Record) -> None:
    view.card[world.cards[me]] = 1.0
    for i in range(world.steps):
        view.betting[2 * i + world.moves[i]] = 1.0


def always_call(world: Record, me: int, action: Record) -> None:
    action.move = BET if faces_bet(world, me) else PASS


def always_bet(world: Record, me: int, action: Record) -> None:
    action.move = BET


def honest(world: Record, me: int, action: Record) -> None:
    card = world.cards[me]
    action.move = BET if card == KING or (card != JACK and faces_bet(world, me)) else PASS


def draw(world: Record) -> Iterator[Shape]:
    yield from poker.draw_table(world, world.cards)
    moves = list(world.moves[: world.steps])
    words = [
        (("fold", "call") if BET in moves[:i] else ("check", "bet"))[move]
        for i, move in enumerate(moves)
    ]
    yield Label(0.0, -0.45, "betting: " + ", ".join(words))


def make() -> Game:
    return Game(
        choice_names={"move": ("pass", "bet")},
        about="Kuhn poker: three cards and one bet. The smallest game in which bluffing pays.",
        sides=seats([Field("card", RANKS), Field("betting", 2 * MAX_MOVES)], (2, 2)),
        terms=[poker.CHIPS],
        max_steps=MAX_MOVES,
        turn_based=True,
        best_by="payoff",
        world={**poker.table_fields(cards=2), "moves": (int, MAX_MOVES)},
        reset=reset,
        step=step,
        observe=observe,
        draw=draw,
        bots=(
            Bot("call", always_call, about="Never bets first and never folds."),
            Bot("raise", always_bet, about="Bets or calls with any card."),
            Bot("honest", honest, about="Bets a king, calls with a queen, folds a jack."),
        ),
    )
