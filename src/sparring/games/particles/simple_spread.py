"""A team covers as many landmarks as it has agents, without bumping into each other."""

from collections.abc import Iterator
from typing import Annotated

from sparring.games import DRAW, Agent, Bot, Field, Game, Record, Shape, Side, Term, finish
from sparring.games.particles import common, controls
from sparring.games.particles.common import points
from sparring.games.particles.physics import Body, gap_to_nearest, shape_bodies, touching

COVERED = 0.1
"""A landmark is covered by an agent whose centre is nearer than this."""


def step(world: Record) -> None:
    controls.move_agents(world)
    count, team = len(world.agents), world.shared[0]
    for i in range(count):
        gap = gap_to_nearest(world.landmarks[i], world.agents, 0, count)
        team.distance -= gap
        if gap < COVERED:
            team.covered += 1
        for j in range(i):
            if touching(world.agents[i], world.agents[j]):
                world.reward[i].collision -= 1
                world.reward[j].collision -= 1
    if world.ends_on_success and team.covered == count:
        finish(world, DRAW)


def observe(world: Record, me: int, view: Record) -> None:
    common.see_self(world, me, view)
    common.see_landmarks(world, me, view)
    common.see_others(world, me, view)


def draw(world: Record) -> Iterator[Shape]:
    count = len(world.agents)
    for i in range(count):
        yield common.draw_agent(world, i, 0)
    gaps = [gap_to_nearest(mark, world.agents, 0, count) for mark in world.landmarks]
    yield from common.draw_landmarks(world, *range(count))
    yield common.caption(f"{sum(gap < COVERED for gap in gaps)} of {count} covered")


def make(
    N: Annotated[int, common.how_many("How many agents, and how many landmarks.")] = 3,
    local_ratio: common.LocalRatio = 0.5,
    max_cycles: common.MaxCycles = 25,
    continuous_actions: common.ContinuousActions = False,
    terminate_on_success: common.TerminateOnSuccess = False,
) -> Game:
    observation = (
        Field("velocity", 2),
        Field("position", 2),
        points("landmarks", N),
        points("others", N - 1),
        Field("heard", 2 * (N - 1)),  # Always zero: mpe2 keeps a channel on which nobody speaks.
    )
    action = (controls.move_head(continuous_actions),)

    def setup(world: Record) -> None:
        world.ends_on_success = terminate_on_success
        shape_bodies(world.agents, 0.15, solid=True)
        shape_bodies(world.landmarks, 0.05, solid=False)

    return common.standard_game(
        continuous_actions,
        about="A team covers every landmark without bumping into each other.",
        sides=(Side("team", [Agent(f"agent_{i}", observation, action) for i in range(N)]),),
        terms=(
            Term(
                "distance",
                1 - local_ratio,
                "Minus the distance from each landmark to its nearest agent, summed.",
                shared=True,
            ),
            Term("collision", local_ratio, "-1 for each other agent that it touches."),
            Term("covered", 0.0, "1 for each covered landmark.", shared=True, shaping=True),
        ),
        max_steps=max_cycles,
        world={"agents": (Body, N), "landmarks": (Body, N), "ends_on_success": bool},
        setup=setup,
        reset=common.scatter_all,
        step=step,
        observe=observe,
        draw=draw,
        bots=(
            Bot("nearest", controls.go_to_nearest, about="Goes to the nearest landmark."),
            Bot("cover", controls.cover_landmarks, about="Shares out the landmarks, one each."),
        ),
    )
