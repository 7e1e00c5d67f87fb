"""An agent heads for a goal landmark. An adversary, which has to guess the goal, shoves it off."""

from collections.abc import Iterator

from sparring.games import Agent, Bot, Field, Game, Record, Shape, Side, Term
from sparring.games.particles import common, controls
from sparring.games.particles.physics import Body, nearest, shape_bodies

ADVERSARY, AGENT = 0, 1

TERMS = (
    Term("distance", 1.0, "Minus its own distance from the goal."),
    Term("keep_away", 1.0, "Adversary: the agent's distance from the goal."),
)


def step(world: Record) -> None:
    controls.move_agents(world)
    adversary_gap, agent_gap = common.gap_to_goal(world, 0), common.gap_to_goal(world, 1)
    world.reward[ADVERSARY].distance = -adversary_gap
    world.reward[ADVERSARY].keep_away = agent_gap
    world.reward[AGENT].distance = -agent_gap
    world.winner = common.leader(agent_gap - adversary_gap)


def observe(world: Record, me: int, view: Record) -> None:
    common.see_velocity(world, me, view)
    common.see_landmarks(world, me, view)
    common.see_others(world, me, view)
    if me == AGENT:
        common.see_goal(world, me, view)
        common.see_colour(view.goal_colour, world.goal + 1, 0.75, 0.25)
        common.see_colour(view.first_colour, 1, 0.9, 0.1)
        common.see_colour(view.second_colour, 2, 0.9, 0.1)


def block(world: Record, me: int, action: Record) -> None:
    guess = nearest(world.agents[AGENT], world.landmarks, 0, len(world.landmarks))
    controls.go_to_landmark(world, me, action, guess)


def draw(world: Record) -> Iterator[Shape]:
    yield from common.draw_landmarks(world, world.goal)
    yield common.caption(common.standing(world, "adversary", "agent"))
    for side in (ADVERSARY, AGENT):
        yield common.draw_agent(world, side, side)


def setup(world: Record) -> None:
    shape_bodies(world.agents, 0.05, solid=True)
    shape_bodies(world.landmarks, 0.05, solid=False)


def make(
    max_cycles: common.MaxCycles = 25, continuous_actions: common.ContinuousActions = False
) -> Game:
    velocity, landmarks = Field("velocity", 2), common.points("landmarks", 2)
    others = common.points("others", 1)
    goal = (Field("goal", 2), Field("goal_colour", 3))
    colours = (Field("first_colour", 3), Field("second_colour", 3))
    informed = (velocity, *goal, landmarks, *colours, others)
    action = (controls.move_head(continuous_actions),)
    return common.standard_game(
        continuous_actions,
        about="An agent and an adversary jostle for a goal that only the agent knows.",
        sides=(
            Side("adversary", [Agent("adversary_0", (velocity, landmarks, others), action)]),
            Side("agent", [Agent("agent_0", informed, action)]),
        ),
        terms=TERMS,
        max_steps=max_cycles,
        world={"agents": (Body, 2), "landmarks": (Body, 2), "goal": int},
        setup=setup,
        reset=common.scatter_with_goal,
        step=step,
        observe=observe,
        draw=draw,
        bots=(
            Bot("block", block, ("adversary",), "Goes to the landmark nearest to the agent."),
            Bot("direct", controls.go_to_goal, ("agent",), "Goes straight to the goal."),
        ),
    )
