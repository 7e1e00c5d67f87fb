"""Reads the whole tree of a small game off its own rules, in sequence form.

A sequence is a side's last choice: a decision point and an action there. Sequence 0 is the empty
one, before any choice, and the others are numbered 1 + decision * actions + action.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import scipy

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.contract import Game

SIDES = (0, 1)
SEEDS_TO_SEE_EVERY_DEAL = 4096

Deal = tuple[int, ...]
History = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Decisions:
    """One side's distinct decision points, parents before children."""

    observations: np.ndarray
    """[decision, observation_width], as a batch shows them."""
    masks: np.ndarray
    """[decision, mask_width], as a batch shows them."""
    entry: np.ndarray
    """[decision]: the sequence that leads to each."""

    def __len__(self) -> int:
        return len(self.entry)

    @property
    def sequences(self) -> int:
        return 1 + self.masks.size

    @cached_property
    def parent(self) -> np.ndarray:
        """[decision]: the side's previous decision, or -1."""
        return (self.entry - 1) // self.masks.shape[1]

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The indices of the side's first decisions, of its second ones, and so on."""
        levels = [np.flatnonzero(self.parent == -1)]
        while (children := np.flatnonzero(np.isin(self.parent, levels[-1]))).size:
            levels.append(children)
        return levels

    def by_decision(self, per_sequence: np.ndarray) -> np.ndarray:
        """A [decision, action] view of a vector over sequences."""
        return per_sequence[1:].reshape(self.masks.shape)

    def plan(self, table: np.ndarray) -> np.ndarray:
        """The realisation plan: for each sequence, the product of the side's own probabilities."""
        plan = np.ones(self.sequences)
        for level in self.levels:
            self.by_decision(plan)[level] = plan[self.entry[level], None] * table[level]
        return plan

    def table(self, plan: np.ndarray) -> np.ndarray:
        """The behaviour that realises `plan`. It is uniform where the plan never leads."""
        shares = self.by_decision(plan)
        shares = np.where(shares.any(1, keepdims=True), shares, self.masks)
        return shares / shares.sum(1, keepdims=True)

    def best_total(self, gains: np.ndarray) -> float:
        """The largest `plan @ gains` over all plans, by backward induction."""
        totals = gains.copy()
        for level in reversed(self.levels):
            options = np.where(self.masks[level], self.by_decision(totals)[level], -np.inf)
            np.add.at(totals, self.entry[level], options.max(1))
        return float(totals[0])

    def flow(self) -> "scipy.sparse.csr_array":
        """The matrix F for which plans are exactly the x >= 0 with F x = (1, 0, ..., 0).

        The empty sequence has weight 1, and the legal actions at a decision share its entry's.
        """
        flow = scipy.sparse.lil_array((1 + len(self), self.sequences))
        decision, action = np.nonzero(self.masks)
        flow[0, 0] = 1.0
        flow[1 + decision, 1 + decision * self.masks.shape[1] + action] = 1.0
        flow[1 + np.arange(len(self)), self.entry] = -1.0
        return flow.tocsr()

    def legal_sequences(self) -> np.ndarray:
        return np.flatnonzero(np.append(True, self.masks))


@dataclass(frozen=True, eq=False)
class Tree:
    decisions: tuple[Decisions, ...]
    payoffs: "scipy.sparse.csr_array"
    """[first's sequence, second's]: the first side's payoff, weighted by the chance of the deal."""
    deals: list[Deal]
    decision_at: dict[tuple[int, History], np.ndarray]
    """For a side and the moves so far, that side's decision under each deal."""


def read_tree(game: Game) -> Tree:
    """Plays every line of a game under every deal.

    The game has one agent a side and one discrete head. Its only chance is `world.cards`, dealt
    at reset with all deals equally likely, and the cards do not change which moves are legal.
    """
    deals, seeds = _deals(game)
    # A matrix game is read in less time than it takes to compile.
    batch = Batch(game, seeds, interpreted=len(deals) == 1)
    actions = batch.layout.mask_width
    known: list[dict[bytes, int]] = [{} for _ in SIDES]
    points: list[list[tuple[np.ndarray, np.ndarray, int]]] = [[] for _ in SIDES]
    decision_at: dict[tuple[int, History], np.ndarray] = {}
    endings: list[tuple[np.ndarray, ...]] = []

    def identify(side: int, world: int, entry: int) -> int:
        seen = batch.observations[world, side]
        index = known[side].setdefault(seen.tobytes(), len(points[side]))
        if index == len(points[side]):
            points[side].append((seen.copy(), batch.masks[world, side].copy(), entry))
        assert points[side][index][2] == entry, "The observation forgets an earlier decision."
        return index

    def explore(history: History, sequences: np.ndarray) -> None:
        if batch.over.all():
            endings.append((batch.payoffs[:, 0] / len(deals), *sequences))
            return
        acting = [side for side in SIDES if batch.acts[0, side]]
        for side in acting:
            found = [identify(side, world, entry) for world, entry in enumerate(sequences[side])]
            decision_at[side, history] = np.array(found)
        here = {name: array.copy() for name, array in batch.state_dict().items()}
        for moves in product(*(np.flatnonzero(batch.masks[0, side]).tolist() for side in acting)):
            batch.load_state_dict(here)
            extended = sequences.copy()
            for side, move in zip(acting, moves, strict=True):
                batch.actions[:, side] = move
                extended[side] = 1 + decision_at[side, history] * actions + move
            batch.step()
            explore(history + moves, extended)

    explore((), np.zeros((len(SIDES), len(deals)), int))
    decisions = tuple(Decisions(*map(np.array, zip(*rows, strict=True))) for rows in points)
    payoff, first, second = map(np.concatenate, zip(*endings, strict=True))
    payoffs = scipy.sparse.csr_array((payoff, (first, second)), [d.sequences for d in decisions])
    return Tree(decisions, payoffs, deals, decision_at)


def _deals(game: Game) -> tuple[list[Deal], np.ndarray]:
    """Every deal, and for each a seed under which the game's own `reset` deals it."""
    if "cards" not in game.world:
        return [()], world_seeds(1, 0)
    seeds = world_seeds(SEEDS_TO_SEE_EVERY_DEAL, 0)
    cards = Batch(game, seeds).worlds["cards"]
    deals, first_seen = np.unique(cards, axis=0, return_index=True)
    return [tuple(deal) for deal in deals.tolist()], seeds[first_seen]
