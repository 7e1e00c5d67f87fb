"""The duel's options, and its parts put together."""

from typing import Annotated, Literal

import pydantic

from sparring.games import Agent, Game, Record, Side
from sparring.games.duel import actions, course, drawing, units, views
from sparring.games.duel.bots import BOTS
from sparring.games.duel.field import FRAMES_PER_DECISION
from sparring.games.duel.heroes import NAMES, SKILLS
from sparring.games.duel.keyboard import CONTROLS
from sparring.games.duel.mask_rules import MASK_RULES
from sparring.games.duel.rewards import TERMS
from sparring.spec.errors import UserError, suggestion
from sparring.spec.settings import Names

Heroes = Annotated[
    Names,
    pydantic.Field(description=f"Each side draws its hero from these: {', '.join(NAMES)}."),
]
RedHeroes = Annotated[
    Names | None, pydantic.Field(description="Red draws from these instead. The sides then differ.")
]
Goal = Annotated[
    Literal["tower", "crystal"], pydantic.Field(description="What must fall: tower or crystal.")
]
Frames = Annotated[int, pydantic.Field(ge=1, le=200_000, description="Frames until a draw.")]


def make(
    heroes: Heroes = ["marksman"],  # noqa: B006
    red_heroes: RedHeroes = None,
    goal: Goal = "tower",
    frames: Frames = 20_000,
) -> Game:
    rosters = [_roster("heroes", heroes)] * 2
    if red_heroes is not None:
        rosters[1] = _roster("red_heroes", red_heroes)

    def setup(world: Record) -> None:
        for side, roster in enumerate(rosters):
            world.roster[side, : len(roster)], world.roster_size[side] = roster, len(roster)
        world.goal = units.TOWER if goal == "tower" else units.CRYSTAL
        world.frame_limit = frames
        # Given a constant length, the compiler unrolls every loop, and takes minutes over it.
        world.side_count, world.unit_count = 2, len(world.units)
        world.minion_places, world.skill_count = units.MINIONS, SKILLS.shape[1]

    counts = ("side_count", "unit_count", "minion_places", "skill_count")
    return Game(
        best_by="outcome",
        about="Two heroes fight for one lane, with minions, towers, fog and skills.",
        sides=[Side(name, [Agent(name, views.PARTS, actions.HEADS)]) for name in ("blue", "red")],
        symmetric=rosters[0] == rosters[1],
        terms=TERMS,
        max_steps=-(-frames // FRAMES_PER_DECISION),
        world={
            "units": (units.Unit, units.THE_MONSTER + 1),
            "heroes": (units.Hero, 2),
            "roster": (int, 2, len(NAMES)),
            "roster_size": (int, 2),
            **dict.fromkeys(("frame", "frame_limit", "goal", "monster_at", "monster_foes"), int),
            **dict.fromkeys(counts, int),
        },
        setup=setup,
        reset=course.reset,
        step=course.step,
        legal=actions.legal,
        observe=views.observe,
        state=views.PARTS,
        observe_state=views.observe_state,
        draw=drawing.draw,
        frame=drawing.FRAME,
        choice_names=actions.CHOICE_NAMES,
        controls=CONTROLS,
        bots=BOTS,
        mask_rules=MASK_RULES,
    )


def _roster(option: str, names: list[str]) -> list[int]:
    for name in names or ["nobody"]:
        if name not in NAMES:
            raise UserError(f"game.{option} cannot be {name}.{suggestion(name, NAMES)}")
    return sorted({NAMES.index(name) for name in names})
