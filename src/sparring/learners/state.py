"""A learner's state as nested dicts of arrays, which may lie on a device."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor


def held(tensor: Tensor) -> np.ndarray | Tensor:
    """The very numbers of a tensor: as a NumPy array, unless they lie on a device."""
    return tensor.numpy() if tensor.is_cpu else tensor


def on_host(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The same dicts, with a NumPy copy of each tensor."""
    result = dict(arrays)
    for name, value in arrays.items():
        if isinstance(value, Mapping):
            result[name] = on_host(value)
        elif isinstance(value, Tensor):
            result[name] = value.cpu().numpy()
    return result


def fill(arrays: Mapping[str, Any], saved: Mapping[str, Any]) -> None:
    """Copies `saved` into nested dicts of arrays."""
    for name, target in arrays.items():
        if isinstance(target, Mapping):
            fill(target, saved.get(name, {}))
        elif isinstance(target, Tensor):
            target.copy_(torch.tensor(saved[name]))
        else:
            target[...] = saved[name]
