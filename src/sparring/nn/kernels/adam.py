"""A whole step of Adam: the sum of a gradient's parts, its clipping, and the step."""

import math

import numpy as np

from sparring.nn.kernels.compiling import inner, lean

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8
_TINY = np.float32(1e-30)
"""A moment below this becomes 0, long before it is subnormal and slows the processor."""


@lean
def step(parts: np.ndarray, owners: np.ndarray, state: tuple, rate: float, max_norm: float) -> None:
    """`parts` is [agent, part, weight], and the arrays of `state` are by owner."""
    steps, gradient = state[3:5]
    steps[0] += 1
    for owner in range(len(gradient)):
        total = gradient[owner]
        for i in range(len(total)):
            total[i] = 0
        for agent in range(len(parts)):
            for index in range(parts.shape[1] if owners[agent] == owner else 0):
                part = parts[agent, index]
                for i in range(len(total)):
                    total[i] += part[i]
        descend(state, owner, np.float64(steps[0]), rate, max_norm)


@inner
def descend(state: tuple, owner: int, number: float, rate: float, max_norm: float) -> None:
    """One network's step of that `number`. It notes the gradient's norm, and needs it finite."""
    weights, firsts, seconds, _, gradient, norms = state
    own, total, first, second = weights[owner], gradient[owner], firsts[owner], seconds[owner]
    f, squares = np.float32, np.float32(0)
    for i in range(len(total)):
        squares += total[i] * total[i]
    norms[owner] = math.sqrt(squares)
    stride = f(rate / (1 - FIRST_DECAY**number))
    unbiased = f(1 / math.sqrt(1 - SECOND_DECAY**number))
    factor = f(min(max_norm / (norms[owner] + 1e-6), 1.0) if max_norm else 1.0)
    for i in range(len(own) if math.isfinite(squares) else 0):
        g = total[i] * factor
        mean = f(FIRST_DECAY) * first[i] + f(1 - FIRST_DECAY) * g
        square = f(SECOND_DECAY) * second[i] + f(1 - SECOND_DECAY) * g * g
        first[i] = mean if abs(mean) > _TINY else f(0)
        second[i] = square if square > _TINY else f(0)
        own[i] -= stride * mean / (np.sqrt(square) * unbiased + f(EPSILON))
