"""Small ReLU networks as one operation of PyTorch, computed by our own kernels.

`Network` takes these paths where it can. They give the same numbers as the plain one, up to
rounding, and the same bits on any number of threads.
"""

import numba

from sparring.players.blueprint import Architecture
from sparring.players.fused.vectors import WIDTH

MAX_WIDTH = 256
"""Wider layers do not fit the cache, and PyTorch's own products are then faster."""


def can_fuse(architecture: Architecture) -> bool:
    hidden, memory = architecture.hidden, architecture.memory
    if (architecture.body, architecture.activation) != ("mlp", "relu") or numba.config.DISABLE_JIT:
        return False
    whole_vectors = not any(width % WIDTH for width in hidden)
    return max(hidden) <= MAX_WIDTH and (memory == "none" or (memory == "gru" and whole_vectors))
