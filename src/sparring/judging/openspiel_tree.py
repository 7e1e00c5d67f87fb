"""Reads the whole tree of one of OpenSpiel's games, in the sequence form of `exact_tree`."""

from itertools import product
from typing import Any

import numpy as np
import scipy

from sparring.games.adapters.openspiel import movers, tensor_of
from sparring.judging.exact_tree import SIDES, Decisions, Tree

MOST_NODES, MOST_NUMBERS = 100_000, 5_000_000
"""The second is of the tensors and masks at all decision points."""


def read_openspiel_tree(original: Any) -> Tree | None:
    """None, unless it is a small game of two players with a constant sum and perfect recall."""
    kind, actions, tensor = (
        original.get_type(),
        original.num_distinct_actions(),
        tensor_of(original),
    )
    compete = kind.utility in (kind.Utility.ZERO_SUM, kind.Utility.CONSTANT_SUM)
    is_listed = kind.chance_mode != kind.ChanceMode.SAMPLED_STOCHASTIC
    if not (original.num_players() == 2 and compete and is_listed):
        return None
    if not kind.provides_information_state_string:
        return None
    most = MOST_NUMBERS // (getattr(original, f"{tensor}_size")() + actions)
    known: list[dict[str, int]] = [{} for _ in SIDES]
    points: list[list[tuple[Any, ...]]] = [[] for _ in SIDES]
    endings, open_nodes, nodes = [], [(original.new_initial_state(), 1.0, (0, 0))], 1
    while open_nodes:
        state, reach, sequences = open_nodes.pop()
        before = len(open_nodes)
        if state.is_terminal():
            endings.append((reach * state.returns()[0], *sequences))
            continue
        if state.is_chance_node():
            open_nodes += [
                (state.child(x), reach * p, sequences) for x, p in state.chance_outcomes()
            ]
            nodes += len(open_nodes) - before
            continue
        choices = [[(0, sequence)] for sequence in sequences]
        for side in movers(state):
            legal = state.legal_actions(side)
            index = known[side].setdefault(state.information_state_string(side), len(points[side]))
            if index == len(points[side]):
                seen = np.array(getattr(state, tensor)(side), np.float32)
                points[side].append((seen, np.bincount(legal, None, actions) > 0, sequences[side]))
            if points[side][index][2] != sequences[side]:
                return None
            choices[side] = [(action, 1 + index * actions + action) for action in legal]
        for (first, own), (second, other) in product(*choices):
            child = state.clone()
            if state.is_simultaneous_node():
                child.apply_actions([first, second])
            else:
                child.apply_action(first + second)
            open_nodes.append((child, reach, (own, other)))
        nodes += len(open_nodes) - before
        if nodes > MOST_NODES or sum(map(len, points)) > most:
            return None
    if not all(points):
        return None
    decisions = tuple(Decisions(*map(np.array, zip(*rows, strict=True))) for rows in points)
    payoff, *places = zip(*endings, strict=True)
    payoffs = scipy.sparse.csr_array((payoff, tuple(places)), [own.sequences for own in decisions])
    return Tree(decisions, payoffs, [], {})
