"""What the particle games share besides physics: options, fields of view, drawing."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

import pydantic

from sparring.games import DRAW, Circle, Field, Game, Group, Label, Line, Record, Shape, integer
from sparring.games.particles.controls import SILENCE, loudest, with_controls
from sparring.games.particles.physics import distance, scatter

MAX_BODIES = 32
FRAME = (-1.3, -1.3, 1.3, 1.3)

MaxCycles = Annotated[int, pydantic.Field(ge=1, le=100_000, description="Steps in an episode.")]
ContinuousActions = Annotated[
    bool, pydantic.Field(description="Act with strengths in [0, 1] instead of one choice.")
]
LocalRatio = Annotated[
    float, pydantic.Field(ge=0, le=1, description="The share of the reward that is an agent's own.")
]
TerminateOnSuccess = Annotated[
    bool, pydantic.Field(description="End the episode as soon as the task is done.")
]


def how_many(about: str, least: int = 1) -> pydantic.fields.FieldInfo:
    """The annotation of an option that counts bodies."""
    return pydantic.Field(ge=least, le=MAX_BODIES, description=about)


def standard_game(continuous: bool, **description: Any) -> Game:
    """One of mpe2's games, from the rest of the arguments of `Game`."""
    return with_controls(Game(best_by="payoff", frame=FRAME, **description), continuous)


def points(name: str, count: int) -> Group:
    """A group of `count` vectors, each with an x and a y."""
    return Group(name, count, (Field("x"), Field("y")))


def scatter_all(world: Record) -> None:
    """mpe2's usual start: everything anywhere in the field."""
    scatter(world, world.agents, 1.0)
    scatter(world, world.landmarks, 1.0)


def scatter_with_goal(world: Record) -> None:
    """The usual start, with one landmark chosen as `world.goal`."""
    scatter_all(world)
    world.goal = integer(world, len(world.landmarks))


def gap_to_goal(world: Record, me: int) -> float:
    return distance(world.agents[me], world.landmarks[world.goal])


def leader(margin: float) -> int:
    """Who wins when the first side is ahead by `margin`."""
    return 0 if margin > 0 else 1 if margin < 0 else DRAW


def see_offset(point: Record, me: Record, other: Record) -> None:
    point.x = other.x - me.x
    point.y = other.y - me.y


def see_velocity(world: Record, me: int, view: Record) -> None:
    view.velocity[0], view.velocity[1] = world.agents[me].vx, world.agents[me].vy


def see_self(world: Record, me: int, view: Record) -> None:
    """Fills in `view.velocity` and `view.position`."""
    see_velocity(world, me, view)
    view.position[0], view.position[1] = world.agents[me].x, world.agents[me].y


def see_goal(world: Record, me: int, view: Record) -> None:
    """Fills in `view.goal` with the offset to the goal landmark."""
    body, goal = world.agents[me], world.landmarks[world.goal]
    view.goal[0], view.goal[1] = goal.x - body.x, goal.y - body.y


def see_colour(channels: Record, strongest: int, bright: float, dim: float) -> None:
    """mpe2 names a landmark by a colour with one bright channel."""
    for i in range(len(channels)):
        channels[i] = bright if i == strongest else dim


def see_landmarks(world: Record, me: int, view: Record) -> None:
    """Fills in `view.landmarks` with the offset to each."""
    for i in range(len(world.landmarks)):
        see_offset(view.landmarks[i], world.agents[me], world.landmarks[i])


def see_others(world: Record, me: int, view: Record) -> None:
    """Fills in `view.others` with the offset to every other agent, in order."""
    for i in range(len(world.agents) - 1):
        see_offset(view.others[i], world.agents[me], world.agents[i if i < me else i + 1])


def boundary_penalty(coordinate: float) -> float:
    """mpe2's cost of leaving the field along one axis. It starts at 0.9 and ends at 10."""
    reach = abs(coordinate)
    if reach < 0.9:
        return 0.0
    if reach < 1.0:
        return (reach - 0.9) * 10
    return min(math.exp(2 * min(reach, 10.0) - 2), 10.0)


def draw_agent(world: Record, index: int, side: int) -> Circle:
    body = world.agents[index]
    return Circle(body.x, body.y, body.radius, side, agent=index)


def draw_square(extent: float) -> Iterator[Shape]:
    """The outline of the field."""
    for sign in (-extent, extent):
        yield Line(-extent, sign, extent, sign, "neutral")
        yield Line(sign, -extent, sign, extent, "neutral")


def draw_landmarks(world: Record, *goals: int) -> Iterator[Shape]:
    """The field and its numbered landmarks, with the goals picked out."""
    yield from draw_square(1.0)
    for i, mark in enumerate(world.landmarks):
        yield Circle(mark.x, mark.y, mark.radius, "goal" if i in goals else "neutral")
        yield Label(mark.x, mark.y - mark.radius - 0.07, f"goal {i}" if i in goals else str(i))


def draw_speech(world: Record, speaker: int) -> Iterator[Shape]:
    body, word = world.agents[speaker], loudest(world, speaker)
    if word != SILENCE:
        yield Label(body.x, body.y + body.radius + 0.07, f"says {word}")


def caption(text: str) -> Label:
    """A line above the field."""
    return Label(0.0, 1.17, text)


def standing(world: Record, *sides: str) -> str:
    """Who would win if the episode ended now."""
    return "level" if world.winner == DRAW else f"{sides[world.winner]} ahead"


def draw_named(world: Record, index: int, side: int, name: str) -> Iterator[Shape]:
    """An agent with its name below it."""
    disc = draw_agent(world, index, side)
    yield disc
    yield Label(disc.x, disc.y - disc.radius - 0.07, name, side)
