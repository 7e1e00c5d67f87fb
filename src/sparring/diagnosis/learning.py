"""Failures that show inside the learner."""

import math
from collections.abc import Iterator

import numpy as np

from sparring.diagnosis.findings import Found
from sparring.diagnosis.history import FEWEST_LINES, History, known, mean, rounded
from sparring.learners.ppo.settings import PpoSettings

EXPLODED = 3.0
"""Times the largest value that the rewards allow."""
FEW_EPISODES, JUMPY = 8, 0.1
SWING = 0.3
"""Of the value's own size."""
PPO_REUSE, REPLAY_REUSE = 16, 128

_LOSSES = ("critic_loss", "td_loss", "value_loss")
_GRADIENTS = ("critic_gradient", "td_gradient", "policy_gradient")


def value_explosion(run: History) -> Found | None:
    values, bound = abs(known(run.series("learner", "value")[run.late])), _largest_value(run)
    if run.now.progress < 0.1 or not (len(values) and values.max() > EXPLODED * bound):
        return None
    loss, gradient = (
        known(np.concatenate([run.series("learner", key)[run.late] for key in keys])).max(initial=0)
        for keys in (_LOSSES, _GRADIENTS)
    )
    gamma, rate = run.setting("gamma"), run.setting("learning_rate")
    wanted = {
        "normalise_observations": True,
        "normalise_rewards": True,
        "normalise_values": True,
        "max_gradient_norm": run.setting("max_gradient_norm") or 0.5,
        "tau": min(run.setting("tau"), 0.02),
        "gamma": min(gamma, 0.99),
        "learning_rate": min(rate, 1e-3),
    }
    changed = {
        name: value
        for name, value in wanted.items()
        if value != (getattr(run.learner, name, None) if value is True else run.setting(name))
    }
    return Found(
        "Its values have exploded",
        f"The value estimate reached {values.max():,.0f} in size, and its rewards allow at most "
        f"{bound:,.0f}. The loss reached {loss:.2g}, and the gradient's norm {gradient:.2g}.",
        "The critic is fitted to its own estimates, and errors feed on themselves.",
        "Normalise, and slow the targets down. If rare rewards are huge, set learner.reward_bound.",
        run.for_learner(**changed) or run.for_learner(learning_rate=rounded(rate / 3)),
    )


def _largest_value(run: History) -> float:
    """max reward / (1 - gamma). A new network's values are near 1, whatever the rewards are."""
    rewards, gamma = known(run.series("largest_reward")), run.setting("gamma")
    horizon = 1 / (1 - gamma) if gamma < 1 else run.spec.max_steps
    return max(rewards.max() * horizon, 1.0) if len(rewards) else math.nan


def spikes(run: History) -> Found | None:
    length, worlds = run.lately("weighted_episode_steps"), run.config.run.worlds
    if isinstance(run.learner, PpoSettings):
        source, steps = "A batch", max(run.setting("batch_size"), worlds)
    else:
        source, steps = "The replay buffer", run.setting("replay_size")
    episodes = max(steps / length, worlds) if length > 0 else math.nan
    returns = known(run.series("return")[run.since(0.5)])
    if not episodes < FEW_EPISODES or len(returns) < 2 * FEWEST_LINES:
        return None
    jump, size = abs(np.diff(returns)).mean(), abs(returns).mean()
    if not jump > JUMPY * size:
        return None
    return Found(
        "A few episodes dominate its batches",
        f"{source} holds about {episodes:.0f} episodes. The return jumps by {jump:.3g} from one "
        f"report to the next, at a size of {size:.3g}.",
        "Long episodes in few worlds: each update fits the luck of a handful of games.",
        "Play more worlds at once, sample episodes evenly, and compare several seeds.",
        {"run.worlds": 64, **run.for_learner(stratify_episodes=True)},
    )


def oscillation(run: History) -> Found | None:
    """Only where there are target networks, and the values have not exploded."""
    tau, values = run.setting("tau"), known(run.series("learner", "value")[run.since(0.4)])
    if math.isnan(tau) or len(values) < 24 or run.now.progress < 0.5 or value_explosion(run):
        return None
    smooth = np.array([part.mean() for part in np.array_split(values, min(len(values) // 2, 30))])
    size = max(abs(smooth).mean(), 0.1 * _largest_value(run))
    turns = [f"{turn:.3g}" for turn in _turns(smooth, SWING * size)]
    if len(turns) < 4:
        return None
    return Found(
        "Its values swing to and fro",
        f"Late in training, the mean value went from {' to '.join(turns[-5:])}.",
        "The targets move as fast as the networks that chase them.",
        "Move the target networks more slowly, at a lower rate.",
        run.for_learner(
            tau=min(rounded(tau / 4), 0.02),
            learning_rate=run.rate_of_at_most(1e-3),
        ),
    )


def _turns(values: np.ndarray, least: float) -> Iterator[float]:
    """The highs and lows, in turn, between which a series moves by more than `least`."""
    low = high = values[0]
    rising: bool | None = None
    for value in values:
        low, high = min(low, value), max(high, value)
        if rising is not True and value - low > least:
            yield low
            rising, high = True, value
        elif rising is not False and high - value > least:
            yield high
            rising, low = False, value
    yield high if rising else low


def stale_samples(run: History) -> Found | None:
    reuse, clipped, lag = (
        mean(run.series("learner", key)[run.late], fewest=1)
        for key in ("sample_reuse", "clipped_share", "policy_lag")
    )
    is_ppo = isinstance(run.learner, PpoSettings)
    if not reuse > (PPO_REUSE if is_ppo else REPLAY_REUSE):
        return None
    return Found(
        "It overfits to old games",
        f"Each sample is used {reuse:.0f} times, on average {lag:,.0f} gradient steps after play."
        + (f" {clipped:.0%} of the ratios are clipped." if is_ppo else ""),
        "The policy has moved on from the one that played, and learns the noise of those games.",
        "Use each sample less, and play more games in the time saved.",
        run.for_learner(sample_reuse=2 if is_ppo else 8),
    )
