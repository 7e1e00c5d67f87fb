"""AlphaZero's targets and loss, as pure functions."""

import numpy as np
import torch
from torch import Tensor


def lambda_returns(
    reward: np.ndarray,
    value: np.ndarray,
    over: np.ndarray,
    was_searched: np.ndarray,
    was_followed: np.ndarray,
    gamma: float,
    td_lambda: float,
) -> np.ndarray:
    """G_t = (1 - l) v_t + l (r_t + gamma G_{t+1}), as [step, world, side].

    v_t is the search's value. The flags are [step, world]. Where the move was a random one, or
    nothing later is known, G_t is v_t. Where no search was made, l is 1.
    """
    returns, later, is_known = np.empty_like(value), np.zeros_like(value[0]), over[-1]
    for t in reversed(range(len(value))):
        goes_on = (is_known | over[t]) & was_followed[t]
        share = np.where(was_searched[t], td_lambda * goes_on, 1.0)[:, None]
        played = reward[t] + gamma * later * ~over[t, :, None]
        returns[t] = later = (1 - share) * value[t] + share * played
        is_known = was_searched[t] | goes_on
    return returns


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """-sum_a target(a) log softmax(logits)(a), over the second axis."""
    return -(target * torch.log_softmax(logits, dim=1)).sum(1)
