"""The search itself. It knows no game and no network, only calls.

All lanes go down to a leaf, the leaves are valued together, and the values go back up. What happens
in a lane depends on its world and its key alone.
"""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.engine.chance import WORD
from sparring.engine.records import DRAW
from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.dice import mixed
from sparring.nn.kernels.pointers import call
from sparring.nn.kernels.tiles import TILE
from sparring.nn.kernels.unrolling import OUTPUTS, OUTPUTS_AT
from sparring.players.search import selection
from sparring.players.search.moves import Moves
from sparring.players.search.trees import NOBODY, Style, Trees

NO_FAULT = -1
UNGUIDED, PRIORS, OWN_VALUE, ALL_VALUES = range(4)
"""What an agent's network gives. With only its own value, the other side has the opposite."""


class Lab(NamedTuple):
    """A batch with a world for each lane, in which moves are tried."""

    words: np.ndarray
    flags: np.ndarray
    over: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    terms: np.ndarray
    weights: np.ndarray
    """[agent, term]: what a unit of each term is worth to the agent's side."""
    side_of: np.ndarray
    rng_at: int
    winner_at: int
    payoff_at: int
    acts_at: int
    """Places in a world's words and, for the last, in its flags."""
    advance: np.ndarray
    playout: np.ndarray
    """Calls. The second has no address if no leaf needs it."""
    networks: np.ndarray
    """A call of `evaluate` for each side that has a guide."""
    rows: np.ndarray
    """The lanes that those calls are for."""
    outputs: np.ndarray
    """[lane and agent, output]. The values are the last, and the agent's own the very last."""
    guides: np.ndarray
    """[agent, (what its network gives, its count of outputs)]."""
    units: np.ndarray
    """[agent, (mean, one over the deviation)] of the values."""
    status: np.ndarray


class Found(NamedTuple):
    actions: np.ndarray
    """[lane, agent, head]."""
    policies: np.ndarray
    """[lane, agent, output]. A later head's is that after the first head's choice."""
    values: np.ndarray
    """[lane, side]."""


def _named_after_its_folder(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's cache would miss an edit to the files beside this one."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{hashlib.sha256(sources).hexdigest()[:8]}"
    return function


@lean
def evaluate(
    count: int,
    rows: np.ndarray,
    facts: tuple,
    network: tuple,
    worlds: tuple,
    scratch: tuple,
) -> int:
    """One side's outputs, where its agents act. The arguments are as for `acting.decide`."""
    (first, agents, identities, acts_at), (flags, observations, found) = facts, worlds
    (weights, owners, layers, layout, mean, scale), (values, places, calls) = network, scratch
    for place in range(len(owners)):
        taken = 0
        while taken < count:
            size = 0
            while taken < count and size < TILE:
                places[size] = rows[taken] * agents + first + place
                size, taken = size + flags[rows[taken], acts_at + first + place], taken + 1
            tiles.take_in(observations, places[:size], mean[place], scale[place], values)
            tiles.identify(values[mean.shape[1] * TILE :], identities, place, size)
            tiles.forward(weights[owners[place]], layers, values, size)
            if len(calls):
                calls[place, 1] = size
                call(calls[place], places[TILE:])
            made = values[layout[OUTPUTS_AT] :]
            tiles.turn_out(made, places[:size], np.int64(0), layout[OUTPUTS], found)
    return NO_FAULT


@lean
@_named_after_its_folder
def search(
    keys: np.ndarray, style: Style, moves: Moves, lab: Lab, trees: Trees, found: Found
) -> int:
    """From the lab's first worlds, one for each key. Returns a lane whose rules failed, if any."""
    lanes = trees.lanes
    for done in range(-1, style.simulations):
        count = unsolved = 0
        for lane in range(len(keys)):
            if done < 0:
                _plant(trees, lane, keys[lane])
            elif trees.nodes[lanes[lane].root].is_solved:
                lanes[lane].depth = 0
                continue
            unsolved += 1
            is_new = 1 if done < 0 else _descend(style, moves, lab, trees, lane, done)
            if is_new < 0 or (is_new and not _add_node(style, moves, lab, trees, lane)):
                return lane
            lab.rows[count] = lane
            count += is_new and not lab.over[lane]
        if not unsolved:
            break
        fault = _value_leaves(style, moves, lab, trees, count)
        if fault != NO_FAULT:
            return fault
        for lane in range(len(keys)):
            _back_up(style, lab, trees, lane)
    for lane in range(len(keys)):
        _report(style, moves, lab, trees, lane, found)
    return NO_FAULT


@inner
def _plant(trees: Trees, lane: int, key: int) -> None:
    own, count = trees.lanes[lane], len(trees.lanes)
    own.root = own.next_node = own.leaf = lane * (len(trees.nodes) // count)
    own.next_edge, own.depth, own.dice = lane * (len(trees.edges) // count), 0, key
    trees.nodes[own.root].is_by_chance = False
    for slot in range(trees.table.shape[1]):
        trees.table[lane, slot, 1] = NOBODY
    for side in range(len(trees.returns)):
        trees.bounds[lane, side, 0], trees.bounds[lane, side, 1] = np.inf, -np.inf


@inner
def _slot_of(table: np.ndarray, key: int) -> int:
    """That which holds the key, or the free one where it belongs."""
    slot = key & (len(table) - 1)
    while table[slot, 1] != NOBODY and table[slot, 0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inner
def _give_new_dice(lab: Lab, trees: Trees, lane: int) -> None:
    """The real world's own would show the future."""
    for i in range(3):
        trees.lanes[lane].dice = dice = mixed(trees.lanes[lane].dice, i)
        lab.words[lane, lab.rng_at + i] = dice & WORD
    lab.words[lane, lab.rng_at + 3] = 1


@inner
def _has_room(trees: Trees, lane: int) -> bool:
    """For one more node, and a spare one after it."""
    own, count = trees.lanes[lane], len(trees.lanes)
    widest = len(trees.scores) * (trees.starts.shape[1] - 1)
    return own.next_node + 2 <= (lane + 1) * (len(trees.nodes) // count) and (
        own.next_edge + 2 * widest <= (lane + 1) * (len(trees.edges) // count)
    )


@inner
def _descend(style: Style, moves: Moves, lab: Lab, trees: Trees, lane: int, done: int) -> int:
    """Returns 1 at a new leaf, which is then in the lab, 0 at a solved one, and -1 on a fault."""
    own, table, agents = trees.lanes[lane], trees.table[lane], len(lab.side_of)
    node, own.depth = own.root, 0
    while not trees.nodes[node].is_solved:
        taken, key = trees.path[lane, own.depth], mixed(node, np.int64(0))
        taken[agents], own.depth = node, own.depth + 1
        for agent in range(agents):
            first, last = (
                np.int64(trees.starts[node, agent]),
                np.int64(trees.starts[node, agent + 1]),
            )
            edge, side = np.int64(NOBODY), lab.side_of[agent]
            if first == last:
                pass
            elif trees.nodes[node].mover == NOBODY:
                selection.match_regrets(trees, first, last)
                edge = selection.draw(trees, lane, np.float64(selection.EXPLORATION), first, last)
            elif not style.is_guided:
                edge = selection.by_uct(trees, lane, node, side, first, last)
            else:
                selection.improve(trees, style, node, side, first, last)
                if node == own.root:
                    due = selection.visits_due(done, style.simulations, last - first)
                    edge = selection.by_halving(trees, due, first, last)
                else:
                    edge = selection.by_improved_policy(trees, node, first, last)
            taken[agent], key = edge, mixed(key, edge)
        slot, is_by_chance = _slot_of(table, key), False
        if table[slot, 1] == NOBODY:
            if not _step(moves, lab, trees, lane, taken):
                return -1
            is_by_chance = lab.words[lane, lab.rng_at + 3] != 1
            if is_by_chance:
                for i in range(lab.words.shape[1]):
                    if not lab.rng_at <= i < lab.rng_at + 4:
                        key = mixed(key, lab.words[lane, i])
                slot = _slot_of(table, key)
        if table[slot, 1] == NOBODY:
            own.leaf = own.next_node
            trees.nodes[own.leaf].is_by_chance = is_by_chance
            if _has_room(trees, lane):
                table[slot, 0], table[slot, 1] = key, own.leaf
            return 1
        node = table[slot, 1]
    own.leaf = node
    return 0


@inner
def _step(moves: Moves, lab: Lab, trees: Trees, lane: int, taken: np.ndarray) -> bool:
    """Plays a step of the path in the lab. Returns whether all went well."""
    world, stored = lab.words[lane], trees.worlds[taken[-1]]
    for i in range(len(world)):
        world[i] = stored[i]
    _give_new_dice(lab, trees, lane)
    for agent in range(len(lab.side_of)):
        for head in range(moves.choices.shape[1]):
            is_idle = taken[agent] == NOBODY
            choice = 0 if is_idle else moves.choices[trees.edges[taken[agent]].move, head]
            lab.actions[lane, agent, head] = max(choice, 0)
    lab.over[lane], lab.advance[1], lab.advance[2] = False, lane, lane + 1
    return call(lab.advance, lab.status) == NO_FAULT


@inner
def _add_node(style: Style, moves: Moves, lab: Lab, trees: Trees, lane: int) -> bool:
    """For the world in the lab. Returns False if an agent must act there, and cannot."""
    own, world = trees.lanes[lane], lab.words[lane]
    index, end, is_over = own.leaf, own.next_edge, lab.over[lane]
    node, stored, last_side, actors = trees.nodes[index], trees.worlds[index], NOBODY, 0
    node.visits, node.is_solved, node.is_contested = 0, is_over, False
    node.winner, node.mover = world[lab.winner_at] if is_over else DRAW, NOBODY
    for i in range(len(world)):
        stored[i] = world[i]
    for side in range(len(trees.returns)):
        trees.rewards[index, side] = 0.0
        trees.values[index, side] = _place(lab, lane, side) if style.by_places and is_over else 0.0
    for agent in range(len(lab.side_of)):
        side, trees.starts[index, agent], move = lab.side_of[agent], end, 0
        for term in range(0 if style.by_places else lab.weights.shape[1]):
            trees.rewards[index, side] += lab.terms[lane, agent, term] * lab.weights[agent, term]
        if is_over or not lab.flags[lane, lab.acts_at + agent]:
            continue
        mask = lab.masks[lane, agent]
        while move < len(moves.choices):
            is_legal = may_start = mask[moves.in_mask[move, 0]]
            for head in range(1, moves.choices.shape[1]):
                is_legal &= moves.in_mask[move, head] < 0 or mask[moves.in_mask[move, head]]
            if is_legal:
                edge, end = trees.edges[end], end + 1
                edge.move, edge.visits, edge.solved_child, edge.is_lost = move, 0, NOBODY, False
                edge.mean, edge.regret, edge.logit, edge.prior = 0.0, 0.0, 0.0, 1.0
            move = move + 1 if may_start else moves.next_first[move]
        if end == trees.starts[index, agent]:
            return False
        node.is_contested |= actors > 0 and side != last_side
        node.mover, last_side, actors = NOBODY if actors else agent, side, actors + 1
    trees.starts[index, -1] = end
    if _has_room(trees, lane):
        own.next_node, own.next_edge = index + 1, end
    return True


@inner
def _place(lab: Lab, lane: int, side: int) -> float:
    """From -1 for the last to 1 for the first, as `engine.places` orders them."""
    world, sides = lab.words[lane], lab.side_of[-1] + 1
    standings, winner, lead = world[len(world) - sides :].view(np.float64), world[lab.winner_at], 0
    own = np.inf if winner == side else standings[side]
    for other in range(sides):
        theirs = np.inf if winner == other else standings[other]
        lead += int(own > theirs) - int(own < theirs)
    return lead / max(sides - 1, 1)


@inner
def _value_leaves(style: Style, moves: Moves, lab: Lab, trees: Trees, count: int) -> int:
    """Those of the lab's first rows, by the networks or else by a random playout."""
    for side in range(len(lab.networks)):
        lab.networks[side, 1] = count
        call(lab.networks[side], lab.status)
    left = 0
    for row in range(count):
        lane = lab.rows[row]
        if style.is_guided and _take_advice(style, moves, lab, trees, lane):
            continue
        own = trees.lanes[lane]
        if own.depth and not lab.playout[0]:  # Nobody acts there.
            parent = trees.path[lane, own.depth - 1, -1]
            for side in range(len(trees.returns)):
                trees.values[own.leaf, side] = (
                    trees.values[parent, side] - trees.rewards[own.leaf, side]
                )
        elif lab.playout[0]:
            _give_new_dice(lab, trees, lane)
            lab.rows[left], left = lane, left + 1
    lab.playout[1] = left
    fault = call(lab.playout, lab.status) if left else NO_FAULT
    if fault != NO_FAULT:
        return fault
    for row in range(left):
        lane = lab.rows[row]
        leaf = trees.lanes[lane].leaf
        after = lab.words[lane, lab.payoff_at :].view(np.float64)
        before = trees.worlds[leaf, lab.payoff_at :].view(np.float64)
        for side in range(len(trees.returns)):
            earned = after[side] - before[side]
            trees.values[leaf, side] = _place(lab, lane, side) if style.by_places else earned
    return NO_FAULT


@inner
def _take_advice(style: Style, moves: Moves, lab: Lab, trees: Trees, lane: int) -> bool:
    """Gives the leaf its priors, and the mean of any values. Returns whether there were some."""
    leaf, agents, sides = trees.lanes[lane].leaf, len(lab.side_of), len(trees.returns)
    advisers, values = 0, trees.values[leaf]
    for agent in range(agents):
        first, last = np.int64(trees.starts[leaf, agent]), np.int64(trees.starts[leaf, agent + 1])
        gives, outputs = lab.guides[agent, 0], lab.outputs[lane * agents + agent]
        _set_priors(style, moves, trees, outputs, first, last)
        for e in range(first, last if leaf == trees.lanes[lane].root else first):
            gumbel = -math.log(-math.log(selection.uniform(trees.lanes[lane])))
            trees.edges[e].gumbel = style.noise * gumbel
        if first == last or gives < OWN_VALUE:
            continue
        advisers, own = advisers + 1, lab.guides[agent, 1] - 1
        for after in range(sides):
            at = own - sides + after if after and gives == ALL_VALUES else own
            value = outputs[at] / lab.units[agent, 1] + lab.units[agent, 0]
            side = (lab.side_of[agent] + after) % sides
            value *= -1 if after and gives == OWN_VALUE else 1
            values[side] += (value - values[side]) / advisers
    return advisers > 0


@inner
def _set_priors(
    style: Style, moves: Moves, trees: Trees, outputs: np.ndarray, first: int, last: int
) -> None:
    """The later heads share out the first head's probability. Without a guide, outputs are 0."""
    edges, scores, heads = trees.edges, trees.scores, moves.choices.shape[1]
    start = first
    while start < last:
        end, group_ends = start, moves.next_first[edges[start].move]
        while end < last and edges[end].move < group_ends:
            scores[end - start] = 0.0
            for head in range(1, heads):
                at = moves.in_outputs[edges[end].move, head]
                scores[end - start] += outputs[at] if at >= 0 else 0.0
            end += 1
        if end > start + 1:
            selection.softmax(scores, end - start)
        for e in range(start, end):
            within = math.log(scores[e - start]) if end > start + 1 else 0.0
            edges[e].logit = (
                outputs[moves.in_outputs[edges[e].move, 0]] + within
            ) / style.temperature
        start = end
    for e in range(first, last):
        scores[e - first] = edges[e].logit
    selection.softmax(scores, last - first)
    for e in range(first, last):
        edges[e].prior = scores[e - first]


@inner
def _back_up(style: Style, lab: Lab, trees: Trees, lane: int) -> None:
    own, returns, agents = trees.lanes[lane], trees.returns, len(lab.side_of)
    child = own.leaf
    for side in range(len(returns)):
        returns[side] = trees.values[child, side]
    for depth in range(own.depth - 1, -1, -1):
        taken = trees.path[lane, depth]
        index = np.int64(taken[agents])
        node, reached = trees.nodes[index], trees.nodes[child]
        is_sure = reached.is_solved and not reached.is_by_chance and node.mover != NOBODY
        is_sure &= child < own.next_node
        for side in range(len(returns)):
            later = trees.values[child, side] if reached.is_solved else returns[side]
            returns[side] = earned = trees.rewards[child, side] + style.discount * later
            bounds = trees.bounds[lane, side]
            bounds[0], bounds[1] = min(bounds[0], earned), max(bounds[1], earned)
        for agent in range(agents):
            if taken[agent] == NOBODY:
                continue
            first, last = (
                np.int64(trees.starts[index, agent]),
                np.int64(trees.starts[index, agent + 1]),
            )
            edge, earned = trees.edges[taken[agent]], returns[lab.side_of[agent]]
            if node.mover == NOBODY:
                selection.add_regrets(trees, np.int64(taken[agent]), earned, first, last)
            edge.visits += 1
            rate = 1.0 if is_sure else 1 / edge.visits
            edge.mean += rate * (earned - edge.mean)
            for side in range(0 if depth or first != trees.starts[index, 0] else len(returns)):
                means = trees.root_values[lane, taken[agent] - first]
                means[side] = rate * returns[side] + (1 - rate) * means[side]
            if is_sure:
                edge.solved_child = child
                _solve(style, lab, trees, index, np.int64(taken[agent]))
        node.visits, child = node.visits + 1, index


@inner
def _solve(style: Style, lab: Lab, trees: Trees, index: int, taken: int) -> None:
    """A node is solved by a move that is known to win, or once all its moves are solved."""
    node, edges = trees.nodes[index], trees.edges
    side, winner = lab.side_of[node.mover], trees.nodes[edges[taken].solved_child].winner
    is_decided = style.plays_to_win and winner != DRAW
    edges[taken].is_lost = is_decided and winner != side and len(trees.returns) == 2
    best = taken
    if not (is_decided and winner == side):
        for e in range(trees.starts[index, 0], trees.starts[index, -1]):
            if edges[e].solved_child == NOBODY:
                return
            if (edges[best].is_lost, edges[e].mean) > (edges[e].is_lost, edges[best].mean):
                best = e
    child = edges[best].solved_child
    node.is_solved, node.best, node.winner = True, best, trees.nodes[child].winner
    for s in range(len(trees.returns)):
        trees.values[index, s] = trees.rewards[child, s] + style.discount * trees.values[child, s]


@inner
def _report(style: Style, moves: Moves, lab: Lab, trees: Trees, lane: int, found: Found) -> None:
    root, scores = trees.lanes[lane].root, trees.scores
    for side in range(len(trees.returns)):
        found.values[lane, side] = trees.values[root, side]
    for agent in range(len(lab.side_of)):
        first, last = np.int64(trees.starts[root, agent]), np.int64(trees.starts[root, agent + 1])
        policy = found.policies[lane, agent]
        tiles.fill(policy, len(policy), np.float32(0))
        tiles.fill(found.actions[lane, agent], found.actions.shape[2], np.float32(0))
        if first == last:
            continue
        best = selection.conclude(trees, style, lane, lab.side_of[agent], first, last)
        chosen, alike, visited = moves.choices[trees.edges[best].move], 1e-30, 0.0
        for e in range(first, last):
            alike += scores[e - first] * (moves.choices[trees.edges[e].move, 0] == chosen[0])
        for head in range(len(chosen)):
            found.actions[lane, agent, head] = max(chosen[head], 0)
            for e in range(first, last):
                move = trees.edges[e].move
                if head == 0 or (moves.choices[move, 0] == chosen[0] and chosen[head] >= 0):
                    policy[moves.in_outputs[move, head]] += scores[e - first] / (
                        alike if head else 1
                    )
        if trees.nodes[root].is_solved or first != trees.starts[root, 0]:
            continue
        for e in range(first, last):
            weight = scores[e - first] * (trees.edges[e].visits > 0)
            visited += weight
            for side in range(len(trees.returns) if weight > 0 else 0):
                error = trees.root_values[lane, e - first, side] - found.values[lane, side]
                found.values[lane, side] += error * weight / visited
