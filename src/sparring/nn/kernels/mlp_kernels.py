"""A ReLU network's forward and backward pass, tile by tile.

`units` is [agent, tile, unit * TILE + sample]: the inputs, then each layer's outputs. `layers` is
that of a `Plan`.
"""

import numpy as np

from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import lean
from sparring.nn.kernels.tiles import TILE


@lean
def pack(source: np.ndarray, units: np.ndarray, first_unit: int) -> None:
    """Copies [agent, feature, sample] into tiles, with zeros after the last sample."""
    for agent in range(units.shape[0]):
        for tile in range(units.shape[1]):
            count = min(TILE, source.shape[2] - tile * TILE)
            for feature in range(source.shape[1]):
                at = (first_unit + feature) * TILE
                for s in range(count):
                    value = source[agent, feature, np.uint64(tile * TILE + s)]
                    units[agent, tile, np.uint64(at + s)] = value
                for s in range(count, TILE):
                    units[agent, tile, np.uint64(at + s)] = 0


@lean
def forward(
    first: int,
    last: int,
    weights: np.ndarray,
    owners: np.ndarray,
    layers: np.ndarray,
    units: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Fills in `units` and `outputs` for the tiles in [first, last), counted over all agents."""
    for item in range(first, last):
        agent, tile = item // units.shape[1], item % units.shape[1]
        tiles.forward(weights[owners[agent]], layers, units[agent, tile], np.int64(TILE))
        _put(units[agent, tile][tiles.outputs_at(layers) :], outputs[agent], tile * TILE)


@lean
def backward(
    first: int,
    last: int,
    weights: np.ndarray,
    owners: np.ndarray,
    layers: np.ndarray,
    units: np.ndarray,
    scratch: np.ndarray,
    output_gradient: np.ndarray,
    weight_gradient: np.ndarray,
    first_input: int,
    input_gradient: np.ndarray,
) -> None:
    """The gradients for the parts in [first, last). Each agent's tiles are cut into equal parts.

    `weight_gradient` is [agent, part, weight], and has no weights if none are wanted.
    `input_gradient` is [agent, input, sample], for the inputs from `first_input` on.
    """
    count, parts, inputs = units.shape[1], weight_gradient.shape[1], input_gradient.shape[1]
    for item in range(first, last):
        agent, part = item // parts, item % parts
        own, gradient = weights[owners[agent]], weight_gradient[agent, part]
        for tile in range(count * part // parts, count * (part + 1) // parts):
            for unit in range(output_gradient.shape[1]):
                given, delta = output_gradient[agent, unit][tile * TILE :], scratch[unit * TILE :]
                for s in range(TILE):
                    delta[s] = given[s] if s < len(given) else 0
            tiles.backward(
                own,
                layers,
                units[agent, tile],
                np.int64(TILE),
                scratch,
                gradient,
                first_input,
                inputs,
            )
            _put(scratch[layers[0, tiles.SPAN] :], input_gradient[agent], tile * TILE)
        if len(gradient):
            tiles.take_sums(layers, scratch, gradient)


@lean
def _put(values: np.ndarray, target: np.ndarray, first_sample: int) -> None:
    """A tile's first units into [unit, sample]."""
    for unit in range(len(target)):
        source, row = values[unit * TILE :], target[unit][first_sample:]
        for s in range(min(TILE, len(row))):
            row[s] = source[s]
