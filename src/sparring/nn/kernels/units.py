"""The two ends of the network over units: encoding with max pooling, and attending to targets.

`units` has a line for each unit, with the columns named below. The units that are targets come
first. `weights` holds each encoder's transposed matrix, and under it the bias.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.nn.kernels.compiling import compiled
from sparring.nn.kernels.products import add_product, aligned

START, FIELDS, WEIGHT_AT, POOL, PLACE, SHARED = range(6)
"""In a row of the view, its first number and how many; its encoder's first line in `weights`; its
group among those that are pooled, or -1; as a target, its output and that of its group's score."""
TILE = 32


class Encode(torch.autograd.Function):
    """Gives the targets' embeddings and the groups' maxima, each [which, sample, width]."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weights: Tensor, units: np.ndarray) -> Any:
        shape = (len(rows), weights.shape[1])
        embeddings = torch.empty(len(units), *shape)
        pooled = torch.zeros(units[:, POOL].max() + 1, *shape)
        context.kept = (rows.contiguous().numpy(), units, embeddings.numpy(), pooled.numpy())
        context.weights = weights.shape
        _encode(*context.kept, weights.detach().numpy())
        return embeddings[: np.count_nonzero(units[:, PLACE] >= 0)], pooled

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        total = torch.zeros(context.weights)
        _encode_back(*context.kept, *(g.contiguous().numpy() for g in gradients), total.numpy())
        return None, total, None


class Attend(torch.autograd.Function):
    """From outputs that end in a query, to outputs in which each target has its score."""

    @staticmethod
    def forward(context: Any, raw: Tensor, keys: Tensor, units: np.ndarray) -> Tensor:
        context.kept = (raw.detach().numpy(), keys.detach().numpy(), units)
        outputs = raw[:, : -keys.shape[2]].clone()
        _attend(*context.kept, outputs.numpy())
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        keys = context.kept[1]
        of_raw = torch.nn.functional.pad(gradient, (0, keys.shape[2])).contiguous()
        of_keys = torch.empty(keys.shape)
        _attend_back(*context.kept, gradient.contiguous().numpy(), of_raw.numpy(), of_keys.numpy())
        return of_raw, of_keys, None


@compiled
def _encode(
    rows: np.ndarray,
    units: np.ndarray,
    embeddings: np.ndarray,
    pooled: np.ndarray,
    weights: np.ndarray,
) -> None:
    width, stride = weights.shape[1], rows.shape[1]
    for first in range(0, len(rows), TILE):
        last, numbers = min(first + TILE, len(rows)), rows[first:].ravel()
        for index, unit in enumerate(units):
            matrix, tile = weights[unit[WEIGHT_AT] :], embeddings[index, first:last]
            for s in range(len(tile)):
                for i in range(width):
                    tile[s, i] = matrix[unit[FIELDS], i]
            flat, shape = tile.ravel(), (len(tile), unit[FIELDS], width)
            add_product(flat, numbers[unit[START] :], matrix.ravel(), shape, stride, 1)
            for i in range(len(flat)):
                flat[i] = 0 if flat[i] < 0 else flat[i]
            if unit[POOL] >= 0:
                most = pooled[unit[POOL], first:last].ravel()
                for i in range(len(flat)):
                    most[i] = most[i] if flat[i] <= most[i] else flat[i]


@compiled
def _encode_back(
    rows: np.ndarray,
    units: np.ndarray,
    embeddings: np.ndarray,
    pooled: np.ndarray,
    of_keys: np.ndarray,
    of_pooled: np.ndarray,
    total: np.ndarray,
) -> None:
    """Of equal units, the first takes the whole gradient of a maximum."""
    width, stride, zero = total.shape[1], rows.shape[1], np.float32(0)
    delta, ones = aligned(TILE * width), np.ones(TILE, np.float32)
    for first in range(0, len(rows), TILE):
        last, numbers = min(first + TILE, len(rows)), rows[first:].ravel()
        unclaimed = np.empty((len(pooled), (last - first) * width), np.float32)
        for pool in range(len(pooled)):
            source = of_pooled[pool, first:last].ravel()
            for i in range(len(source)):
                unclaimed[pool, i] = source[i]
        for index, unit in enumerate(units):
            flat = embeddings[index, first:last].ravel()
            delta[:] = 0
            if index < len(of_keys):
                given = of_keys[index, first:last].ravel()
                for i in range(len(flat)):
                    delta[i] = given[i]
            if unit[POOL] >= 0:
                most, left = pooled[unit[POOL], first:last].ravel(), unclaimed[unit[POOL]]
                for i in range(len(flat)):
                    share = left[i] if flat[i] == most[i] else zero
                    delta[i], left[i] = delta[i] + share, left[i] - share
            for i in range(len(flat)):
                delta[i] = delta[i] if flat[i] > 0 else zero
            sums, count = total[unit[WEIGHT_AT] :].ravel(), last - first
            add_product(
                sums, numbers[unit[START] :], delta, (unit[FIELDS], count, width), 1, stride
            )
            add_product(sums[unit[FIELDS] * width :], ones, delta, (1, count, width), 0, 1)


@compiled
def _attend(raw: np.ndarray, keys: np.ndarray, units: np.ndarray, outputs: np.ndarray) -> None:
    scale = np.float32(keys.shape[2] ** -0.5)
    for s in range(len(raw)):
        query = raw[s, outputs.shape[1] :]
        for index in range(len(keys)):
            match = np.float32(0)
            for i in range(len(query)):
                match += query[i] * keys[index, s, i]
            outputs[s, units[index, PLACE]] = raw[s, units[index, SHARED]] + match * scale


@compiled
def _attend_back(
    raw: np.ndarray,
    keys: np.ndarray,
    units: np.ndarray,
    gradient: np.ndarray,
    of_raw: np.ndarray,
    of_keys: np.ndarray,
) -> None:
    scale = np.float32(keys.shape[2] ** -0.5)
    for s in range(len(raw)):
        query, of_query = raw[s, gradient.shape[1] :], of_raw[s, gradient.shape[1] :]
        for index in range(len(keys)):
            place, shared = units[index, PLACE], units[index, SHARED]
            if place != shared:
                of_raw[s, shared] += gradient[s, place]
                of_raw[s, place] = 0
            pull = gradient[s, place] * scale
            for i in range(len(query)):
                of_keys[index, s, i] = pull * query[i]
            for i in range(len(query) if pull else 0):
                of_query[i] += pull * keys[index, s, i]
