"""Tag with food to eat, forests to hide in, and a lead hunter that sees all and can speak."""

import math
from collections.abc import Iterator
from typing import Annotated

from sparring.games import Agent, Bot, Circle, Field, Game, Record, Shape, Side, Term
from sparring.games.particles import common, controls, simple_tag
from sparring.games.particles.common import how_many, points
from sparring.games.particles.physics import (
    distance,
    gap_to_nearest,
    nearest,
    shape_bodies,
    touching,
)

LEADER = 0
WORDS = 4

TERMS = (
    Term("touch", 5.0, "Hunters: 1 for each hunter that touches a prey.", shared=True),
    Term("touched", 5.0, "Prey: -1 for each hunter that touches it."),
    Term("boundary", 2.0, "Prey: minus mpe2's penalty for leaving the field, on each axis."),
    Term("stay_close", 0.1, "Hunter: minus its distance to the nearest prey."),
    Term("eat", 2.0, "Prey: 1 for each piece of food that it touches."),
    Term("near_food", 0.05, "Prey: minus its distance to the nearest food."),
    *(term for term in simple_tag.TERMS if term.shaping and term.name != "stay_close"),
)


def step(world: Record) -> None:
    simple_tag.step(world)
    controls.speak(world, LEADER)
    for me in range(world.hunters, len(world.agents)):
        prey, reward = world.agents[me], world.reward[me]
        for i in range(world.first_food, world.first_forest):
            if touching(prey, world.landmarks[i]):
                reward.eat += 1
        reward.near_food = -gap_to_nearest(
            prey, world.landmarks, world.first_food, world.first_forest
        )


def can_see(world: Record, me: int, other: int) -> bool:
    """Two agents see each other if they share a forest or are both in the open."""
    if me == LEADER:
        return True
    in_the_open = True
    for i in range(world.first_forest, len(world.landmarks)):
        mine = touching(world.agents[me], world.landmarks[i])
        theirs = touching(world.agents[other], world.landmarks[i])
        if mine and theirs:
            return True
        if mine or theirs:
            in_the_open = False
    return in_the_open


def observe(world: Record, me: int, view: Record) -> None:
    common.see_self(world, me, view)
    common.see_landmarks(world, me, view)
    controls.hear(world, LEADER, view)
    for i in range(len(view.in_forest)):
        inside = touching(world.agents[me], world.landmarks[world.first_forest + i])
        view.in_forest[i] = 1.0 if inside else -1.0
    for i in range(len(world.agents)):
        if i != me and can_see(world, me, i):
            other = world.agents[i]
            common.see_offset(view.others[i if i < me else i - 1], world.agents[me], other)
            if i >= world.hunters:
                slot = i - world.hunters - (1 if world.hunters <= me < i else 0)
                view.prey_velocities[slot].x, view.prey_velocities[slot].y = other.vx, other.vy


def nearest_seen(world: Record, me: int, first: int, last: int) -> tuple[int, float]:
    """The nearest agent that `me` sees in a range, and its distance: infinite if there is none."""
    best, least = first, math.inf
    for i in range(first, last):
        gap = distance(world.agents[me], world.agents[i])
        if gap < least and can_see(world, me, i):
            best, least = i, gap
    return best, least


def chase(world: Record, me: int, action: Record) -> None:
    index, gap = nearest_seen(world, me, world.hunters, len(world.agents))
    hunter, prey = world.agents[me], world.agents[index]
    word = controls.loudest(world, LEADER)
    if gap < math.inf:
        controls.full_push(action, prey.x - hunter.x, prey.y - hunter.y)
    elif word != controls.SILENCE:
        controls.settle_on(action, hunter, word % 2 - 0.5, word // 2 - 0.5)
    if me == LEADER:
        controls.write_word(action, (1 if prey.x > 0 else 0) + (2 if prey.y > 0 else 0))


def forage(world: Record, me: int, action: Record) -> None:
    index, gap = nearest_seen(world, me, 0, world.hunters)
    prey, hunter = world.agents[me], world.agents[index]
    if gap < 0.5:
        gap = max(gap, 1e-6)
        x = (prey.x - hunter.x) / gap + simple_tag.pull_inward(prey.x)
        y = (prey.y - hunter.y) / gap + simple_tag.pull_inward(prey.y)
        controls.full_push(action, x, y)
    else:
        food = nearest(prey, world.landmarks, world.first_food, world.first_forest)
        controls.go_to_landmark(world, me, action, food)


def draw(world: Record) -> Iterator[Shape]:
    for forest in world.landmarks[world.first_forest :]:
        yield Circle(forest.x, forest.y, forest.radius, "cover")
    for food in world.landmarks[world.first_food : world.first_forest]:
        yield Circle(food.x, food.y, food.radius, "goal")
    yield from simple_tag.draw(world)
    yield from common.draw_speech(world, LEADER)


def make(
    num_good: Annotated[int, how_many("How many prey.")] = 2,
    num_adversaries: Annotated[int, how_many("How many hunters, the leader included.")] = 4,
    num_obstacles: Annotated[int, how_many("How many obstacles.", least=0)] = 1,
    num_food: Annotated[int, how_many("How many pieces of food.")] = 2,
    max_cycles: common.MaxCycles = 25,
    num_forests: Annotated[int, how_many("How many forests.", least=0)] = 2,
    continuous_actions: common.ContinuousActions = False,
) -> Game:
    count, landmarks = num_adversaries + num_good, num_obstacles + num_food + num_forests
    around = simple_tag.surroundings(landmarks, count)
    in_forest = Field("in_forest", num_forests)
    hunter_sees = (*around, points("prey_velocities", num_good), in_forest, Field("heard", WORDS))
    prey_sees = (*around, in_forest, points("prey_velocities", num_good - 1))
    move, say = controls.move_head(continuous_actions), controls.say_head(continuous_actions, WORDS)
    followers = [Agent(f"adversary_{i}", hunter_sees, (move,)) for i in range(num_adversaries - 1)]

    def setup(world: Record) -> None:
        simple_tag.shape_chase(world, num_adversaries, prey_radius=0.045)
        world.first_food, world.first_forest = num_obstacles, num_obstacles + num_food
        shape_bodies(world.landmarks[world.first_food : world.first_forest], 0.03, solid=False)
        shape_bodies(world.landmarks[world.first_forest :], 0.3, solid=False)

    return common.standard_game(
        continuous_actions,
        about="Hunters, led by one that sees all, chase prey that eat and hide in forests.",
        sides=(
            Side("hunters", [Agent("leadadversary_0", hunter_sees, (move, say)), *followers]),
            Side("prey", [Agent(f"agent_{i}", prey_sees, (move,)) for i in range(num_good)]),
        ),
        terms=TERMS,
        max_steps=max_cycles,
        packed_actions=True,
        world={
            **simple_tag.chase_fields(num_adversaries, num_good, landmarks),
            "first_food": int,
            "first_forest": int,
            "said": (float, 1, WORDS),
        },
        setup=setup,
        reset=simple_tag.reset,
        step=step,
        observe=observe,
        draw=draw,
        bots=(
            Bot("chase", chase, ("hunters",), "Chases what it sees, or goes where it is told."),
            Bot("forage", forage, ("prey",), "Eats, and runs from a hunter that it sees nearby."),
        ),
    )
