"""What the particle games share besides physics: options, fields of view, drawing."""

import math
from collections.abc import Iterator
from typing import Annotated

import pydantic

from sparring.games import Circle, Field, Group, Line, Record, Shape

MAX_BODIES = 32
FRAME = (-1.3, -1.3, 1.3, 1.3)

MaxCycles = Annotated[int, pydantic.Field(ge=1, le=100_000, description="Steps in an episode.")]
ContinuousActions = Annotated[
    bool, pydantic.Field(description="Act with strengths in [0, 1] instead of one choice.")
]


def how_many(about: str, least: int = 1) -> pydantic.fields.FieldInfo:
    """The annotation of an option that counts bodies."""
    return pydantic.Field(ge=least, le=MAX_BODIES, description=about)


def points(name: str, count: int) -> Group:
    """A group of `count` vectors, each with an x and a y."""
    return Group(name, count, (Field("x"), Field("y")))


def see_offset(point: Record, me: Record, other: Record) -> None:
    point.x = other.x - me.x
    point.y = other.y - me.y


def see_self(world: Record, me: int, view: Record) -> None:
    """Fills in `view.velocity` and `view.position`."""
    body = world.agents[me]
    view.velocity[0], view.velocity[1] = body.vx, body.vy
    view.position[0], view.position[1] = body.x, body.y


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
