"""A policy as the arguments of the kernels that play it."""

from typing import Any

import numpy as np

from sparring.engine.linker import address_of
from sparring.nn.kernels import nodes, unrolling
from sparring.nn.kernels.pointers import CALL_WORDS, bound
from sparring.nn.kernels.tiles import NO_LAYERS, TILE
from sparring.players.policy import Policy

_ADDRESSES: dict[Any, int] = {}


def address(kernel: Any, arguments: tuple[Any, ...]) -> int:
    if kernel not in _ADDRESSES:
        _ADDRESSES[kernel] = address_of(kernel, arguments)
    return _ADDRESSES[kernel]


def network_arguments(policy: Policy | None, own: slice, outputs: int) -> tuple[tuple, list[int]]:
    """What `decide` takes for some of its agents, and its facts from IDENTITIES to LOG_STD_AT."""
    layers, layout = NO_LAYERS, np.zeros(unrolling.END + 1, np.int64)
    ends = [unrolling.OUTPUTS_AT, unrolling.OUTPUTS, unrolling.END]
    if policy is None:
        nothing, layout[ends] = np.zeros((own.stop, 0), np.float32), (0, outputs, outputs * TILE)
        return (nothing, np.arange(own.stop), layers, layout, nothing, nothing), [0, 0, 0]
    network, design = policy.network, policy.policy_spec
    if network.graph:
        layout = network.graph.graph.layout
    elif network.fused:
        layers, units, made = (plan := network.fused.plan).layers, plan.units, plan.outputs
        layout[ends] = (units - made) * TILE, made, units * TILE
    flat, owners = network.flat.numpy(), np.array(network.owners[own])
    mean, scale = (x.numpy()[own, :, 0] for x in (policy.normaliser.mean, policy.normaliser.scale))
    facts = [
        design.identities,
        policy.last_action.stop,
        flat.shape[1] - outputs * design.stochastic,
    ]
    return (flat, owners, layers, layout, mean, scale), facts


def graph_calls(policy: Policy | None, network: tuple, values: np.ndarray) -> np.ndarray:
    """For each agent, a call of `nodes.forward` on a tile. ReLU layers alone need none."""
    (weights, owners, *_), calls = network, []
    if graph := policy.network.graph if policy else None:
        for owner in owners:
            arguments = (0, weights[owner], graph.graph.table, values)
            calls.append(bound(address(nodes.forward, arguments), arguments))
    return np.array(calls, np.int64).reshape(-1, CALL_WORDS)
