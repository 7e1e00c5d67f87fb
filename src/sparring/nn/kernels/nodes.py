"""One step of any built-in network on a tile, forward and back. The network is a table of nodes.

`values` and `deltas` are [unit, sample], flat. A node reads the units from X on, and perhaps from
OTHER on, and writes its own from Y on. `nn.graph` makes the table.
"""

import numpy as np

from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.products import ADD, RELU, SET, product
from sparring.nn.kernels.tiles import TILE
from sparring.nn.kernels.vectors import (
    WIDTH,
    add_to,
    equal,
    exp,
    lanes,
    larger,
    load,
    normal_cdf,
    root,
    sigmoid,
    store,
    tanh,
    where,
)

LINEAR, CONV, COPY, SUM, TANH, GELU, NORM, MAX, MATCH, GRU, LSTM = range(11)
"""CONV is LINEAR at each cell of a plane, on the 3 by 3 patch around it, which it gathers in OTHER.
NORM is layer normalisation, and keeps its factor in OTHER. MAX pools embeddings, and MATCH is a
scaled dot product. A cell takes the inputs' gates followed by the memory's, and the memory."""
KIND, X, INPUTS, Y, OUTPUTS, OTHER, PASSES_BACK, WEIGHT_AT, BIAS_AT, MODE, SUM_AT, WIDE = range(12)
"""The columns. The last five are a LINEAR node's, which has a BIAS_AT of -1 if it has no bias."""
CELLS, HEIGHT, ACROSS, STRIDE, CELL_STEP, CHANNEL_STEP = range(WIDE + 1, WIDE + 7)
"""More columns: how many cells a layer writes, and the plane that a CONV reads."""
_DENSITY_AT_ZERO = 0.3989422804014327


@lean
def forward(count: int, weights: np.ndarray, nodes: np.ndarray, values: np.ndarray) -> np.int64:
    """Returns 0, as a function that is called by its address must return something."""
    for index in range(len(nodes)):
        node = nodes[index]
        x, y, other = values[node[X] :], values[node[Y] :], values[node[OTHER] :]
        kind, inputs, outputs = node[KIND], node[INPUTS], node[OUTPUTS]
        if kind <= CONV:
            matrix, bias = weights[node[WEIGHT_AT] :], weights[node[BIAS_AT] :]
            for cell in range(node[CELLS]):
                _patch(node, cell, x, other, count, np.bool_(False))
                own, shape = y[cell * outputs * TILE :], (outputs, inputs, count)
                product(own, matrix, other, bias, shape, (inputs, 1, TILE), node[MODE])
            continue
        for s in range(0, count, WIDTH):
            if kind <= GELU:
                for at in range(s, outputs * TILE, TILE):
                    v = load(x, at)
                    if kind == SUM:
                        v += load(other, at)
                    elif kind != COPY:
                        v = tanh(v) if kind == TANH else v * normal_cdf(v)
                    store(y, at, v)
            elif kind <= MATCH:
                _reduce(node, x[s:], y[s:], other[s:])
            else:
                _remember(node, x[s:], y[s:], other[s:])
    return np.int64(0)


@inner
def _patch(
    node: np.ndarray, cell: int, plane: np.ndarray, patch: np.ndarray, count: int, spreads: bool
) -> None:
    """For a CONV, gathers the patch around a cell. If it `spreads`, it adds it to the plane."""
    if node[KIND] != CONV:
        return
    stride, depth = node[STRIDE], node[INPUTS] // 9
    across = (node[ACROSS] + stride - 1) // stride
    top, left = cell // across * stride - 1, cell % across * stride - 1
    for offset in range(9):
        row, column = top + offset // 3, left + offset % 3
        is_inside = 0 <= row < node[HEIGHT] and 0 <= column < node[ACROSS]
        start = (row * node[ACROSS] + column) * node[CELL_STEP]
        for s in range(0, count, WIDTH):
            for channel in range(depth):
                at, there = (
                    (offset * depth + channel) * TILE + s,
                    start + channel * node[CHANNEL_STEP] + s,
                )
                if not is_inside:
                    store(patch, at, 0)
                elif spreads:
                    add_to(plane, there, load(patch, at))
                else:
                    store(patch, at, load(plane, there))


@inner
def _reduce(node: np.ndarray, x: np.ndarray, y: np.ndarray, other: np.ndarray) -> None:
    end, size, total, squares = node[INPUTS] * TILE, node[OUTPUTS] * TILE, lanes(0), lanes(0)
    if node[KIND] == NORM:
        for at in range(0, end, TILE):
            total += load(x, at)
        mean = total / node[INPUTS]
        for at in range(0, end, TILE):
            squares += (load(x, at) - mean) * (load(x, at) - mean)
        store(other, 0, 1 / root(squares / node[INPUTS] + 1e-5))
        for at in range(0, end, TILE):
            store(y, at, (load(x, at) - mean) * load(other, 0))
    elif node[KIND] == MAX:
        for at in range(0, size, TILE):
            top = load(x, at)
            for each in range(at + size, end, size):
                top = larger(top, load(x, each))
            store(y, at, top)
    else:
        for at in range(0, end, TILE):
            total += load(x, at) * load(other, at)
        store(y, 0, total / root(node[INPUTS]))


@inner
def _remember(node: np.ndarray, x: np.ndarray, y: np.ndarray, memory: np.ndarray) -> None:
    """The inputs' gates are replaced by the gates after their sigmoid or tanh."""
    half, is_gru = node[INPUTS] // 2 * TILE, node[KIND] == GRU
    size = half // (3 if is_gru else 4)
    for at in range(0, size, TILE):
        first = sigmoid(load(x, at) + load(x, half + at))
        keep = sigmoid(load(x, size + at) + load(x, half + size + at))
        new = tanh(load(x, 2 * size + at) + load(x, half + 2 * size + at) * where(is_gru, first, 1))
        store(x, at, first)
        store(x, size + at, keep)
        store(x, 2 * size + at, new)
        if is_gru:
            store(y, at, new + keep * (load(memory, at) - new))
            continue
        cell = keep * load(memory, size + at) + first * new
        show = sigmoid(load(x, 3 * size + at) + load(x, half + 3 * size + at))
        store(x, 3 * size + at, show)
        store(y, size + at, cell)
        store(y, at, show * tanh(cell))


@inner
def backward(
    count: int,
    weights: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    deltas: np.ndarray,
    scratch: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Adds to `deltas`, to the biases' `gradient`, and to the matrices' sums in `scratch`."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        x, y, dx, dy = values[node[X] :], values[node[Y] :], deltas[node[X] :], deltas[node[Y] :]
        other, of_other = values[node[OTHER] :], deltas[node[OTHER] :]
        kind, inputs, outputs, wide = node[KIND], node[INPUTS], node[OUTPUTS], node[WIDE]
        if kind <= CONV:
            for s in range(0, count if node[MODE] == RELU else 0, WIDTH):
                for at in range(s, node[CELLS] * outputs * TILE, TILE):
                    store(dy, at, where(load(y, at) > 0, load(dy, at), 0))
            sums, matrix = scratch[node[SUM_AT] :], weights[node[WEIGHT_AT] :]
            of_bias, biases = gradient[node[BIAS_AT] :], outputs * (node[BIAS_AT] >= 0)
            shape, mode = (
                (inputs * node[PASSES_BACK], outputs, count),
                ADD if kind == LINEAR else SET,
            )
            for cell in range(node[CELLS]):
                own = dy[cell * outputs * TILE :]
                _patch(node, cell, x, other, count, np.bool_(False))
                tiles.transpose(other, scratch, inputs, count, wide)
                product(sums, own, scratch, sums, (outputs, count, wide), (TILE, 1, wide), ADD)
                tiles.add_up(own, biases, count, of_bias)
                product(of_other, matrix, own, of_other, shape, (1, inputs, TILE), mode)
                _patch(node, cell, dx, of_other, count * node[PASSES_BACK], np.bool_(True))
            continue
        for s in range(0, count * node[PASSES_BACK], WIDTH):
            if kind <= GELU:
                for at in range(s, outputs * TILE, TILE):
                    d, v = load(dy, at), load(x, at)
                    if kind == SUM:
                        add_to(of_other, at, d)
                    elif kind == TANH:
                        d *= 1 - load(y, at) * load(y, at)
                    elif kind == GELU:
                        d *= normal_cdf(v) + v * exp(v * v * -0.5) * _DENSITY_AT_ZERO
                    add_to(dx, at, d)
            elif kind <= MATCH:
                _reduce_back(node, x[s:], y[s:], other[s:], dx[s:], dy[s:], of_other[s:])
            else:
                _remember_back(node, x[s:], y[s:], other[s:], dx[s:], dy[s:], of_other[s:])


@inner
def _reduce_back(
    node: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    other: np.ndarray,
    dx: np.ndarray,
    dy: np.ndarray,
    of_other: np.ndarray,
) -> None:
    """Of equal embeddings, the first takes the whole gradient of a maximum."""
    end, size, total, along = node[INPUTS] * TILE, node[OUTPUTS] * TILE, lanes(0), lanes(0)
    if node[KIND] == NORM:
        for at in range(0, end, TILE):
            total, along = total + load(dy, at), along + load(dy, at) * load(y, at)
        total, along = total / node[INPUTS], along / node[INPUTS]
        for at in range(0, end, TILE):
            add_to(dx, at, (load(dy, at) - total - load(y, at) * along) * load(other, 0))
    elif node[KIND] == MAX:
        for at in range(0, size, TILE):
            left = load(dy, at)
            for each in range(at, end, size):
                share = left * equal(load(x, each), load(y, at))
                add_to(dx, each, share)
                left -= share
    else:
        pull = load(dy, 0) / root(node[INPUTS])
        for at in range(0, end, TILE):
            add_to(dx, at, pull * load(other, at))
            add_to(of_other, at, pull * load(x, at))


@inner
def _remember_back(
    node: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    memory: np.ndarray,
    dx: np.ndarray,
    dy: np.ndarray,
    of_memory: np.ndarray,
) -> None:
    half, is_gru = node[INPUTS] // 2 * TILE, node[KIND] == GRU
    size = half // (3 if is_gru else 4)
    for at in range(0, size, TILE):
        first, keep, new = load(x, at), load(x, size + at), load(x, 2 * size + at)
        d, old = load(dy, at), at if is_gru else size + at
        if is_gru:
            of_new, of_keep = d * (1 - keep) * (1 - new * new), d * (load(memory, at) - new)
            of_first = of_new * load(x, half + 2 * size + at)
        else:
            show, squashed = load(x, 3 * size + at), tanh(load(y, old))
            for place in range(3 * size + at, 2 * half, half):
                store(dx, place, d * squashed * show * (1 - show))
            d = d * show * (1 - squashed * squashed) + load(dy, old)
            of_first, of_keep, of_new = d * new, d * load(memory, old), d * first * (1 - new * new)
        add_to(of_memory, old, d * keep)
        for place in range(at, 2 * half, half):
            store(dx, place, of_first * first * (1 - first))
            store(dx, size + place, of_keep * keep * (1 - keep))
            store(dx, 2 * size + place, of_new * where(is_gru and place >= half, first, 1))


@inner
def take_sums(nodes: np.ndarray, scratch: np.ndarray, gradient: np.ndarray) -> None:
    """Moves the matrices' sums so far into `gradient`. Nodes with one matrix have one sum."""
    for index in range(len(nodes)):
        node = nodes[index]
        for unit in range(node[OUTPUTS] if node[KIND] <= CONV else 0):
            row = gradient[node[WEIGHT_AT] + unit * node[INPUTS] :]
            sums = scratch[node[SUM_AT] + unit * node[WIDE] :]
            for i in range(node[INPUTS]):
                row[i] += sums[i]
            tiles.fill(sums, node[WIDE], np.float32(0))
