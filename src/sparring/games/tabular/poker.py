"""What Kuhn and Leduc poker share: the deal, the turn, the pot and the picture of the table."""

from collections.abc import Iterable, Iterator
from typing import Any

from sparring.games import DRAW, Bar, Circle, Label, Record, Shape, Term, integer
from sparring.games.tabular.common import FIRST, SECOND, SIDE_NAMES, finish_by_sign

JACK, QUEEN, KING = 0, 1, 2
RANK_NAMES = ("jack", "queen", "king")
RANKS = len(RANK_NAMES)
ANTE = 1
NOBODY = -1

CHIPS = Term("chips", 1.0, "Chips won or lost, paid when the hand ends.")


def table_fields(cards: int) -> dict[str, Any]:
    """`cards` starts with each player's own. `stakes` is what each has put into the pot."""
    return {"cards": (int, cards), "stakes": (int, 2), "turn": int}


def start_hand(world: Record, deck: int) -> None:
    """Deals all of `world.cards`, from a deck numbered 0 to `deck` - 1, and takes the antes."""
    dealt = 0
    while dealt < len(world.cards):
        world.cards[dealt] = integer(world, deck)
        is_new = True
        for earlier in range(dealt):
            is_new = is_new and world.cards[earlier] != world.cards[dealt]
        if is_new:
            dealt += 1
    world.stakes[FIRST] = world.stakes[SECOND] = ANTE
    give_turn(world, FIRST)


def give_turn(world: Record, player: int) -> None:
    world.turn = player
    world.acts[FIRST] = player == FIRST
    world.acts[SECOND] = player == SECOND


def faces_bet(world: Record, me: int) -> bool:
    return world.stakes[me] < world.stakes[1 - me]


def fold(world: Record, me: int) -> None:
    settle(world, world.stakes[SECOND] if me == SECOND else -world.stakes[FIRST])


def show_down(world: Record, first_strength: int, second_strength: int) -> None:
    if first_strength == second_strength:
        settle(world, 0)
    else:
        fold(world, SECOND if first_strength > second_strength else FIRST)


def settle(world: Record, won_by_first: int) -> None:
    world.reward[FIRST].chips = won_by_first
    world.reward[SECOND].chips = -won_by_first
    give_turn(world, NOBODY)
    finish_by_sign(world, won_by_first)


def draw_table(world: Record, ranks: Iterable[int]) -> Iterator[Shape]:
    """Each player's card and chips, and whose turn it is or who won."""
    for seat, rank in enumerate(ranks):
        x, stake = 1.2 * seat - 0.6, int(world.stakes[seat])
        yield Label(x, 0.85, SIDE_NAMES[seat], seat)
        yield Circle(x, 0.5, 0.24, seat, filled=False, agent=seat)
        yield Label(x, 0.5, RANK_NAMES[rank])
        if world.turn == seat:
            yield Bar(x, 0.19, 0.48, 0.03, seat)
        for chip in range(stake):
            yield Circle(x + 0.05 * (chip - (stake - 1) / 2), 0.08, 0.022, seat)
        yield Label(x, -0.05, f"{stake} in the pot")

    if not world.finished:
        yield Label(0.0, -0.85, f"{SIDE_NAMES[world.turn]} to act", int(world.turn))
    elif world.winner == DRAW:
        yield Label(0.0, -0.85, "the pot is split")
    else:
        winner = int(world.winner)
        yield Label(0.0, -0.85, f"{SIDE_NAMES[winner]} wins {world.payoff[winner]:g}", winner)
