"""A speaker, which cannot move, tells a listener, which cannot see the goal, where to go."""

from collections.abc import Iterator

from sparring.games import Agent, Bot, Field, Game, Record, Shape, Side, Term
from sparring.games.particles import common, controls
from sparring.games.particles.physics import Body, shape_bodies

SPEAKER, LISTENER = 0, 1
LANDMARKS = WORDS = 3
ARRIVED = 0.115
"""Within this distance, the listener touches the goal."""

TERMS = (
    Term("squared_distance", 1.0, "Minus the listener's squared distance to go.", shared=True),
    Term("distance", 0.0, "Minus the listener's distance to go.", shared=True, shaping=True),
    Term(
        "arrived",
        0.0,
        f"1 on the last step, if the listener is within {ARRIVED} of the goal.",
        shared=True,
        shaping=True,
    ),
)


def step(world: Record) -> None:
    controls.move_agents(world)
    controls.speak(world, SPEAKER)
    gap, team = common.gap_to_goal(world, LISTENER), world.shared[0]
    team.squared_distance = -gap * gap
    team.distance = -gap
    if world.steps == world.last_step and gap < ARRIVED:
        team.arrived = 1.0


def observe(world: Record, me: int, view: Record) -> None:
    if me == SPEAKER:
        common.see_colour(view.goal_colour, world.goal, 0.65, 0.15)
    else:
        common.see_velocity(world, me, view)
        common.see_landmarks(world, me, view)
        controls.hear(world, SPEAKER, view)


def tell(world: Record, me: int, action: Record) -> None:
    if me == SPEAKER:
        controls.write_word(action, world.goal)
    else:
        controls.go_where_told(world, me, action, SPEAKER)


def draw(world: Record) -> Iterator[Shape]:
    yield from common.draw_landmarks(world, world.goal)
    for me, role in enumerate(("speaker", "listener")):
        yield from common.draw_named(world, me, 0, role)
    yield from common.draw_speech(world, SPEAKER)
    yield common.caption(f"{common.gap_to_goal(world, LISTENER):.2f} to go")


def make(
    max_cycles: common.MaxCycles = 25, continuous_actions: common.ContinuousActions = False
) -> Game:
    speaker = Agent(
        "speaker_0", (Field("goal_colour", 3),), (controls.say_head(continuous_actions, WORDS),)
    )
    listener = Agent(
        "listener_0",
        (Field("velocity", 2), common.points("landmarks", LANDMARKS), Field("heard", WORDS)),
        (controls.move_head(continuous_actions),),
    )

    def setup(world: Record) -> None:
        world.last_step = max_cycles
        shape_bodies(world.agents, 0.075, solid=False)
        shape_bodies(world.landmarks, 0.04, solid=False)

    return common.standard_game(
        continuous_actions,
        about="A speaker must tell a listener which landmark to go to.",
        sides=(Side("team", [speaker, listener]),),
        terms=TERMS,
        max_steps=max_cycles,
        world={
            "agents": (Body, 2),
            "landmarks": (Body, LANDMARKS),
            "said": (float, 1, WORDS),
            "goal": int,
            "last_step": int,
        },
        setup=setup,
        reset=common.scatter_with_goal,
        step=step,
        observe=observe,
        draw=draw,
        bots=(Bot("tell", tell, about="One says the goal's number, and the other goes there."),),
    )
