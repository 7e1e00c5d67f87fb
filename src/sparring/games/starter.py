"""A cat has 40 steps to catch a mouse, which wins by reaching the cheese. Else it is a draw."""

import math
from collections.abc import Iterator

from sparring.games import (
    Agent,
    Bot,
    Circle,
    Continuous,
    Field,
    Game,
    Record,
    Shape,
    Side,
    Term,
    finish,
    record,
    uniform,
)

CAT, MOUSE, CHEESE = 0, 1, 2  # Places in world.things. The first two are also agents and sides.
REACH = 0.15

Thing = record(x=float, y=float, speed=float)


def distance(a: Record, b: Record) -> float:
    return math.hypot(a.x - b.x, a.y - b.y)


def reset(world: Record) -> None:
    for thing in world.things:
        thing.x, thing.y = uniform(world, -1, 1), uniform(world, -1, 1)


def step(world: Record) -> None:
    for me in (CAT, MOUSE):
        animal, run = world.things[me], world.action[me].run
        animal.x = min(max(animal.x + animal.speed * run[0], -1.0), 1.0)
        animal.y = min(max(animal.y + animal.speed * run[1], -1.0), 1.0)
    for me in (CAT, MOUSE):  # Each is after the next thing: the cat the mouse, and so on.
        gap = distance(world.things[me], world.things[me + 1])
        world.reward[me].near = -gap
        if gap < REACH and not world.finished:
            finish(world, me)
    if world.finished:
        world.reward[world.winner].win = 1.0
        world.reward[1 - world.winner].win = -1.0


def observe(world: Record, me: int, view: Record) -> None:
    own, other, cheese = world.things[me], world.things[1 - me], world.things[CHEESE]
    view.position[0], view.position[1] = own.x, own.y
    view.other[0], view.other[1] = other.x - own.x, other.y - own.y
    view.cheese[0], view.cheese[1] = cheese.x - own.x, cheese.y - own.y


def straight(world: Record, me: int, action: Record) -> None:
    own, goal = world.things[me], world.things[me + 1]
    action.run[0] = (goal.x - own.x) / max(distance(own, goal), 0.01)
    action.run[1] = (goal.y - own.y) / max(distance(own, goal), 0.01)


def draw(world: Record) -> Iterator[Shape]:
    yield Circle(world.things[CHEESE].x, world.things[CHEESE].y, REACH / 2, "goal")
    for me in (CAT, MOUSE):
        yield Circle(world.things[me].x, world.things[me].y, REACH / 2, colour=me, agent=me)


def make(cat_speed: float = 0.08, mouse_speed: float = 0.07) -> Game:
    """Each parameter is an option: --set game.cat_speed=0.1."""

    def setup(world: Record) -> None:
        world.things[CAT].speed, world.things[MOUSE].speed = cat_speed, mouse_speed

    sees = [Field("position", 2), Field("other", 2), Field("cheese", 2)]
    acts = [Continuous("run", 2, low=-1, high=1)]
    return Game(
        sides=[Side(name, [Agent(name, sees, acts)]) for name in ("cat", "mouse")],
        terms=[
            Term("win", 1.0, "1 for the winner and -1 for the loser, when the game is decided."),
            Term("near", 0.02, "Minus the distance to what it is after.", shaping=True),
        ],
        max_steps=40,
        world={"things": (Thing, 3)},
        setup=setup,
        reset=reset,
        step=step,
        observe=observe,
        draw=draw,
        bots=[Bot("straight", straight, about="Runs straight at what it is after.")],
    )
