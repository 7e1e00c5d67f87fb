"""A whole step of Adam: the sum of a gradient's parts, its clipping, and the step."""

import math

import numpy as np

from sparring.nn.kernels.compiling import lean

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8
_TINY = np.float32(1e-30)
"""A moment below this becomes 0, long before it is subnormal and slows the processor."""


@lean
def add_up(parts: np.ndarray, owners: np.ndarray, total: np.ndarray, norms: np.ndarray) -> None:
    """[agent, part, weight] into [owner, weight], in order, and each owner's length."""
    for owner in range(len(total)):
        own, squares = total[owner], 0.0
        for i in range(len(own)):
            own[i] = 0
        for agent in range(len(parts)):
            for index in range(parts.shape[1] if owners[agent] == owner else 0):
                part = parts[agent, index]
                for i in range(len(own)):
                    own[i] += part[i]
        for i in range(len(own)):
            squares += own[i] * own[i]
        norms[owner] = math.sqrt(squares)


@lean
def step(
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: tuple,
    norms: np.ndarray,
    steps: float,
    rate: float,
    max_norm: float,
) -> None:
    """Arrays are [owner, weight]. `steps` counts this one."""
    f = np.float32
    stride = f(rate / (1 - FIRST_DECAY**steps))
    unbiased = f(1 / math.sqrt(1 - SECOND_DECAY**steps))
    for owner in range(len(weights)):
        factor = f(min(max_norm / (norms[owner] + 1e-6), 1.0) if max_norm else 1.0)
        own, slope, first, second = (
            weights[owner],
            gradient[owner],
            moments[0][owner],
            moments[1][owner],
        )
        for i in range(len(own)):
            g = slope[i] * factor
            mean = f(FIRST_DECAY) * first[i] + f(1 - FIRST_DECAY) * g
            square = f(SECOND_DECAY) * second[i] + f(1 - SECOND_DECAY) * g * g
            first[i] = mean if abs(mean) > _TINY else f(0)
            second[i] = square if square > _TINY else f(0)
            own[i] -= stride * mean / (math.sqrt(square) * unbiased + f(EPSILON))
