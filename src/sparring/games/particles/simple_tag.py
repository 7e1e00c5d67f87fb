"""Slow hunters chase a faster prey around obstacles."""

from collections.abc import Iterator
from typing import Annotated, Any

from sparring.games import Agent, Bot, Circle, Field, Game, Group, Record, Shape, Side, Term, finish
from sparring.games.particles import common
from sparring.games.particles.common import ContinuousActions, MaxCycles, how_many, points
from sparring.games.particles.controls import arrow_keys, full_push, move_agents, move_head
from sparring.games.particles.physics import (
    Body,
    distance,
    length,
    nearest,
    scatter,
    shape_body,
    touching,
)

HUNTERS, PREY = 0, 1
STRAYED = 1.25
"""The field has no walls, so a prey that goes further than this on an axis has lost."""

TERMS = (
    Term("touch", 10.0, "Hunters: 1 for each hunter that touches a prey.", shared=True),
    Term("touched", 10.0, "Prey: -1 for each hunter that touches it."),
    Term("boundary", 1.0, "Prey: minus mpe2's penalty for leaving the field, on each axis."),
    Term("close_in", 0.0, "Hunter: how much nearer it got to the nearest prey.", shaping=True),
    Term("stay_close", 0.0, "Hunter: minus its distance to the nearest prey.", shaping=True),
    Term("get_away", 0.0, "Prey: its distance to the nearest hunter.", shaping=True),
    Term("stray", 0.0, "Prey: -1 while it is beyond 1 on an axis.", shaping=True),
)


def reset(world: Record) -> None:
    scatter(world, world.agents, 1.0)
    scatter(world, world.landmarks, 0.9)
    for me in range(world.hunters):
        world.gap[me] = gap_to_enemy(world, me)
    world.winner = PREY


def step(world: Record) -> None:
    move_agents(world)
    for me in range(world.hunters):
        reward_hunter(world, me)
    for me in range(world.hunters, len(world.agents)):
        reward_prey(world, me)
    if world.ends_on_success and all_caught(world):
        finish(world, HUNTERS)


def all_caught(world: Record) -> bool:
    caught = 0
    for me in range(world.hunters, len(world.agents)):
        caught += world.reward[me].touched < 0
    return caught == len(world.agents) - world.hunters


def nearest_enemy(world: Record, me: int) -> Record:
    first, last = (world.hunters, len(world.agents)) if me < world.hunters else (0, world.hunters)
    return world.agents[nearest(world.agents[me], world.agents, first, last)]


def gap_to_enemy(world: Record, me: int) -> float:
    return distance(world.agents[me], nearest_enemy(world, me))


def is_caught(hunter: Record, prey: Record) -> bool:
    return touching(hunter, prey)


def reward_hunter(world: Record, me: int) -> None:
    gap = gap_to_enemy(world, me)
    world.reward[me].close_in = world.gap[me] - gap
    world.reward[me].stay_close = -gap
    world.gap[me] = gap


def reward_prey(world: Record, me: int) -> None:
    prey, reward = world.agents[me], world.reward[me]
    for hunter in range(world.hunters):
        if is_caught(world.agents[hunter], prey):
            world.shared[HUNTERS].touch += 1
            reward.touched -= 1
            world.winner = HUNTERS
    reward.boundary = -common.boundary_penalty(prey.x) - common.boundary_penalty(prey.y)
    reward.get_away = gap_to_enemy(world, me)
    reach = max(abs(prey.x), abs(prey.y))
    if reach > 1.0:
        reward.stray = -1.0
    if reach > STRAYED:
        world.winner = HUNTERS


def observe(world: Record, me: int, view: Record) -> None:
    common.see_self(world, me, view)
    common.see_landmarks(world, me, view)
    common.see_others(world, me, view)
    slot = 0
    for i in range(world.hunters, len(world.agents)):
        if i != me:
            view.prey_velocities[slot].x = world.agents[i].vx
            view.prey_velocities[slot].y = world.agents[i].vy
            slot += 1


def chase(world: Record, me: int, action: Record) -> None:
    hunter, prey = world.agents[me], nearest_enemy(world, me)
    full_push(action, prey.x - hunter.x, prey.y - hunter.y)


def flee(world: Record, me: int, action: Record) -> None:
    prey, x, y = world.agents[me], 0.0, 0.0
    for i in range(world.hunters):
        hunter = world.agents[i]
        cubed = max(distance(prey, hunter), 1e-6) ** 3
        x -= (hunter.x - prey.x) / cubed
        y -= (hunter.y - prey.y) / cubed
    norm = max(length(x, y), 1e-12)
    full_push(action, x / norm + pull_inward(prey.x), y / norm + pull_inward(prey.y))


def pull_inward(coordinate: float) -> float:
    return 5.0 * (min(max(coordinate, -0.7), 0.7) - coordinate)


def draw(world: Record) -> Iterator[Shape]:
    yield from common.draw_square(STRAYED)
    for obstacle in world.landmarks:
        if obstacle.solid:
            yield Circle(obstacle.x, obstacle.y, obstacle.radius, "obstacle")
    yield common.caption(common.standing(world, "hunters", "prey"))
    for i, body in enumerate(world.agents):
        yield common.draw_agent(world, i, HUNTERS if i < world.hunters else PREY)
        if world.reward[i].touched:
            yield Circle(body.x, body.y, 3 * body.radius, "goal", filled=False)


def goal(world: Record, side: int) -> str:
    if side == PREY:
        return "You win if no hunter touches you, and you stay inside the square."
    return "You win if any hunter touches the prey, or it leaves the square."


def reason(world: Record, side: int) -> str:
    if world.winner == PREY:
        return "The prey was never touched, and stayed inside the square."
    return "A hunter touched the prey." if world.payoff[HUNTERS] else "The prey left the square."


def surroundings(landmarks: int, agents: int) -> tuple[Field | Group, ...]:
    """How every agent's observation begins."""
    own = Field("velocity", 2), Field("position", 2)
    return *own, points("landmarks", landmarks), points("others", agents - 1)


def chase_fields(hunters: int, prey: int, landmarks: int) -> dict[str, Any]:
    """The fields of the world that `reset` and `step` use."""
    return {
        "agents": (Body, hunters + prey),
        "landmarks": (Body, landmarks),
        "hunters": int,
        "ends_on_success": bool,
        "gap": (float, hunters),
    }


def shape_chase(world: Record, hunters: int, prey_radius: float) -> None:
    world.hunters = hunters
    for body in world.agents[:hunters]:
        shape_body(body, 0.075, solid=True, accel=3.0, max_speed=1.0)
    for body in world.agents[hunters:]:
        shape_body(body, prey_radius, solid=True, accel=4.0, max_speed=1.3)
    for body in world.landmarks:
        shape_body(body, 0.2, solid=True)


def make(
    num_good: Annotated[int, how_many("How many prey.")] = 1,
    num_adversaries: Annotated[int, how_many("How many hunters.")] = 3,
    num_obstacles: Annotated[int, how_many("How many obstacles.", least=0)] = 2,
    max_cycles: MaxCycles = 25,
    continuous_actions: ContinuousActions = False,
    terminate_on_success: common.TerminateOnSuccess = False,
) -> Game:
    count = num_adversaries + num_good

    def agent(name: str, prey_seen: int) -> Agent:
        observation = (*surroundings(num_obstacles, count), points("prey_velocities", prey_seen))
        return Agent(name, observation, (move_head(continuous_actions),))

    def setup(world: Record) -> None:
        shape_chase(world, num_adversaries, prey_radius=0.05)
        world.ends_on_success = terminate_on_success

    return common.standard_game(
        continuous_actions,
        about="Slow hunters chase a faster prey. They win if they touch it or it strays.",
        sides=(
            Side("hunters", [agent(f"adversary_{i}", num_good) for i in range(num_adversaries)]),
            Side("prey", [agent(f"agent_{i}", num_good - 1) for i in range(num_good)]),
        ),
        terms=TERMS,
        max_steps=max_cycles,
        world=chase_fields(num_adversaries, num_good, num_obstacles),
        setup=setup,
        reset=reset,
        step=step,
        observe=observe,
        draw=draw,
        controls=arrow_keys(PREY, steps_per_second=5, goal=goal, reason=reason),
        bots=(
            Bot("chase", chase, ("hunters",), "Pushes straight at the nearest prey."),
            Bot("flee", flee, ("prey",), "Runs from the hunters, and turns back beyond 0.7."),
        ),
    )
