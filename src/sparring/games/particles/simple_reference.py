"""Two agents each know the other's goal landmark, but not their own."""

from collections.abc import Iterator

from sparring.games import Agent, Bot, Field, Game, Line, Record, Shape, Side, Term, integer
from sparring.games.particles import common, controls
from sparring.games.particles.physics import Body, distance, shape_bodies

LANDMARKS = 3
WORDS = 10


def reset(world: Record) -> None:
    common.scatter_all(world)
    for me in range(2):
        world.goals[me] = integer(world, LANDMARKS)


def gap_to_goal(world: Record, me: int) -> float:
    return distance(world.agents[me], world.landmarks[world.goals[me]])


def step(world: Record) -> None:
    controls.move_agents(world)
    for me in range(2):
        controls.speak(world, me)
        gap = gap_to_goal(world, me)
        world.shared[0].distance -= gap / 2
        world.reward[1 - me].partner_distance = -gap
        world.reward[me].own_distance = -gap


def observe(world: Record, me: int, view: Record) -> None:
    common.see_velocity(world, me, view)
    common.see_landmarks(world, me, view)
    common.see_colour(view.goal_colour, world.goals[1 - me], 0.75, 0.25)
    controls.hear(world, 1 - me, view)


def tell(world: Record, me: int, action: Record) -> None:
    controls.write_word(action, world.goals[1 - me])
    controls.go_where_told(world, me, action, 1 - me)


def draw(world: Record) -> Iterator[Shape]:
    yield from common.draw_landmarks(world, *world.goals)
    for me, body in enumerate(world.agents):
        goal = world.landmarks[world.goals[me]]
        yield Line(body.x, body.y, goal.x, goal.y, "goal")
        yield common.draw_agent(world, me, 0)
        yield from common.draw_speech(world, me)
    yield common.caption(f"{gap_to_goal(world, 0):.2f} and {gap_to_goal(world, 1):.2f} to go")


def setup(world: Record) -> None:
    for bodies in (world.agents, world.landmarks):
        shape_bodies(bodies, 0.05, solid=False)


def make(
    local_ratio: common.LocalRatio = 0.5,
    max_cycles: common.MaxCycles = 25,
    continuous_actions: common.ContinuousActions = False,
) -> Game:
    observation = (
        Field("velocity", 2),
        common.points("landmarks", LANDMARKS),
        Field("goal_colour", 3),
        Field("heard", WORDS),
    )
    action = (controls.move_head(continuous_actions), controls.say_head(continuous_actions, WORDS))
    return common.standard_game(
        continuous_actions,
        about="Two agents must tell each other which landmark to go to.",
        sides=(Side("team", [Agent(f"agent_{i}", observation, action) for i in range(2)]),),
        terms=(
            Term("distance", 1 - local_ratio, "Minus the mean distance to go.", shared=True),
            Term("partner_distance", local_ratio, "Minus the other agent's distance to go."),
            Term("own_distance", 0.0, "Minus its own distance to go.", shaping=True),
        ),
        max_steps=max_cycles,
        packed_actions=True,
        world={
            "agents": (Body, 2),
            "landmarks": (Body, LANDMARKS),
            "said": (float, 2, WORDS),
            "goals": (int, 2),
        },
        setup=setup,
        reset=reset,
        step=step,
        observe=observe,
        draw=draw,
        bots=(Bot("tell", tell, about="Says the other's goal, and goes where it is told."),),
    )
