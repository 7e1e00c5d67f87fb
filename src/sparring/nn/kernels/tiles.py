"""One tile of TILE samples through a ReLU network, forward and back.

A tile goes through every layer while it is in the processor's first cache, where PyTorch would send
the whole batch through memory for each bias, ReLU and product.

`values` is [unit, sample], flat: the inputs, then each layer's outputs. A row of weights holds,
layer by layer, the matrix and the bias. Only the first `count` samples need be real; the others up
to a whole vector are computed too, and must be finite. Plain loops stand where slices would do,
because each kind of slice assignment takes Numba a good part of a second to compile.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import torch

from sparring.nn.kernels.compiling import inner
from sparring.nn.kernels.products import ADD, BIAS, GATE, RELU, SECONDS_PER_MULTIPLY, SET, product
from sparring.nn.kernels.vectors import (
    BLOCK,
    WIDTH,
    lane_sum,
    lanes,
    larger,
    load,
    smaller,
    store,
    turn_block,
    turn_rows,
)

TILE = 64
CLIP = 10.0
"""Normalised inputs lie within plus and minus this."""
BEFORE, AFTER, WIDE, UNIT_AT, WEIGHT_AT, SUM_AT, SPAN = range(7)
NO_LAYERS = np.zeros((0, SPAN + 1), np.int64)


class Plan:
    """Where a network's layers lie in its weights, in a tile and in the scratch of `backward`.

    That scratch holds four spans. The layers' gradients take the first and the third in turn, the
    inputs' gradient the second, and a layer's inputs turned the fourth. Then come
    the sums that become the gradients of the matrices.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        span, rows = padded(max(widths)) * TILE, []
        unit_at, weight_at, sum_at = 0, 0, 4 * span
        for before, after in pairwise(widths):
            rows.append((before, after, padded(before), unit_at, weight_at, sum_at, span))
            unit_at += before * TILE
            weight_at += after * (before + 1)
            sum_at += after * padded(before)
        self.layers = np.array(rows, np.int64)
        self.units, self.outputs = sum(widths), widths[-1]
        self.weights, self.scratch_size = weight_at, sum_at
        self.tile_seconds = weight_at * TILE * SECONDS_PER_MULTIPLY


@cache
def plan_of(*widths: int) -> Plan:
    return Plan(widths)


def padded(width: int) -> int:
    return -(-width // WIDTH) * WIDTH


def zeros(*shape: int) -> np.ndarray:
    """From PyTorch, because it starts its memory on a cache line."""
    return torch.zeros(shape, dtype=torch.float32).numpy()


@inner
def fill(array: np.ndarray, count: int, value: np.float32) -> None:
    for i in range(count):
        array[i] = value


@inner
def outputs_at(layers: np.ndarray) -> int:
    return layers[-1, UNIT_AT] + layers[-1, BEFORE] * TILE


@inner
def turn_in(
    rows: np.ndarray, places: np.ndarray, first: int, count: int, values: np.ndarray
) -> None:
    """Some columns of the `rows` at `places` become a tile's first units."""
    for s in range(len(places) if count < BLOCK else 0):
        row = rows[np.uint64(places[s])]
        for i in range(count):
            values[np.uint64(i * TILE + s)] = row[np.uint64(first + i)]
    for s in range(0, 0 if count < BLOCK else len(places), BLOCK):
        for whole in range(0, count, BLOCK):
            i = min(whole, count - BLOCK)
            turn_rows(rows, places[s:], first + i, values, i * TILE + s, TILE)


@inner
def normalise(mean: np.ndarray, scale: np.ndarray, values: np.ndarray, count: int) -> None:
    for i in range(len(mean)):
        for at in range(i * TILE, i * TILE + count, WIDTH):
            store(values, at, smaller(larger((load(values, at) - mean[i]) * scale[i], -CLIP), CLIP))


@inner
def take_in(
    rows: np.ndarray, places: np.ndarray, mean: np.ndarray, scale: np.ndarray, values: np.ndarray
) -> None:
    """The `rows` at `places` become a tile's first inputs, normalised."""
    turn_in(rows, places, np.int64(0), rows.shape[1], values)
    normalise(mean, scale, values, len(places))


@inner
def copy_units(source: np.ndarray, target: np.ndarray, units: int) -> None:
    for at in range(0, units * TILE, WIDTH):
        store(target, at, load(source, at))


@inner
def turn_out(
    values: np.ndarray, places: np.ndarray, first: int, count: int, rows: np.ndarray
) -> None:
    """The reverse of `turn_in`."""
    for s in range(len(places) if count else 0):
        row = rows[np.uint64(places[s])]
        for i in range(count):
            row[np.uint64(first + i)] = values[np.uint64(i * TILE + s)]


@inner
def identify(values: np.ndarray, identities: int, place: int, count: int) -> None:
    """Inputs that say, one-hot, which of the agents that share a network is asking."""
    for i in range(identities):
        for s in range(0, count, WIDTH):
            store(values, i * TILE + s, np.float32(i == place))


@inner
def forward(weights: np.ndarray, layers: np.ndarray, values: np.ndarray, count: int) -> None:
    for layer in range(len(layers)):
        before, after = layers[layer, BEFORE], layers[layer, AFTER]
        x, matrix = values[layers[layer, UNIT_AT] :], weights[layers[layer, WEIGHT_AT] :]
        y, bias = x[before * TILE :], matrix[after * before :]
        mode = RELU if layer < len(layers) - 1 else BIAS
        product(y, matrix, x, bias, (after, before, count), (before, 1, TILE), mode)


@inner
def backward(
    weights: np.ndarray,
    layers: np.ndarray,
    values: np.ndarray,
    count: int,
    scratch: np.ndarray,
    gradient: np.ndarray,
    first_input: int,
    inputs: int,
) -> None:
    """From the outputs' gradient in the first span, to that of some inputs in the second.

    It must be zero past the last sample. Unless `gradient` is empty, the biases' go there and the
    matrices' to the sums.
    """
    span, last = layers[0, SPAN], len(layers) - 1
    delta, turned = scratch[0:], scratch[3 * span :]
    for layer in range(last, -1, -1):
        before, after, wide = layers[layer, BEFORE], layers[layer, AFTER], layers[layer, WIDE]
        x, weight_at = values[layers[layer, UNIT_AT] :], layers[layer, WEIGHT_AT]
        if len(gradient):
            transpose(x, turned, before, count, wide)
            sums = scratch[layers[layer, SUM_AT] :]
            product(sums, delta, turned, sums, (after, count, wide), (TILE, 1, wide), ADD)
            add_up(delta, after, count, gradient[weight_at + after * before :])
        skipped, rows, mode = (0, before, GATE) if layer else (first_input, inputs, SET)
        earlier = scratch[span if layer == 0 else 2 * span * ((last - layer + 1) % 2) :]
        matrix = weights[weight_at + skipped :]
        product(earlier, matrix, delta, x, (rows, after, count), (1, before, TILE), mode)
        delta = earlier


@inner
def add_up(values: np.ndarray, units: int, count: int, totals: np.ndarray) -> None:
    """Adds each unit's sum over the samples to its total."""
    for unit in range(units):
        total = lanes(0)
        for s in range(0, count, WIDTH):
            total += load(values, unit * TILE + s)
        totals[unit] += lane_sum(total)


@inner
def take_sums(layers: np.ndarray, scratch: np.ndarray, gradient: np.ndarray) -> None:
    """Moves the sums of the tiles so far into `gradient`."""
    for layer in range(len(layers)):
        before, wide = layers[layer, BEFORE], layers[layer, WIDE]
        for unit in range(layers[layer, AFTER]):
            row = gradient[layers[layer, WEIGHT_AT] + unit * before :]
            sums = scratch[layers[layer, SUM_AT] + unit * wide :]
            for i in range(before):
                row[i] = sums[i]
            fill(sums, wide, np.float32(0))


@inner
def transpose(x: np.ndarray, turned: np.ndarray, units: int, count: int, wide: int) -> None:
    """[unit, sample] into [sample, wide]. Stale padding reaches only other padding."""
    whole = units - units % BLOCK
    for unit in range(0, whole, BLOCK):
        for s in range(0, count, BLOCK):
            turn_block(x, unit * TILE + s, TILE, turned, s * wide + unit, wide)
    for unit in range(whole, units):
        for s in range(count):
            turned[np.uint64(s * wide + unit)] = x[np.uint64(unit * TILE + s)]
