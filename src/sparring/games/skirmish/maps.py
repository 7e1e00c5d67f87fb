"""The six maps, and the options that make any other."""

from collections.abc import Callable, Mapping
from typing import Annotated, Literal

import numpy as np
import pydantic

from sparring.games import Agent, Discrete, Game, Record, Side, Term
from sparring.games.skirmish import battle, combat, drawing, starts, views
from sparring.games.skirmish.bots import BOTS
from sparring.games.skirmish.units import ATTACK, KINDS, NAMES, Unit
from sparring.spec.errors import UserError, suggestion

MAX_UNITS = 30
"""In one army. Each unit of the two has a bit in a 64-bit number."""
ORDER_NAMES = (
    *("no-op", "stop", "north", "south", "east", "west"),
    *(f"target {unit}" for unit in range(MAX_UNITS)),
)

TERMS = (
    Term("damage", 1.0, "Health and shield taken from the enemy for the first time.", shared=True),
    Term("kill", starts.KILL, "Enemies that fell.", shared=True),
    Term("win", starts.WIN, "The battle is won.", shared=True),
)
SHAPING = (
    Term("harm", 1.0, "Strength that the unit's own blows took from enemies.", shaping=True),
    Term("harmed", -0.5, "Strength that the unit lost.", shaping=True),
)

Count = Annotated[int, pydantic.Field(ge=0, le=MAX_UNITS)]
Army = Annotated[
    dict[str, Count], pydantic.Field(description=f"How many of each unit: {', '.join(NAMES)}.")
]
Mix = Annotated[
    dict[str, Annotated[float, pydantic.Field(ge=0, le=1e6)]] | None,
    pydantic.Field(
        description="Draw each episode's units by these odds. The armies keep their sizes."
    ),
]
Start = Annotated[
    Literal["fixed", "reflect", "surround", "random"],
    pydantic.Field(description="fixed, reflect, surround, or random for either of the last two."),
]
StepLimit = Annotated[int, pydantic.Field(ge=1, le=10_000, description="Decisions until a draw.")]
Spread = Annotated[
    float, pydantic.Field(ge=0, le=0.25, description="How far a unit may start off its place.")
]
Shift = Annotated[
    float, pydantic.Field(ge=0, le=2, description="How far a fixed start may move a formation.")
]
Shaping = Annotated[
    bool, pydantic.Field(description="Add the terms harm and harmed, which each unit earns itself.")
]
Wobble = Annotated[
    float, pydantic.Field(ge=0, le=0.5, description="The share by which a cooldown may vary.")
]


def _map(
    about: str, blues: dict[str, int], reds: dict[str, int], limit: int
) -> Callable[..., Game]:
    def make(
        blue: Army = blues,
        red: Army = reds,
        mix: Mix = None,
        start: Start = "fixed",
        step_limit: StepLimit = limit,
        spread: Spread = 0.25,
        wobble: Wobble = 0.1,
        shift: Shift = 0.0,
        shaping: Shaping = False,
    ) -> Game:
        armies = _army("blue", blue), _army("red", red)
        odds = _by_kind("mix", mix) if mix is not None else np.zeros(len(NAMES))
        fielded = [np.flatnonzero(odds) if mix else np.unique(army) for army in armies]
        present = np.union1d(*fielded)

        def setup(world: Record) -> None:
            world.units["kind"] = np.concatenate(armies)
            # Given a constant length, the compiler unrolls every loop, and takes a minute over it.
            world.blue_count, world.unit_count = len(armies[0]), len(world.units)
            world.start, world.shift[:] = starts.STARTS.index(start), shift
            world.spread, world.wobble, world.mixed = spread, wobble, bool(mix)
            world.mix_up_to[:] = odds.cumsum() / (odds.cumsum()[-1] or 1)
            world.kind_place[present] = range(len(present))

        bodies = [views.body_fields(any(KINDS["shield"][own]), len(present)) for own in fielded]
        heals = [any(KINDS["heals"][own]) for own in fielded]
        sides = [_side(side, armies, bodies, heals[side], start != "fixed") for side in (0, 1)]
        return Game(
            best_by="outcome",
            choice_names={"order": ORDER_NAMES},
            about=about,
            sides=sides,
            symmetric=len(armies[0]) == len(armies[1]) and (bool(mix) or np.array_equal(*armies)),
            terms=TERMS + SHAPING if shaping else TERMS,
            max_steps=step_limit,
            world={
                "units": (Unit, sum(map(len, armies))),
                "blue_count": int,
                "unit_count": int,
                "start": int,
                "spread": float,
                "shift": (float, int(shift > 0)),  # Stored worlds without it keep their layout.
                "wobble": float,
                "mixed": bool,
                "mix_up_to": (float, len(NAMES)),
                "kind_place": (int, len(NAMES)),
                "scale": (float, 2),
                "camp_x": (float, 2),
                "camp_y": (float, 2),
            },
            setup=setup,
            reset=starts.reset,
            step=battle.step,
            legal=battle.legal,
            observe=views.observe,
            state=sides[0].state,
            observe_state=views.observe_state,
            draw=drawing.draw,
            frame=drawing.FRAME,
            bots=BOTS,
            replaced={combat.wound: combat.wound_and_pay} if shaping else {},
        )

    return make


def _side(side: int, armies: tuple, bodies: list, heals: bool, position: bool) -> Side:
    name, counts = ("blue", "red")[side], (len(armies[side]), len(armies[1 - side]))
    seen, orders = (bodies[side], bodies[1 - side]), ATTACK + (max(counts) if heals else counts[1])
    observation = views.observation_parts(counts, seen, position)
    # A healer's orders stand for its allies, so its side has no one meaning for them.
    order = Discrete("order", orders, points_at=() if heals else (ATTACK, "enemies"))
    agents = [Agent(f"{name}_{i}", observation, [order]) for i in range(counts[0])]
    return Side(name, agents, views.state_parts(counts, seen, orders))


def _army(option: str, counts: Mapping[str, int]) -> np.ndarray:
    """The kind of each unit."""
    army = np.repeat(range(len(NAMES)), _by_kind(option, counts).astype(int))
    if len(army) > MAX_UNITS:
        raise UserError(f"game.{option} has {len(army)} units, and an army may have {MAX_UNITS}.")
    return army


def _by_kind(option: str, amounts: Mapping[str, float]) -> np.ndarray:
    for name in amounts:
        if name not in NAMES:
            raise UserError(f"game.{option}.{name} is not a unit.{suggestion(name, NAMES)}")
    row = np.array([amounts.get(name, 0) for name in NAMES], float)
    if not row[KINDS["heals"] == 0].sum() > 1e-3 * row.sum():
        raise UserError(f"game.{option} needs units that can fight, as in {{ marine = 3 }}.")
    return row


def _mirror(about: str, army: dict[str, int], limit: int) -> Callable[..., Game]:
    return _map(f"{about} a side.", army, army, limit)


make = _map("A squad battle between armies of your choice.", {"marine": 5}, {"marine": 5}, 200)
make_3m = _mirror("3 marines", {"marine": 3}, 60)
make_2s3z = _mirror("2 stalkers and 3 zealots", {"stalker": 2, "zealot": 3}, 120)
make_3s5z = _mirror("3 stalkers and 5 zealots", {"stalker": 3, "zealot": 5}, 150)
make_5m_vs_6m = _map("5 marines against 6.", {"marine": 5}, {"marine": 6}, 70)
make_3s_vs_5z = _map("3 stalkers against 5 zealots.", {"stalker": 3}, {"zealot": 5}, 250)
make_mmm2 = _map(
    "A medivac, 2 marauders and 7 marines against a medivac, 3 marauders and 8 marines.",
    {"medivac": 1, "marauder": 2, "marine": 7},
    {"medivac": 1, "marauder": 3, "marine": 8},
    180,
)
