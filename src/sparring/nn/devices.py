"""Moving tensors between the CPU and another device. What is there already is never copied."""

import copy
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

CPU = torch.device("cpu")

T = TypeVar("T")


def beside(tensor: Tensor, array: np.ndarray) -> Tensor:
    """`array` as a tensor on the device of `tensor`."""
    made = torch.from_numpy(array)
    return made if tensor.is_cpu else made.to(tensor.device)


def together(device: torch.device, *tensors: Tensor) -> tuple[Tensor, ...]:
    """Tensors of one device on another, in one transfer. Their common type must hold them all."""
    if tensors[0].device == device:
        return tensors
    joined = torch.cat([tensor.detach().reshape(-1) for tensor in tensors]).to(device)
    parts = zip(joined.split([tensor.numel() for tensor in tensors]), tensors, strict=True)
    return tuple(part.view(tensor.shape).to(tensor.dtype) for part, tensor in parts)


def moved(thing: T, device: torch.device) -> T:
    """A shallow copy, with the attributes that are tensors on `device`."""
    twin = copy.copy(thing)
    for name, value in vars(thing).items():
        if isinstance(value, Tensor):
            setattr(twin, name, value.to(device))
    return twin
