"""What the small games share: two seats, and a stake that one wins from the other."""

from collections.abc import Sequence

from sparring.games import DRAW, Agent, Discrete, Field, Record, Side, finish

FIRST, SECOND = 0, 1
SIDE_NAMES = ("first", "second")


def seats(observation: Sequence[Field], choices: tuple[int, int]) -> list[Side]:
    """Two sides of one agent each, with the given numbers of choices."""
    return [
        Side(name, [Agent(f"player_{seat}", observation, [Discrete("move", choices[seat])])])
        for seat, name in enumerate(SIDE_NAMES)
    ]


def finish_by_sign(world: Record, won_by_first: float) -> None:
    if won_by_first == 0:
        finish(world, DRAW)
    else:
        finish(world, FIRST if won_by_first > 0 else SECOND)
