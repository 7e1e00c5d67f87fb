"""Leduc poker: six cards, one each and one on the board, and two rounds of betting."""

from collections.abc import Iterator

from sparring.games import Bot, Circle, Field, Game, Label, Record, Shape
from sparring.games.tabular import poker
from sparring.games.tabular.common import FIRST, SECOND, seats
from sparring.games.tabular.poker import JACK, KING, RANK_NAMES, RANKS, faces_bet

FOLD, CALL, RAISE = 0, 1, 2
"""With no bet to answer, CALL checks and RAISE bets."""
SUITS = 2
BOARD = 2
"""The board's place in `world.cards`. It is dealt with the others, and shown in round two."""
RAISE_SIZES = (2, 4)
ROUNDS = len(RAISE_SIZES)
MAX_RAISES = 2
MAX_MOVES = MAX_RAISES + 2
"""In one round: a check, the raises and an answer."""


def reset(world: Record) -> None:
    poker.start_hand(world, RANKS * SUITS)


def step(world: Record) -> None:
    me, now = world.turn, world.betting_round
    move = world.action[me].move
    if move == RAISE and not may_raise(world):
        move = CALL  # A player that ignores its mask must not run past the end of `moves`.
    world.moves[now, world.moves_made[now]] = move
    world.moves_made[now] += 1
    if move == FOLD:
        poker.fold(world, me)
        return

    world.stakes[me] = world.stakes[1 - me]
    if move == RAISE:
        world.stakes[me] += RAISE_SIZES[now]
        world.raises += 1
    if move == RAISE or world.moves_made[now] == 1:
        poker.give_turn(world, 1 - me)
    elif now + 1 < ROUNDS:
        world.betting_round += 1
        world.raises = 0
        poker.give_turn(world, FIRST)
    else:
        poker.show_down(world, strength(world, FIRST), strength(world, SECOND))


def rank(world: Record, place: int) -> int:
    return world.cards[place] // SUITS


def has_pair(world: Record, me: int) -> bool:
    return world.betting_round > 0 and rank(world, me) == rank(world, BOARD)


def strength(world: Record, me: int) -> int:
    """A pair beats any single card. The board counts only once it is shown."""
    return RANKS if has_pair(world, me) else rank(world, me)


def may_raise(world: Record) -> bool:
    return world.raises < MAX_RAISES


def legal(world: Record, me: int, mask: Record) -> None:
    mask.move[FOLD] = faces_bet(world, me)
    mask.move[RAISE] = may_raise(world)


def observe(world: Record, me: int, view: Record) -> None:
    view.card[rank(world, me)] = 1.0
    if world.betting_round > 0:
        view.board[rank(world, BOARD)] = 1.0
    view.pair = 1.0 if has_pair(world, me) else 0.0
    see_betting(world, 0, view.round_one)
    see_betting(world, 1, view.round_two)


def see_betting(world: Record, betting_round: int, seen: Record) -> None:
    """Two numbers for each move: a call or a raise. No decision follows a fold."""
    for i in range(world.moves_made[betting_round]):
        move = world.moves[betting_round, i]
        if move != FOLD:
            seen[2 * i + move - CALL] = 1.0


def always_call(world: Record, me: int, action: Record) -> None:
    action.move = CALL


def always_raise(world: Record, me: int, action: Record) -> None:
    action.move = RAISE if may_raise(world) else CALL


def honest(world: Record, me: int, action: Record) -> None:
    hand = strength(world, me)
    if hand >= KING:
        always_raise(world, me, action)
    else:
        action.move = FOLD if hand == JACK and faces_bet(world, me) else CALL


def draw(world: Record) -> Iterator[Shape]:
    yield from poker.draw_table(world, (rank(world, FIRST), rank(world, SECOND)))
    yield Label(0.0, 0.85, "board", "neutral")
    yield Circle(0.0, 0.5, 0.24, "neutral", filled=False)
    yield Label(0.0, 0.5, RANK_NAMES[rank(world, BOARD)] if world.betting_round else "?")
    for now in range(world.betting_round + 1):
        moves = list(world.moves[now, : world.moves_made[now]])
        words = [
            (("fold", "call", "raise") if RAISE in moves[:i] else ("fold", "check", "bet"))[move]
            for i, move in enumerate(moves)
        ]
        yield Label(0.0, -0.35 - 0.2 * now, f"round {now + 1}: " + ", ".join(words))


def make() -> Game:
    observation = (
        Field("card", RANKS),
        Field("board", RANKS),
        Field("pair"),
        Field("round_one", 2 * MAX_MOVES),
        Field("round_two", 2 * MAX_MOVES),
    )
    return Game(
        choice_names={"move": ("fold", "call", "raise")},
        about="Leduc poker: six cards, one of them shared, and two rounds of betting.",
        sides=seats(observation, (3, 3)),
        terms=[poker.CHIPS],
        max_steps=ROUNDS * MAX_MOVES,
        turn_based=True,
        best_by="payoff",
        world={
            **poker.table_fields(cards=3),
            "betting_round": int,
            "raises": int,
            "moves": (int, ROUNDS, MAX_MOVES),
            "moves_made": (int, ROUNDS),
        },
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
        draw=draw,
        bots=(
            Bot("call", always_call, about="Never raises and never folds."),
            Bot("raise", always_raise, about="Raises whenever it may, and otherwise calls."),
            Bot("honest", honest, about="Raises a pair or a king, calls a queen, folds a jack."),
        ),
    )
