"""Sumo in real time: two discs with continuous thrust, and only a win pays."""

import math

from sparring.games import Agent, Continuous, Field, Game, Side, Term, finish, uniform

RADIUS, THRUST, DRAG = 0.15, 0.006, 0.95


def reset(world):
    angle = uniform(world, 0.0, 2 * math.pi)
    for me in range(2):
        reach, own = uniform(world, 0.3, 0.6), angle + me * math.pi + uniform(world, -0.5, 0.5)
        world.at[me, 0], world.at[me, 1] = reach * math.cos(own), reach * math.sin(own)


def collide(world):
    dx, dy = world.at[1, 0] - world.at[0, 0], world.at[1, 1] - world.at[0, 1]
    distance = max(math.hypot(dx, dy), 1e-6)
    normal = dx / distance, dy / distance
    closing = 0.0
    for axis in range(2):
        closing += (world.speed[0, axis] - world.speed[1, axis]) * normal[axis]
    if distance < 2 * RADIUS and closing > 0:
        for axis in range(2):
            world.speed[0, axis] -= 1.2 * closing * normal[axis]
            world.speed[1, axis] += 1.2 * closing * normal[axis]


def step(world):
    for me in range(2):
        push = world.action[me].push
        force = THRUST / max(math.hypot(push[0], push[1]), 1.0)
        for axis in range(2):
            world.speed[me, axis] = DRAG * world.speed[me, axis] + force * push[axis]
            world.at[me, axis] += world.speed[me, axis]
    collide(world)
    first = math.hypot(world.at[0, 0], world.at[0, 1])
    second = math.hypot(world.at[1, 0], world.at[1, 1])
    if max(first, second) > 1 - world.steps / 300:  # The ring shrinks.
        winner = 0 if first < second else 1
        world.reward[winner].result, world.reward[1 - winner].result = 1.0, -1.0
        finish(world, winner)


def observe(world, me, view):
    for axis in range(2):
        view.at[axis], view.speed[axis] = world.at[me, axis], world.speed[me, axis]
        view.other[axis] = world.at[1 - me, axis] - world.at[me, axis]
        view.other_speed[axis] = world.speed[1 - me, axis]
    view.ring = 1 - world.steps / 300


def opponent(world, me, action):
    """Holds the middle, and leans towards the other disc."""
    for axis in range(2):
        aim = 0.3 * world.at[1 - me, axis] - world.at[me, axis] - 8 * world.speed[me, axis]
        action.push[axis] = min(max(8 * aim, -1.0), 1.0)


def make():
    view = [*(Field(name, 2) for name in ("at", "speed", "other", "other_speed")), Field("ring")]
    heads = [Continuous("push", 2, -1.0, 1.0)]
    return Game(
        sides=[Side(name, [Agent(name, view, heads)]) for name in ("east", "west")],
        terms=[Term("result", 1.0, "1 for staying in the ring, -1 for leaving it.")],
        max_steps=300,
        symmetric=True,
        world={"at": (float, 2, 2), "speed": (float, 2, 2)},
        reset=reset,
        step=step,
        observe=observe,
    )
