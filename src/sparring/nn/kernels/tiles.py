"""One tile of TILE samples through a ReLU network, forward and back.

A tile goes through every layer while it is in the processor's first cache, where PyTorch would send
the whole batch through memory for each bias, ReLU and product.

`values` is [unit, sample], flat: the inputs, then each layer's outputs. A row of weights holds,
layer by layer, the matrix and the bias. Plain loops stand where slices would do, because each kind
of slice assignment takes Numba a good part of a second to compile.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import torch

from sparring.nn.kernels.products import SECONDS_PER_MULTIPLY, inner, product
from sparring.nn.kernels.vectors import BLOCK, WIDTH, turn_block

TILE = 64
BEFORE, AFTER, WIDE, UNIT_AT, WEIGHT_AT, SUM_AT, SPAN = range(7)


class Plan:
    """Where a network's layers lie in its weights, in a tile and in the scratch of `backward`.

    That scratch holds three spans, for the gradients of a layer's outputs and inputs and for its
    inputs turned, and then the sums that become the gradients of the matrices.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        span, rows = _padded(max(widths)) * TILE, []
        unit_at, weight_at, sum_at = 0, 0, 3 * span
        for before, after in pairwise(widths):
            rows.append((before, after, _padded(before), unit_at, weight_at, sum_at, span))
            unit_at += before * TILE
            weight_at += after * (before + 1)
            sum_at += after * _padded(before)
        self.layers = np.array(rows, np.int64)
        self.units, self.scratch_size = sum(widths), sum_at
        self.tile_seconds = weight_at * TILE * SECONDS_PER_MULTIPLY


@cache
def plan_of(*widths: int) -> Plan:
    return Plan(widths)


def _padded(width: int) -> int:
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
def forward(weights: np.ndarray, layers: np.ndarray, values: np.ndarray) -> None:
    for layer in range(len(layers)):
        before, after = layers[layer, BEFORE], layers[layer, AFTER]
        x, matrix = values[layers[layer, UNIT_AT] :], weights[layers[layer, WEIGHT_AT] :]
        y = x[before * TILE :]
        for unit in range(after):
            fill(y[unit * TILE :], np.int64(TILE), matrix[after * before + unit])
        product(y, matrix, x, after, before, np.int64(TILE), before, np.int64(1))
        for i in range(after * TILE if layer < len(layers) - 1 else 0):
            y[i] = 0 if y[i] < 0 else y[i]  # Unlike max, this keeps a NaN.


@inner
def backward(
    weights: np.ndarray,
    layers: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
    gradient: np.ndarray,
    first_input: int,
    inputs: int,
) -> None:
    """From the outputs' gradient in the first span, to that of some inputs in the second.

    Unless `gradient` is empty, the biases' go there and the matrices' to the sums.
    """
    span, tile, one = layers[0, SPAN], np.int64(TILE), np.int64(1)
    delta, earlier, turned = scratch[0:], scratch[span:], scratch[2 * span :]
    for layer in range(len(layers) - 1, -1, -1):
        before, after, wide = layers[layer, BEFORE], layers[layer, AFTER], layers[layer, WIDE]
        x, weight_at = values[layers[layer, UNIT_AT] :], layers[layer, WEIGHT_AT]
        if len(gradient):
            _transpose(x, turned, before, wide)
            product(scratch[layers[layer, SUM_AT] :], delta, turned, after, tile, wide, tile, one)
            for unit in range(after):
                total = np.float32(0)
                for s in range(TILE):
                    total += delta[np.uint64(unit * TILE + s)]
                gradient[weight_at + after * before + unit] += total
        skipped, rows = (0, before) if layer else (first_input, inputs)
        fill(earlier, rows * TILE, np.float32(0))
        product(earlier, weights[weight_at + skipped :], delta, rows, after, tile, one, before)
        for i in range(before * TILE if layer else 0):
            delta[i] = earlier[i] if x[i] > 0 else 0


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
def _transpose(x: np.ndarray, turned: np.ndarray, units: int, wide: int) -> None:
    """[unit, sample] into [sample, wide]. Stale padding reaches only other padding."""
    whole = units - units % BLOCK
    for unit in range(0, whole, BLOCK):
        for s in range(0, TILE, BLOCK):
            turn_block(x, unit * TILE + s, TILE, turned, s * wide + unit, wide)
    for unit in range(whole, units):
        for s in range(TILE):
            turned[np.uint64(s * wide + unit)] = x[np.uint64(unit * TILE + s)]
