"""Runs whose snapshots are set by hand, so that the right verdict is known."""

import numpy as np
import torch

from sparring.configuration.sources import open_setup
from sparring.nn.policy_spec import Architecture, PolicySpec
from sparring.players.policy import Policy
from sparring.players.snapshot import save_snapshot
from sparring.store.metrics import MetricsLog
from sparring.training.folders import create_run


def run_of(path, game, *snapshots, settings=None, length=None):
    """Each snapshot is a strategy, or a tuple of one for each side. Its step is its place.

    A strategy has the chance of each action, or a row of those for each one-hot observation.
    `length` is how many steps a game took in training.
    """
    setup = open_setup(game, {"league.name": "latest", **(settings or {})})
    folder, spec = create_run(path, setup), setup.game.spec
    for step, strategies in enumerate(snapshots):
        by_side = enumerate(strategies if isinstance(strategies, tuple) else [strategies])
        save_snapshot(folder.snapshot(step), [_policy(spec, *own) for own in by_side])
    if length:
        log = MetricsLog(folder, 0, 0)
        lengths = dict.fromkeys(["episode_steps", "weighted_episode_steps"], length)
        log.write({"step": 0, "sides": {spec.side_names[0]: lengths}})
        log.close()
    return path


def _policy(spec, side, strategy):
    logits = torch.tensor(np.array(strategy)).clamp(min=1e-30).log()
    width = len(logits) if logits.ndim == 2 else 1
    policy_spec = PolicySpec(architecture=Architecture(hidden=[width]), stochastic=True)
    policy = Policy(spec, spec.members(side), policy_spec)
    weights = policy.network.weights()
    if logits.ndim == 1:
        weights["output.bias"][0, :, 0] = logits
    else:
        weights["layer0.weight"][0], weights["output.weight"][0] = torch.eye(width), logits.T
    return policy
