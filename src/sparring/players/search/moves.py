"""An agent's whole actions as one list, however many heads they have."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from sparring.engine.contract import Game
from sparring.spec.errors import UserError
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

MOST_MOVES = 65_536


class Moves(NamedTuple):
    """Each is [move, head], in the order of the first head. A head that does not count has -1."""

    choices: np.ndarray
    in_mask: np.ndarray
    in_outputs: np.ndarray
    next_first: np.ndarray
    """[move]: the next move whose first head differs."""


def obstacle_to_search(game: Game) -> str | None:
    slots = layout_of(game.spec).slots
    if game.obstacle:
        return "it is an outside environment, whose state cannot be copied."
    if not game.perfect_information:
        return (
            "a search reads the whole world, so it would see what the rules hide. "
            "If they hide nothing, say so with Game(..., perfect_information=True)."
        )
    for slot in slots:
        if not slot.discrete:
            return f"a search tries each action, and the head {slot.name} is continuous."
    if (count := math.prod(slot.size for slot in slots)) > MOST_MOVES:
        return f"its heads make {count:,} actions, and a search takes at most {MOST_MOVES:,}."
    return None


def require_searchable(game: Game) -> None:
    if reason := obstacle_to_search(game):
        raise UserError(f"{game.label} cannot be searched: {reason}")


def moves_of(spec: GameSpec) -> Moves:
    slots, rows = layout_of(spec).slots, list[tuple[int, ...]]()
    for first in range(slots[0].size):
        rest = (
            range(slot.size) if slot.counts_for is None or first in slot.counts_for else [-1]
            for slot in slots[1:]
        )
        rows += product([first], *rest)
    choices = np.array(rows, np.int64)
    row_starts = choices[:, :1] * [slot.size * (slot.mask_rows > 1) for slot in slots]
    in_mask = choices + row_starts + [slot.mask.start for slot in slots]
    in_outputs = choices + [slot.output.start for slot in slots]
    in_mask, in_outputs = (np.where(choices < 0, -1, places) for places in (in_mask, in_outputs))
    return Moves(choices, in_mask, in_outputs, choices[:, 0].searchsorted(choices[:, 0], "right"))
