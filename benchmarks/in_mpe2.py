"""Plays in mpe2 itself. The two yardsticks are written again here, from its observations alone."""

import numpy as np
from common import FRESH_SEED
from mpe2 import simple_spread_v4, simple_tag_v4

HUNTERS, PREY = ("adversary_0", "adversary_1", "adversary_2"), "agent_0"
EPISODES = 1000


def _push(direction):
    x, y = direction / np.abs(direction).max()
    return np.maximum([0, -x, x, -y, y], 0).astype(np.float32)


def chase(observations):
    return {name: _push(seen[12:14]) for name, seen in observations.items()}


def flee(observations):
    position, offsets = observations[PREY][2:4], observations[PREY][8:14].reshape(3, 2)
    away = -(offsets / np.linalg.norm(offsets, axis=1, keepdims=True) ** 3).sum(0)
    return {PREY: _push(away / np.linalg.norm(away) + 5 * (position.clip(-0.7, 0.7) - position))}


def tag(hunters, prey):
    """Touches per episode, and the share of steps with the prey within 1.1 on both axes."""
    env, touches, inside = simple_tag_v4.parallel_env(continuous_actions=True), 0, []
    for episode in range(EPISODES):
        seen, _ = env.reset(seed=FRESH_SEED + episode)
        while env.agents:
            actions = hunters({name: seen[name] for name in HUNTERS}) | prey({PREY: seen[PREY]})
            seen, rewards, *_ = env.step(actions)
            touches += rewards[HUNTERS[0]] / 10
            inside.append(np.abs(seen[PREY][2:4]).max() <= 1.1)
    return touches / EPISODES, np.mean(inside)


def spread(act):
    """The mean return per agent."""
    env, total = simple_spread_v4.parallel_env(), 0
    for episode in range(EPISODES):
        seen, _ = env.reset(seed=FRESH_SEED + episode)
        while env.agents:
            seen, rewards, *_ = env.step(act(seen))
            total += np.mean(list(rewards.values()))
    return total / EPISODES
