"""Weights as few bits each, with a scale for each row of a matrix."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sparring.players.policy import Policy

Shape = tuple[int, int]


def matrices(policy: Policy) -> list[Shape]:
    """The rows and columns of each weight. One of a single column is not quantised."""
    return [(shape[0], math.prod(shape[1:])) for shape in policy.network.shapes.values()]


def quantised(policy: Policy, bits: int) -> Policy:
    """A copy with the weights that `as_bits` keeps."""
    copy = policy.frozen(policy.spec.side_of[policy.members.start])
    for weights in copy.network.flat.numpy():
        for matrix in split(weights, matrices(policy)):
            if matrix.shape[1] > 1:
                scales, levels = _levels(matrix, bits)
                matrix[...] = scales * levels
    return copy


def as_bits(numbers: np.ndarray, shapes: Sequence[Shape], bits: int) -> np.ndarray:
    """Row by row: a float32, which is the number or else the scale of the levels that follow."""
    rows = []
    for matrix in split(numbers, shapes):
        scales, levels = _levels(matrix, bits) if matrix.shape[1] > 1 else (matrix, matrix[:, :0])
        floats = np.unpackbits(scales.astype(">f4").view(np.uint8), axis=1)
        digits = (levels.astype(np.int64)[:, :, None] + (1 << bits - 1)) >> np.arange(bits)[::-1]
        rows.append(np.hstack([floats, (digits & 1).reshape(len(matrix), -1)]).ravel())
    return np.concatenate(rows).astype(np.uint8)


def scales_of(matrix: np.ndarray, bits: int) -> np.ndarray:
    """[row, 1]: the distance between a row's levels."""
    return abs(matrix).max(1, keepdims=True).clip(1e-30) / np.float32((1 << bits - 1) - 1)


def _levels(matrix: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    return (scales := scales_of(matrix, bits)), np.rint(matrix / scales)


def split(numbers: np.ndarray, shapes: Sequence[Shape]) -> Iterator[np.ndarray]:
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    return (
        part.reshape(shape) for part, shape in zip(np.split(numbers, ends), shapes, strict=False)
    )
