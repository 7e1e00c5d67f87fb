"""Groups of LANES sequences through a table of nodes, step by step, and back through time.

Samples are rows. Step t of a sequence is the row `first + t * stride`, and a group's longest
sequences come first. One that has ended repeats its last row, to no effect. Each step of a group
has a slot of the `tape`, which is half of a tile.
"""

import numpy as np

from sparring.engine.threads import Ticket
from sparring.nn.kernels import nodes, tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.pointers import claim
from sparring.nn.kernels.tiles import TILE
from sparring.nn.kernels.vectors import WIDTH, add_to, load, store, where

LANES = TILE // 2
START, STOP, AGENT, SLOT, STEPS = range(5)
"""The columns of `groups`. The first two are a range of the sequences."""
FLAGS_AT, CARRIED_AT, MEMORY_AT, MOVED_AT, OUTPUTS_AT, MEMORY, OUTPUTS, END = range(8)
"""The numbers of `layout`: places in a tile, two counts of units, and a tile's size. The cell makes
the moved memory, which is carried to the next step where the agent acts."""
IS_REAL, ACTS, KEEPS = 0, TILE, 2 * TILE
"""The flags."""


@lean
def forward(
    ticket: Ticket,
    network: tuple,
    scales: tuple,
    samples: tuple,
    sequences: tuple,
    tape: np.ndarray,
    keeps: bool,
    places: np.ndarray,
    results: tuple,
) -> None:
    """Writes each row's outputs and, if there is room, the memory after it.

    Unless it `keeps` every slot, the tape is this thread's own tile. `memory` may have no rows.
    """
    (weights, owners, table, layout), (mean, scale, identities, seats) = network, scales
    (inputs, acts, starts, memory, column), (outputs, memories) = samples, results
    groups, kept, zero, count = sequences[0], layout[MEMORY], np.int64(0), np.int64(LANES)
    while True:
        index = claim(ticket)
        if index < 0:
            return
        group, earlier = groups[index], tape
        agent = group[AGENT]
        for t in range(group[STEPS]):
            size = _locate(group, sequences, t, places)
            values = tape[_slot_at(group[SLOT] + t if keeps else t % 2, layout) :]
            flags, state = values[layout[FLAGS_AT] :], values[layout[MEMORY_AT] :]
            moved, carried = values[layout[MOVED_AT] :], values[layout[CARRIED_AT] :]
            tiles.turn_in(inputs, places, zero, inputs.shape[1], values)
            tiles.normalise(mean[agent], scale[agent], values, count)
            tiles.identify(values[inputs.shape[1] * TILE :], identities, seats[agent], count)
            for s in range(LANES):
                flags[IS_REAL + s], flags[ACTS + s] = s < size, acts[places[s]]
                flags[KEEPS + s] = not starts[places[s]] and (t > 0 or len(memory) > 0)
            if t == 0 and len(memory):
                tiles.turn_in(memory, places, column, kept, state)
            for s in range(0, LANES, WIDTH):
                for at in range(s, kept * TILE, TILE):
                    old = load(earlier if t else state, at)
                    store(state, at, where(load(flags, KEEPS + s), old, 0))
            nodes.forward(count, weights[owners[agent]], table, values)
            for s in range(0, LANES, WIDTH):
                for at in range(s, kept * TILE, TILE):
                    store(
                        carried, at, where(load(flags, ACTS + s), load(moved, at), load(state, at))
                    )
            real, earlier = places[:size], carried
            tiles.turn_out(values[layout[OUTPUTS_AT] :], real, zero, layout[OUTPUTS], outputs)
            tiles.turn_out(carried, real, column, kept if len(memories) else 0, memories)


@lean
def backward(
    ticket: Ticket,
    network: tuple,
    sequences: tuple,
    tape: np.ndarray,
    slopes: np.ndarray,
    room: tuple,
    gradients: np.ndarray,
) -> None:
    """Fills in [owner, part, weight], from the gradient of each row's outputs."""
    (weights, owners, table, layout), (places, deltas, scratch) = network, room
    groups, parts, kept = sequences[0], gradients.shape[1], layout[MEMORY]
    of_state, of_moved = deltas[layout[MEMORY_AT] :], deltas[layout[MOVED_AT] :]
    of_carried, of_outputs = deltas[layout[CARRIED_AT] :], deltas[layout[OUTPUTS_AT] :]
    while True:
        item = claim(ticket)
        if item < 0:
            return
        owner, part = item % len(weights), item // len(weights)
        total = gradients[owner, part]
        tiles.fill(total, len(total), np.float32(0))
        for index in range(len(groups) * part // parts, len(groups) * (part + 1) // parts):
            group = groups[index]
            tiles.fill(of_carried, kept * TILE, np.float32(0))
            for t in range(group[STEPS] - 1 if owners[group[AGENT]] == owner else -1, -1, -1):
                _locate(group, sequences, t, places)
                values = tape[_slot_at(group[SLOT] + t, layout) :]
                flags = values[layout[FLAGS_AT] :]
                for s in range(0, LANES, WIDTH):
                    for at in range(layout[MEMORY_AT] + s, layout[END], TILE):
                        store(deltas, at, 0)
                tiles.turn_in(slopes, places, np.int64(0), layout[OUTPUTS], of_outputs)
                for s in range(0, LANES, WIDTH):
                    for at in range(s, layout[OUTPUTS] * TILE, TILE):
                        store(of_outputs, at, load(of_outputs, at) * load(flags, IS_REAL + s))
                    for at in range(s, kept * TILE, TILE):
                        moves = load(of_carried, at) * load(flags, ACTS + s)
                        add_to(of_moved, at, moves)
                        add_to(of_state, at, load(of_carried, at) - moves)
                nodes.backward(
                    np.int64(LANES), weights[owner], table, values, deltas, scratch, total
                )
                for s in range(0, LANES, WIDTH):
                    for at in range(s, kept * TILE, TILE):
                        store(of_carried, at, load(of_state, at) * load(flags, KEEPS + s))
        nodes.take_sums(table, scratch, total)


@inner
def _slot_at(index: int, layout: np.ndarray) -> int:
    return index // 2 * layout[END] + index % 2 * LANES


@inner
def _locate(group: np.ndarray, sequences: tuple, t: int, places: np.ndarray) -> int:
    """Fills in the rows of a step. Returns how many are real."""
    _, firsts, lengths, stride = sequences
    size = 0
    for s in range(LANES):
        which = min(group[START] + s, group[STOP] - 1)
        places[s] = firsts[which] + min(t, lengths[which] - 1) * stride
        size += group[START] + s < group[STOP] and t < lengths[which]
    return size
