"""Liar's dice with one die each, in which sixes are wild. A bid is so many dice of a face."""

from sparring.games import Agent, Discrete, Field, Game, Side, Term, finish, integer

FACES = 6
BIDS = LIAR = 2 * FACES
"""Bids rise from one 1 to two 6s. The last choice calls the other player a liar."""


def is_true(bid, one, other):
    face, wild = bid % FACES, FACES - 1
    return int(one in (face, wild)) + int(other in (face, wild)) > bid // FACES


def reset(world):
    world.dice[0], world.dice[1] = integer(world, FACES), integer(world, FACES)
    world.bid, world.acts[1] = -1, False


def step(world):
    me = (world.steps - 1) % 2
    world.acts[me], world.acts[1 - me] = False, True
    if world.action[me].call == LIAR:
        winner = 1 - me if is_true(world.bid, world.dice[0], world.dice[1]) else me
        world.reward[winner].result, world.reward[1 - winner].result = 1.0, -1.0
        finish(world, winner)
    else:
        world.bid = world.action[me].call
        world.said[me, world.bid] = True


def observe(world, me, view):
    view.die[world.dice[me]] = 1.0
    for bid in range(BIDS):
        view.own[bid], view.other[bid] = world.said[me, bid], world.said[1 - me, bid]


def legal(world, me, mask):
    for bid in range(BIDS):
        mask.call[bid] = bid > world.bid
    mask.call[LIAR] = world.bid >= 0


def make():
    view = [Field("die", FACES), Field("own", BIDS), Field("other", BIDS)]
    return Game(
        sides=[Side(n, [Agent(n, view, [Discrete("call", BIDS + 1)])]) for n in ("opener", "next")],
        terms=[Term("result", 1.0, "1 for being right, -1 for being wrong.")],
        max_steps=BIDS + 1,
        turn_based=True,
        world={"dice": (int, 2), "said": (bool, 2, BIDS), "bid": int},
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
    )
