"""Works out, once per game, the tables that the compiled loops look things up in."""

from typing import Any

import numpy as np

from sparring.engine.contract import Game
from sparring.engine.faults import own_code
from sparring.engine.records import DRAW, blank, offset, view_type
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

WORD = 8


def tables_of(game: Game) -> dict[str, Any]:
    """A value for each table that `kernels` declares."""
    spec, layout = game.spec, layout_of(game.spec)

    def word(array: str, index: int, name: str) -> int:
        item = game.world_type[array].base
        return (offset(game.world_type, array) + index * item.itemsize + offset(item, name)) // WORD

    columns = [(s, i) for s in layout.slots for i in range(s.action.stop - s.action.start)]
    action_at = [
        [word("action", agent, slot.name) + i for slot, i in columns]
        for agent in range(len(spec.agents))
    ]
    term_at = [
        [
            word("shared", side, term.name) if term.shared else word("reward", agent, term.name)
            for term in spec.terms
        ]
        for agent, side in enumerate(spec.side_of)
    ]
    view, observation_at = view_type([agent.observation for agent in spec.agents])
    state_at = view_type(spec.states)[1]
    return {
        "ACTION_AT": np.array(action_at, np.uint32),
        "IS_CHOICE": np.array([slot.discrete for slot, _ in columns]),
        "LOW": layout.low,
        "HIGH": layout.high,
        "TERM_AT": np.array(term_at, np.uint32),
        "SIDE_OF": np.array(spec.side_of, np.uint32),
        "OBSERVATION_AT": observation_at,
        "STATE_AT": state_at,
        "OBSERVATION_IN_ORDER": bool((observation_at == range(observation_at.shape[1])).all()),
        "STATE_IN_ORDER": bool((state_at == range(state_at.shape[1])).all()),
        "FULL_MASK": layout.full_mask,
        "HEADS": np.array(
            [(s.mask.start, s.size, s.size * (s.mask_rows > 1)) for s in layout.slots if s.discrete]
        ),
        "VIEW_SIZE": view.itemsize // 4,
    }


def payoff_weights(spec: GameSpec) -> np.ndarray:
    """[agent, term]: what a unit of each term adds to the payoff of the agent's side."""
    weights = np.array([0.0 if term.shaping else term.weight for term in spec.terms], np.float64)
    return np.stack([weights / len(spec.sides[side].agents) for side in spec.side_of])


def starting_world(game: Game) -> np.ndarray:
    """The words of the world that `reset` receives."""
    start = blank(game.world_type, 1)
    world = start[0]
    world.winner = DRAW
    world.alive[:] = world.acts[:] = True
    if game.setup is not None:
        with own_code("in setup"):
            game.setup(world)
    return start.view(np.int64)
