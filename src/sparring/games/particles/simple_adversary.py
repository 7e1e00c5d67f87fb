"""A team knows which landmark is the goal. An adversary has to tell from how the team moves."""

import math
from collections.abc import Iterator
from typing import Annotated

import pydantic

from sparring.games import DRAW, Agent, Bot, Field, Game, Group, Record, Shape, Side, Term
from sparring.games.particles import common, controls
from sparring.games.particles.physics import Body, distance, gap_to_nearest, shape_bodies

ADVERSARY, TEAM = 0, 1
ON_GOAL = 0.16
"""Twice a landmark's radius."""

FullState = Annotated[
    bool, pydantic.Field(description="The state has the velocities, which no agent observes.")
]

TERMS = (
    Term("distance", 1.0, "Minus the distance from the goal to the side's nearest.", shared=True),
    Term("deceive", 1.0, "Team: the adversary's distance from the goal.", shared=True),
    Term(
        "cover",
        0.0,
        "Team: minus the distance from each landmark to its nearest member, summed.",
        shared=True,
        shaping=True,
    ),
    Term("on_goal", 0.0, "1 while the side has an agent on the goal.", shared=True, shaping=True),
)


def gap_to_team(world: Record, landmark: int) -> float:
    return gap_to_nearest(world.landmarks[landmark], world.agents, 1, len(world.agents))


def step(world: Record) -> None:
    controls.move_agents(world)
    adversary, team = world.shared[ADVERSARY], world.shared[TEAM]
    team.deceive = common.gap_to_goal(world, 0)
    adversary.distance = -team.deceive
    team.distance = -gap_to_team(world, world.goal)
    for i in range(len(world.landmarks)):
        team.cover -= gap_to_team(world, i)
    world.winner = DRAW
    for side in (TEAM, ADVERSARY):  # With both on the goal, the deception has failed.
        if -world.shared[side].distance < ON_GOAL:
            world.shared[side].on_goal = 1.0
            world.winner = side


def observe(world: Record, me: int, view: Record) -> None:
    common.see_goal(world, me, view)
    common.see_landmarks(world, me, view)
    common.see_others(world, me, view)


def observe_state(world: Record, side: int, view: Record) -> None:
    for i in range(len(world.agents)):
        body, seen = world.agents[i], view.agents[i]
        seen.vx, seen.vy = body.vx, body.vy
        common.see_offset(seen, body, world.landmarks[world.goal])
        for j in range(len(world.landmarks)):
            common.see_offset(
                view.landmarks[i * len(world.landmarks) + j], body, world.landmarks[j]
            )


def follow(world: Record, me: int, action: Record) -> None:
    guess, least = 0, math.inf
    for i in range(len(world.landmarks)):
        total = 0.0
        for member in range(1, len(world.agents)):
            total += distance(world.agents[member], world.landmarks[i])
        if total < least:
            guess, least = i, total
    controls.go_to_landmark(world, me, action, guess)


def draw(world: Record) -> Iterator[Shape]:
    for i in range(len(world.agents)):
        yield common.draw_agent(world, i, TEAM if i else ADVERSARY)
    yield from common.draw_landmarks(world, world.goal)
    yield common.caption(common.standing(world, "adversary", "team"))


def make(
    N: Annotated[int, common.how_many("How many in the team, and how many landmarks.")] = 2,
    max_cycles: common.MaxCycles = 25,
    continuous_actions: common.ContinuousActions = False,
    full_state: FullState = False,
) -> Game:
    public = (common.points("landmarks", N), common.points("others", N))
    informed = (Field("goal", 2), *public)
    action = (controls.move_head(continuous_actions),)
    body = tuple(map(Field, ("x", "y", "vx", "vy")))
    state = (Group("agents", N + 1, body), common.points("landmarks", (N + 1) * N))

    def setup(world: Record) -> None:
        shape_bodies(world.agents, 0.15, solid=False)
        shape_bodies(world.landmarks, 0.08, solid=False)

    return common.standard_game(
        continuous_actions,
        about="A team must reach a goal landmark without showing an adversary which one it is.",
        sides=(
            Side("adversary", [Agent("adversary_0", public, action)]),
            Side("team", [Agent(f"agent_{i}", informed, action) for i in range(N)]),
        ),
        terms=TERMS,
        max_steps=max_cycles,
        world={"agents": (Body, N + 1), "landmarks": (Body, N), "goal": int},
        setup=setup,
        reset=common.scatter_with_goal,
        step=step,
        observe=observe,
        state=state if full_state else (),
        observe_state=observe_state if full_state else None,
        draw=draw,
        bots=(
            Bot("nearest", controls.go_to_nearest, ("adversary",), "Goes to the nearest landmark."),
            Bot("follow", follow, ("adversary",), "Goes to the landmark that the team is nearest."),
            Bot("direct", controls.go_to_goal, ("team",), "Goes to the goal, and gives it away."),
            Bot("cover", controls.cover_landmarks, ("team",), "Covers every landmark, one each."),
        ),
    )
