"""AlphaZero's whole gradient for a ReLU network, tile by tile, straight from the replay buffer.

`AlphaZero._loss` is the definition.
"""

import numpy as np

from sparring.engine.threads import Ticket
from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.pointers import claim
from sparring.nn.kernels.softmax import ACTION_AT, OUTPUT_AT, SIZE, forbid, log_softmax
from sparring.nn.kernels.tiles import AFTER, TILE
from sparring.nn.kernels.vectors import WIDTH, exp, lane_sum, lanes, load, store

COLUMNS = ("decided", "observations", "actions", "policy", "values")
DECIDED, OBSERVATIONS, ACTIONS, POLICY, VALUES = range(len(COLUMNS))
SEARCH_LOSS, VALUE_LOSS, VALUE, FIGURES = range(4)


@lean
def gradient(
    ticket: Ticket,
    network: tuple,
    heads: tuple,
    replay: tuple,
    places: np.ndarray,
    terms: tuple,
    scratch: tuple,
    gradients: np.ndarray,
    figures: np.ndarray,
) -> None:
    """Fills in [agent, part, weight] and adds to [agent, part, figure], for the rows at `places`.

    `starts` is [agent, column], and `slots` has a table for each agent, whose masks are counted
    from the start of a row. `shares` is one over the number of each agent's decisions.
    """
    weights, owners, layers, mean, scale, identities, seats = network
    (slots, high), (rows, masks, starts), (shares, units, value_weight) = heads, replay, terms
    room, back, targets, firsts, weighing, chosen = scratch
    outputs, parts, none = room[tiles.outputs_at(layers) :], gradients.shape[1], np.int64(0)
    choices = slots[0, -1, OUTPUT_AT] + slots[0, -1, SIZE]
    sides = layers[-1, AFTER] - choices
    while True:
        item = claim(ticket)
        if item < 0:
            return
        agent, part = item % len(owners), item // len(owners)
        own, total, at = weights[owners[agent]], gradients[agent, part], starts[agent]
        taken, end = len(places) * part // parts, len(places) * (part + 1) // parts
        tiles.fill(total, len(total), np.float32(0))
        while taken < end:
            size = 0
            while taken < end and size < TILE:
                chosen[size] = places[taken]
                size, taken = size + (rows[places[taken], at[DECIDED]] > 0), taken + 1
            tile = chosen[:size]
            tiles.turn_in(rows, tile, at[OBSERVATIONS], mean.shape[1], room)
            tiles.normalise(mean[agent], scale[agent], room, size)
            tiles.identify(room[mean.shape[1] * TILE :], identities, seats[agent], size)
            tiles.forward(own, layers, room, size)

            tiles.turn_in(rows, tile, at[ACTIONS], np.int64(1), firsts)
            tiles.turn_in(rows, tile, at[POLICY], choices, targets)
            tiles.turn_in(rows, tile, at[VALUES], sides, targets[choices * TILE :])
            for s in range(TILE):
                weighing[s] = shares[agent] * (s < size)
            sums = figures[agent, part]
            for head in range(slots.shape[1]):
                slot = slots[agent, head]
                first = slot[OUTPUT_AT] * TILE
                forbid(outputs[first:], slot, high[agent, slot[ACTION_AT]], masks, tile, firsts)
                for s in range(0, size, WIDTH):
                    made = (outputs[first + s :], targets[first + s :], weighing[s:])
                    _cross_entropy(made, slot[SIZE], back[first + s :], sums)
            for s in range(0, size, WIDTH):
                first = choices * TILE + s
                made = (outputs[first:], targets[first:], weighing[s:])
                _value_error(made, sides, units[agent], value_weight, back[first:], sums)
            tiles.backward(own, layers, room, size, back, total, none, none)
        tiles.take_sums(layers, back, total)


@inner
def _cross_entropy(made: tuple, size: int, delta: np.ndarray, sums: np.ndarray) -> None:
    """For one head and a vector of samples. A head that did not count has targets of 0."""
    (logits, targets, weighing), mass = made, lanes(0)
    log_softmax(logits, size)
    share = load(weighing, 0)
    for at in range(0, size * TILE, TILE):
        mass += load(targets, at)
    for at in range(0, size * TILE, TILE):
        log_prob, target = load(logits, at), load(targets, at)
        sums[SEARCH_LOSS] -= lane_sum(share * target * log_prob)
        store(delta, at, share * (mass * exp(log_prob) - target))


@inner
def _value_error(
    made: tuple, sides: int, units: np.ndarray, weight: float, delta: np.ndarray, sums: np.ndarray
) -> None:
    """The agent's own value is the first of the targets, and the last of the outputs."""
    values, targets, weighing = made
    share, each = load(weighing, 0), np.float32(1 / sides)
    sums[VALUE] += lane_sum(share * load(targets, 0))
    for side in range(sides):
        target = (load(targets, (side + 1) % sides * TILE) - units[0]) * units[1]
        error = load(values, side * TILE) - target
        sums[VALUE_LOSS] += each * lane_sum(share * error * error)
        store(delta, side * TILE, share * error * np.float32(2 * weight * each))
