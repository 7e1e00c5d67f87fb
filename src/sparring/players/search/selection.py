"""Which edge an agent takes, in a simulation and in the end. Its edges are `first` to `last`."""

import math

import numpy as np

from sparring.nn.kernels.compiling import inner
from sparring.nn.kernels.dice import mixed
from sparring.players.search.trees import NOBODY, Style, Trees

UCT_WEIGHT = 0.6
"""In units of the range of the returns."""
VISIT_OFFSET, VALUE_SCALE, CONSIDERED = 50.0, 0.1, 16
"""Gumbel AlphaZero's c_visit, c_scale and m (Danihelka et al., 2022)."""
EXPLORATION = 0.15
"""The share of uniform play in regret matching."""
LOST = 1000.0


@inner
def uniform(lane: np.record) -> float:
    """Between 0 and 1, and neither."""
    lane.dice = mixed(lane.dice, np.int64(0))
    return ((lane.dice & 0xFFFFFFFFFF) + 0.5) * 2.0**-40


@inner
def by_uct(trees: Trees, lane: int, node: int, side: int, first: int, last: int) -> int:
    """UCB1 (Kocsis and Szepesvari, 2006). A solved move has nothing left to explore."""
    visits, edges = trees.nodes[node].visits, trees.edges
    if visits < last - first:
        skipped = int(uniform(trees.lanes[lane]) * (last - first - visits))
        for e in range(first, last):
            skipped -= edges[e].visits == 0
            if skipped < 0:
                return e
    span = trees.bounds[lane, side, 1] - trees.bounds[lane, side, 0]
    weight, best, top = UCT_WEIGHT * max(span, 1e-12) * math.sqrt(math.log(visits)), first, -np.inf
    for e in range(first, last):
        bonus = weight / math.sqrt(edges[e].visits) if edges[e].solved_child == NOBODY else 0.0
        if edges[e].mean + bonus > top and not edges[e].is_lost:
            best, top = e, edges[e].mean + bonus
    return best


@inner
def improve(trees: Trees, style: Style, node: int, side: int, first: int, last: int) -> None:
    """Scores each edge by its logit plus sigma of its Q-value, completed where it is unvisited."""
    edges, most, weighted, seen = trees.edges, 0, 0.0, 1e-30
    for e in range(first, last):
        if edges[e].visits:
            most = max(most, edges[e].visits)
            weighted, seen = weighted + edges[e].prior * edges[e].mean, seen + edges[e].prior
    visits = trees.nodes[node].visits
    unknown = (trees.values[node, side] + visits * weighted / seen) / (1 + visits)
    low, high = np.inf, -np.inf
    for e in range(first, last):
        trees.scores[e - first] = q = edges[e].mean if edges[e].visits else unknown
        low, high = min(low, q), max(high, q)
    scale = (VISIT_OFFSET + most) * VALUE_SCALE / max(high - low, style.least_range)
    for e in range(first, last):
        sigma = (trees.scores[e - first] - low) * scale
        trees.scores[e - first] = edges[e].logit + sigma - LOST * edges[e].is_lost


@inner
def softmax(scores: np.ndarray, count: int) -> None:
    top = -np.inf
    for i in range(count):
        top = max(top, scores[i])
    for i in range(count):
        scores[i] = math.exp(np.float32(max(scores[i] - top, -60.0)))
    normalise(scores, count)


@inner
def normalise(scores: np.ndarray, count: int) -> None:
    total = 0.0
    for i in range(count):
        total += scores[i]
    for i in range(count):
        scores[i] = scores[i] / total if total > 0 else 1 / count


@inner
def by_improved_policy(trees: Trees, node: int, first: int, last: int) -> int:
    """After `improve`: the edge whose visits lag the furthest behind that policy."""
    softmax(trees.scores, last - first)
    best, top, each = first, -np.inf, 1 / (1 + trees.nodes[node].visits)
    for e in range(first, last):
        lag = trees.scores[e - first] - trees.edges[e].visits * each
        if lag > top:
            best, top = e, lag
    return best


@inner
def by_halving(trees: Trees, visits: int, first: int, last: int) -> int:
    """After `improve`: with its Gumbel noise, the best of the edges that have so many visits."""
    best, top = first, -np.inf
    for e in range(first, last):
        edge = trees.edges[e]
        score = trees.scores[e - first] + edge.gumbel - LOST / 2 * (edge.visits != visits)
        if score > top:
            best, top = e, score
    return best


@inner
def visits_due(done: int, simulations: int, moves: int) -> int:
    """In sequential halving, how many visits the edge has that is next after `done` simulations."""
    left, phases, visits = min(moves, CONSIDERED), 1, 0
    while 1 << phases < left:
        phases += 1
    for _ in range(simulations):
        rounds = max(simulations // (phases * left), 1)
        if done < rounds * left:
            break
        done, visits = done - rounds * left, visits + rounds
        left = min(max(left // 2, 2), left)
    return visits + done // left


@inner
def match_regrets(trees: Trees, first: int, last: int) -> None:
    """Scores each edge by its share of the regret (Lisy et al., 2013), or else by its prior."""
    has_regret = False
    for e in range(first, last):
        has_regret |= trees.edges[e].regret > 0
    for e in range(first, last):
        trees.scores[e - first] = trees.edges[e].regret if has_regret else trees.edges[e].prior
    normalise(trees.scores, last - first)


@inner
def add_regrets(trees: Trees, taken: int, earned: float, first: int, last: int) -> None:
    """Each edge's mean stands in for its return, corrected for the one that was taken."""
    match_regrets(trees, first, last)
    edges, scores = trees.edges, trees.scores
    chance = (1 - EXPLORATION) * scores[taken - first] + EXPLORATION / (last - first)
    surprise = (earned - edges[taken].mean) / chance
    expected = scores[taken - first] * surprise
    for e in range(first, last):
        expected += scores[e - first] * edges[e].mean
    for e in range(first, last):
        gain = edges[e].mean + surprise * (e == taken) - expected
        edges[e].regret = max(edges[e].regret + gain, 0.0)


@inner
def draw(trees: Trees, lane: int, explores: float, first: int, last: int) -> int:
    """By the scores, mixed with so much of uniform play."""
    left, chosen = uniform(trees.lanes[lane]), first
    for e in range(first, last):
        chance = (1 - explores) * trees.scores[e - first] + explores / (last - first)
        if left >= 0 and chance > 0:
            chosen, left = e, left - chance
    return chosen


@inner
def conclude(trees: Trees, style: Style, lane: int, side: int, first: int, last: int) -> int:
    """The edge to play at the root. The scores become the search's policy."""
    edges, scores, node = trees.edges, trees.scores, trees.lanes[lane].root
    root, best, most = trees.nodes[node], first, 0
    for e in range(first, last):
        most = max(most, edges[e].visits)
    if root.mover != NOBODY and style.is_guided and not (root.is_solved and root.winner == side):
        improve(trees, style, node, side, first, last)
        best = by_halving(trees, most, first, last)
        softmax(scores, last - first)
        return root.best if root.is_solved else best
    explored = EXPLORATION * root.visits / (last - first) * (root.mover == NOBODY)
    for e in range(first, last):
        scores[e - first] = max(edges[e].visits - explored, 1e-9) * (not edges[e].is_lost)
        if root.is_solved:
            scores[e - first] = e == root.best
        if (scores[e - first], edges[e].mean) > (scores[best - first], edges[best].mean):
            best = e
    normalise(scores, last - first)
    return draw(trees, lane, np.float64(0), first, last) if root.is_contested else best
