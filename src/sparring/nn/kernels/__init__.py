"""The built-in networks, and parts of users' own, as our kernels compute them.

A network takes these paths where it can. They give the same numbers as the plain one, up to
rounding, and the same bits on any number of threads.
"""

import numba
import torch
from torch import Tensor

from sparring.nn.policy_spec import Architecture

MAX_WIDTH = 256
"""Wider layers do not fit the cache, and PyTorch's own products are then faster."""


def may_fuse(*tensors: Tensor) -> bool:
    """Whether kernels can take these: they are real ones, and none asks for a gradient."""
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
    usable = all(x.is_cpu and not x.requires_grad for x in tensors)
    return usable and not (is_traced or numba.config.DISABLE_JIT)


def can_fuse(architecture: Architecture) -> bool:
    widest = max(*architecture.hidden, architecture.unit_width, architecture.memory_width)
    return widest <= MAX_WIDTH and not numba.config.DISABLE_JIT
