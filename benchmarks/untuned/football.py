"""Football in real time, two a side. Players kick the ball by running into it. One goal wins."""

import math

from sparring.games import Agent, Discrete, Field, Game, Side, Term, finish, uniform

HALF_WIDTH, HALF_GOAL = 0.6, 0.3
PACE, REACH, KICK, DRAG = 0.04, 0.1, 0.08, 0.93
WAYS = 8
"""The last choice stands still. Each side sees and moves as if it attacked to the right."""


def facing(me):
    return 1.0 if me < 2 else -1.0


def reset(world):
    for me in range(4):
        world.at[me, 0] = -facing(me) * uniform(world, 0.2, 0.8)
        world.at[me, 1] = uniform(world, -0.5, 0.5)
    world.ball[1] = uniform(world, -0.4, 0.4)


def step(world):
    ball, kicked, kick_x, kick_y = world.ball, False, 0.0, 0.0
    for me in range(4):
        at, way = world.at[me], world.action[me].run
        pace = PACE * facing(me) if way < WAYS else 0.0
        at[0] = min(max(at[0] + pace * math.cos(2 * math.pi * way / WAYS), -1.1), 1.1)
        at[1] = min(max(at[1] + pace * math.sin(2 * math.pi * way / WAYS), -0.7), 0.7)
        distance = max(math.hypot(ball[0] - at[0], ball[1] - at[1]), 1e-6)
        if distance < REACH:
            kicked, kick_x = True, kick_x + KICK * (ball[0] - at[0]) / distance
            kick_y += KICK * (ball[1] - at[1]) / distance
    ball[2], ball[3] = (kick_x, kick_y) if kicked else (DRAG * ball[2], DRAG * ball[3])
    ball[0], ball[1] = ball[0] + ball[2], ball[1] + ball[3]
    world.shared[0].advance, world.shared[1].advance = ball[2], -ball[2]
    if abs(ball[1]) > HALF_WIDTH:
        ball[1], ball[3] = math.copysign(HALF_WIDTH, ball[1]), -ball[3]
    if abs(ball[0]) > 1 and abs(ball[1]) < HALF_GOAL:
        winner = 0 if ball[0] > 0 else 1
        world.shared[winner].goal, world.shared[1 - winner].goal = 1.0, -1.0
        finish(world, winner)
    elif abs(ball[0]) > 1:
        ball[0], ball[2] = math.copysign(1.0, ball[0]), -ball[2]


def observe(world, me, view):
    for axis in range(2):
        own = world.at[me, axis]
        view.at[axis] = facing(me) * own
        view.ball[axis] = facing(me) * (world.ball[axis] - own)
        view.ball[2 + axis] = facing(me) * world.ball[2 + axis]
        for k in range(1, 4):
            view.others[2 * k - 2 + axis] = facing(me) * (world.at[me ^ k, axis] - own)


def opponent(world, me, action):
    """The player nearer the ball gets behind it and shoots. The other keeps between it and goal."""
    sign, ball = facing(me), world.ball
    x, y = sign * (ball[0] + 2 * ball[2]), sign * (ball[1] + 2 * ball[3])
    own_x, own_y = sign * world.at[me, 0], sign * world.at[me, 1]
    distance = math.hypot(x - own_x, y - own_y)
    if distance <= math.hypot(x - sign * world.at[me ^ 1, 0], y - sign * world.at[me ^ 1, 1]):
        to_goal = math.hypot(1.05 - x, y)
        aim_x, aim_y = (1.05 - x) / to_goal, -y / to_goal
        is_behind = (x - own_x) * aim_x + (y - own_y) * aim_y > 0.8 * distance
        back = 0.05 if is_behind else 0.16
        x, y = x - back * aim_x, y - back * aim_y
    else:
        x, y = 0.3 * x - 0.7, 0.4 * y
    action.run = round(math.atan2(y - own_y, x - own_x) / (2 * math.pi) * WAYS) % WAYS


def make():
    view, heads = [Field("at", 2), Field("ball", 4), Field("others", 6)], [Discrete("run", 9)]
    return Game(
        sides=[
            Side(name, [Agent(f"{name}_{i}", view, heads) for i in range(2)])
            for name in ("home", "away")
        ],
        terms=[
            Term("goal", 1.0, "1 for scoring, -1 for conceding.", shared=True),
            Term("advance", 0.3, "The ball's way towards the goal.", shared=True, shaping=True),
        ],
        max_steps=200,
        symmetric=True,
        world={"at": (float, 4, 2), "ball": (float, 4)},
        reset=reset,
        step=step,
        observe=observe,
    )
