"""PPO tile by tile: a ReLU network's values, and the whole gradient of a minibatch.

Samples are the rows of [sample, ...] arrays, and row `r` belongs to agent `r % agents`. A network's
outputs are those of its `slots`, which a critic has none of, and then the value, if there is one.
`Ppo._fit` is the definition.
"""

import numpy as np

from sparring.engine.threads import Ticket
from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.pointers import claim
from sparring.nn.kernels.softmax import (
    ACTION_AT,
    HALF_LOG_TWO_PI,
    IMPOSSIBLE,
    IS_DISCRETE,
    OUTPUT_AT,
    SIZE,
    WIDEST_LOG_STD,
    forbid,
    log_softmax,
)
from sparring.nn.kernels.tiles import AFTER, TILE
from sparring.nn.kernels.vectors import (
    WIDTH,
    equal,
    exp,
    lane_max,
    lane_sum,
    lanes,
    larger,
    load,
    magnitude,
    smaller,
    store,
    where,
)

ADVANTAGE, TARGET, DECIDED, VALUED, FACTS = range(5)
"""The first units of a tile of facts. Then come the action's columns and, for each head, the old
log-probability, whether it counts, the new log-probability and the entropy."""
CLIP, MOST_RATIO, ENTROPY_WEIGHT, VALUE_WEIGHT = range(4)
MAGNET_WEIGHT, RULE_WEIGHT, BARRIER_WEIGHT, IS_JOINT, TERMS = range(4, 9)
"""The numbers of `terms`."""
OBJECTIVE, VALUE_LOSS, CLIPPED, MOST_MOVED, RULE_LOSS, ENTROPIES = range(6)
"""The columns of `figures`, with an entropy for each head."""
MAX_LOG_RATIO = 20.0
CHUNK = 8 * TILE


@lean
def values(
    ticket: Ticket,
    network: tuple,
    inputs: np.ndarray,
    wanted: np.ndarray,
    scratch: tuple,
    found: np.ndarray,
) -> None:
    """The last output, for the samples that are `wanted`. A piece is a CHUNK of one agent's."""
    weights, owners, layers, mean, scale, identities, seats = network
    room, places, agents = scratch[0], scratch[-1], len(owners)
    last = room[tiles.outputs_at(layers) + (layers[-1, AFTER] - 1) * TILE :]
    while True:
        item = claim(ticket)
        if item < 0:
            return
        agent = item % agents
        row, end = (item - agent) * CHUNK + agent, (item - agent + agents) * CHUNK
        while row < min(end, len(inputs)):
            size = 0
            while row < min(end, len(inputs)) and size < TILE:
                places[size] = row
                size, row = size + wanted[row], row + agents
            tiles.take_in(inputs, places[:size], mean[agent], scale[agent], room)
            tiles.identify(room[inputs.shape[1] * TILE :], identities, seats[agent], size)
            tiles.forward(weights[owners[agent]], layers, room, size)
            for s in range(size):
                found[places[s]] = last[s]


@lean
def count(rows: np.ndarray, flags: np.ndarray, counts: np.ndarray) -> None:
    """[agent, flag], over `rows`, [agent, sample]. A row past the last of `flags` is padding."""
    for agent in range(len(rows)):
        for flag in range(len(flags)):
            total = 0
            for row in rows[agent]:
                total += row < flags.shape[1] and flags[flag, np.uint64(row)]
            counts[agent, flag] = total


@lean
def gradient(
    ticket: Ticket,
    network: tuple,
    magnet: np.ndarray,
    heads: tuple,
    samples: tuple,
    rows: np.ndarray,
    shares: np.ndarray,
    terms: np.ndarray,
    scratch: tuple,
    gradients: np.ndarray,
    figures: np.ndarray,
) -> None:
    """Fills in [agent, part, weight] and adds to [agent, part, figure], for [agent, sample] `rows`.

    `flags` is [decided, valued, then whether each head counts; sample]. `shares` is [agent, flag]:
    one over the number of each in the minibatch.

    For a network without `layers`, `inputs` are its outputs and `magnet` the magnet's. The first
    are replaced by their gradient, and `gradients` are those of the deviations alone.
    """
    weights, owners, layers, mean, scale, identities, seats = network
    inputs, masks, free_masks, flags = samples[:4]
    room, slow_room, free, back, facts, places = scratch
    (slots, low, high), parts, is_whole = heads, gradients.shape[1], len(layers) > 0
    units = layers[-1, AFTER] if is_whole else inputs.shape[1]
    outputs_at, none, nothing = (
        tiles.outputs_at(layers) if is_whole else 0,
        np.int64(0),
        np.float32(0),
    )
    outputs, slow = room[outputs_at:], slow_room[outputs_at:]
    has_value = len(slots) == 0 or units > slots[-1, OUTPUT_AT] + slots[-1, SIZE]
    pulled, ruled = terms[MAGNET_WEIGHT] > 0, terms[RULE_WEIGHT] > 0
    while True:
        item = claim(ticket)
        if item < 0:
            return
        agent, part = item % len(owners), item // len(owners)
        own, total, sums = weights[owners[agent]], gradients[agent, part], figures[agent, part]
        taken, end = rows.shape[1] * part // parts, rows.shape[1] * (part + 1) // parts
        tiles.fill(total, len(total), nothing)
        while taken < end:
            size = 0
            while taken < end and size < TILE:
                places[size] = row = rows[agent, taken]
                is_used = row < len(inputs) and (flags[1, row] if has_value else flags[0, row])
                size, taken = size + is_used, taken + 1
                if row < len(inputs) and not (is_used or is_whole):
                    tiles.fill(inputs[row], units, nothing)
            chosen = places[:size]
            tiles.turn_in(inputs, chosen, none, inputs.shape[1], room)
            if is_whole:
                tiles.normalise(mean[agent], scale[agent], room, size)
                tiles.identify(room[inputs.shape[1] * TILE :], identities, seats[agent], size)
                tiles.forward(own, layers, room, size)
                if pulled:
                    tiles.copy_units(room, slow_room, layers[0, tiles.BEFORE])
                    tiles.forward(magnet[owners[agent]], layers, slow_room, size)
            elif pulled:
                tiles.turn_in(magnet, chosen, none, units, slow)

            _take_facts(samples, chosen, len(slots), facts)
            tiles.copy_units(outputs, free, units * ruled)
            for head in range(len(slots)):
                slot, firsts = slots[head], facts[FACTS * TILE :]
                for which in range(3 * slot[IS_DISCRETE]):
                    if which == 0 or (pulled if which == 1 else ruled):
                        logits = (outputs, slow, free)[which][slot[OUTPUT_AT] * TILE :]
                        legal = free_masks if which == 2 else masks
                        forbid(logits, slot, high[agent, slot[ACTION_AT]], legal, chosen, firsts)
                        for s in range(0, size, WIDTH):
                            log_softmax(logits[s:], slot[SIZE])

            last, deviations = (units - 1) * TILE, units - has_value
            for s in range(0, size, WIDTH):
                if has_value:
                    share = load(facts, VALUED * TILE + s) * shares[agent, 1]
                    error = load(outputs, last + s) - load(facts, TARGET * TILE + s)
                    sums[VALUE_LOSS] += lane_sum(share * error * error)
                    store(back, last + s, share * error * (2 * terms[VALUE_WEIGHT]))
                if len(slots):
                    given = (
                        slots,
                        low[agent],
                        high[agent],
                        own[-deviations:],
                        shares[agent],
                        terms,
                    )
                    results = (back[s:], total[-deviations:], sums)
                    _policy_loss((outputs[s:], slow[s:], free[s:]), facts[s:], given, results)
            if is_whole:
                tiles.backward(own, layers, room, size, back, total, none, none)
            else:
                tiles.turn_out(back, chosen, none, units, inputs)
        tiles.take_sums(layers, back, total)


@inner
def _take_facts(samples: tuple, places: np.ndarray, heads: int, facts: np.ndarray) -> None:
    """Into a tile, with zeros after the last sample."""
    flags, advantage, target, actions, log_prob = samples[3:]
    tiles.fill(facts, len(facts) * (len(places) < TILE), np.float32(0))
    for s in range(len(places)):
        row = np.uint64(places[s])
        facts[ADVANTAGE * TILE + s], facts[TARGET * TILE + s] = advantage[row], target[row]
        facts[DECIDED * TILE + s], facts[VALUED * TILE + s] = flags[0, row], flags[1, row]
        for i in range(actions.shape[1] if heads else 0):
            facts[np.uint64((FACTS + i) * TILE + s)] = actions[row, i]
        for head in range(heads):
            at = (FACTS + actions.shape[1] + 4 * head) * TILE + s
            facts[np.uint64(at)] = log_prob[row, head]
            facts[np.uint64(at + TILE)] = flags[2 + head, row]


@inner
def _policy_loss(made: tuple, facts: np.ndarray, given: tuple, results: tuple) -> None:
    """For a vector of samples: the figures, and the gradients of the outputs and the deviations.

    `made` has the outputs of the policy, of the magnet, and of the policy without mask rules, with
    log-probabilities for the discrete heads.
    """
    outputs, slow, free = made
    (slots, low, high, log_std, shares, terms), (delta, of_log_std, sums) = given, results
    actions, by_head = facts[FACTS * TILE :], facts[(FACTS + len(low)) * TILE :]
    pulled, joint = terms[MAGNET_WEIGHT] > 0, lanes(0)
    for head in range(len(slots)):
        slot, own = slots[head], by_head[4 * head * TILE :]
        column, first, log_prob, entropy = slot[ACTION_AT], slot[OUTPUT_AT], lanes(0), lanes(0)
        for i in range(slot[SIZE]):
            x = load(outputs, (first + i) * TILE)
            if slot[IS_DISCRETE]:
                log_prob = where(equal(load(actions, column * TILE), i), x, log_prob)
                entropy -= exp(x) * x
            elif high[column + i] > low[column + i]:
                z = (load(actions, (column + i) * TILE) - x) * exp(-log_std[first + i])
                log_prob -= z * z * 0.5 + (log_std[first + i] + HALF_LOG_TWO_PI)
                entropy += min(log_std[first + i], WIDEST_LOG_STD) + (HALF_LOG_TWO_PI + 0.5)
        log_ratio = where(load(own, TILE), log_prob - load(own, 0), 0)
        store(own, 2 * TILE, log_ratio)
        store(own, 3 * TILE, entropy)
        joint += log_ratio

    advantage, clip = load(facts, ADVANTAGE * TILE), terms[CLIP]
    for head in range(len(slots)):
        slot, own = slots[head], by_head[4 * head * TILE :]
        column, first = slot[ACTION_AT], slot[OUTPUT_AT]
        counts, entropy = load(own, TILE), load(own, 3 * TILE)
        log_ratio = joint if terms[IS_JOINT] else load(own, 2 * TILE)
        ratio = exp(smaller(log_ratio, MAX_LOG_RATIO))
        bad = larger(smaller(ratio, terms[MOST_RATIO]), 1 - clip)
        counted = where(advantage >= 0, smaller(ratio, 1 + clip), bad)
        share = shares[0] if terms[IS_JOINT] else shares[2 + head]
        if head == 0 or not terms[IS_JOINT]:
            weight = load(facts, DECIDED * TILE) if terms[IS_JOINT] else counts
            moved = magnitude(ratio - 1)
            sums[OBJECTIVE] += share * lane_sum(weight * counted * advantage)
            sums[CLIPPED] += lane_sum(weight * (moved > clip))
            sums[MOST_MOVED] = max(sums[MOST_MOVED], lane_max(moved))
        sums[ENTROPIES + head] += shares[2 + head] * lane_sum(counts * entropy)

        is_free = equal(counted, ratio) * (log_ratio <= MAX_LOG_RATIO)
        slope = is_free * ratio * advantage * counts * share
        bonus = counts * (share * terms[ENTROPY_WEIGHT])
        pull, apart = counts * (shares[2 + head] * terms[MAGNET_WEIGHT]), lanes(0)
        for i in range(slot[SIZE] if pulled and slot[IS_DISCRETE] else 0):
            x = load(outputs, (first + i) * TILE)
            apart += exp(x) * (x - load(slow, (first + i) * TILE))
        barrier, legal = counts * (shares[2 + head] * terms[BARRIER_WEIGHT]), lanes(0)
        for i in range(slot[SIZE] if slot[IS_DISCRETE] else 0):
            legal += load(outputs, (first + i) * TILE) > IMPOSSIBLE / 2
        for i in range(slot[SIZE]):
            at = (first + i) * TILE
            x = load(outputs, at)
            gap = x - load(slow, at) if pulled else lanes(0)
            if slot[IS_DISCRETE]:
                p, is_taken = exp(x), equal(load(actions, column * TILE), i)
                rest = where(p > 0, p * (x + entropy) * bonus + p * (gap - apart) * pull, 0)
                rest += where(x > IMPOSSIBLE / 2, (p - lanes(1) / legal) * barrier, 0)
                if terms[RULE_WEIGHT] > 0:
                    strays = where(is_taken * counts, x - load(free, at), 0)
                    sums[RULE_LOSS] += shares[0] * lane_sum(strays)
                    rest += (exp(load(free, at)) - p) * counts * (shares[0] * terms[RULE_WEIGHT])
                store(delta, at, rest + slope * (p - is_taken))
            elif high[column + i] > low[column + i]:
                narrow = exp(-log_std[first + i])
                z = (load(actions, (column + i) * TILE) - x) * narrow
                store(delta, at, ((pull * gap + barrier * x) * narrow - slope * z) * narrow)
                widening = slope * (z * z - 1) + barrier * ((x * x + 1 / 3) * narrow * narrow - 1)
                of_log_std[first + i] -= lane_sum(widening)
                if log_std[first + i] < WIDEST_LOG_STD:
                    of_log_std[first + i] -= lane_sum(bonus)
            else:
                store(delta, at, 0)
