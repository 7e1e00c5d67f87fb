"""A ReLU network's forward and backward pass, tile by tile.

A tile is TILE samples. It goes through every layer while it is in the processor's first cache,
where PyTorch would send the whole batch through memory for each bias, ReLU and product.

`units` is [agent, tile, unit, sample]: the inputs, then each layer's outputs. `widths` lists how
many units each of those has. A row of weights holds, layer by layer, the matrix and the bias.
"""

import numpy as np

from sparring.players.fused.products import add_product, aligned, compiled
from sparring.players.fused.vectors import WIDTH

TILE = 64


@compiled
def pack(source: np.ndarray, units: np.ndarray, first_unit: int) -> None:
    """Copies [agent, feature, sample] into tiles, with zeros after the last sample."""
    for agent in range(units.shape[0]):
        for tile in range(units.shape[1]):
            count = min(TILE, source.shape[2] - tile * TILE)
            for feature in range(source.shape[1]):
                for s in range(count):
                    value = source[agent, feature, np.uint64(tile * TILE + s)]
                    units[agent, tile, np.uint64(first_unit + feature), s] = value
                for s in range(count, TILE):
                    units[agent, tile, first_unit + feature, s] = 0


@compiled
def forward(
    first: int,
    last: int,
    weights: np.ndarray,
    owners: np.ndarray,
    widths: np.ndarray,
    units: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Fills in `units` and `outputs` for the tiles in [first, last), counted over all agents."""
    for item in range(first, last):
        agent, tile = divmod(item, units.shape[1])
        own, rest = weights[owners[agent]], units[agent, tile].ravel()
        for layer in range(len(widths) - 1):
            before, after = widths[layer], widths[layer + 1]
            x, y, bias = rest, rest[before * TILE :], own[after * before :]
            for unit in range(after):
                y[unit * TILE : (unit + 1) * TILE] = bias[unit]
            add_product(y, own, x, (after, before, TILE), before, 1)
            if layer < len(widths) - 2:
                for i in range(after * TILE):
                    y[i] = 0 if y[i] < 0 else y[i]  # Unlike max, this keeps a NaN.
            own, rest = bias[after:], y
        for unit in range(widths[-1]):
            _copy(rest[unit * TILE :], outputs[agent, unit, tile * TILE : (tile + 1) * TILE])


@compiled
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(min(len(source), len(target))):
        target[i] = source[i]


@compiled
def backward(
    first: int,
    last: int,
    weights: np.ndarray,
    owners: np.ndarray,
    widths: np.ndarray,
    units: np.ndarray,
    output_gradient: np.ndarray,
    weight_gradient: np.ndarray,
    first_input: int,
    input_gradient: np.ndarray,
) -> None:
    """The gradients for the parts in [first, last). Each agent's tiles are cut into equal parts.

    `weight_gradient` is [agent, part, weight], and has no weights if none are wanted.
    `input_gradient` is [agent, input, sample], for the inputs from `first_input` on.
    """
    layers, tiles, parts = len(widths) - 1, units.shape[1], weight_gradient.shape[1]
    padded = (widths + WIDTH - 1) // WIDTH * WIDTH
    unit_at = np.cumsum(widths) - widths
    sizes = widths[1:] * (widths[:-1] + 1)
    weight_at = np.cumsum(sizes) - sizes
    sum_at = np.cumsum(widths[1:] * padded[:-1]) - widths[1:] * padded[:-1]
    delta, earlier = aligned(padded.max() * TILE), aligned(padded.max() * TILE)
    turned, sums = aligned(padded.max() * TILE), aligned((widths[1:] * padded[:-1]).sum())

    for item in range(first, last):
        agent, part = divmod(item, parts)
        own, gradient = weights[owners[agent]], weight_gradient[agent, part]
        sums[:] = 0
        for tile in range(tiles * part // parts, tiles * (part + 1) // parts):
            samples, values = slice(tile * TILE, (tile + 1) * TILE), units[agent, tile].ravel()
            delta[: widths[-1] * TILE] = 0
            for unit in range(widths[-1]):
                _copy(output_gradient[agent, unit, samples], delta[unit * TILE :])

            for layer in range(layers - 1, -1, -1):
                before, after, wide = widths[layer], widths[layer + 1], padded[layer]
                x, matrix = values[unit_at[layer] * TILE :], own[weight_at[layer] :]
                if len(gradient):
                    _transpose(x, turned, before, wide)
                    add_product(sums[sum_at[layer] :], delta, turned, (after, TILE, wide), TILE, 1)
                    _add_row_sums(delta, gradient[weight_at[layer] + after * before :], after)
                skipped, rows = (0, before) if layer else (first_input, input_gradient.shape[1])
                earlier[: rows * TILE] = 0
                add_product(earlier, matrix[skipped:], delta, (rows, after, TILE), 1, before)
                if layer:
                    for i in range(before * TILE):
                        delta[i] = earlier[i] if x[i] > 0 else 0
            for unit in range(input_gradient.shape[1]):
                _copy(earlier[unit * TILE :], input_gradient[agent, unit, samples])

        for layer in range(layers if len(gradient) else 0):
            for unit in range(widths[layer + 1]):
                row = gradient[weight_at[layer] + unit * widths[layer] :][: widths[layer]]
                _copy(sums[sum_at[layer] + unit * padded[layer] :], row)


@compiled
def _transpose(x: np.ndarray, turned: np.ndarray, units: int, wide: int) -> None:
    """[unit, sample] into [sample, wide]. Stale padding reaches only other padding."""
    for unit in range(units):
        for s in range(TILE):
            turned[np.uint64(s * wide + unit)] = x[np.uint64(unit * TILE + s)]


@compiled
def _add_row_sums(delta: np.ndarray, totals: np.ndarray, rows: int) -> None:
    for row in range(rows):
        total = np.float32(0)
        for s in range(TILE):
            total += delta[np.uint64(row * TILE + s)]
        totals[row] += total
