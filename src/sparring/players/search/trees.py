"""The arrays that hold some search trees side by side. Each tree has a *lane*.

A node is a world. It has an edge for each legal move of each agent that acts there. A hash table
finds its children, by the edges that were taken and, if dice were rolled, by the world that came.
"""

from typing import NamedTuple

import numpy as np

from sparring.engine.contract import Game

MOST_BYTES = 400e6
"""Of one thread's trees. A tree that is full goes on simulating, and keeps no more nodes."""
NOBODY = -1
"""In place of an agent, a node or an edge."""


def _record(**fields: type) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


LANE = _record(
    root=np.int64,
    next_node=np.int64,
    next_edge=np.int64,
    depth=np.int64,
    leaf=np.int64,
    dice=np.int64,
)
NODE = _record(
    visits=np.int64,
    mover=np.int32,  # The agent that acts, if only one does.
    winner=np.int32,
    best=np.int32,  # The edge that solves it.
    is_solved=np.bool_,
    is_by_chance=np.bool_,
    is_contested=np.bool_,  # Several sides act at once.
)
EDGE = _record(
    mean=np.float64,
    regret=np.float64,
    logit=np.float32,
    prior=np.float32,
    gumbel=np.float32,
    move=np.int32,
    visits=np.int32,
    solved_child=np.int32,
    is_lost=np.bool_,
)


class Trees(NamedTuple):
    lanes: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray
    starts: np.ndarray
    """[node, agent + 1]: where each agent's edges start."""
    worlds: np.ndarray
    """[node, word]."""
    rewards: np.ndarray
    """[node, side]: of the step that led there."""
    values: np.ndarray
    """[node, side]: the first estimate of all that follows, or the exact value once solved."""
    table: np.ndarray
    """[lane, slot, (key, node)]."""
    path: np.ndarray
    """[lane, depth, agent + 1]: each agent's edge, and then the node."""
    bounds: np.ndarray
    """[lane, side, (least, most)] of the returns so far."""
    root_values: np.ndarray
    """[lane, edge of the first agent that acts, side]."""
    scores: np.ndarray
    """Scratch, for the edges of one agent."""
    returns: np.ndarray
    """Scratch, for the sides."""


def new_trees(game: Game, moves: int, simulations: int, most_lanes: int) -> Trees:
    agents, sides = len(game.spec.agents), len(game.spec.sides)
    widest, words = moves * agents, game.world_type.itemsize // 8
    node_bytes = 8 * (words + 2 * sides + agents + 12)
    nodes = max(min(simulations, int(MOST_BYTES / 2 / node_bytes)), 1) + 2
    edges = max(min(nodes * widest, int(MOST_BYTES / 2 / EDGE.itemsize)), 3 * widest)
    fitting = int(MOST_BYTES / (nodes * node_bytes + edges * EDGE.itemsize))
    lanes = max(min(most_lanes, fitting), 1)
    return Trees(
        lanes=np.zeros(lanes, LANE),
        nodes=np.zeros(lanes * nodes, NODE),
        edges=np.zeros(lanes * edges, EDGE),
        starts=np.zeros((lanes * nodes, agents + 1), np.int32),
        worlds=np.zeros((lanes * nodes, words), np.int64),
        rewards=np.zeros((lanes * nodes, sides)),
        values=np.zeros((lanes * nodes, sides)),
        table=np.zeros((lanes, 2 << nodes.bit_length(), 2), np.int64),
        path=np.zeros((lanes, min(nodes, game.max_steps) + 1, agents + 1), np.int32),
        bounds=np.zeros((lanes, sides, 2)),
        root_values=np.zeros((lanes, moves, sides)),
        scores=np.zeros(moves),
        returns=np.zeros(sides),
    )


class Style(NamedTuple):
    """How to search."""

    simulations: int
    is_guided: bool
    """By a network's priors, as in Gumbel AlphaZero. Otherwise it is UCT."""
    by_places: bool
    """A game is worth from -1 for the last place to 1 for the first, and its rewards nothing."""
    plays_to_win: bool
    """Nothing is better than a win."""
    discount: float
    noise: float
    """The scale of the Gumbel noise at the root."""
    temperature: float
    """The priors' logits are divided by this."""
    least_range: float
    """Differences of value are stretched to a range of 1, but by no more than one over this."""
