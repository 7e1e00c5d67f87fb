"""Trained players in the games that have an exact answer."""

from dataclasses import replace

import numpy as np
import torch

from sparring.judging.entrants import Entrant, Entrants, mixture
from sparring.judging.exact import ExactGame
from sparring.league.nash import NEGLIGIBLE
from sparring.nn.network import to_columns, to_rows
from sparring.players.base import MixturePlayer, Player
from sparring.players.policy import NetworkPlayer


def table_of(player: Player, exact: ExactGame, side: int) -> np.ndarray:
    """[decision, choice]: how a trained player acts at each of a side's decision points."""
    if isinstance(player, MixturePlayer):
        tables = [table_of(member, exact, side) for member in player.members]
        return exact.blend(side, tables, player.weights)
    assert isinstance(player, NetworkPlayer)
    policy, decisions = player.policy, exact.decisions[side]
    seen, masks = to_columns(decisions.observations[:, None]), to_columns(decisions.masks[:, None])
    acts, first = torch.ones(1, seen.shape[2], dtype=torch.bool), torch.tensor(decisions.parent < 0)

    tables = []
    for variant in range(policy.policy_spec.ensemble):
        # Each pass hands memory one decision further down, until nothing changes.
        memory = torch.zeros(1, policy.memory_size, seen.shape[2])
        while True:
            output = policy.think(seen, acts, memory, variant)
            # Only greedy policies read their last action, so no other choice leads anywhere.
            moved = policy.remember(output.memory, policy.choose(output.outputs, masks, None), acts)
            inherited = moved[:, :, decisions.parent] * ~first
            if torch.equal(inherited, memory):
                break
            memory = inherited
        chances = policy.probabilities(output.outputs, masks, player.greedy)
        tables.append(to_rows(chances)[:, 0].astype(float))
    return exact.blend(side, tables, np.full(len(tables), 1 / len(tables)))


class ExactLadder:
    """The exact weakness of each player on a ladder, and the least exploitable of them."""

    def __init__(self, entrants: Entrants, exact: ExactGame, ladder: int) -> None:
        snapshots = entrants.snapshots[ladder]
        tables = {
            one: table_of(entrants.load(one), exact, ladder)
            for one in (*snapshots, *entrants.mixtures[ladder])
        }
        self.weakness = {one: exact.weakness(ladder, table) for one, table in tables.items()}
        least = min(self.weakness.values()) + NEGLIGIBLE
        self.best = next(one for one in (*snapshots[::-1], *tables) if self.weakness[one] <= least)

        def challenge(one: Entrant) -> None:
            weakness = exact.weakness(ladder, table_of(entrants.load(one), exact, ladder))
            if weakness < self.weakness[self.best] - NEGLIGIBLE:
                self.best, self.weakness[one] = one, weakness

        for own in filter(None, (entrants.of_run(ladder, label) for label in entrants.runs)):
            challenge(mixture(own, exact.safest_mixture(ladder, [tables[one] for one in own])))
        challenge(replace(self.best, greedy=True))
