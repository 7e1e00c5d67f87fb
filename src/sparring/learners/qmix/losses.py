"""The targets and the loss. Samples are the steps of whole episodes that lie end to end."""

import numba
import numpy as np
from torch import Tensor


@numba.njit(cache=True)
def lambda_returns(
    reward: np.ndarray,
    value: np.ndarray,
    known: np.ndarray,
    last: np.ndarray,
    discount: np.ndarray,
    td_lambda: float,
) -> np.ndarray:
    """G_t = r_t + discount_t * ((1 - lambda) * V_{t+1} + lambda * G_{t+1}), for each row of values.

    `last` marks the moment after an episode's last step, where G is V. Where a value is not
    `known`, because the game has ended or the agent is absent, only real rewards count.
    """
    returns = np.zeros_like(value)
    for row in range(len(value)):
        following = 0.0
        for t in range(len(reward) - 1, -1, -1):
            if last[t]:
                following = value[row, t] if known[row, t] else 0.0
                continue
            returns[row, t] = following = reward[t] + discount[t] * following
            if known[row, t]:
                following = (1 - td_lambda) * value[row, t] + td_lambda * following
    return returns


def with_stand_ins(
    reward: np.ndarray, value: np.ndarray, known: np.ndarray, last: np.ndarray, discount: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`value` and `known`, with values for the absent who are still paid.

    At a time limit they take the mean of those present. Before it they take their real return, plus
    the mean amount by which the present's values exceed theirs at that step of an episode. Real
    returns alone would make death look better than life for as long as the values are too low.
    """
    count = known.sum(0, value.dtype)
    borrows = last & ~known & (count > 0)
    value, known = np.where(borrows, (value * known).sum(0) / count.clip(1), value), known | borrows
    if (known | last).all():
        return value, known
    real, places = lambda_returns(reward, value, known, last, discount, 1.0), np.arange(len(last))
    steps = places - np.maximum.accumulate(places * np.roll(last, 1))
    present = known & ~last
    count, excess = (np.bincount(steps, x.sum(0)) for x in (present, (value - real) * present))
    borrows = ~known & (real != 0) & (count > 0)[steps]
    stand_in = real + (excess / count.clip(1)).astype(value.dtype)[steps]
    return np.where(borrows, stand_in, value), known | borrows


def possible(value: np.ndarray, extremes: np.ndarray, gamma: float) -> np.ndarray:
    """Values cut off at what the least and the greatest reward add up to, if paid for ever."""
    return value.clip(*(extremes / (1 - gamma)).astype(value.dtype)) if gamma < 1 else value


def td_loss(value: Tensor, target: Tensor, decided: Tensor) -> Tensor:
    """The mean of (Q - G)^2 over the decisions that were made."""
    return (value - target).where(decided, 0.0).square().sum() / decided.sum().clamp(min=1)
