"""The forward and backward pass of ReLU layers, a GRU and a linear output, over sequences.

Sequences of about one length go in groups of GROUP, and a group goes through every layer and every
step while it is in cache. Its rows are its sequences at the first step, then at the second, and so
on. Matrices here are flat, [row, unit].

`layers` has a line for each linear layer, in the order of the weights: the ReLU layers, the GRU's
input and memory gates, and the output. Its columns are named below.
"""

import numpy as np

from sparring.nn.kernels.compiling import compiled
from sparring.nn.kernels.products import add_product, aligned, tanh

GROUP = 8
INPUTS, OUTPUTS, PADDED, WEIGHT_AT, TURNED_AT, UNIT_AT = range(6)
_DEPTH = 64
_ONE, _HALF = np.float32(1), np.float32(0.5)


@compiled
def plan(
    owners: np.ndarray, firsts: np.ndarray, stride: int, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's members as (agent, world), its first row, and each row's (agent, sample).

    `lengths` is [agent, world]. An empty place has the world or the sample -1.
    """
    worlds, flat = lengths.shape[1], lengths.ravel()
    keys = np.repeat(owners, worlds) * (flat.max() + 1) - flat
    members = np.full((len(flat) // GROUP + len(owners), GROUP, 2), -1)
    first_rows, group, place = np.zeros(len(members) + 1, np.int64), -1, GROUP
    for index in np.argsort(keys, kind="mergesort"):
        agent, world = divmod(index, worlds)
        if flat[index] == 0:
            continue
        if place == GROUP or owners[agent] != owners[members[group, 0, 0]]:
            group, place = group + 1, 0
            first_rows[group + 1] = first_rows[group] + flat[index] * GROUP
        members[group, place, 0], members[group, place, 1] = agent, world
        place += 1

    rows = np.full((first_rows[group + 1], 2), -1)
    for g in range(group + 1):
        for place in range(GROUP):
            agent, world = members[g, place, 0], members[g, place, 1]
            for t in range(lengths[agent, world] if world >= 0 else 0):
                row = first_rows[g] + t * GROUP + place
                rows[row, 0], rows[row, 1] = agent, firsts[world] + t * stride
    return members[: group + 1], first_rows[: group + 2], rows


@compiled
def pack(source: np.ndarray, rows: np.ndarray, x: np.ndarray, first_unit: int) -> None:
    """Copies [agent, feature, sample] into the columns of `x` from `first_unit` on."""
    for row in range(len(rows)):
        agent, sample, target = rows[row, 0], rows[row, 1], x[row, first_unit:]
        for i in range(source.shape[1]):
            target[i] = source[np.uint64(agent), i, np.uint64(sample)] if sample >= 0 else 0


@compiled
def turn(weights: np.ndarray, turned: np.ndarray, layers: np.ndarray, back: bool) -> None:
    """Copies each layer's weights to [input, padded output] with the bias below, or back."""
    for owner in range(len(weights)):
        for layer in layers:
            inputs, outputs, padded = layer[INPUTS], layer[OUTPUTS], layer[PADDED]
            own, other = weights[owner, layer[WEIGHT_AT] :], turned[owner, layer[TURNED_AT] :]
            for i in range(inputs + 1):
                start, step = (i, inputs) if i < inputs else (inputs * outputs, 1)
                for o in range(outputs):
                    here, there = np.uint64(start + o * step), np.uint64(i * padded + o)
                    if back:
                        own[here] = other[there]
                    else:
                        other[there] = own[here]


@compiled
def _linear(
    x: np.ndarray, turned: np.ndarray, layer: np.ndarray, y: np.ndarray, count: int
) -> None:
    inputs, padded, matrix = layer[INPUTS], layer[PADDED], turned[layer[TURNED_AT] :]
    bias = matrix[inputs * padded :]
    for first in range(0, count, _DEPTH):
        rows = min(_DEPTH, count - first)
        for row in range(first, first + rows):
            target = y[row * padded :]
            for i in range(padded):
                target[i] = bias[i]
        shape = (rows, inputs, padded)
        add_product(y[first * padded :], x[first * inputs :], matrix, shape, inputs, 1)


@compiled
def _blocks(units: np.ndarray, layers: np.ndarray, count: int) -> tuple:
    """A group's input gates, memory gates and outputs, and its memory around each step."""
    size, end = layers[-1, INPUTS], layers[-1, UNIT_AT] + layers[-1, PADDED]
    gates, recalled = units[layers[-3, UNIT_AT] * count :], units[layers[-2, UNIT_AT] * count :]
    before, after = units[end * count :], units[(end + size) * count :]
    return gates, recalled, units[layers[-1, UNIT_AT] * count :], before, after


@compiled
def _flag(flags: np.ndarray, row: np.ndarray) -> bool:
    return flags.size > 0 and row[1] >= 0 and flags[row[0], row[1]]


@compiled
def forward(
    groups: np.ndarray,
    network: tuple,
    batch: tuple,
    units: np.ndarray,
    outputs: np.ndarray,
    memory: np.ndarray,
) -> None:
    """Fills in `outputs`, moves `memory` on, and keeps each unit's value if `units` has room."""
    _, turned, owners, layers, row_size = network
    members, first_rows, all_rows, all_x, acts, starts = batch
    size, state = layers[-1, INPUTS], aligned(GROUP * layers[-1, INPUTS])
    longest = (first_rows[1:] - first_rows[:-1]).max()
    scratch = aligned(0 if len(units) else longest * row_size)
    for group in groups:
        first, count = first_rows[group], first_rows[group + 1] - first_rows[group]
        own, rows = turned[owners[members[group, 0, 0]]], all_rows[first:]
        mine = units[first * row_size :] if len(units) else scratch
        x = all_x[first:].ravel()
        for layer in layers[:-3]:
            y = mine[layer[UNIT_AT] * count :]
            _linear(x, own, layer, y, count)
            for i in range(count * layer[PADDED]):
                y[i] = 0 if y[i] < 0 else y[i]
            x = y
        gates, recalled, y, before, after = _blocks(mine, layers, count)
        _linear(x, own, layers[-3], gates, count)

        for place in range(GROUP):
            agent, world = members[group, place, 0], members[group, place, 1]
            for i in range(size):
                state[place * size + i] = memory[agent, i, world] if world >= 0 else 0
        for t in range(0, count, GROUP):
            for place in range(GROUP):
                held, old = state[place * size :], before[(t + place) * size :]
                fresh = _flag(starts, rows[t + place])
                for i in range(size):
                    old[i] = held[i] = 0 if fresh else held[i]
            _linear(before[t * size :], own, layers[-2], recalled[3 * t * size :], GROUP)
            for row in range(t, t + GROUP):
                at, held = row * size, state[(row - t) * size :]
                _cell(gates[3 * at :], recalled[3 * at :], before[at:], after[at:], size)
                if _flag(acts, rows[row]):
                    new = after[at:]
                    for i in range(size):
                        held[i] = new[i]
        for place in range(GROUP):
            agent, world = members[group, place, 0], members[group, place, 1]
            for i in range(size if world >= 0 else 0):
                memory[agent, i, world] = state[place * size + i]

        _linear(after, own, layers[-1], y, count)
        for row in range(count):
            for i in range(outputs.shape[1] if rows[row, 1] >= 0 else 0):
                outputs[rows[row, 0], i, rows[row, 1]] = y[row * layers[-1, PADDED] + i]


@compiled
def _cell(
    gates: np.ndarray, recalled: np.ndarray, before: np.ndarray, after: np.ndarray, size: int
) -> None:
    """One row's step. `gates` become the reset gate, the keep gate and the new value."""
    for i in range(2 * size):
        gates[i] = _HALF + _HALF * tanh(_HALF * (gates[i] + recalled[i]))
    keep, new, from_memory = gates[size:], gates[2 * size :], recalled[2 * size :]
    for i in range(size):
        new[i] = tanh(new[i] + gates[i] * from_memory[i])
    for i in range(size):
        after[i] = new[i] + keep[i] * (before[i] - new[i])


@compiled
def _cell_back(
    gates: np.ndarray, recalled: np.ndarray, before: np.ndarray, delta: np.ndarray, size: int
) -> None:
    """Turns `gates` and `recalled` into gradients, and `delta` into what the keep gate passes."""
    keep, new, from_memory = gates[size:], gates[2 * size :], recalled[2 * size :]
    recalled_keep = recalled[size:]
    for i in range(size):
        recalled_keep[i] = delta[i] * (before[i] - new[i]) * keep[i] * (_ONE - keep[i])
    for i in range(size):
        new[i] = delta[i] * (_ONE - keep[i]) * (_ONE - new[i] * new[i])
    for i in range(size):
        delta[i] *= keep[i]
    for i in range(size):
        recalled[i] = new[i] * from_memory[i] * gates[i] * (_ONE - gates[i])
    for i in range(size):
        from_memory[i] = new[i] * gates[i]
    for i in range(2 * size):
        gates[i] = recalled[i]


@compiled
def _add_weight_gradient(
    x: np.ndarray, delta: np.ndarray, layer: np.ndarray, sums: np.ndarray, count: int
) -> None:
    inputs, padded, total = layer[INPUTS], layer[PADDED], sums[layer[TURNED_AT] :]
    bias = total[inputs * padded :]
    for first in range(0, count, _DEPTH):
        rows = min(_DEPTH, count - first)
        shape = (inputs, rows, padded)
        add_product(total, x[first * inputs :], delta[first * padded :], shape, 1, inputs)
        for row in range(first, first + rows):
            source = delta[row * padded :]
            for i in range(padded):
                bias[i] += source[i]


@compiled
def _add_input_gradient(
    delta: np.ndarray, weights: np.ndarray, layer: np.ndarray, total: np.ndarray, count: int
) -> None:
    inputs, padded, matrix = layer[INPUTS], layer[PADDED], weights[layer[WEIGHT_AT] :]
    for first in range(0, count, _DEPTH):
        shape = (min(_DEPTH, count - first), layer[OUTPUTS], inputs)
        add_product(total[first * inputs :], delta[first * padded :], matrix, shape, padded, 1)


@compiled
def backward(
    groups: np.ndarray,
    network: tuple,
    batch: tuple,
    units: np.ndarray,
    gradient: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Adds the weights' gradient to `sums`, which is laid out as `turned` is. Uses `units` up."""
    weights, _, owners, layers, row_size = network
    members, first_rows, all_rows, all_x, acts, starts = batch
    size, longest = layers[-1, INPUTS], (first_rows[1:] - first_rows[:-1]).max()
    carry, scratch = aligned(GROUP * size), aligned(longest * layers[1:, INPUTS].max())
    for group in groups:
        first, count = first_rows[group], first_rows[group + 1] - first_rows[group]
        owner, rows, mine = (
            owners[members[group, 0, 0]],
            all_rows[first:],
            units[first * row_size :],
        )
        own, total = weights[owner], sums[owner]
        gates, recalled, y, before, after = _blocks(mine, layers, count)
        y[: count * layers[-1, PADDED]] = 0
        for row in range(count):
            for i in range(gradient.shape[1] if rows[row, 1] >= 0 else 0):
                y[row * layers[-1, PADDED] + i] = gradient[rows[row, 0], i, rows[row, 1]]
        _add_weight_gradient(after, y, layers[-1], total, count)
        after[: count * size] = 0
        _add_input_gradient(y, own, layers[-1], after, count)

        carry[:] = 0
        for t in range(count - GROUP, -1, -GROUP):
            for row in range(t, t + GROUP):
                at, held = row * size, carry[(row - t) * size :]
                delta = after[at:]
                if _flag(acts, rows[row]):
                    for i in range(size):
                        delta[i] += held[i]
                    held[:size] = 0
                _cell_back(gates[3 * at :], recalled[3 * at :], before[at:], delta, size)
                for i in range(size):
                    held[i] += delta[i]
            _add_input_gradient(recalled[3 * t * size :], own, layers[-2], carry, GROUP)
            for place in range(GROUP):
                if _flag(starts, rows[t + place]):
                    carry[place * size : (place + 1) * size] = 0
        _add_weight_gradient(before, recalled, layers[-2], total, count)

        delta = gates
        for index in range(len(layers) - 3, 0, -1):
            layer, x = layers[index], mine[layers[index - 1, UNIT_AT] * count :]
            _add_weight_gradient(x, delta, layer, total, count)
            scratch[: count * layer[INPUTS]] = 0
            _add_input_gradient(delta, own, layer, scratch, count)
            for i in range(count * layer[INPUTS]):
                x[i] = scratch[i] if x[i] > 0 else 0
            delta = x
        _add_weight_gradient(all_x[first:].ravel(), delta, layers[0], total, count)
