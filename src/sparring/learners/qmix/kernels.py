"""The QMIX family's update, tile by tile: from replayed steps to values, and back to gradients.

`found` is [online or target, agent or joint, sample], and `slopes` is [agent or joint, sample].
`kept` holds, for each tile, what the way back needs: the flags, actions and masks, each agent's
units, and the mixer's. Without a mixer, the joint rows are left alone. `Qmix.loss` is the
definition.
"""

import numpy as np

from sparring.engine.threads import Ticket
from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.pointers import claim
from sparring.nn.kernels.softmax import IMPOSSIBLE
from sparring.nn.kernels.tiles import AFTER, BEFORE, TILE
from sparring.nn.kernels.vectors import (
    WIDTH,
    add_to,
    equal,
    exp,
    lanes,
    larger,
    load,
    magnitude,
    store,
    where,
)

ACTS, MASKS, LAST_ACTIONS, OBSERVATIONS, STATES = range(5)
"""The numbers of `columns`, which say where in a row those start. The actions follow `acts`."""
FIRST_WEIGHTS, FIRST_BIAS, LAST_WEIGHTS, LAST_BIAS = range(4)
"""The rows of `parts`: the networks of the state that make up the mixer."""
FROM_LAYER, TO_LAYER, WEIGHT_AT, UNIT_AT, OUTPUT_AT, SCRATCH_AT = range(6)
"""Its columns."""


@lean
def forward(
    ticket: Ticket,
    batch: tuple,
    agents: tuple,
    mixer: tuple,
    kept: tuple,
    rooms: tuple,
    found: np.ndarray,
) -> None:
    """The values of the actions that were taken, and the targets' values of the best ones."""
    (rows, places, columns), (flags, units, mixed), (slow_room, slow_mixed) = batch, kept, rooms
    weights, slow_weights, owners, layers, mean, scale, identities, choices, is_double = agents
    count, width = len(owners), mean.shape[1]
    masked = (columns[LAST_ACTIONS] - columns[MASKS]) // count
    echo = (columns[OBSERVATIONS] - columns[LAST_ACTIONS]) // count
    while True:
        tile = claim(ticket)
        if tile < 0:
            return
        own, facts = places[tile * TILE : (tile + 1) * TILE], flags[tile]
        tiles.turn_in(rows, own, columns[ACTS], columns[LAST_ACTIONS] - columns[ACTS], facts)
        for agent in range(count):
            room, masks = units[tile, agent], facts[(2 * count + agent * masked) * TILE :]
            tiles.turn_in(rows, own, columns[OBSERVATIONS] + agent * width, width, room)
            tiles.normalise(mean[agent], scale[agent], room, len(own))
            last = columns[LAST_ACTIONS] + agent * echo
            tiles.turn_in(rows, own, last, echo, room[width * TILE :])
            tiles.identify(room[(width + echo) * TILE :], identities, agent, len(own))
            tiles.copy_units(room, slow_room, layers[0, BEFORE])
            tiles.forward(weights[owners[agent]], layers, room, len(own))
            tiles.forward(slow_weights[owners[agent]], layers, slow_room, len(own))
            live, slow = room[tiles.outputs_at(layers) :], slow_room[tiles.outputs_at(layers) :]
            for s in range(0, len(own), WIDTH):
                taken, ahead, top = lanes(0), load(slow, s), lanes(IMPOSSIBLE)
                action, acts = (
                    load(facts, (count + agent) * TILE + s),
                    load(facts, agent * TILE + s),
                )
                for i in range(choices[agent]):
                    at = i * TILE + s
                    x = load(live if is_double else slow, at)
                    x = where(load(masks, at), x, IMPOSSIBLE) if masked else x
                    ahead, top = where(x > top, load(slow, at), ahead), larger(x, top)
                    taken = where(equal(action, i), load(live, at), taken)
                store(found[0, agent], tile * TILE + s, where(acts, taken, 0))
                store(found[1, agent], tile * TILE + s, where(acts, ahead, 0))

        if len(mixer[0]):
            state, size = mixed[tile], mixer[1][0, BEFORE]
            tiles.turn_in(rows, own, columns[STATES], size, state)
            tiles.normalise(mixer[4], mixer[5], state, len(own))
            tiles.copy_units(state, slow_mixed, size)
            for which in range(2):
                given = (mixer[0], mixer[1], mixer[3] if which else mixer[2])
                _mix(given, slow_mixed if which else state, found[which], tile * TILE, len(own))


@inner
def _mix(mixer: tuple, room: np.ndarray, values: np.ndarray, start: int, size: int) -> None:
    """`Monotonic.forward`. The hidden layer takes the place of its bias."""
    parts, layers, weights = mixer
    for index in range(len(parts)):
        part = parts[index]
        own, units = layers[part[FROM_LAYER] : part[TO_LAYER]], room[part[UNIT_AT] :]
        tiles.copy_units(room, units, layers[0, BEFORE] if index else 0)
        tiles.forward(weights[part[WEIGHT_AT] :], own, units, size)
    first, hidden = room[parts[FIRST_WEIGHTS, OUTPUT_AT] :], room[parts[FIRST_BIAS, OUTPUT_AT] :]
    last, width = (
        room[parts[LAST_WEIGHTS, OUTPUT_AT] :],
        layers[parts[FIRST_BIAS, FROM_LAYER], AFTER],
    )
    for s in range(0, size, WIDTH):
        total = load(room, parts[LAST_BIAS, OUTPUT_AT] + s)
        for at in range(s, width * TILE, TILE):
            x = load(hidden, at)
            for agent in range(len(values) - 1):
                weight = load(first, agent * width * TILE + at)
                x += load(values[agent], start + s) * magnitude(weight)
            x = where(x > 0, x, exp(x) - 1)
            store(hidden, at, x)
            total += x * magnitude(load(last, at))
        store(values[-1], start + s, total)


@lean
def backward(
    ticket: Ticket,
    samples: int,
    agents: tuple,
    mixer: tuple,
    kept: tuple,
    rooms: tuple,
    values: np.ndarray,
    slopes: np.ndarray,
    gradients: tuple,
) -> None:
    """Fills in the agents' gradient and the mixer's, which are [owner, part, weight].

    `slopes` are those of the loss, and zero past the last sample.
    """
    weights, _, owners, layers = agents[:4]
    (flags, units, mixed), (scratch, mixer_scratch), (parts, mixer_layers) = kept, rooms, mixer[:2]
    count, pieces, none = -(-samples // TILE), gradients[0].shape[1], np.int64(0)
    while True:
        piece = claim(ticket)
        if piece < 0:
            return
        first, last, total = (
            count * piece // pieces,
            count * (piece + 1) // pieces,
            gradients[1][0, piece],
        )
        tiles.fill(total, len(total), np.float32(0))
        for tile in range(first, last if len(parts) else 0):
            size = min(TILE, samples - tile * TILE)
            _unmix(parts, mixer_layers, mixed[tile], values, slopes, tile * TILE, mixer_scratch)
            for index in range(len(parts)):
                part = parts[index]
                own, at = mixer_layers[part[FROM_LAYER] : part[TO_LAYER]], part[WEIGHT_AT]
                room, back = mixed[tile][part[UNIT_AT] :], mixer_scratch[part[SCRATCH_AT] :]
                tiles.backward(mixer[2][at:], own, room, size, back, total[at:], none, none)
                if tile == last - 1:
                    tiles.take_sums(own, back, total[at:])

        for owner in range(len(weights)):
            total = gradients[0][owner, piece]
            tiles.fill(total, len(total), np.float32(0))
            for tile in range(first, last):
                size, facts = min(TILE, samples - tile * TILE), flags[tile]
                for agent in range(len(owners)):
                    if owners[agent] != owner:
                        continue
                    for s in range(0, size, WIDTH):
                        slope = load(slopes[agent], tile * TILE + s) * load(facts, agent * TILE + s)
                        action = load(facts, (len(owners) + agent) * TILE + s)
                        for i in range(layers[-1, AFTER]):
                            store(scratch, i * TILE + s, where(equal(action, i), slope, 0))
                    room = units[tile, agent]
                    tiles.backward(weights[owner], layers, room, size, scratch, total, none, none)
            tiles.take_sums(layers, scratch, total)


@inner
def _unmix(
    parts: np.ndarray,
    layers: np.ndarray,
    room: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    start: int,
    scratch: np.ndarray,
) -> None:
    """From the joint slope to the agents', and to those of the four networks' outputs."""
    first, hidden = room[parts[FIRST_WEIGHTS, OUTPUT_AT] :], room[parts[FIRST_BIAS, OUTPUT_AT] :]
    last, width = (
        room[parts[LAST_WEIGHTS, OUTPUT_AT] :],
        layers[parts[FIRST_BIAS, FROM_LAYER], AFTER],
    )
    for s in range(0, TILE, WIDTH):
        slope = load(slopes[-1], start + s)
        store(scratch, parts[LAST_BIAS, SCRATCH_AT] + s, slope)
        for agent in range(len(values) - 1):
            store(slopes[agent], start + s, 0)
        for at in range(s, width * TILE, TILE):
            x, weight = load(hidden, at), load(last, at)
            store(
                scratch,
                parts[LAST_WEIGHTS, SCRATCH_AT] + at,
                slope * x * ((weight > 0) - (weight < 0)),
            )
            through = slope * magnitude(weight) * where(x > 0, 1, x + 1)
            store(scratch, parts[FIRST_BIAS, SCRATCH_AT] + at, through)
            for agent in range(len(values) - 1):
                place = agent * width * TILE + at
                weight, pull = load(first, place), through * load(values[agent], start + s)
                store(scratch, place, pull * ((weight > 0) - (weight < 0)))
                add_to(slopes[agent], start + s, through * magnitude(weight))
