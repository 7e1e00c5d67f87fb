"""One decision of the whole network over units, without a gradient.

Playing calls a network thousands of times in a row on few samples, where PyTorch's cost for each
operation is most of the time. Here a tile of samples goes through every layer in one call.
Matrices are flat, [unit, sample of the tile].
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from sparring.engine.threads import in_parts
from sparring.nn.kernels.compiling import compiled
from sparring.nn.kernels.products import (
    SECONDS_PER_MULTIPLY,
    add_product,
    aligned,
    tanh,
)
from sparring.nn.kernels.units import PLACE, POOL, SHARED, START, WEIGHT_AT
from sparring.nn.kernels.vectors import WIDTH as TILE

AT, OUTPUTS, INPUTS, BIAS_AT = range(4)
"""The columns of a layer's line. A layer without a bias has -1 there."""
ENTRY, FROM_GROUPS, OUTPUT, FROM_INPUT, FROM_HIDDEN, FIRST_BLOCK = range(6)
_LAYERS = ("entry", "from_groups", "output", "cell.from_input", "cell.from_hidden")
_ONE, _HALF = np.float32(1), np.float32(0.5)


class UnitsStep:
    def __init__(
        self,
        places: Mapping[str, tuple[int, tuple[int, ...]]],
        units: np.ndarray,
        plain: Sequence[slice],
        outputs: int,
    ) -> None:
        """`places` has each weight's offset in a row of weights, and its shape."""

        def line(name: str) -> tuple[int, ...]:
            at, shape = places.get(f"{name}.weight", (0, (0, 0)))
            return at, *shape, places.get(f"{name}.bias", (-1,))[0]

        def lines(prefix: str) -> list[tuple[int, ...]]:
            own = [n for n in places if n.startswith(prefix) and n.endswith(".weight")]
            return [line(name.removesuffix(".weight")) for name in own]

        encoder_of = np.unique(units[:, WEIGHT_AT], return_inverse=True)[1]
        self._tables = (
            np.array([*map(line, _LAYERS), *lines("blocks.")]),
            np.array(lines("encoders."))[encoder_of],
            units,
            np.array([i for span in plain for i in range(span.start, span.stop)], np.int64),
        )
        self._outputs = outputs

    def __call__(
        self, flat: Tensor, owners: Sequence[int], inputs: Tensor, memory: Tensor, acts: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The outputs and the next memory. Like the inputs, they are [agent, number, sample]."""
        agents, samples = acts.shape
        outputs = np.empty((agents, samples, self._outputs), np.float32)
        moved = np.empty((agents, samples, memory.shape[1]), np.float32)
        rows, before = (np.ascontiguousarray(x.numpy().swapaxes(1, 2)) for x in (inputs, memory))
        arrays = (rows, before, np.ascontiguousarray(acts.numpy()), outputs, moved)
        weights, tiles = flat.numpy(), agents * -(-samples // TILE)

        def work(_: int, first: int, last: int) -> None:
            _step(first, last, weights, np.array(owners), *self._tables, *arrays)

        in_parts(work, tiles, tiles * TILE * flat.shape[1] * SECONDS_PER_MULTIPLY)
        return torch.from_numpy(outputs.swapaxes(1, 2)), torch.from_numpy(moved.swapaxes(1, 2))


@compiled
def _step(
    first: int,
    last: int,
    weights: np.ndarray,
    owners: np.ndarray,
    layers: np.ndarray,
    encoders: np.ndarray,
    units: np.ndarray,
    plain: np.ndarray,
    rows: np.ndarray,
    memory: np.ndarray,
    acts: np.ndarray,
    outputs: np.ndarray,
    moved: np.ndarray,
) -> None:
    width, unit, kept = layers[ENTRY, OUTPUTS], encoders[0, OUTPUTS], layers[FROM_HIDDEN, INPUTS]
    seen, singles = aligned(rows.shape[2] * TILE), aligned(len(plain) * TILE)
    embeddings, pooled = (
        aligned(len(units) * unit * TILE),
        aligned(layers[FROM_GROUPS, INPUTS] * TILE),
    )
    x, inner, top = aligned(width * TILE), aligned(width * TILE), aligned((width + kept) * TILE)
    state, gates = aligned(2 * kept * TILE), aligned(4 * kept * TILE)
    raw = aligned(layers[OUTPUT, OUTPUTS] * TILE)

    for item in range(first, last):
        agent, tile = divmod(item, -(-rows.shape[1] // TILE))
        own, samples = weights[owners[agent]], slice(tile * TILE, (tile + 1) * TILE)
        _turn(rows[agent, samples], seen)
        for i in range(len(plain)):
            source, target = seen[plain[i] * TILE :], singles[i * TILE :]
            for s in range(TILE):
                target[s] = source[s]
        pooled[:] = 0
        for index in range(len(units)):
            embedding = embeddings[index * unit * TILE : (index + 1) * unit * TILE]
            embedding[:] = 0
            _add_layer(own, encoders[index], seen[units[index, START] * TILE :], embedding)
            for i in range(len(embedding)):
                embedding[i] = 0 if embedding[i] < 0 else embedding[i]
            if units[index, POOL] >= 0:
                most = pooled[units[index, POOL] * unit * TILE :]
                for i in range(len(embedding)):
                    most[i] = most[i] if embedding[i] <= most[i] else embedding[i]

        x[:] = 0
        _add_layer(own, layers[ENTRY], singles, x)
        _add_layer(own, layers[FROM_GROUPS], pooled, x)
        for block in range(FIRST_BLOCK, len(layers), 2):
            _standardise(x, top)
            inner[:] = 0
            _add_layer(own, layers[block], top, inner)
            _gelu(inner)
            _add_layer(own, layers[block + 1], inner, x)
        _standardise(x, top)
        _gelu(top[: len(x)])

        if kept:
            _turn(memory[agent, samples], state)
            gates[:] = 0
            _add_layer(own, layers[FROM_INPUT], top, gates)
            _add_layer(own, layers[FROM_HIDDEN], state, gates)
            _lstm(gates, state, top[len(x) :])
            _turn_back(state, moved[agent, samples])
            for s in range(tile * TILE, min((tile + 1) * TILE, rows.shape[1])):
                for i in range(0 if acts[agent, s] else 2 * kept):
                    moved[agent, s, i] = memory[agent, s, i]
        raw[:] = 0
        _add_layer(own, layers[OUTPUT], top, raw)
        _score_targets(raw, outputs.shape[2], embeddings, units, unit)
        _turn_back(raw, outputs[agent, samples])


@compiled
def _turn(rows: np.ndarray, tile: np.ndarray) -> None:
    for s in range(len(rows)):
        for i in range(rows.shape[1]):
            tile[np.uint64(i * TILE + s)] = rows[s, i]


@compiled
def _turn_back(tile: np.ndarray, rows: np.ndarray) -> None:
    for s in range(len(rows)):
        for i in range(rows.shape[1]):
            rows[s, i] = tile[np.uint64(i * TILE + s)]


@compiled
def _add_layer(weights: np.ndarray, layer: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    for unit in range(layer[OUTPUTS] if layer[BIAS_AT] >= 0 else 0):
        bias = weights[layer[BIAS_AT] + unit]
        for s in range(TILE):
            y[np.uint64(unit * TILE + s)] += bias
    add_product(y, weights[layer[AT] :], x, (layer[OUTPUTS], layer[INPUTS], TILE), layer[INPUTS], 1)


@compiled
def _standardise(x: np.ndarray, y: np.ndarray) -> None:
    count = len(x) // TILE
    mean, scale, share = (
        np.zeros(TILE, np.float32),
        np.zeros(TILE, np.float32),
        _ONE / np.float32(count),
    )
    for unit in range(count):
        for s in range(TILE):
            mean[s] += x[np.uint64(unit * TILE + s)] * share
    for unit in range(count):
        for s in range(TILE):
            apart = x[np.uint64(unit * TILE + s)] - mean[s]
            scale[s] += apart * apart * share
    for s in range(TILE):
        scale[s] = _ONE / np.sqrt(scale[s] + np.float32(1e-5))
    for unit in range(count):
        for s in range(TILE):
            y[np.uint64(unit * TILE + s)] = (x[np.uint64(unit * TILE + s)] - mean[s]) * scale[s]


@compiled
def _gelu(x: np.ndarray) -> None:
    """With erf by formula 7.1.28 of Abramowitz and Stegun, which vectorises."""
    f = np.float32
    for i in range(len(x)):
        z = min(abs(x[i]) * f(0.70710678), f(5))
        p = f(0.0001520143) + z * (f(0.0002765672) + z * f(0.0000430638))
        p = _ONE + z * (f(0.0705230784) + z * (f(0.0422820123) + z * (f(0.0092705272) + z * p)))
        p *= p
        p *= p
        p *= p
        tail = _HALF / (p * p)
        x[i] *= tail if x[i] < 0 else _ONE - tail


@compiled
def _lstm(gates: np.ndarray, state: np.ndarray, hidden: np.ndarray) -> None:
    size = len(hidden)
    keep, new, show, cell = gates[size:], gates[2 * size :], gates[3 * size :], state[size:]
    for i in range(size):
        cell[i] = _sigmoid(keep[i]) * cell[i] + _sigmoid(gates[i]) * tanh(new[i])
    for i in range(size):
        hidden[i] = _sigmoid(show[i]) * tanh(cell[i])
    for i in range(size):
        state[i] = hidden[i]


@compiled
def _sigmoid(x: np.float32) -> np.float32:
    return _HALF + _HALF * tanh(_HALF * x)


@compiled
def _score_targets(
    raw: np.ndarray, outputs: int, embeddings: np.ndarray, units: np.ndarray, width: int
) -> None:
    """Backwards, because a group's own score lies in the place of its first unit."""
    query, scale = raw[outputs * TILE :], np.float32(width**-0.5)
    for index in range(len(units) - 1, -1, -1):
        if units[index, PLACE] >= 0:
            key, match = embeddings[index * width * TILE :], np.zeros(TILE, np.float32)
            for unit in range(width):
                for s in range(TILE):
                    match[s] += query[np.uint64(unit * TILE + s)] * key[np.uint64(unit * TILE + s)]
            score, shared = raw[units[index, PLACE] * TILE :], raw[units[index, SHARED] * TILE :]
            for s in range(TILE):
                score[s] = shared[s] + match[s] * scale
