"""Hands tables to OpenSpiel, whose best response shares no code with our rules."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from sparring.judging.exact_tree import Deal, History, Tree
from sparring.spec.errors import UserError

OPENSPIEL_NAMES = {"kuhn": "kuhn_poker", "leduc": "leduc_poker"}


def is_installed() -> bool:
    return find_spec("pyspiel") is not None


class Counterpart:
    """OpenSpiel's version of a game, with our decision for each of its information states."""

    def __init__(self, name: str, tree: Tree) -> None:
        if not is_installed():
            raise UserError(
                f"The exact exploitability of {name} needs OpenSpiel. "
                "Install the extra `exact`, or run: pip install open_spiel"
            )
        import pyspiel

        self._exploitability = pyspiel.exploitability
        self._game = pyspiel.load_game(OPENSPIEL_NAMES[name])
        self._tree = tree
        self._states: dict[str, tuple[int, int, list[int]]] = {}
        for index, deal in enumerate(tree.deals):
            self._visit(self._game.new_initial_state(), index, deal, ())

    def exploitability(self, tables: Sequence[np.ndarray]) -> float:
        rows = [table.tolist() for table in tables]
        policy = {
            state: [(action, rows[side][decision][action]) for action in legal]
            for state, (side, decision, legal) in self._states.items()
        }
        return self._exploitability(self._game, policy)

    def _visit(self, state: Any, deal: int, undealt: Deal, history: History) -> None:
        if state.is_chance_node():
            self._visit(state.child(undealt[0]), deal, undealt[1:], history)
        elif not state.is_terminal():
            side, legal = state.current_player(), state.legal_actions()
            decision = int(self._tree.decision_at[side, history][deal])
            self._states[state.information_state_string()] = side, decision, legal
            for action in legal:
                self._visit(state.child(action), deal, undealt, (*history, action))
