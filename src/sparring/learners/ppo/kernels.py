"""PPO on small ReLU networks, tile by tile: values, and the whole gradient of a minibatch.

Samples are the rows of [sample, ...] arrays, and row `r` belongs to agent `r % agents`. A network's
outputs are those of its `slots`, which a critic has none of, and then the value, if there is one.
`Ppo._fit` is the definition.
"""

import numpy as np

from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.pointers import claim
from sparring.nn.kernels.softmax import (
    ACTION_AT,
    HALF_LOG_TWO_PI,
    IS_DISCRETE,
    OUTPUT_AT,
    SIZE,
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
CLIP, MOST_RATIO, ENTROPY_WEIGHT, VALUE_WEIGHT, MAGNET_WEIGHT, IS_JOINT = range(6)
"""The numbers of `terms`."""
OBJECTIVE, VALUE_LOSS, CLIPPED, MOST_MOVED, ENTROPIES = range(5)
"""The columns of `figures`, with an entropy for each head."""
MAX_LOG_RATIO = 20.0
CHUNK = 8 * TILE


@lean
def values(
    counter: np.ndarray,
    network: tuple,
    inputs: np.ndarray,
    wanted: np.ndarray,
    scratch: tuple,
    found: np.ndarray,
) -> None:
    """The last output, for the samples that are `wanted`."""
    weights, owners, layers, mean, scale, identities, seats = network
    room, places, agents = scratch[0], scratch[-1], len(owners)
    last = room[tiles.outputs_at(layers) + (layers[-1, AFTER] - 1) * TILE :]
    while True:
        item = claim(counter)
        if item // agents * agents * CHUNK >= len(inputs):
            return
        agent = item % agents
        row, end = (item - agent) * CHUNK + agent, (item - agent + agents) * CHUNK
        while row < min(end, len(inputs)):
            size = 0
            while row < min(end, len(inputs)) and size < TILE:
                places[size] = row
                size, row = size + wanted[row], row + agents
            tiles.take_in(inputs, places[:size], mean[agent], scale[agent], room)
            tiles.identify(layers, identities, seats[agent], room)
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
    counter: np.ndarray,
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
    """
    weights, owners, layers, mean, scale, identities, seats = network
    inputs, masks, flags = samples[:3]
    room, slow_room, back, facts, places = scratch
    slots, low, high = heads
    parts, units = gradients.shape[1], layers[-1, AFTER]
    outputs, slow = room[tiles.outputs_at(layers) :], slow_room[tiles.outputs_at(layers) :]
    has_value = len(slots) == 0 or units > slots[-1, OUTPUT_AT] + slots[-1, SIZE]
    pulled = terms[MAGNET_WEIGHT] > 0 and len(slots) > 0
    none, nothing = np.int64(0), np.float32(0)
    while True:
        item = claim(counter)
        if item >= len(owners) * parts:
            return
        agent, part = item // parts, item % parts
        own, total, sums = weights[owners[agent]], gradients[agent, part], figures[agent, part]
        taken, end = rows.shape[1] * part // parts, rows.shape[1] * (part + 1) // parts
        tiles.fill(total, len(total), nothing)
        while taken < end:
            size = 0
            while taken < end and size < TILE:
                places[size] = row = rows[agent, taken]
                is_used = row < len(inputs) and (flags[1, row] if has_value else flags[0, row])
                size, taken = size + is_used, taken + 1
            tiles.take_in(inputs, places[:size], mean[agent], scale[agent], room)
            tiles.identify(layers, identities, seats[agent], room)
            tiles.forward(own, layers, room, size)
            if pulled:
                tiles.copy_units(room, slow_room, layers[0, tiles.BEFORE])
                tiles.forward(magnet[owners[agent]], layers, slow_room, size)

            _take_facts(samples, places[:size], len(slots), facts)
            for head in range(len(slots)):
                slot, firsts = slots[head], facts[FACTS * TILE :]
                for which in range((1 + pulled) * slot[IS_DISCRETE]):
                    logits = (slow if which else outputs)[slot[OUTPUT_AT] * TILE :]
                    forbid(logits, slot, high[agent, slot[ACTION_AT]], masks, places[:size], firsts)

            last, log_std_at = (units - 1) * TILE, len(own) - (units - has_value)
            for s in range(0, size, WIDTH):
                if has_value:
                    share = load(facts, VALUED * TILE + s) * shares[agent, 1]
                    error = load(outputs, last + s) - load(facts, TARGET * TILE + s)
                    sums[VALUE_LOSS] += lane_sum(share * error * error)
                    store(back, last + s, share * error * (2 * terms[VALUE_WEIGHT]))
                if len(slots):
                    given = (slots, low[agent], high[agent], own[log_std_at:], shares[agent], terms)
                    results = (back[s:], total[log_std_at:], sums)
                    _policy_loss(outputs[s:], slow[s:], facts[s:], given, results)
            tiles.backward(own, layers, room, size, back, total, none, none)
        tiles.take_sums(layers, back, total)


@inner
def _take_facts(samples: tuple, places: np.ndarray, heads: int, facts: np.ndarray) -> None:
    """Into a tile, with zeros after the last sample."""
    flags, advantage, target, actions, log_prob = samples[2:]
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
def _policy_loss(
    outputs: np.ndarray, slow: np.ndarray, facts: np.ndarray, given: tuple, results: tuple
) -> None:
    """For a vector of samples: the figures, and the gradients of the outputs and the deviations."""
    (slots, low, high, log_std, shares, terms), (delta, of_log_std, sums) = given, results
    actions, by_head = facts[FACTS * TILE :], facts[(FACTS + len(low)) * TILE :]
    pulled, joint = terms[MAGNET_WEIGHT] > 0, lanes(0)
    for head in range(len(slots)):
        slot, own = slots[head], by_head[4 * head * TILE :]
        column, first, log_prob, entropy = slot[ACTION_AT], slot[OUTPUT_AT], lanes(0), lanes(0)
        for which in range((1 + pulled) * slot[IS_DISCRETE]):
            log_softmax((slow if which else outputs)[first * TILE :], slot[SIZE])
        for i in range(slot[SIZE]):
            x = load(outputs, (first + i) * TILE)
            if slot[IS_DISCRETE]:
                log_prob = where(equal(load(actions, column * TILE), i), x, log_prob)
                entropy -= exp(x) * x
            elif high[column + i] > low[column + i]:
                z = (load(actions, (column + i) * TILE) - x) * exp(-log_std[first + i])
                log_prob -= z * z * 0.5 + (log_std[first + i] + HALF_LOG_TWO_PI)
                entropy += log_std[first + i] + (HALF_LOG_TWO_PI + 0.5)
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
        for i in range(slot[SIZE]):
            at = (first + i) * TILE
            x = load(outputs, at)
            gap = x - load(slow, at) if pulled else lanes(0)
            if slot[IS_DISCRETE]:
                p, is_taken = exp(x), equal(load(actions, column * TILE), i)
                rest = p * (x + entropy) * bonus + p * (gap - apart) * pull
                store(delta, at, where(p > 0, rest, 0) + slope * (p - is_taken))
            elif high[column + i] > low[column + i]:
                narrow = exp(-log_std[first + i])
                z = (load(actions, (column + i) * TILE) - x) * narrow
                store(delta, at, (pull * gap * narrow - slope * z) * narrow)
                of_log_std[first + i] -= lane_sum(slope * (z * z - 1) + bonus)
            else:
                store(delta, at, 0)
