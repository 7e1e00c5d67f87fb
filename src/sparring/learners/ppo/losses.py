"""PPO's equations, as pure functions."""

import numba
import numpy as np
import torch
from torch import Tensor


def clipped_objective(ratio: Tensor, advantage: Tensor, clip: float, dual_clip: float) -> Tensor:
    """min(clamp(ratio, 0, c) * A, clamp(ratio, 1 - eps, 1 + eps) * A), from Ye et al. (2020).

    Without the first clamp, a bad action whose ratio has grown large gives an unbounded gradient.
    """
    bounded = ratio.clamp(max=max(dual_clip, 1 + clip)) if dual_clip else ratio
    return torch.minimum(bounded * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


def straying(log_prob: Tensor, free_log_prob: Tensor) -> Tensor:
    """-log P(the mask rules allow the policy's choice), from any allowed action's two chances.

    Under the rules p(a) = p_free(a) / P(allowed). Where they leave one choice, the clipped
    objective has no gradient, so only this term teaches the policy what they made it do.
    """
    return log_prob - free_log_prob


def advantages(
    reward: np.ndarray,
    value: np.ndarray,
    known: np.ndarray,
    discount: np.ndarray,
    ends: np.ndarray,
    end_value: np.ndarray,
    gae_lambda: float,
) -> np.ndarray:
    """Generalised advantage estimates (Schulman et al. 2016). Arrays are [step, trajectory].

    A_t = r_t + discount_t * G_{t+1} - V_t. Where V is `known`, G is V + lambda * A. Elsewhere, as
    while an agent waits for its turn, G is the real r + discount * G. After a step that `ends` a
    trajectory, G is `end_value`: 0 if the game finished, and the value of the last real moment at a
    time limit or at the end of the batch. The last step must end every trajectory.
    """
    result = np.empty_like(value)
    later = np.zeros(value.shape[1], value.dtype)  # The return from the next step on.
    _estimate((reward, value, known, discount, ends, end_value), gae_lambda, later, result)
    return result


@numba.njit(cache=True, _nrt=False)  # With nothing to allocate, it compiles in half the time.
def _estimate(arrays: tuple, gae_lambda: float, later: np.ndarray, result: np.ndarray) -> None:
    reward, value, known, discount, ends, end_value = arrays
    for t in range(len(value) - 1, -1, -1):
        for i in range(value.shape[1]):
            future = discount[t, i] * (end_value[t, i] if ends[t, i] else later[i])
            result[t, i] = reward[t, i] + future - value[t, i]
            if known[t, i]:
                later[i] = value[t, i] + gae_lambda * result[t, i]
            else:
                later[i] = reward[t, i] + future
