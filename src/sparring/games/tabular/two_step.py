"""The two-step game of the QMIX paper (Rashid et al. 2018), which a sum of values cannot solve."""

from collections.abc import Iterator

from sparring.games import (
    DRAW,
    Agent,
    Circle,
    Discrete,
    Field,
    Game,
    Label,
    Line,
    Record,
    Shape,
    Side,
    Term,
    finish,
)

START, ROOM_A, ROOM_B = range(3)
PAYS_IN_A = 7.0
PAYS_IN_B = ((0.0, 1.0), (1.0, 8.0))


def reset(world: Record) -> None:
    world.room = START


def step(world: Record) -> None:
    first, second = world.action[0].move, world.action[1].move
    if world.room == START:
        world.room = ROOM_A if first == 0 else ROOM_B
    else:
        world.shared[0].points = PAYS_IN_A if world.room == ROOM_A else PAYS_IN_B[first][second]
        finish(world, DRAW)


def observe(world: Record, me: int, view: Record) -> None:
    """Serves as the state too."""
    view.room[world.room] = 1.0


def draw(world: Record) -> Iterator[Shape]:
    rooms = (("start", -0.6, 0.0), ("A: 7", 0.5, 0.45), ("B: 0, 1 or 8", 0.5, -0.45))
    for room, (name, x, y) in enumerate(rooms):
        if room != START:
            yield Line(-0.3, 0.0, x - 0.3, y, "neutral")
        yield Circle(x, y, 0.3, 0 if room == world.room else "neutral", filled=False)
        yield Label(x, y, name, 0 if room == world.room else "ink")


def make() -> Game:
    room = [Field("room", 3)]
    return Game(
        about="Two agents, two steps. The safe room pays 7; the other pays 8 only if both dare.",
        sides=[Side("team", [Agent(f"agent_{i}", room, [Discrete("move", 2)]) for i in range(2)])],
        terms=[Term("points", 1.0, "What the room pays.", shared=True)],
        max_steps=2,
        best_by="payoff",
        world={"room": int},
        reset=reset,
        step=step,
        observe=observe,
        state=room,
        observe_state=observe,
        draw=draw,
    )
