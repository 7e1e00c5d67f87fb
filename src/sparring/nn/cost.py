"""How large a network will be, worked out without making its weights."""

import math
from typing import NamedTuple

import torch
from torch import nn

from sparring.engine.faults import own_code
from sparring.nn.building import module_builder
from sparring.nn.modules import NetworkShape
from sparring.nn.network import layer_shapes, memory_size
from sparring.spec.game import Group


class Cost(NamedTuple):
    """Counts of numbers, for one agent."""

    weights: int
    inputs: int
    activations: int
    """What the layers give for one sample."""
    memory: int


def network_cost(shape: NetworkShape) -> Cost:
    design = shape.architecture
    if design.is_module:
        return _module_cost(shape)
    shapes = layer_shapes(design, shape.inputs, shape.outputs, convolutions := shape.convolutions)
    activations = sum(rows for name, (rows, _) in shapes.items() if name.endswith(".bias"))
    activations += convolutions.activations if convolutions else 0
    weights = sum(map(math.prod, shapes.values()))
    return Cost(weights, shape.inputs, activations, memory_size(design))


def _module_cost(shape: NetworkShape) -> Cost:
    """Each layer counts once a sample, and each unit of a group as one embedding."""
    build = module_builder(shape.architecture)
    with torch.random.fork_rng(devices=[]), own_code(f"in the network {shape.architecture.body}"):
        try:
            with torch.device("meta"):
                module = build(shape)
        except Exception:  # It may need real numbers. A true fault is raised again here.
            module = build(shape)
    stored = module.state_dict().values() if isinstance(module, nn.Module) else ()
    units = sum(part.count for part in shape.parts if isinstance(part, Group))
    activations = sum(len(x) for x in stored if x.ndim > 1) + units * shape.architecture.unit_width
    weights = sum(x.numel() for x in stored)
    return Cost(weights, shape.inputs, activations, int(getattr(module, "memory_size", 0)))
