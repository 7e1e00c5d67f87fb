"""The equilibrium of a zero-sum table."""

import numpy as np
import scipy

NEGLIGIBLE = 1e-6


def nash_mixture(payoffs: np.ndarray) -> np.ndarray:
    """The mixture of rows whose worst column is best.

    Maximises v subject to x @ payoffs >= v, with x a distribution.
    """
    rows, columns = payoffs.shape
    solution = scipy.optimize.linprog(
        c=np.r_[np.zeros(rows), -1.0],
        A_ub=np.c_[-payoffs.T, np.ones(columns)],
        b_ub=np.zeros(columns),
        A_eq=np.r_[np.ones(rows), 0.0][None],
        b_eq=[1.0],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    weights = np.where(solution.x[:rows] > NEGLIGIBLE, solution.x[:rows], 0.0)
    return weights / weights.sum()


def margin(payoffs: np.ndarray) -> float:
    """Half the first player's lead in [game, player] payoffs: its own payoff, if they sum to 0."""
    return float((payoffs[:, 0] - payoffs[:, 1]).mean() / 2)
