"""A whole step of Adam: the sum of a gradient's parts, its clipping, and the step."""

import math

import numpy as np

from sparring.nn.kernels.compiling import lean

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8
_TINY = np.float32(1e-30)
"""A moment below this becomes 0, long before it is subnormal and slows the processor."""


@lean
def step(parts: np.ndarray, owners: np.ndarray, state: tuple, rate: float, max_norm: float) -> bool:
    """`parts` is [agent, part, weight], and the other arrays are by owner.

    It fills in the gradient and its `norms`. If one is not finite, it takes no step.
    """
    weights, firsts, seconds, steps, gradient, norms = state
    f, is_finite = np.float32, True
    for owner in range(len(weights)):
        total, squares = gradient[owner], f(0)
        for i in range(len(total)):
            total[i] = 0
        for agent in range(len(parts)):
            for index in range(parts.shape[1] if owners[agent] == owner else 0):
                part = parts[agent, index]
                for i in range(len(total)):
                    total[i] += part[i]
        for i in range(len(total)):
            squares += total[i] * total[i]
        norms[owner] = math.sqrt(squares)
        is_finite &= math.isfinite(squares)
    if not is_finite:
        return False

    steps[0] += 1
    stride = f(rate / (1 - FIRST_DECAY ** steps[0]))
    unbiased = f(1 / math.sqrt(1 - SECOND_DECAY ** steps[0]))
    for owner in range(len(weights)):
        factor = f(min(max_norm / (norms[owner] + 1e-6), 1.0) if max_norm else 1.0)
        own, total, first, second = weights[owner], gradient[owner], firsts[owner], seconds[owner]
        for i in range(len(own)):
            g = total[i] * factor
            mean = f(FIRST_DECAY) * first[i] + f(1 - FIRST_DECAY) * g
            square = f(SECOND_DECAY) * second[i] + f(1 - SECOND_DECAY) * g * g
            first[i] = mean if abs(mean) > _TINY else f(0)
            second[i] = square if square > _TINY else f(0)
            own[i] -= stride * mean / (np.sqrt(square) * unbiased + f(EPSILON))
    return True
