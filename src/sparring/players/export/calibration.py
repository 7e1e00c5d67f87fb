"""Rounds a ReLU network's weights so that its outputs, and not each weight, stay close.

This is GPTQ (Frantar et al., 2023). A layer is rounded column by column, and the columns that are
still free make up for each error, as far as the correlations of the layer's inputs allow.
"""

import numpy as np
import torch

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.players.export.quantising import matrices, scales_of, split
from sparring.players.policy import NetworkPlayer, Policy

WORLDS, STEPS, RANDOM_SHARE, DAMPING = 256, 64, 0.2, 0.01


def calibrated(game: Game, policy: Policy, bits: int) -> Policy:
    """A copy whose weights need no more rounding. Any other kind of network stays as it is."""
    own = policy.policy_spec
    is_plain = not (own.ensemble > 1 or own.last_action or own.observation_filter or own.features)
    if not (is_plain and policy.network.fused and game.cost.in_bulk):
        return policy
    copy = policy.frozen(side := policy.spec.side_of[policy.members.start])
    layers, rounded = 2 * (len(own.architecture.hidden) + 1), dict[bytes, np.ndarray]()
    inputs = _inputs(game, policy, side)
    for weights in copy.network.flat.numpy():
        if (key := weights.tobytes()) not in rounded:  # Agents that share a network still do.
            users = [row.tobytes() == key for row in policy.network.flat.numpy()]
            x = np.concatenate([rows for rows, uses in zip(inputs, users, strict=True) if uses])
            parts = [*split(weights, matrices(policy))][:layers]
            for matrix, bias in zip(parts[::2], parts[1::2], strict=True):
                matrix[...] = _compensated(matrix, x, bits)
                x = np.maximum(x @ matrix.T + bias.T, 0)
            rounded[key] = weights
        weights[...] = rounded[key]
    return copy


def _inputs(game: Game, policy: Policy, side: int) -> list[np.ndarray]:
    """For each agent, [decision, input]. Some moves are random, as an opponent's may seem."""
    batch, rng, spec = game.batch(world_seeds(WORLDS, 0)), np.random.default_rng(0), game.spec
    player, members, seen, acted = NetworkPlayer(policy), spec.members(side), [], []
    for _ in range(STEPS):
        batch.actions[:] = batch.layout.random_actions(slice(None), batch.masks, rng)
        for own in range(len(spec.sides)) if spec.symmetric else [side]:
            rows = np.flatnonzero(rng.random(WORLDS) > RANDOM_SHARE)
            player.act(batch, own, rows, np.zeros((WORLDS, policy.size, 0), np.float32), rng)
        seen.append(batch.observations[:, members].copy())
        acted.append(batch.acts[:, members].copy())
        batch.step()
        batch.restart()
    x = policy.normaliser(torch.from_numpy(np.concatenate(seen)).permute(1, 2, 0))
    x = torch.cat([x, *(one.expand(-1, -1, x.shape[2]) for one in policy.identity)], dim=1)
    return [rows.T[acts] for rows, acts in zip(x.numpy(), np.concatenate(acted).T, strict=True)]


def _compensated(matrix: np.ndarray, inputs: np.ndarray, bits: int) -> np.ndarray:
    """Each row's largest weight stays, so that `as_bits` finds the same scale."""
    if matrix.shape[1] == 1 or not inputs.any():
        return matrix
    moments = inputs.T.astype(float) @ inputs
    order = np.argsort(-moments.diagonal())
    damping = DAMPING * moments.diagonal().mean() * np.eye(len(order))
    moments = moments[np.ix_(order, order)] + damping
    spread = np.linalg.cholesky(np.linalg.inv(moments)).T
    scales, top, given = scales_of(matrix, bits)[:, 0], (1 << bits - 1) - 1, matrix[:, order]
    free, largest = given.astype(float), abs(given).argmax(1)
    for i in range(len(order)):
        levels = np.rint(np.where(largest == i, given[:, i], free[:, i]) / scales).clip(-top, top)
        free[:, i:] -= np.outer(free[:, i] - scales * levels, spread[i, i:] / spread[i, i])
    return free[:, np.argsort(order)]
