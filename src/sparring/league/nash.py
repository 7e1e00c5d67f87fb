"""The equilibrium of a table of payoffs."""

import numpy as np
import scipy

NEGLIGIBLE = 1e-6
ROUNDS = 1000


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


def fictitious_play(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """Mixtures of rows and of columns, where the players' [row, column] payoffs need not cancel.

    Each side answers the other's play so far, starting from its last strategy (Brown, 1951).
    That approaches an equilibrium in many games, but not in all.
    """
    tables = first[::-1, ::-1], second.T[::-1, ::-1]  # So that a tie goes to the last.
    counts = [np.zeros(len(table)) for table in tables]
    earned = [table[:, 0].copy() for table in tables]
    for _ in range(ROUNDS):
        for side, answer in enumerate([own.argmax() for own in earned]):
            counts[side][answer] += 1
            earned[1 - side] += tables[1 - side][:, answer]
    return [own[::-1] / ROUNDS for own in counts]


def margin(payoffs: np.ndarray) -> float:
    """Half the first player's lead in [game, player] payoffs: its own payoff, if they sum to 0."""
    return float((payoffs[:, 0] - payoffs[:, 1]).mean() / 2)
