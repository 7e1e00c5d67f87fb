"""A policy's whole decision: normalisation, the network, masks, sampling and exploration."""

import numpy as np

from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.dice import mixed, roll
from sparring.nn.kernels.pointers import call
from sparring.nn.kernels.softmax import (
    ACTION_AT,
    HALF_LOG_TWO_PI,
    IS_DISCRETE,
    OUTPUT_AT,
    SIZE,
    forbid,
    log_softmax,
)
from sparring.nn.kernels.tiles import TILE
from sparring.nn.kernels.unrolling import MEMORY, MEMORY_AT, MOVED_AT, OUTPUTS, OUTPUTS_AT
from sparring.nn.kernels.vectors import (
    WIDTH,
    exp,
    gaussian,
    lanes,
    larger,
    load,
    store,
    tanh,
    where,
)

SAMPLES, EPSILON, NOISE = range(3)
"""The numbers of a `style`."""
FIRST_AGENT, FIRST_KEPT, IDENTITIES, ECHO, LOG_STD_AT, SALT, STEPS_AT, ACTS_AT = range(8)
"""The numbers of `facts`. The first two say where the side starts among the game's agents and among
those of `kept`. ECHO is the width of the last action, as an input. The last two are places in a
world's words and in its bytes."""
SPARE_UNITS = 4
"""What `made` has room for, after the columns and the heads."""
NO_FAULT = -1


@lean
def decide(
    count: int,
    rows: np.ndarray,
    facts: np.ndarray,
    style: np.ndarray,
    network: tuple,
    heads: tuple,
    worlds: tuple,
    kept: tuple,
    scratch: tuple,
) -> int:
    """Chooses for one side in the first `count` worlds of `rows`. An agent that waits gets zeros.

    A network has ReLU `layers`, or for each agent a call of `nodes.forward`. With neither, its
    outputs are zero. `memory` and `notes` are [world and agent, number], and may have no numbers.
    The first holds the encoded action and the cell's memory. The second takes the unit action,
    each head's log-probability, and the last output.

    Returns a world in which the outputs are not finite, or NO_FAULT. Its action is then NaN.
    """
    weights, owners, layers, layout, mean, scale = network
    words, flags, seeds, episodes, observations, masks, actions = worlds
    (slots, low, high), (memory, notes), (values, made, lists, calls) = heads, kept, scratch
    places, chosen, keys, agents, columns = lists[0], lists[1], lists[2], len(low), low.shape[1]
    outputs, units, echo = values[layout[OUTPUTS_AT] :], layout[OUTPUTS], facts[ECHO]
    fault, nothing, zero, team = NO_FAULT, np.float32(0), np.int64(0), len(memory) // len(seeds)

    for place in range(len(owners)):
        agent, own, taken = facts[FIRST_AGENT] + place, weights[owners[place]], 0
        mine = facts[FIRST_KEPT] + place
        while taken < count:
            size = 0
            while taken < count and size < TILE:
                w, taken = rows[taken], taken + 1
                if flags[w, facts[ACTS_AT] + agent]:
                    moment = words[w, facts[STEPS_AT]] * agents + agent
                    keys[size] = mixed(mixed(seeds[w] ^ facts[SALT], episodes[w]), moment)
                    places[size], chosen[size], size = w * agents + agent, w * team + mine, size + 1
                else:
                    tiles.fill(actions[w * agents + agent], columns, nothing)
                    tiles.fill(notes[w * team + mine], notes.shape[1], nothing)
            if len(own):
                tiles.take_in(observations, places[:size], mean[place], scale[place], values)
                added = values[mean.shape[1] * TILE :]
                tiles.turn_in(memory, chosen[:size], zero, echo, added)
                tiles.identify(added[echo * TILE :], facts[IDENTITIES], place, size)
                tiles.forward(own, layers, values, size)
            else:
                tiles.fill(outputs, units * TILE, nothing)
            if len(calls):
                before, after = values[layout[MEMORY_AT] :], values[layout[MOVED_AT] :]
                tiles.turn_in(memory, chosen[:size], echo, layout[MEMORY], before)
                calls[place, 1] = size
                call(calls[place], keys)
                tiles.turn_out(after, chosen[:size], echo, layout[MEMORY], memory)
            errors = made[(columns + len(slots)) * TILE :]
            for s in range(0, size, WIDTH):
                total = lanes(0)
                for at in range(s, units * TILE, TILE):
                    total += load(outputs, at)
                store(errors, s, total - total)
            log_std = own[facts[LOG_STD_AT] :]
            given = (slots, low[agent], high[agent], log_std, masks, places[:size], keys[:size])
            _choose(outputs, given, style, made)

            for s in range(size):
                row, action = chosen[s], actions[places[s]]
                for head in range(len(slots)):
                    slot = slots[head]
                    first, at = slot[ACTION_AT], slot[OUTPUT_AT]
                    for i in range(1 if slot[IS_DISCRETE] else slot[SIZE]):
                        least, most = low[agent, first + i], high[agent, first + i]
                        x = made[(first + i) * TILE + s]
                        if not slot[IS_DISCRETE]:
                            x = (most + least + x * (most - least)) * np.float32(0.5)
                        action[first + i] = min(max(x, least), most)
                    for i in range(slot[SIZE] if echo else 0):
                        x = made[(first + (0 if slot[IS_DISCRETE] else i)) * TILE + s]
                        memory[row, at + i] = np.float32(x == i) if slot[IS_DISCRETE] else x
                if errors[s] != 0:
                    action[0], fault = np.nan, row // team if fault == NO_FAULT else fault
            if notes.shape[1]:
                last, one = notes.shape[1] - 1, np.int64(1)
                tiles.turn_out(made, chosen[:size], zero, last, notes)
                tiles.turn_out(outputs[(units - 1) * TILE :], chosen[:size], last, one, notes)
    return fault


@inner
def _choose(outputs: np.ndarray, given: tuple, style: np.ndarray, made: np.ndarray) -> None:
    """Fills in a tile of the unit action's columns, then each head's log-probability.

    Without `log_std`, numbers are tanh of the outputs, and only the style's noise spreads them.
    """
    slots, low, high, log_std, masks, places, keys = given
    spare = made[(len(low) + len(slots) + 1) * TILE :]
    chance, u, v = spare[0:], spare[TILE:], spare[2 * TILE :]
    is_random = style[SAMPLES] > 0 or style[EPSILON] > 0 or style[NOISE] > 0
    roll(keys[: len(keys) if style[EPSILON] > 0 else 0], np.int64(-1), chance)
    for head in range(len(slots)):
        slot, log_prob = slots[head], made[(len(low) + head) * TILE :]
        column, first, size = slot[ACTION_AT], slot[OUTPUT_AT], slot[SIZE]
        own, unit = outputs[first * TILE :], made[column * TILE :]
        tiles.fill(log_prob, np.int64(TILE), np.float32(0))
        if slot[IS_DISCRETE]:
            roll(keys[: len(keys) if is_random else 0], 2 * column, u)
            for s in range(0, len(keys) if style[EPSILON] > 0 else 0, WIDTH):
                for at in range(s, size * TILE, TILE):
                    store(own, at, where(load(chance, s) < style[EPSILON], 0, load(own, at)))
            forbid(own, slot, high[column], masks, places, made)
            for s in range(0, len(keys), WIDTH):
                best, top = lanes(0), load(own, s)
                for i in range(1, size):
                    x = load(own, i * TILE + s)
                    best, top = where(x > top, i, best), larger(x, top)
                if is_random:
                    log_softmax(own[s:], size)
                    drawn, below, height = best, lanes(0), lanes(0)
                    for i in range(size):
                        x = load(own, i * TILE + s)
                        p = exp(x)
                        takes = (p > 0) * (below <= load(u, s))
                        drawn, height = where(takes, i, drawn), where(takes, x, height)
                        below += p
                    best = where((load(chance, s) < style[EPSILON]) + style[SAMPLES], drawn, best)
                    store(log_prob, s, height)
                store(unit, s, best)
            continue
        for i in range(size):
            is_real = np.float32(high[column + i] > low[column + i])
            roll(keys[: len(keys) if is_random else 0], 2 * (column + i), u)
            roll(keys[: len(keys) if is_random else 0], 2 * (column + i) + 1, v)
            for s in range(0, len(keys), WIDTH):
                x, z = load(own, i * TILE + s), gaussian(load(u, s), load(v, s))
                if len(log_std):
                    x += z * exp(log_std[first + i]) * style[SAMPLES]
                    height = z * z * 0.5 + (log_std[first + i] + HALF_LOG_TWO_PI)
                    store(log_prob, s, load(log_prob, s) - height * is_real)
                else:
                    x = tanh(x) + z * style[NOISE]
                x = where(load(chance, s) < style[EPSILON], load(u, s) * 2 - 1, x)
                store(unit, i * TILE + s, x * is_real)
