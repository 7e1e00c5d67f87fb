"""What an exact best response wins against a trained player, in Goofspiel and in liar's dice.

A player may be a mixture, so the response keeps a belief about which member it has met.
"""

from functools import cache
from itertools import combinations, product

import numpy as np
import torch

from sparring.nn.network import to_columns, to_rows
from sparring.players.base import MixturePlayer

from .goofspiel import CARDS
from .liars_dice import BIDS, FACES, LIAR, is_true


def behaviour(player, views, masks):
    """The members' shares, and their probabilities as [view, member, choice]."""
    is_mixture = isinstance(player, MixturePlayer)
    members, shares = (player.members, player.weights) if is_mixture else ([player], [1.0])
    seen, legal = (to_columns(x[:, None]) for x in (np.float32(views), np.array(masks, bool)))
    acts, tables = torch.ones(1, len(views), dtype=torch.bool), []
    for one in members:
        outputs = one.policy.think(seen, acts, torch.zeros(1, 0, len(views)), 0).outputs
        tables.append(to_rows(one.policy.probabilities(outputs, legal, one.greedy))[:, 0])
    return np.array(shares) / sum(shares), np.stack(tables, 1).astype(float)


def goofspiel(players):
    """The game is symmetric, so its value is 0 and one seat tells all."""
    cards, most = frozenset(range(CARDS)), sum(range(3, CARDS + 1))
    hands = {n: [*map(frozenset, combinations(cards, n))] for n in range(CARDS + 1)}
    bits = {hand: [card in hand for card in range(CARDS)] for n in hands for hand in hands[n]}
    states = [
        (own, other, prizes, prize, lead)
        for n in range(2, CARDS + 1)
        for own, other, prizes in product(hands[n], repeat=3)
        for prize, lead in product(prizes, range(-most, most + 1))
    ]
    views = [
        [*bits[own], *bits[other], *bits[prizes - {prize}], *bits[frozenset([prize])], lead]
        for own, other, prizes, prize, lead in states
    ]
    shares, table = behaviour(players[0], views, [bits[state[0]] for state in states])
    chances = dict(zip(states, table, strict=True))

    def moved(lead, card, reply, prize):
        return lead + (prize + 1) * ((card > reply) - (card < reply))

    @cache
    def loss(own, other, prizes, lead, belief):
        if len(own) == 1:
            return -float(np.sign(moved(lead, *own, *other, *prizes)))
        total = 0.0
        for prize in prizes:
            joint, gains = np.array(belief) * chances[own, other, prizes, prize, lead].T, {}
            for card in own:
                if chance := joint[card].sum():
                    after = tuple(joint[card] / chance)
                    for reply in other:
                        rest = own - {card}, other - {reply}, prizes - {prize}
                        later = loss(*rest, moved(lead, card, reply, prize), after)
                        gains[reply] = gains.get(reply, 0.0) + chance * later
            total += max(gains.values())
        return total / len(prizes)

    return loss(cards, cards, cards, 0, tuple(shares))


def liars_dice(players):
    """The mean over both seats, in which the game's value cancels."""
    histories = [bids for n in range(BIDS + 1) for bids in combinations(range(BIDS), n)]
    truth = np.array(
        [[[is_true(b, x, y) for y in range(FACES)] for x in range(FACES)] for b in range(BIDS)]
    )
    return np.mean(
        [_against(player, seat, histories, 2.0 * truth - 1) for seat, player in enumerate(players)]
    )


def _against(player, seat, histories, for_the_bidder):
    own = [bids for bids in histories if len(bids) % 2 == seat]
    views = [
        [
            *(face == die for face in range(FACES)),
            *(bid in bids[seat::2] for bid in range(BIDS)),
            *(bid in bids[1 - seat :: 2] for bid in range(BIDS)),
        ]
        for bids in own
        for die in range(FACES)
    ]
    masks = [[*(bid > max(bids, default=-1) for bid in range(BIDS)), bool(bids)] for bids in own]
    shares, table = behaviour(player, views, np.repeat(masks, FACES, 0))
    chances = dict(zip(own, table.reshape(len(own), FACES, len(shares), -1), strict=True))

    def gains(bids, reach):
        """For each die of the response. `reach` is [the player's die, member]."""
        raises = range(max(bids, default=-1) + 1, BIDS)
        if bids in chances:
            played = reach[..., None] * chances[bids]
            called = for_the_bidder[bids[-1]] @ played[..., LIAR].sum(1) if bids else 0
            return called + sum(gains((*bids, bid), played[..., bid]) for bid in raises)
        called = [-for_the_bidder[bids[-1]] @ reach.sum(1)] if bids else []
        return np.max([*called, *(gains((*bids, bid), reach) for bid in raises)], axis=0)

    return gains((), np.tile(shares / FACES, (FACES, 1))).mean()
