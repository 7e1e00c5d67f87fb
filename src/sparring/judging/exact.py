"""Exact answers for the small games: values, best responses and safest mixtures.

A table is one side's behaviour: [decision, action] probabilities, with the rows in the order of
`ExactGame.decisions[side]`. Sides are indices. See docs/exact-games.md.
"""

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import scipy

from sparring.engine.contract import Game
from sparring.games.adapters.openspiel import OpenSpielGame
from sparring.games.registry import has_own_code, load_game
from sparring.judging.exact_openspiel import OPENSPIEL_NAMES, Counterpart
from sparring.judging.exact_tree import SIDES, Tree, read_tree
from sparring.judging.openspiel_tree import read_openspiel_tree
from sparring.spec.errors import SparringError, UserError

EXACT_GAMES = ("rps", *OPENSPIEL_NAMES)
SUM_TOLERANCE = 1e-3
"""Rows that a network computed in low precision are normalised again. Worse ones are refused."""


class ExactGame:
    """A zero-sum game of two players, with its whole tree in memory."""

    def __init__(self, name: str, tree: Tree) -> None:
        self._name, self._tree = name, tree
        self.decisions = tree.decisions
        # Per side, [the other's sequence, its own sequence]: what that side wins.
        self._gains = (tree.payoffs.T.tocsr(), -tree.payoffs)

    @cached_property
    def value(self) -> float:
        """What the first side wins on average when both play perfectly."""
        return self._guaranteed(0, self.equilibrium(0))

    def equilibrium(self, side: int) -> np.ndarray:
        """A table that no opponent can hold below the game's value."""
        own = self.decisions[side]
        legal, plan = own.legal_sequences(), np.zeros(own.sequences)
        plan[legal] = self._maximin(side, self._gains[side][:, legal], own.flow()[:, legal])
        return own.table(plan)

    def payoff(self, tables: Sequence[np.ndarray]) -> float:
        """The first side's expected payoff, given a table for each side."""
        first, second = (self._plan(side, tables[side]) for side in SIDES)
        return float(first @ (self._tree.payoffs @ second))

    def exploitability(self, tables: Sequence[np.ndarray]) -> float:
        """NashConv / 2: what a best response wins, on average over the two seats."""
        if self._name not in OPENSPIEL_NAMES:
            return sum(self.weakness(side, tables[side]) for side in SIDES) / 2
        checked = [self._checked(side, tables[side]) for side in SIDES]
        return max(0.0, self._openspiel.exploitability(checked))

    def weakness(self, side: int, table: np.ndarray) -> float:
        """How much less than the game's value a side gets against a best response."""
        due = self.value if side == 0 else -self.value
        return max(0.0, due - self._guaranteed(side, table))

    def blend(
        self, side: int, tables: Sequence[np.ndarray], weights: Sequence[float] | np.ndarray
    ) -> np.ndarray:
        """The behaviour of a player who draws one of `tables` for each episode.

        At each decision a table counts by its weight times its own probability of getting there.
        """
        shares = np.asarray(weights, np.float64)
        if shares.shape != (len(tables),) or (shares < 0).any() or not 0 < shares.sum() < np.inf:
            raise UserError(
                f"A blend of {len(tables)} tables needs as many finite weights, "
                "none negative and not all zero."
            )
        return self.decisions[side].table(self._plans(side, tables) @ shares)

    def safest_mixture(self, side: int, tables: Sequence[np.ndarray]) -> np.ndarray:
        """The weights, summing to 1, under which the blend of `tables` is least weak."""
        gains = scipy.sparse.csr_array(self._gains[side] @ self._plans(side, tables))
        weights = self._maximin(side, gains, scipy.sparse.csr_array(np.ones((1, len(tables)))))
        return weights / weights.sum()

    @cached_property
    def _openspiel(self) -> Counterpart:
        return Counterpart(self._name, self._tree)

    def _checked(self, side: int, table: np.ndarray) -> np.ndarray:
        masks, table = self.decisions[side].masks, np.asarray(table, np.float64)
        if table.shape != masks.shape:
            raise UserError(
                f"A table for side {side} of {self._name} has the shape {masks.shape}, "
                f"not {table.shape}."
            )
        legal = np.where(masks, table, 0.0)
        sums = legal.sum(1, keepdims=True)
        if not ((legal >= 0).all() and (abs(sums - 1) <= SUM_TOLERANCE).all()):
            raise UserError("Each row of a table must be probabilities over the legal actions.")
        return legal / sums

    def _plan(self, side: int, table: np.ndarray) -> np.ndarray:
        return self.decisions[side].plan(self._checked(side, table))

    def _plans(self, side: int, tables: Sequence[np.ndarray]) -> np.ndarray:
        if not len(tables):
            raise UserError("A mixture needs at least one table.")
        return np.column_stack([self._plan(side, table) for table in tables])

    def _guaranteed(self, side: int, table: np.ndarray) -> float:
        """What a side wins against a best response."""
        losses = -(self._gains[side] @ self._plan(side, table))
        return 0.0 - self.decisions[1 - side].best_total(losses)

    def _maximin(
        self, side: int, gains: "scipy.sparse.csr_array", flow: "scipy.sparse.csr_array"
    ) -> np.ndarray:
        """The x >= 0 with `flow` x = (1, 0, ..., 0) that maximises min_y y' `gains` x.

        y ranges over the other side's plans, F y = (1, 0, ..., 0). By duality the inner minimum
        is the largest v[0] with F' v <= `gains` x, which leaves one linear program in x and v.
        """
        other = self.decisions[1 - side]
        legal = other.legal_sequences()
        dual = other.flow()[:, legal].T
        choices, values = flow.shape[1], dual.shape[1]
        scale = abs(gains).max() or 1.0  # The solver's tolerances are absolute.
        result = scipy.optimize.linprog(
            -_unit(choices + values, choices),
            A_ub=scipy.sparse.hstack([-gains[legal] / scale, dual]),
            b_ub=np.zeros(len(legal)),
            A_eq=scipy.sparse.hstack([flow, scipy.sparse.csr_array((flow.shape[0], values))]),
            b_eq=_unit(flow.shape[0], 0),
            bounds=[(0, None)] * choices + [(None, None)] * values,
            method="highs",
        )
        if not result.success:
            raise SparringError(f"The linear program for {self._name} failed: {result.message}")
        return np.maximum(result.x[:choices], 0.0)


def has_exact_answer(game: Game) -> bool:
    """Whether this is one of the small built-in games, with its rules unchanged."""
    if game.name not in EXACT_GAMES or has_own_code(game):
        return False
    # A game that was changed in Python, by `with_rule` and the like, keeps its name and options.
    stock = load_game(game.name, **game.options)
    parts = ("spec", "replaced", "reset", "step", "observe", "legal")
    return all(getattr(game, part) == getattr(stock, part) for part in parts)


def exact_game(game: Game) -> ExactGame | None:
    """The game's exact form, if it has one. It is shared, so do not change its arrays."""
    may_have_one = isinstance(game, OpenSpielGame) or has_exact_answer(game)
    return _exact_game(game.name, json.dumps(game.options)) if may_have_one else None


@lru_cache(maxsize=16)
def _exact_game(name: str, options: str) -> ExactGame | None:
    game = load_game(name, **json.loads(options))
    tree = (
        read_openspiel_tree(game.original) if isinstance(game, OpenSpielGame) else read_tree(game)
    )
    return ExactGame(name, tree) if tree else None


def _unit(length: int, index: int) -> np.ndarray:
    return np.eye(1, length, index)[0]
