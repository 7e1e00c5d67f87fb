"""MADDPG's equations, as pure functions. Tensors are [agent, ..., sample].

Each loss has one value per agent. `weight` is 0 for the samples that an agent does not learn from.
"""

import torch
from torch import Tensor

from sparring.learners.base import masked_mean


def td_target(reward_t: Tensor, discount_t: Tensor, value_next: Tensor) -> Tensor:
    """y_t = r_t + discount_t * Q'(o_{t+1}, a'_{t+1}). The discount is 0 where the game ended.

    A time limit is not an ending: the caller passes the value of the last real observation.
    """
    return reward_t + discount_t * value_next


def critic_loss(value_t: Tensor, target_t: Tensor, weight: Tensor, importance: Tensor) -> Tensor:
    """The mean of w * (Q(o_t, a_t) - y_t)^2, where w is 1 unless replay is prioritised."""
    return masked_mean(importance * (value_t - target_t).square(), weight)


def with_own_action(joint: Tensor, own: Tensor, is_own: Tensor) -> Tensor:
    """For each learning agent, everyone's actions with its own replaced: [learner, agent, ...].

    `is_own` is [learner, agent].
    """
    return torch.where(is_own[:, :, None, None], own[:, None], joint)


def actor_loss(value_t: Tensor, outputs_t: Tensor, weight: Tensor, logit_penalty: float) -> Tensor:
    """The mean of -Q(o_t, a_t with the agent's own action replaced) + penalty * outputs^2."""
    return masked_mean(logit_penalty * outputs_t.square().mean(1) - value_t, weight)


def action_change(action_t: Tensor, action_next: Tensor, weight: Tensor) -> Tensor:
    """The mean of |mu(o_{t+1}) - mu(o_t)|^2."""
    return masked_mean((action_next - action_t).square().sum(1), weight)


def model_loss(log_prob: Tensor, entropy: Tensor, weight: Tensor) -> Tensor:
    """Minus the mean of log p(a_j | o_j) + 0.001 * H, for a model of another agent."""
    return -masked_mean(log_prob + 1e-3 * entropy, weight)
