import importlib.util
from pathlib import Path

import numpy as np
import pytest
import torch
import toys
from helpers import make_trainer, train

import sparring
from sparring.games import load_game
from sparring.spec.schedule import Progress


@pytest.fixture(scope="module")
def plain():
    path = Path(__file__).parents[2] / "examples" / "plain_maddpg.py"
    spec = importlib.util.spec_from_file_location("plain_maddpg", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def parameters(network, agent, columns):
    """One agent's part of a stack, without the columns of the first layer that read padding."""
    weights = [weight[agent].squeeze(1) for weight in network.weights().values()]
    return [weights[0][:, columns], *weights[1:]]


def test_updates_of_the_plain_file_equal_those_of_the_fast_learner(plain):
    settings = plain.Settings(hidden=32)
    shared = ("learning_rate", "gamma", "tau", "max_gradient_norm", "logit_penalty")
    trainer = make_trainer(
        load_game("simple_tag", continuous_actions=True),
        "maddpg",
        worlds=8,
        batch_size=8 * 30,
        warmup_steps=10**9,
        normalise_observations=False,
        normalise_rewards=False,
        **{name: getattr(settings, name) for name in shared},
    )
    fast = train(trainer, 8 * 30).learners[0]
    rows = np.arange(len(fast.replay))
    fast.sampler.draw = lambda *_: (rows, np.ones(len(rows), np.float32))

    sizes, kept = [16, 16, 16, 14], fast.replay.gather(rows)
    joint = [*range(62), *range(64, 84)]
    agents = [plain.Agent(size, 5, len(joint), settings) for size in sizes]
    pairs = [
        (theirs, stack, i, columns)
        for i, agent in enumerate(agents)
        for theirs, stack, columns in (
            (agent.actor, fast.policy.network, slice(sizes[i])),
            (agent.target_actor, fast.target_policy.network, slice(sizes[i])),
            (agent.critic, fast.critics[0].network, joint),
            (agent.target_critic, fast.target_critics[0], joint),
        )
    ]
    for theirs, *ours in pairs:
        for parameter, value in zip(theirs.parameters(), parameters(*ours), strict=True):
            parameter.data.copy_(value)

    weights = torch.tensor([term.weight for term in trainer.game.terms])
    batch = plain.Batch(
        observations=[kept["observations"][i, :size].T for i, size in enumerate(sizes)],
        actions=[2 * own.T - 1 for own in kept["actions"]],
        rewards=[weights @ own for own in kept["terms"]],
        next_observations=[kept["next_observations"][i, :size].T for i, size in enumerate(sizes)],
        terminated=list(kept["terminated"]),
    )
    start = fast.policy.network.flat.clone()
    for _ in range(3):  # Adam's first step is only the gradient's sign. Later ones show its size.
        plain.update(agents, batch, settings)
        fast.update(Progress())
        for theirs, *ours in pairs:
            for parameter, value in zip(theirs.parameters(), parameters(*ours), strict=True):
                torch.testing.assert_close(parameter.data, value, atol=5e-5, rtol=0)
    assert (fast.policy.network.flat - start).abs().median() > 1e-3


def test_the_plain_file_learns(plain):
    torch.manual_seed(0)
    settings = plain.Settings(hidden=32, gamma=0.0, batch_size=64, update_every=4, noise=0.3)
    returns = plain.train(sparring.pettingzoo_env(toys.follow()), 150, settings)
    # Halved by the rival's zeros: the noise costs 0.36, and not moving 0.85 more.
    assert np.mean(returns[:8]) < -0.9 and np.mean(returns[-20:]) > -0.5
