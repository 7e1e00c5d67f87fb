"""PPO's defaults for a compiled game that has no recipe. docs/defaults.md gives the reasons."""

import math
from collections.abc import Sequence

from sparring.configuration.tables import Table, merged
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

SHORT_GAME = 16
"""In a game of no more steps, as in one of turns, each decision weighs on the result."""
WIDE_VIEW = 48
"""An observation of more numbers gets wider layers."""
SMALL_TEAM = 4
"""Without an opponent, so few agents do better with a network each, which lets roles form."""
USUAL_ACTIONS = 8
"""The entropy's weights are for up to so many actions."""
FEWEST_BATCHES = 400
DECISIONS, FEWEST_STEPS, MOST_STEPS = 40e6, 4_000_000, 20_000_000
CHEAP_STEPS = 48_000_000
"""For a small game of two, whose steps are quick."""


def fitted(spec: GameSpec, self_play: bool) -> Table:
    acting = 1 if spec.turn_based else len(spec.agents)
    steps = min(max(int(round(DECISIONS / acting, -6)), FEWEST_STEPS), MOST_STEPS)
    learner = {
        "hidden": [128 if spec.observation_width > WIDE_VIEW else 64] * 3,
        "share_weights": _shares_weights(spec),
        "critic": "trunk",
        "optimiser": "soap",
        "gamma": _discount(spec),
        "gae_lambda": 0.8,
        "batch_size": 4096,
        "epochs": 2 if spec.mirrors else 1,
        "learning_rate": _through(8e-3, 3e-3, 1e-4),
    }
    if not self_play:
        return {"learner": learner, "run": {"steps": FEWEST_STEPS}}
    return merged({"learner": learner, "run": {"steps": steps}}, _settling(spec))


def within(table: Table, steps: int) -> Table:
    """With batches that are small enough for so short a budget."""
    batch = min(table["learner"]["batch_size"], max(steps // FEWEST_BATCHES, 1))
    return merged(table, {"learner": {"batch_size": batch}})


def _shares_weights(spec: GameSpec) -> bool:
    are_alike = all(len({(a.observation, a.action) for a in s.agents}) == 1 for s in spec.sides)
    return are_alike and (len(spec.sides) > 1 or len(spec.agents) > SMALL_TEAM)


def _discount(spec: GameSpec) -> float:
    """A time limit is no ending, so a discount of 1 would let values grow without bound."""
    least = 0.99 if spec.turn_based else 0.95 if len(spec.sides) == 1 else 0.98
    return round(min(max(1 - 1 / spec.max_steps, least), 0.995), 3)


def _settling(spec: GameSpec) -> Table:
    """A strong bonus would hold a Gaussian at its widest, so only choices get one."""
    slots = layout_of(spec).slots
    learner: Table = {"batch_size": 8192, "minibatches": 8, "gae_lambda": 0.9}
    learner |= {"magnet": 0.3, "magnet_rate": _through(0.12, 0.04, 0.002)}
    table = {"learner": learner, "league": {"name": "latest"}}
    if not all(slot.discrete for slot in slots):
        return table
    most = sum(math.log(slot.size) for slot in slots)
    scale = math.log(USUAL_ACTIONS) / max(most, math.log(USUAL_ACTIONS))
    learner["entropy_target"] = _through(0.5, 0)
    if not spec.turn_based and spec.max_steps > SHORT_GAME:
        learner["entropy"] = _through(0.04 * scale, 0.006 * scale)
        return table
    entropy = _through(0.3 * scale, 0.09 * scale, 0.04 * scale, at=(0, 0.7, 1))
    learner |= {"entropy": entropy, "barrier": 0.012, "magnet": 0.6}
    learner |= {"batch_size": 16384, "gae_lambda": 0.7, "advantage_floor": 1.0}
    is_cheap = spec.observation_width <= WIDE_VIEW and len(spec.agents) <= 2
    return table | {"run": {"worlds": 1024, **({"steps": CHEAP_STEPS} if is_cheap else {})}}


def _through(*values: float, at: Sequence[float] = ()) -> Table:
    """A schedule whose points are `at` some progress, or else at even distances."""
    at = at or [i / (len(values) - 1) for i in range(len(values))]
    points = [[place, round(value, 4)] for place, value in zip(at, values, strict=True)]
    return {"over": "progress", "points": points}
