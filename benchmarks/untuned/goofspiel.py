"""Five-card Goofspiel. Both bid a card at once for a prize, and a tied prize is lost."""

from sparring.games import DRAW, Agent, Discrete, Field, Game, Side, Term, finish, integer

CARDS = 5


def turn_up(world):
    world.prize = integer(world, CARDS)
    while world.shown[world.prize]:
        world.prize = integer(world, CARDS)
    world.shown[world.prize] = True


def reset(world):
    turn_up(world)


def step(world):
    first, second = world.action[0].card, world.action[1].card
    world.played[0, first] = world.played[1, second] = True
    if first != second:
        world.lead += world.prize + 1 if first > second else -world.prize - 1
    if world.steps < CARDS:
        turn_up(world)
    elif world.lead == 0:
        finish(world, DRAW)
    else:
        winner = 0 if world.lead > 0 else 1
        world.reward[winner].result, world.reward[1 - winner].result = 1.0, -1.0
        finish(world, winner)


def observe(world, me, view):
    for card in range(CARDS):
        view.own[card], view.other[card] = (
            not world.played[me, card],
            not world.played[1 - me, card],
        )
        view.to_come[card] = not world.shown[card]
    view.prize[world.prize] = 1.0
    view.lead = world.lead * (1 - 2 * me)


def legal(world, me, mask):
    for card in range(CARDS):
        mask.card[card] = not world.played[me, card]


def make():
    view = [*(Field(name, CARDS) for name in ("own", "other", "to_come", "prize")), Field("lead")]
    return Game(
        sides=[Side(n, [Agent(n, view, [Discrete("card", CARDS)])]) for n in ("north", "south")],
        terms=[Term("result", 1.0, "1 for the most points, -1 for the fewest.")],
        max_steps=CARDS,
        symmetric=True,
        world={"played": (bool, 2, CARDS), "shown": (bool, CARDS), "prize": int, "lead": int},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
    )
