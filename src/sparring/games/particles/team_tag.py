"""Two equal teams fight over a hill. Whoever left home later can tag whoever left earlier.

The hill is the only steady source of points, and holding it makes an agent easy to tag, so a team
has to take turns: one lures a chaser while another comes fresh from home.
"""

import math
from collections.abc import Iterator, Set
from typing import Annotated

import pydantic

from sparring.games import (
    Agent,
    Bar,
    Bot,
    Circle,
    Controls,
    Field,
    Game,
    Label,
    Line,
    Record,
    Shape,
    Side,
    Term,
    direction,
    uniform,
)
from sparring.games.particles import arena, common, controls
from sparring.games.particles.arena import flat_out, lead, seek, unit
from sparring.games.particles.physics import Body, distance, length, shape_body, thrust

HALF_WIDTH, HALF_HEIGHT = 1.0, 0.7
HOME = 0.8
"""A side's home is the strip further than this from the middle, at its own end."""
HILL = 0.3
RADIUS = 0.07
TAG_POINTS = 10
"""A step on the hill is one point."""
NEARBY = 0.5
ALARM = 0.68
"""`bot:relay` runs from a threat that is nearer than this."""
AWAY_SCALE = 20.0
"""Time away from home is seen in units of this many steps."""

TERMS = (
    Term("tag", 1.0, "The side's tags, minus the other side's.", shared=True),
    Term("hill", 1 / TAG_POINTS, "Its agents on the hill, minus the other side's.", shared=True),
    Term("own_tag", 0.5, "1 for each opponent that it tags, and -1 if tagged.", shaping=True),
    Term("to_hill", 0.5, "How much nearer it got to the hill.", shaping=True),
    Term("pressure", 0.05, "How near the nearest one that it can tag is: 0 to 1.", shaping=True),
    Term("danger", 0.05, "How near the nearest one that can tag it is: 0 to -1.", shaping=True),
)


def side_of(world: Record, me: int) -> int:
    return 0 if 2 * me < len(world.agents) else 1


def facing(world: Record, me: int) -> float:
    """Multiplies an x to take it between the world and the agent's frame, where home is left."""
    return 1.0 - 2.0 * side_of(world, me)


def members(world: Record, side: int) -> tuple[int, int]:
    """The range of a side's agents."""
    size = len(world.agents) // 2
    return side * size, side * size + size


def can_tag(world: Record, tagger: int, target: int) -> bool:
    return world.away[tagger] < world.away[target]


def at_home(world: Record, me: int) -> bool:
    return facing(world, me) * world.agents[me].x < -HOME


def gap_to_hill(body: Record) -> float:
    return max(length(body.x, body.y) - HILL, 0.0)


def nearest_opponent(world: Record, me: int, threat: bool) -> tuple[int, float]:
    """The nearest that can tag `me`, or else that `me` can tag, and how far: infinite if none."""
    first, last = members(world, 1 - side_of(world, me))
    best, least = first, math.inf
    for i in range(first, last):
        if can_tag(world, i, me) if threat else can_tag(world, me, i):
            gap = distance(world.agents[me], world.agents[i])
            if gap < least:
                best, least = i, gap
    return best, least


def reset(world: Record) -> None:
    for me in range(len(world.agents)):
        out = uniform(world, 0.0, 0.3)
        world.agents[me].x = facing(world, me) * (out - HOME)
        world.agents[me].y = uniform(world, -HALF_HEIGHT, HALF_HEIGHT)
        world.away[me] = 10 * out  # About as long as it takes to get there.


def scatter(world: Record) -> None:
    """Self-play settles into a truce, and would never see how to punish a rival who breaks it."""
    for me in range(len(world.agents)):
        if uniform(world, 0.0, 1.0) < 0.7:
            body = world.agents[me]
            body.x = uniform(world, -HALF_WIDTH, HALF_WIDTH)
            body.y = uniform(world, -HALF_HEIGHT, HALF_HEIGHT)
            body.vx, body.vy = uniform(world, -0.7, 0.7), uniform(world, -0.7, 0.7)
            journey = 10 * (facing(world, me) * body.x + HOME)
            stay = 40 * uniform(world, 0.0, 1.0) ** 2
            world.away[me] = 0.0 if at_home(world, me) else journey + stay


def step(world: Record) -> None:
    count = len(world.agents)
    for me in range(count):
        x, y = controls.read_force(world.action[me])
        thrust(world.agents[me], facing(world, me) * x, y)
    arena.advance(world, HALF_WIDTH, HALF_HEIGHT)
    for me in range(count):
        world.away[me] = 0.0 if at_home(world, me) else world.away[me] + 1.0
    # Tags are settled before anyone is sent home, so the order of the agents does not matter.
    for me in range(count):
        find_taggers(world, me)
    for me in range(count):
        score(world, me)
    for me in range(count):
        guide(world, me)
    world.winner = common.leader(world.points[0] - world.points[1])


def find_taggers(world: Record, me: int) -> None:
    first, last = members(world, 1 - side_of(world, me))
    world.tagged[me] = False
    for i in range(first, last):
        if can_tag(world, i, me) and arena.closest_pass(world, i, me) < 2 * RADIUS:
            world.tagged[me] = True
            world.reward[i].own_tag += 1


def score(world: Record, me: int) -> None:
    side = side_of(world, me)
    if world.tagged[me]:
        world.points[1 - side] += TAG_POINTS
        world.shared[1 - side].tag += 1
        world.shared[side].tag -= 1
        world.reward[me].own_tag -= 1
        send_home(world, me)
    elif gap_to_hill(world.agents[me]) == 0.0:
        world.points[side] += 1
        world.shared[side].hill += 1
        world.shared[1 - side].hill -= 1


def send_home(world: Record, me: int) -> None:
    body = world.agents[me]
    body.x, body.vx, body.vy = -facing(world, me) * HALF_WIDTH, 0.0, 0.0
    world.away[me] = 0.0


def guide(world: Record, me: int) -> None:
    reward = world.reward[me]
    reward.to_hill = gap_to_hill(world.before[me]) - gap_to_hill(world.agents[me])
    reward.pressure = max(1.0 - nearest_opponent(world, me, False)[1] / NEARBY, 0.0)
    reward.danger = -max(1.0 - nearest_opponent(world, me, True)[1] / NEARBY, 0.0)


def observe(world: Record, me: int, view: Record) -> None:
    body, mirror = world.agents[me], facing(world, me)
    view.velocity[0], view.velocity[1] = mirror * body.vx, body.vy
    view.position[0], view.position[1] = mirror * body.x, body.y
    view.away = world.away[me] / AWAY_SCALE
    for i in range(len(world.agents)):
        if i == me:
            continue
        first, last = members(world, side_of(world, i))
        place = arena.rank(body, world.agents, first, last, i, me)
        slot = view.teammates[place] if first <= me < last else view.opponents[place]
        arena.see_mover(slot, body, world.agents[i], mirror)
        slot.away = world.away[i] / AWAY_SCALE
        slot.edge = 1.0 if can_tag(world, me, i) else -1.0 if can_tag(world, i, me) else 0.0


def push(world: Record, me: int, action: Record, force: tuple[float, float]) -> None:
    """The action for a force in the world's frame."""
    controls.write_force(action, facing(world, me) * force[0], force[1])


def pursuit(world: Record, me: int, target: int) -> tuple[float, float]:
    return flat_out(lead(world.agents[me], world.agents[target], 0.06))


def rush(world: Record, me: int, action: Record) -> None:
    push(world, me, action, seek(world.agents[me], 0.0, 0.0, 8.0, 0.3))


def chase(world: Record, me: int, action: Record) -> None:
    target, gap = nearest_opponent(world, me, False)
    if gap < math.inf:
        push(world, me, action, pursuit(world, me, target))
    else:
        rush(world, me, action)


def camp(world: Record, me: int, action: Record) -> None:
    body = world.agents[me]
    target, gap = nearest_opponent(world, me, False)
    if gap < NEARBY:
        push(world, me, action, pursuit(world, me, target))
    else:
        push(world, me, action, seek(body, -facing(world, me) * (HOME + 0.05), body.y, 8.0, 0.3))


def relay(world: Record, me: int, action: Record) -> None:
    target, target_gap = nearest_opponent(world, me, False)
    threat, threat_gap = nearest_opponent(world, me, True)
    # A target deep in its own half would get home first, or be rescued.
    in_reach = target_gap < math.inf and facing(world, me) * world.agents[target].x < 0.08
    if in_reach and (threat_gap > ALARM or target_gap < 0.9 * threat_gap):
        force = pursuit(world, me, target)
    elif threat_gap < ALARM:
        force = escape(world, me, threat)
    else:
        force = seek(world.agents[me], 0.0, 0.0, 12.0, 0.25)
    push(world, me, action, force)


def escape(world: Record, me: int, threat: int) -> tuple[float, float]:
    """Away from the threat, towards home, and past any teammate that can tag the threat."""
    body = world.agents[me]
    x, y = unit(body.x - world.agents[threat].x, body.y - world.agents[threat].y)
    x, y = x - 0.85 * facing(world, me), 0.2 * y
    first, last = members(world, side_of(world, me))
    for i in range(first, last):
        if can_tag(world, i, threat):
            to_x, to_y = unit(world.agents[i].x - body.x, world.agents[i].y - body.y)
            x, y = x + 0.9 * to_x, y + 0.9 * to_y
    return flat_out((x, y))


def press(world: Record, me: int, keys: Set[str], mask: Record, action: Record) -> None:
    x, y = direction(keys)
    controls.steer(action, facing(world, me) * x, y)


def draw(world: Record) -> Iterator[Shape]:
    yield Circle(0.0, 0.0, HILL, "goal", filled=False)
    for side, (name, sign) in enumerate((("blue", -1.0), ("red", 1.0))):
        yield Line(-HALF_WIDTH, sign * HALF_HEIGHT, HALF_WIDTH, sign * HALF_HEIGHT, "neutral")
        for x in (sign * HOME, sign * HALF_WIDTH):
            yield Line(x, -HALF_HEIGHT, x, HALF_HEIGHT, side)
        yield Label(sign * 0.5, HALF_HEIGHT + 0.15, f"{name} {world.points[side]}", side)
    yield Label(0.0, -HALF_HEIGHT - 0.15, "a fuller bar tags an emptier one")
    for me, body in enumerate(world.agents):
        side, fresh = side_of(world, me), AWAY_SCALE / (AWAY_SCALE + world.away[me])
        yield common.draw_agent(world, me, side)
        yield Bar(body.x, body.y + RADIUS + 0.03, 0.16, 0.025, side, fresh)
        if world.tagged[me]:
            yield Circle(world.before[me].x, world.before[me].y, 2 * RADIUS, side, filled=False)


def goal(world: Record, side: int) -> str:
    return (
        "The team with more points wins. Points come from holding the green hill, and from "
        "tagging a rival who left home earlier than you did."
    )


def reason(world: Record, side: int) -> str:
    return f"Your team has {world.points[side]} points, and the other {world.points[1 - side]}."


def setup(world: Record) -> None:
    for body in world.agents:
        shape_body(body, RADIUS, solid=False, accel=4.0, max_speed=1.1)


def make(
    size: Annotated[int, common.how_many("How many agents a side.", least=2)] = 2,
    max_cycles: common.MaxCycles = 50,
    continuous_actions: Annotated[
        bool, pydantic.Field(description="Act with a force instead of one of five moves.")
    ] = True,
) -> Game:
    observation = (
        Field("velocity", 2),
        Field("position", 2),
        Field("away"),
        arena.movers("teammates", size - 1, "away", "edge"),
        arena.movers("opponents", size, "away", "edge"),
    )
    action = (controls.force_head(continuous_actions),)
    game = Game(
        best_by="outcome",
        about="Two teams fight over a hill. Whoever left home later can tag.",
        sides=[
            Side(name, [Agent(f"{name}_{i}", observation, action) for i in range(size)])
            for name in ("blue", "red")
        ],
        symmetric=True,
        terms=TERMS,
        max_steps=max_cycles,
        world={
            "agents": (Body, 2 * size),
            "landmarks": (Body, 0),
            "before": (Body, 2 * size),
            "away": (float, 2 * size),
            "tagged": (bool, 2 * size),
            "points": (int, 2),
        },
        setup=setup,
        reset=reset,
        exploring_start=scatter,
        step=step,
        observe=observe,
        draw=draw,
        controls=Controls({"arrows": "push"}, press, steps_per_second=6, goal=goal, reason=reason),
        frame=(-1.15, -0.95, 1.15, 0.95),
        bots=(
            Bot("camp", camp, about="Waits at home, and pounces on whoever comes near."),
            Bot("rush", rush, about="Runs to the hill and stays there."),
            Bot("chase", chase, about="Chases whom it can tag, or else holds the hill."),
            Bot("relay", relay, about="Holds the hill, and lures chasers to its teammates."),
        ),
    )
    return controls.with_controls(game, continuous_actions)
